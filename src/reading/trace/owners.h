// Whose code a frame is. An answer names the user's code, and not that of a library which it calls.
#pragma once

#include <span>
#include <string_view>

#include "reading/trace/symbols.h"

namespace strait::trace {

// Sets the owner of every frame. `locations` is by site.
void find_owners(const Recording& recording, std::span<Location> locations);

// The installed Python package that a file belongs to, such as "torch", or nothing.
std::string_view package_of(std::string_view file);

}  // namespace strait::trace
