// The checks. Each runs in a process of its own, so it may load anything and need release nothing.
#pragma once

#include <dlfcn.h>

#include "doctor/doctor.h"
#include "recording/launch/layers.h"

namespace strait::doctor {

std::vector<Check> host_checks();
std::vector<Check> gpu_checks();
Answer check_library(const launch::TracedLibrary& traced);

struct Loaded {
  void* handle = nullptr;  // null unless it is usable
  Answer answer;           // its version is the one in the file's name

  template <class Function>
  [[nodiscard]] Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle, name));
  }
};

// The first of `names` that defines `symbol`, in any of `folders`. An empty folder is the loader's own
// search.
Loaded load_library(std::string_view names, const std::vector<std::string>& folders, const char* symbol);
// The file that holds an address, with its links resolved.
std::string file_of(const void* address);
// Empty if the shell does not find it.
std::string find_program(const std::string& name);

}  // namespace strait::doctor
