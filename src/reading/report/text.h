// Fits UTF-8 text into columns. A width is in characters, so no cut falls inside one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace strait::report {

int text_width(std::string_view text);
std::string_view first_characters(std::string_view text, int count);
// Breaks at spaces, and inside a word only if it is wider than a line.
std::vector<std::string> wrap(std::string_view text, int width);

// These three are printable, and have "..." for what they leave out.
std::string shortened(std::string_view text, int width);
inline constexpr int kLongestName = 64;
std::string kernel_label(std::string name);
std::string path_label(std::string_view path);

}  // namespace strait::report
