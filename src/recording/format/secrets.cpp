#include "recording/format/secrets.h"

#include <algorithm>

namespace strait::format {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kQuotes = "'\"";
constexpr std::string_view kBlanks = " \t";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in(std::string_view set, char c) { return set.find(c) != std::string_view::npos; }

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || is_in("_-.", c);
}

struct Range {
  size_t begin = 0;
  size_t end = 0;

  [[nodiscard]] bool empty() const { return begin >= end; }
};

// Finds the secrets from left to right, in one pass. A word may itself be a script, a list or JSON.
class Scanner {
 public:
  explicit Scanner(std::string_view command) : text_(command) {}

  // Empty after the last.
  Range next_secret() {
    while (at_ < text_.size()) {
      const Range secret = is_name_character(text_[at_]) ? after_name() : after_punctuation();
      // A number this short is a count or an index, as in `--pass 2`.
      const bool is_small_number =
          secret.end - secret.begin <= 2 && std::ranges::all_of(view(secret), is_digit);
      if (secret.empty() || is_small_number) continue;
      while (at_ < secret.end) step();
      return secret;
    }
    return {};
  }

 private:
  [[nodiscard]] char peek(size_t index) const { return index < text_.size() ? text_[index] : '\0'; }
  [[nodiscard]] std::string_view view(Range range) const {
    return {text_.data() + range.begin, range.end - range.begin};
  }
  [[nodiscard]] size_t skip(size_t from, std::string_view set) const {
    while (is_in(set, peek(from))) ++from;
    return from;
  }
  // The end of the word ends every search.
  [[nodiscard]] size_t until(size_t from, std::string_view set) const {
    while (peek(from) != '\0' && !is_in(set, peek(from))) ++from;
    return from;
  }

  [[nodiscard]] Range name_at(size_t begin) const {
    Range name{begin, begin};
    while (is_name_character(peek(name.end))) ++name.end;
    return name;
  }

  void step() {
    const char c = text_[at_++];
    if (c == '\0') {
      // sh -c, bash -lc, python -c and sbatch --wrap
      const std::string_view word = view({word_begin_, at_ - 1});
      in_script_ = word == "--wrap" || (word.size() <= 4 && word.starts_with('-') && word.ends_with('c'));
      word_begin_ = at_;
    }
    in_script_ |= is_in(" \t\n", c);
  }

  Range after_punctuation() {
    const bool starts_authority = view({at_, text_.size()}).starts_with("://");
    step();
    return starts_authority ? url_credentials(at_ + 2) : Range{};
  }

  Range after_name() {
    const Range name = name_at(at_);
    at_ = name.end;
    const std::string_view previous = previous_name_;
    previous_name_ = view(name);
    if (view(name) == "Bearer" && peek(name.end) == ' ') return quoted_value(skip(name.end, kBlanks));
    if (!is_secret_name(view(name))) return {};

    const size_t closed = skip(name.end, "\\'\"");
    const size_t sign = skip(closed, kBlanks);
    if (peek(sign) == '=' && peek(sign + 1) != '=') {
      return value_of(name, sign == closed ? sign + 1 : skip(sign + 1, kBlanks), closed != name.end);
    }
    // A header, JSON or YAML, unlike a list of paths, a file with a line number or a URL's scheme.
    if (peek(closed) == ':' && !is_in("/:", peek(closed + 1)) && !is_in(view(name), '.') &&
        before(name) != '/') {
      const size_t value = skip(closed + 1, kBlanks);
      if (closed != name.end || is_in(kQuotes, before(name))) {
        return value_of(name, value, closed != name.end);
      }
      return {value, until(value, "\n")};
    }
    const bool is_option = view(name).starts_with('-') && !view(name).starts_with("--no-");
    const bool is_set_by_previous = previous == "-env" || previous == "-genv" || previous == "setenv";
    return is_option || is_set_by_previous ? following_word(closed) : Range{};
  }

  [[nodiscard]] char before(Range name) const { return name.begin == 0 ? '\0' : text_[name.begin - 1]; }

