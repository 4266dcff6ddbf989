// What the process around us has set. Code in the user's process cannot use base/.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace strait::compiler {

inline std::string variable(std::string_view name) {
  const char* value = secure_getenv(std::string(name).c_str());
  return value != nullptr ? value : "";
}

// Empty if it has gone.
inline std::string working_folder() {
  std::array<char, PATH_MAX> here{};
  return getcwd(here.data(), here.size()) != nullptr ? here.data() : "";
}

// Without the empty ones.
inline std::vector<std::string> pieces_of(const std::string& text, const char* separators) {
  std::vector<std::string> pieces;
  for (size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = std::min(text.find_first_of(separators, at), text.size());
    if (end != at) pieces.push_back(text.substr(at, end - at));
  }
  return pieces;
}

}  // namespace strait::compiler
