// What the address of a frame stands for in the source: its function, and those that were inlined there.
#pragma once

#include <elfutils/libdwfl.h>

#include <map>
#include <string>
#include <vector>

#include "reading/trace/code_ranges.h"
#include "reading/trace/symbols.h"

namespace strait::trace {

// For the addresses of one module.
class FrameFinder {
 public:
  // `module` is null when its file is gone, or was rebuilt.
  FrameFinder(Dwfl_Module* module, const Module& described);

  // `location` has what the symbols and the line table say. `unit` is null without debugging information.
  std::vector<Frame> find(const Location& location, Dwarf_Addr address, Dwarf_Die* unit, Dwarf_Addr bias);

 private:
  // The functions of a unit, or the scopes directly inside any other entry.
  CodeRanges& parts_of(Dwarf_Die* entry, bool is_unit);
  [[nodiscard]] std::string name_by_start(Dwarf_Addr address) const;

  Dwfl_Module* module_;
  std::string file_name_;
  bool is_straits_own_;
  std::map<const void*, CodeRanges> parts_;  // by where the entry lies in the debug information
};

}  // namespace strait::trace