  [[nodiscard]] Range value_of(Range name, size_t begin, bool name_is_quoted) const {
    const char opener = before(name);
    if (name_is_quoted) return quoted_value(begin, ",}");
    if (is_in(kQuotes, opener)) return {begin, until(begin, {&opener, 1})};
    if (is_in("?&", opener)) return {begin, until(begin, "& \t\n'\"")};
    if (in_script_) return quoted_value(begin);
    // In a list such as --export=A=1,B=2, the separator cannot be part of a value.
    const bool is_listed = is_in(",;", opener) && !is_in(kQuotes, peek(begin));
    return {begin, until(begin, is_listed ? std::string_view(&opener, 1) : "")};
  }

  // One word as a shell would read it. What is in brackets belongs to it, as with $(...) or a JSON object.
  [[nodiscard]] Range quoted_value(size_t begin, std::string_view other_ends = "") const {
    char quote = '\0';
    int depth = 0;
    size_t end = begin;
    for (char c = 0; (c = peek(end)) != '\0'; ++end) {
      if (c == '\\' && quote != '\'' && peek(end + 1) != '\0') {
        ++end;
      } else if (quote != '\0') {
        if (c == quote) quote = '\0';
      } else if (is_in(kQuotes, c)) {
        quote = c;
      } else if (is_in("([{", c)) {
        ++depth;
      } else if (depth > 0) {
        if (is_in(")]}", c)) --depth;
      } else if (is_in(" \t\n;&|", c) || is_in(other_ends, c)) {
        break;
      }
    }
    return {begin, end};
  }

  // The value of `--token VALUE`. If another option follows, this one was a switch.
  [[nodiscard]] Range following_word(size_t name_end) const {
    const bool in_next_word = peek(name_end) == '\0';
    const size_t begin = in_next_word ? name_end + 1 : skip(name_end, " \t\\\n");
    if (begin == name_end || begin >= text_.size()) return {};
    const std::string_view name = view(name_at(begin));
    if (name.starts_with("--") || (name.starts_with('-') && (name.size() <= 2 || is_secret_name(name)))) {
      return {};
    }
    return in_next_word ? Range{begin, until(begin, "")} : quoted_value(begin);
  }

  // The password of scheme://user:password@host, or the token of https://token@host.
  [[nodiscard]] Range url_credentials(size_t begin) const {
    size_t end = begin;
    while (!is_in(" \t\n\0"sv, peek(end)) && !view({end, text_.size()}).starts_with("://")) ++end;
    const std::string_view url = view({begin, end});
    const std::string_view authority(url.data(), std::min(url.find_first_of("/?#"), url.size()));
    const size_t colon = authority.find(':');
    size_t at_sign = authority.rfind('@');
    // What is neither a port nor followed by a host is a password with a slash in it, or one that was cut.
    const bool has_odd_port = at_sign == std::string_view::npos && colon != std::string_view::npos &&
                              !authority.starts_with('[') &&
                              !std::all_of(authority.begin() + colon + 1, authority.end(), is_digit);
    if (has_odd_port) at_sign = url.rfind('@');
    if (at_sign == std::string_view::npos) {
      const bool was_cut = end == text_.size() && (has_odd_port || authority.size() == url.size());
      return was_cut ? Range{begin, end} : Range{};
    }
    if (colon + 1 == at_sign || colon > at_sign) {
      const bool is_web = previous_name_.ends_with("http") || previous_name_.ends_with("https");
      return is_web ? Range{begin, begin + at_sign} : Range{};
    }
    return {begin + colon + 1, begin + at_sign};
  }

  std::string_view text_;
  size_t at_ = 0;
  size_t word_begin_ = 0;
  std::string_view previous_name_;
  bool in_script_ = false;  // then a value ends where a shell would end it, and otherwise with the word
};

}  // namespace

size_t mask_command(std::string_view command, std::span<char> out) {
  size_t size = 0;
  const auto put = [&](const char* text, size_t length) {
    if (size < out.size()) std::copy_n(text, std::min(length, out.size() - size), out.data() + size);
    size += length;
  };
  Scanner scanner(command);
  size_t copied = 0;
  for (Range secret = scanner.next_secret(); !secret.empty(); secret = scanner.next_secret()) {
    put(command.data() + copied, secret.begin - copied);
    put(kMask.data(), kMask.size());
    copied = secret.end;
  }
  put(command.data() + copied, command.size() - copied);
  return size;
}

}  // namespace strait::format
