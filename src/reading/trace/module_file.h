// Opens the file of a recorded module, if it is still the build that ran.
#pragma once

#include <elfutils/libdwfl.h>

#include <memory>

#include "reading/trace/symbols.h"

namespace strait::trace {

struct ModuleFile {
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session{nullptr, dwfl_end};
  Dwfl_Module* module = nullptr;  // null unless the file was found
  FileState state = FileState::kMissing;
};

// At its recorded path, or else under its name in the output folder.
ModuleFile open_module_file(const Recording& recording, const Module& module);

}  // namespace strait::trace
