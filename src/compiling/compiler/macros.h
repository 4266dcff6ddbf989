// The headers that a name made of macros may stand for, as in Thrust's `#include __THRUST_..._HEADER`.
// No #if is evaluated, so a macro may have any of its definitions, or none.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

namespace strait::compiler {

// The values of the macros without parameters. Those with parameters need a parenthesis, at which
// header_names gives up.
using Macros = std::unordered_map<std::string, std::set<std::string>>;

// The rest of a directive's line, without comments, as a macro's value or an operand for header_names.
std::string macro_text(std::string_view rest);

// Nothing if they cannot be known. `words` gets every word whose definitions mattered or would have.
std::optional<std::set<std::string>> header_names(std::string_view operand, const Macros& macros,
                                                  std::set<std::string>& words);

}  // namespace strait::compiler
