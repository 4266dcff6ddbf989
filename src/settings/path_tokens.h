// %tag% and the other tokens of output paths. docs/settings.md lists them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "settings/settings.h"

namespace strait::settings {

struct TokenContext {
  std::vector<std::string> command;  // with its secrets masked
  std::optional<int64_t> rank;
  int64_t size = 1;
  int64_t pid = 0;
  int64_t launch_unix_ns = 0;
};

struct Expansion {
  std::string text;
  bool varies_by_rank = false;
  bool varies_by_process = false;  // true as well when it varies by rank
};

// Text between percent signs that is not a token stays as it is.
Expansion expand_tokens(std::string_view pattern, const TokenContext& context, const Settings& settings);

inline constexpr std::string_view kLaunchTimeToken = "%launch_time%";

}  // namespace strait::settings
