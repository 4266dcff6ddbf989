#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace strait {

std::string_view trim(std::string_view text);
// The pieces are trimmed, and empty ones are dropped.
std::vector<std::string> split(std::string_view text, std::string_view separators);
// Whether `word` is one of the words of `list`, which spaces separate.
bool is_listed(std::string_view list, std::string_view word);
std::string join(std::span<const std::string> pieces, std::string_view separator);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

// The whole text, less surrounding space, must be the number.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

// The candidate that `word` most likely misspells, if any is close. Letter case is ignored.
std::optional<std::string> closest(std::string_view word, std::span<const std::string> candidates);
// " Did you mean X?", or nothing.
std::string suggestion(std::string_view word, std::span<const std::string> candidates);

// Names from programs and files are any bytes. These keep them text, wherever they are written.
std::string valid_utf8(std::string_view text);
std::string printable(std::string_view text);  // no control characters reach a terminal
std::string shell_word(std::string_view text);
std::string shell_command(std::span<const std::string> words);

// Empty when the variable is not set.
std::string environment(const std::string& name);

}  // namespace strait
