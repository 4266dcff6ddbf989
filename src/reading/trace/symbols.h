#pragma once

#include <string>
#include <vector>

#include "reading/trace/recording.h"

namespace strait::trace {

inline constexpr const char* kOwnCode = "[strait]";

struct Frame {
  std::string function;  // without a symbol, where the function starts: "app+0x1a00"
  std::string file;
  int line = 0;
};

// Of a module's file, when its sites were looked up.
enum class FileState : uint8_t { kFound, kMissing, kChanged };

struct Location {
  std::string function;  // without its parameters; each of these is empty or 0 when unknown
  std::string file;
  int line = 0;
  std::string label;  // "halo.c:88 (exchange)", or as much of that as is known; at worst "app+0x1a2b"
  // Only at the sites of sampled stacks: the function, then those that were inlined into it.
  std::vector<Frame> frames;
  FileState file_state = FileState::kFound;
};

bool is_straits_own(const Module& module);

// A symbol that is not a mangled C++ name comes back as it is.
std::string demangle(const std::string& symbol);

// Demangled, without parameters and without what compilers append to the copies that they make.
std::string function_name(const char* symbol);

// One Location for each of the recording's sites. It is the stored one, or else comes from the module's
// file. A file that is missing or has changed gives only offsets.
std::vector<Location> symbolise(const Recording& recording);

}  // namespace strait::trace
