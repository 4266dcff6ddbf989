#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"

namespace strait::runtime {
struct Solution;
}

namespace strait::cli {

int library_inspect(Words words);

// Shared with `strait library select`.
std::string tile_name(const runtime::Solution& solution);     // 128x64x8
std::string json_members(const runtime::Solution& solution);  // without braces
std::string json_list(const std::vector<std::string>& texts);

}  // namespace strait::cli
