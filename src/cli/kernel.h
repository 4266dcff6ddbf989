// The commands of `strait kernel`, which are also those of rocprof-compute, and what they read alike.
#pragma once

#include <vector>

#include "cli/arguments.h"

namespace strait::cli {

int kernel_analyze(Words words, settings::Flavour flavour);
int kernel_profile(Words words, settings::Flavour flavour);
int kernel_profile_inserted(Words words);

// Flags of rocprof-compute, and why Strait lacks them.
using Refusal = std::pair<std::string_view, std::string_view>;
void refuse_flag(const std::string& word, std::span<const Refusal> refusals);
std::vector<std::string> read_blocks(const Arguments& arguments);

}  // namespace strait::cli
