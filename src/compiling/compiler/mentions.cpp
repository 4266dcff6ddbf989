#include "compiling/compiler/mentions.h"

#include <strings.h>

#include "compiling/compiler/source_text.h"

namespace strait::compiler {
namespace {

std::string without_trigraphs(std::string_view text) {
  constexpr std::string_view kThirdLetters = "=/'()!<>-";
  constexpr std::string_view kMeanings = "#\\^[]|{}~";
  std::string plain;
  for (size_t at = 0; (at = text.find("??")) != kNone && at + 2 < text.size();) {
    const size_t which = kThirdLetters.find(text[at + 2]);
    plain.append(text.substr(0, at)).push_back(which != kNone ? kMeanings[which] : '?');
    text.remove_prefix(at + (which != kNone ? 3 : 1));
  }
  return plain.append(text);
}

// Each gives the length of what makes a splice of the backslash before it, or 0.
size_t nvrtc_splice(std::string_view rest) {
  const size_t end = rest.find_first_not_of('\r');
  return end != kNone && rest[end] == '\n' ? end + 1 : 0;
}

size_t clang_splice(std::string_view rest) {
  const size_t end = rest.find_first_not_of(" \t\f\v");
  if (end == kNone || (rest[end] != '\n' && rest[end] != '\r')) return 0;
  const std::string_view pair = rest.substr(end, 2);
  return end + (pair == "\r\n" || pair == "\n\r" ? 2 : 1);
}

std::string without_splices(std::string_view text, size_t (*splice_size)(std::string_view)) {
  std::string joined;
  joined.reserve(text.size());
  for (size_t at = 0; (at = text.find('\\')) != kNone;) {
    const size_t size = splice_size(text.substr(at + 1));
    joined += text.substr(0, size != 0 ? at : at + 1);
    text.remove_prefix(at + 1 + size);
  }
  joined += text;
  return joined;
}

// Nearly always one. Trigraphs count up to C++14, and under some options.
std::vector<std::string> readings_of(std::string_view text) {
  std::vector<std::string> readings;
  const auto add = [&](std::string_view letters) {
    for (const auto splice_size : {clang_splice, nvrtc_splice}) {
      std::string reading = without_splices(letters, splice_size);
      if (std::ranges::count(readings, reading) == 0) readings.push_back(std::move(reading));
    }
  };
  add(text);
  if (text.find("??") != kNone) add(without_trigraphs(text));
  return readings;
}

bool starts_line(std::string_view before) {
  while (!before.empty() && before.back() != '\r' && is_blank(before.back())) before.remove_suffix(1);
  return before.empty() || before.ends_with('\n') || before.ends_with('\r') || before.ends_with("*/");
}

// Libraries wrap __has_include in macros of such names, whose uses are found like its own.
bool is_test(std::string_view word) {
  return word.find("has_include") != kNone || word.find("HAS_INCLUDE") != kNone ||
         word.find("has_embed") != kNone;
}

bool ends_with_defined(std::string_view line) {
  return line.substr(0, line.find_last_not_of(" \t(") + 1).ends_with("defined");
}

// The parentheses that the text starts with, and what is in them; or nothing.
std::string_view parentheses_of(std::string_view text) {
  return text.starts_with('(') ? text.substr(0, text.find_first_of(")\n") + 1) : "";
}

class Reader {
 public:
  Reader(std::string_view text, Macros& macros, Mentions& found)
      : text_(text), macros_(macros), found_(found) {}

  void read() {
    for (const char* macro : {"__DATE__", "__TIME__", "__TIMESTAMP__"}) {
      found_.is_sure &= find_word(text_, macro) == kNone;
    }
    for (const std::string_view mark : {"#", "%:"}) {
      for (size_t at = 0; (at = text_.find(mark, at)) != kNone; ++at) {
        read_directive(text_.substr(0, at), text_.substr(at + mark.size()));
      }
    }
    for (const char* part : {"has_", "HAS_INCLUDE"}) {
      for (size_t at = 0; (at = find_word(text_, part, at)) != kNone; ++at) {
        const std::string_view word = first_word_of(text_.substr(at));
        // The start of a name, for ## to complete.
        const bool is_start = word == "has_" && text_.substr(0, at).ends_with("__");
        if (is_start || is_test(word)) read_test(at);
      }
    }
    for (const char* start : {".inc", ".INC"}) {
      for (size_t at = 0; (at = find_word(text_, start, at)) != kNone; ++at) {
        read_assembler_directive(text_.substr(at + 1));
      }
    }
  }

