#include "reading/trace/names.h"

#include <libiberty/demangle.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <exception>

namespace strait::trace {
namespace {

struct NameTooLong : std::exception {};

constexpr size_t kLongestPlainName = 48;

// A name that is short anyway keeps its template arguments.
std::string short_cpp_name(const std::string& name) {
  const bool keeps_arguments = name.size() <= kLongestPlainName;
  std::string kept;
  int depth = 0;
  int brackets = 0;  // parentheses and braces, which may hold spaces and comparisons
  for (size_t at = 0; at < name.size(); ++at) {
    const bool is_shown = depth == 0 || keeps_arguments;
    if (depth == 0 && name.compare(at, 8, "operator") == 0) {
      size_t end = std::min(name.find_first_not_of("<>=-!", at + 8), name.size());
      if (end < name.size() && name[end] == ' ') ++end;
      kept.append(name, at, end - at);
      at = end - 1;
      continue;
    }
    const char c = name[at];
    brackets += c == '(' || c == '{' ? 1 : c == ')' || c == '}' ? -1 : 0;
    depth += c == '<' ? 1 : c == '>' && depth > 0 && name[at - 1] != '-' ? -1 : 0;
    if (c == ' ' && depth == 0 && brackets == 0 && name.compare(at, 6, " const") != 0) {
      kept.clear();  // that was the return type
    } else if (is_shown) {
      kept += c;
    } else if (depth == 0) {
      kept += "...>";
    }
  }
  return kept;
}

bool is_fortran(std::string_view file) {
  const std::string_view ending = file.substr(std::min(file.rfind('.'), file.size()));
  return ending.size() <= 4 && (ending.starts_with(".f") || ending.starts_with(".F"));
}

}  // namespace

std::string demangle(const std::string& symbol) {
  // The C++ runtime's demangler stops at 1,024 characters, and templated kernels pass that. This one has no
  // limit but the stack.
  constexpr size_t kLongestSymbol = 16384;
  if (!symbol.starts_with("_Z") || symbol.size() > kLongestSymbol) return symbol;
  // A symbol can refer back to its own parts, so that each few bytes double the name. This form of the
  // demangler holds no memory, and may be left at any point.
  const auto append = [](const char* piece, size_t length, void* into) {
    constexpr size_t kLongestName = size_t{1} << 20U;
    if (static_cast<std::string*>(into)->append(piece, length).size() > kLongestName) throw NameTooLong();
  };
  constexpr int kOptions = DMGL_PARAMS | DMGL_TYPES | DMGL_NO_RECURSE_LIMIT;
  try {
    std::string name;
    return cplus_demangle_v3_callback(symbol.c_str(), kOptions, append, &name) != 0 ? name : symbol;
  } catch (const NameTooLong&) {
    return symbol;
  }
}

std::string function_name(const char* symbol) {
  std::string name = demangle(symbol);
  if (name == symbol) return std::string(symbol, std::strcspn(symbol, ".@"));
  // The parameter list is the last pair of parentheses.
  int open = 0;
  for (size_t at = name.rfind(')'); at != std::string::npos; --at) {
    open += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
    if (open == 0) return name.substr(0, at);
  }
  return name;
}

std::string short_name(std::string name, std::string_view file) {
  if (name.find('<') != std::string::npos) return short_cpp_name(name);
  // GNU's and Intel's procedures of modules.
  if (const size_t at = name.find("_MOD_"); name.starts_with("__") && at != std::string::npos) {
    return name.substr(at + 5);
  }
  if (!is_fortran(file) || !name.ends_with('_') || name.ends_with("__")) return name;
  name.pop_back();
  const size_t at = name.find("_mp_");
  return at != std::string::npos ? name.substr(at + 4) : name;
}

}  // namespace strait::trace
