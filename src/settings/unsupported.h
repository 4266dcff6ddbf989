// Settings and flags of rocprofiler-systems that Strait does not have. Scripts that use them still run.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace strait::settings {

// Without their prefix.
std::span<const std::string> unsupported_settings();

enum class FlagValues { kUnknownFlag, kNone, kOne, kAny };

// `flag` has its dashes.
FlagValues unsupported_flag(std::string_view flag);

}  // namespace strait::settings
