#include "compiling/compiler/macros.h"

#include <utility>
#include <vector>

#include "compiling/compiler/source_text.h"

namespace strait::compiler {
namespace {

constexpr size_t kLongestText = 512;
constexpr size_t kMostSteps = 10'000;
constexpr size_t kMostOpenMacros = 32;
constexpr const char* kUnknowable = "(";

// Such as __CUDA_ARCH__, whose value is in no file.
bool may_be_predefined(std::string_view word) { return word.starts_with("__") && word.ends_with("__"); }

struct Expander {
  const Macros& macros;
  std::set<std::string>& words;
  std::set<std::string> open{};  // a macro is not expanded inside itself
  size_t steps = 0;
  bool is_sure = true;

  std::vector<std::string> expand_word(const std::string& word) {
    std::vector<std::string> texts{word};
    words.insert(word);
    is_sure &= !may_be_predefined(word) && open.size() < kMostOpenMacros;
    const auto macro = macros.find(word);
    if (macro == macros.end() || !open.insert(word).second) return texts;
    for (const std::string& value : macro->second) {
      for (std::string& text : expand(value)) texts.push_back(std::move(text));
    }
    open.erase(word);
    return texts;
  }

  std::vector<std::string> expand(std::string_view text) {
    is_sure &= text != kUnknowable;
    std::vector<std::string> texts{""};
    while (is_sure && !text.empty()) {
      const size_t word_size = first_word_of(text).size();
      const std::string token(text[0] == '"' ? text : text.substr(0, std::max<size_t>(word_size, 1)));
      text.remove_prefix(token.size());
      const std::vector<std::string> ends = word_size != 0 ? expand_word(token) : std::vector{token};
      steps += texts.size() * ends.size();
      is_sure &= steps < kMostSteps;
      if (!is_sure) break;
      for (const std::string& start : std::exchange(texts, {})) {
        for (const std::string& end : ends) texts.push_back(start + end);
      }
    }
    return texts;
  }
};

}  // namespace

std::string macro_text(std::string_view rest) {
  skip_blanks(rest);
  if (rest.starts_with('"')) return '"' + quoted_name(rest).value_or("") + '"';
  std::string text;
  while (!rest.empty() && rest[0] != '\n' && !rest.starts_with("//")) {
    // A call, or pasting.
    if (rest[0] == '(' || rest[0] == '#' || rest[0] == '%' || text.size() > kLongestText) return kUnknowable;
    text += rest[0];
    rest.remove_prefix(1);
    // A letter beyond ASCII would pass for a blank.
    if (!rest.empty() && static_cast<unsigned char>(rest[0]) > '~') return kUnknowable;
    const size_t before = rest.size();
    skip_blanks(rest);
    if (rest.size() != before) text += ' ';
  }
  if (text.ends_with(' ')) text.pop_back();
  return text;
}

std::optional<std::set<std::string>> header_names(std::string_view operand, const Macros& macros,
                                                  std::set<std::string>& words) {
  Expander expander{macros, words};
  std::set<std::string> names;
  for (std::string_view text : expander.expand(operand)) {
    skip_blanks(text);
    const std::optional<std::string> name = quoted_name(text);
    if (!name) continue;
    // Each compiler has its own way with the spaces between tokens.
    if (text[0] == '<' && name->find(' ') != kNone) return {};
    names.insert(*name);
  }
  return expander.is_sure ? std::optional(names) : std::nullopt;
}

}  // namespace strait::compiler
