// As much of the preprocessor's lexing as it takes to find the names of headers. Where NVRTC and clang
// differ, it allows what either does.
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

// NVRTC takes a lone carriage return for a space, and clang a NUL and the spaces of Unicode.
inline bool is_blank(unsigned char letter) { return letter != '\n' && (letter <= ' ' || letter > '~'); }

inline bool is_of_word(char letter) {
  return letter == '_' || letter == '$' || (letter >= '0' && letter <= '9') ||
         ((letter | ' ') >= 'a' && (letter | ' ') <= 'z');
}

// Comments too.
inline void skip_blanks(std::string_view& text) {
  while (true) {
    text.remove_prefix(std::ranges::find_if_not(text, is_blank) - text.begin());
    const size_t end = text.starts_with("/*") ? text.find("*/", 2) : kNone;
    if (end == kNone) return;
    text.remove_prefix(end + 2);
  }
}

inline std::string_view first_word_of(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_of_word)};
}

// With the blanks around it.
inline std::string_view take_word(std::string_view& text) {
  skip_blanks(text);
  const std::string_view word = first_word_of(text);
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

}  // namespace strait::compiler
