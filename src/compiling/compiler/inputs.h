// Everything that decides what a compile produces.
#pragma once

#include "compiling/compiler/rtc.h"

namespace strait::compiler {

// NAME=VALUE of each variable that alters this vendor's compiles, or NAME alone if it is not set.
std::vector<std::string> altering_variables(Vendor vendor);

// Of the request, the variables and the compiler. It tells equal requests apart from others, and reads no
// header.
Digest digest_request(const Library& library, const Request& request);

// The same with the headers on disk, or nothing for a compile that must not be cached: one that writes files,
// or whose output depends on what cannot be known here.
std::optional<Digest> digest_inputs(const Library& library, const Request& request);

// The vendor whose target this is, by its form: sm_90, compute_90, gfx90a:xnack+.
std::optional<Vendor> vendor_of_target(std::string_view target);

// Replaces the target, in the spelling that the options use. A request for PTX stays one. False if they name
// none.
bool retarget(std::vector<std::string>& options, const std::string& target);

}  // namespace strait::compiler
