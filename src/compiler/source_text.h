// As much of the preprocessor's lexing as it takes to find the names of headers.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace strait::compiler {

inline constexpr size_t kNone = std::string_view::npos;

// string_view's own search stops at every first letter, and these are common ones.
inline size_t find_word(std::string_view text, std::string_view word, size_t from = 0) {
  const void* found = memmem(text.data() + from, text.size() - from, word.data(), word.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : kNone;
}

inline std::string without_splices(std::string_view text) {
  std::string joined;
  joined.reserve(text.size());
  for (size_t at = 0; (at = text.find('\\')) != kNone;) {
    const size_t end = text.find_first_not_of(" \t\r", at + 1);
    const bool is_splice = end != kNone && text[end] == '\n';
    joined += text.substr(0, is_splice ? at : at + 1);
    text.remove_prefix((is_splice ? end : at) + 1);
  }
  return joined.append(text);
}

inline void skip_blanks(std::string_view& text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\f\v"), text.size()));
    const size_t end = text.starts_with("/*") ? text.find("*/", 2) : kNone;
    if (end == kNone) return;
    text.remove_prefix(end + 2);
  }
}

inline std::string_view take_word(std::string_view& text) {
  skip_blanks(text);
  const auto* end = std::find_if(text.begin(), text.end(), [](char letter) {
    return letter != '_' && (letter < '0' || letter > '9') && ((letter | ' ') < 'a' || (letter | ' ') > 'z');
  });
  const std::string_view word(text.begin(), end);
  text.remove_prefix(word.size());
  skip_blanks(text);
  return word;
}

// What is between the quotes or angle brackets that the text starts with.
inline std::optional<std::string> quoted_name(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('<')) return {};
  const size_t end = text.find_first_of(text[0] == '"' ? "\"\n" : ">\n", 1);
  if (end == kNone || text[end] == '\n') return {};
  return std::string(text.substr(1, end - 1));
}

inline bool starts_line(std::string_view before) {
  before = before.substr(0, before.find_last_not_of(" \t\f\v") + 1);
  return before.empty() || before == "\xEF\xBB\xBF" || before.ends_with('\n') || before.ends_with('\r') ||
         before.ends_with("*/");
}

// Whether this start of a line defines another name for __has_include, whose uses are found like its own.
inline bool defines_test(std::string_view line) {
  line.remove_prefix(line.find('#') + 1);
  if (take_word(line) != "define") return false;
  const std::string_view name = take_word(line);
  return line.empty() || name.find("HAS_INCLUDE") != kNone || name.find("has_include") != kNone;
}

}  // namespace strait::compiler
