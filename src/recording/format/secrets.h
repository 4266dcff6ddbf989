// Masks the secrets of a command line, before it is written anywhere and when an older recording is read.
// docs/running.md has the rules. The recorder uses this too, so nothing here needs the C++ runtime.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace strait::format {

// It hides the secret's length, and needs no quoting in a shell, a file name or a URL.
inline constexpr std::string_view kMask = "REDACTED";

// Whether an option, a variable or a header of this name holds a secret.
bool is_secret_name(std::string_view name);

// `command` has a NUL after each word, as in /proc/PID/cmdline; a last word without one was cut short.
// Writes as much of the masked command as fits into `out`, and returns the size of the whole.
size_t mask_command(std::string_view command, std::span<char> out);

}  // namespace strait::format
