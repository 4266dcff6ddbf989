// The libraries that a program loads when it starts.
#pragma once

#include <string>
#include <vector>

#include "recording/instrument/binary.h"

namespace strait::instrument {

struct Library {
  std::string name;
  fs::path path;  // empty if the loader does not find it
  // It is the program's own choice, and neither a language's runtime nor a vendor's or MPI's library.
  bool is_programs = false;
};

// As the program's loader finds them in this environment, without those that Strait itself runs on.
std::vector<Library> find_libraries(const Binary& program);

}  // namespace strait::instrument
