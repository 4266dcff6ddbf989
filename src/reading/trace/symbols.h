#pragma once

#include <string>
#include <vector>

#include "reading/trace/recording.h"

namespace strait::trace {

inline constexpr const char* kOwnCode = "[strait]";
inline constexpr const char* kUnknownCode = "[unknown code]";

// Whose code a frame is.
enum class Owner : uint8_t {
  kUser,
  kLibrary,  // an installed package or header, or a well-known library such as a BLAS
  kSystem,   // the C library, an interpreter's own modules, the runtime of MPI or of a GPU, or Strait
  kWrapper,  // has the name of a traced function, as another tool's wrapper has
};

struct Frame {
  std::string function;  // without a symbol, where the function starts: "app+0x1a00"
  std::string file;
  int line = 0;
  std::string module;    // the name of the library's, the program's or the script's file
  uint64_t address = 0;  // the return address in that
  Owner owner = Owner::kSystem;
  bool is_script = false;
};

// Of a module's file, when its sites were looked up.
enum class FileState : uint8_t { kFound, kMissing, kChanged };

// Of a site that has a context, this is the innermost frame that is the user's.
struct Location {
  std::string function;  // without its parameters; each of these is empty or 0 when unknown
  std::string file;
  int line = 0;
  // "halo.c:88 (exchange)", or as much of that as is known; at worst "app+0x1a2b". Where contexts that end
  // there have different callers, it goes on: " from main.c:12 (step)".
  std::string label;
  // Never empty. At the site of a stack's frame: the function, then those that were inlined into it.
  std::vector<Frame> frames;
  FileState file_state = FileState::kFound;
};

bool is_straits_own(const Module& module);

// One Location for each of the recording's sites. It is the stored one, or else comes from the module's
// file. A file that is missing or has changed gives only offsets.
std::vector<Location> symbolise(const Recording& recording);

}  // namespace strait::trace
