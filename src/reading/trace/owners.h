// Whose code a frame is. An answer names the user's code, and not that of a library which it calls.
#pragma once

#include <span>
#include <string_view>

#include "reading/trace/symbols.h"

namespace strait::trace {

// Sets the owner of every frame. `locations` is by site.
void find_owners(const Recording& recording, std::span<Location> locations);

// Of all its frames. Some of those in a module of the user's may still be a library's.
Owner owner_of_module(const Module& module);

// Whether the frame is in the run-time library of C, C++ or Fortran.
bool is_in_runtime(const Frame& frame);

// Whether the frame is in Python's standard library, and whether it is in the part that imports modules.
bool is_standard_script(const Frame& frame);
bool is_importer(const Frame& frame);

// The installed Python package that a file belongs to, such as "torch", or nothing.
std::string_view package_of(std::string_view file);

}  // namespace strait::trace