 private:
  void read_directive(std::string_view before, std::string_view rest) {
    const std::string_view directive = take_word(rest);
    if (directive == "define") {
      const std::string_view name = first_word_of(rest);
      rest.remove_prefix(name.size());
      if (!rest.starts_with('(')) macros_[std::string(name)].insert(macro_text(rest));
    } else if (directive == "pragma") {
      found_.is_sure &= first_word_of(rest) != "include_alias";
    } else if (directive == "include" || directive == "include_next" || directive == "import" ||
               directive == "embed") {
      if (const std::optional<std::string> name = quoted_name(rest)) {
        found_.names.push_back(*name);
      } else if (starts_line(before) && !first_word_of(rest).empty()) {
        found_.operands.push_back(macro_text(rest));
        found_.names_by_macro = true;
      }
    }
  }

  // In inline assembly the quotes of the name are escaped, or end one of several strings.
  void read_assembler_directive(std::string_view rest) {
    const std::string word(take_word(rest));
    const bool has_name = rest.starts_with('\\') || rest.starts_with('"');
    found_.has_assembler_include |=
        strcasecmp(word.c_str(), "incbin") == 0 || (strcasecmp(word.c_str(), "include") == 0 && has_name);
  }

  // `at` is anywhere in the test's name.
  void read_test(size_t at) {
    while (at > 0 && is_of_word(text_[at - 1])) --at;
    std::string_view line = text_.substr(0, at);
    line.remove_prefix(line.rfind('\n') + 1);
    std::string_view rest = text_.substr(at);
    take_word(rest);
    std::string_view operand = rest.starts_with('(') ? rest.substr(1) : "";
    skip_blanks(operand);
    if (const std::optional<std::string> name = quoted_name(operand)) found_.names.push_back(*name);

    const size_t comment_end = line.find("*/");
    if (ends_with_defined(line) || (line.find("//") != kNone && comment_end == kNone)) return;
    // The directive may have begun on another line than it seems.
    found_.is_sure &= line.find('\r') == kNone && (comment_end == kNone || line.find("/*") < comment_end);
    skip_blanks(line);
    if (!line.starts_with('#') && !line.starts_with("%:")) return;
    line.remove_prefix(line.starts_with('#') ? 1 : 2);
    const std::string_view directive = take_word(line);
    if (directive == "define") {
      read_test_in_macro(line, rest, operand);
    } else if (directive == "if" || directive == "elif") {
      // As the argument of a macro, it may be given any operand.
      found_.is_sure &= !rest.starts_with(',') && !rest.starts_with(')');
      if (!operand.empty() && !operand.starts_with('"')) add_operand(operand);
    }
  }

  // `head` runs from the macro's name to the test's, and `rest` follows that.
  void read_test_in_macro(std::string_view head, std::string_view rest, std::string_view operand) {
    const std::string_view name = first_word_of(head);
    const std::string_view parameters = parentheses_of(head.substr(name.size()));
    const std::string_view passed_on = parameters == "(...)" ? "(__VA_ARGS__)" : parameters;
    if (name.empty() || (is_test(name) && parentheses_of(rest) == passed_on)) return;
    // Any other name depends on the arguments, or on the folder of the file that uses the macro.
    found_.is_sure &= parameters.empty() && operand.starts_with('<');
    if (found_.is_sure) add_operand(operand);
  }

  // A name in angle brackets is expanded too when it passes through a macro.
  void add_operand(std::string_view operand) {
    found_.operands.push_back(macro_text(operand.substr(0, operand.find(')'))));
    found_.names_by_macro |= !operand.starts_with('<');
  }

  std::string_view text_;
  Macros& macros_;
  Mentions& found_;
};

}  // namespace

Mentions find_mentions(std::string_view text, Macros& macros) {
  Mentions found;
  for (const std::string& reading : readings_of(text)) Reader(reading, macros, found).read();
  return found;
}

}  // namespace strait::compiler
