// What `strait library` and TensileCreateLibrary share.
#pragma once

#include "cli/arguments.h"

namespace strait::builder {
struct Options;
}  // namespace strait::builder

namespace strait::cli {

int library_select(Words words);

inline constexpr Option kForceFlag{"force", '\0', "",
                                   "replace files that Strait did not write, or that were changed"};
inline constexpr Option kSkipFlag{"skip-unsupported", '\0', "",
                                  "leave out logic that cannot be built (STRAIT_LIBRARY_SKIP_UNSUPPORTED)"};
// Those two, --code-object-version, --memory and the settings.
void read_shared_flags(const Arguments& arguments, builder::Options& options);

// Throws UsageError if the list names none.
void read_targets(const std::string& list, std::string_view flag, builder::Options& options);

}  // namespace strait::cli
