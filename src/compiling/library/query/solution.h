// How the answers describe a solution.
#pragma once

#include <string>

#include "base/json.h"
#include "compiling/library/runtime/catalog.h"

namespace strait::query {

std::string tile_name(const runtime::Solution& solution);  // 128x64x8
void write_members(json::Writer& out, const runtime::Solution& solution);

}  // namespace strait::query
