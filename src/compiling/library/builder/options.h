// What the user asks of `strait library build` and `plan`.
#pragma once

#include "base/console.h"
#include "compiling/library/logic/plan.h"

namespace strait::builder {

struct Options {
  fs::path logic;  // a folder, or one file
  fs::path out;
  std::vector<compiler::Target> targets;
  logic::Layout layout = logic::Layout::kLazy;
  logic::Format format = logic::Format::kMsgpack;
  int code_object_version = 5;
  bool has_absolute_manifest = false;  // as Tensile's, which then differs from folder to folder
  bool replaces_any_file = false;      // also one that Strait did not write
  bool skips_unsupported = false;      // logic that cannot be built is otherwise an error

  // For the user's own sources.
  std::vector<std::string> include_folders;
  std::vector<std::string> macros;  // NAME or NAME=VALUE

  std::string clang;  // empty: search
  std::string nvrtc;
  size_t jobs = 1;
  uint64_t memory_bytes = UINT64_MAX;  // for all compilers together
  Console console;
};

}  // namespace strait::builder
