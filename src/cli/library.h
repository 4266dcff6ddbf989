// What `strait library` and TensileCreateLibrary share.
#pragma once

#include "cli/arguments.h"

namespace strait::builder {
struct Options;
struct Summary;
}  // namespace strait::builder

namespace strait::cli {

int library_select(Words words);

inline constexpr Option kForceFlag{"force", '\0', "",
                                   "replace files that Strait did not write, or that were changed"};
inline constexpr Option kSkipFlag{"skip-unsupported", '\0', "",
                                  "leave out logic that cannot be built (STRAIT_LIBRARY_SKIP_UNSUPPORTED)"};
// Those two, and the settings.
void read_shared_flags(const Arguments& arguments, builder::Options& options);

// Both open the kernel cache that those settings name.
builder::Summary run_plan(const builder::Options& options);
builder::Summary run_build(const builder::Options& options);

// Throws UsageError if the list names none.
void read_targets(const std::string& list, std::string_view flag, builder::Options& options);
// Each takes the values of both commands' flags.
void read_format(const std::string& value, std::string_view flag, builder::Options& options);
void read_code_object_version(const std::string& value, builder::Options& options);
uint64_t default_memory_bytes();

}  // namespace strait::cli
