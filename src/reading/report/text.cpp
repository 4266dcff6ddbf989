#include "reading/report/text.h"

#include <algorithm>

#include "base/text.h"

namespace strait::report {
namespace {

constexpr int kDotsWidth = 3;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }

}  // namespace

int text_width(std::string_view text) {
  return static_cast<int>(std::ranges::count_if(text, starts_character));
}

std::string_view first_characters(std::string_view text, int count) {
  size_t end = 0;
  for (; end < text.size(); ++end) {
    if (starts_character(text[end]) && count-- <= 0) break;
  }
  return text.substr(0, end);
}

std::vector<std::string> wrap(std::string_view text, int width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    size_t end = first_characters(text, std::max(width, 1)).size();
    const size_t space = text.rfind(' ', end);
    if (end < text.size() && space != std::string_view::npos && space > 0) end = space;
    lines.emplace_back(text.substr(0, end));
    text = trim(text.substr(end));
  }
  return lines;
}

std::string shortened(std::string_view text, int width) {
  const std::string safe = printable(text);
  return text_width(safe) <= width ? safe : std::string(first_characters(safe, width - kDotsWidth)) + "...";
}

// A kernel's parameters and namespaces would fill the column before its own name is reached.
std::string kernel_label(std::string name) {
  for (const std::string_view noise : {"void ", "(anonymous namespace)::"}) {
    for (size_t at = name.find(noise); at != std::string::npos; at = name.find(noise, at)) {
      name.erase(at, noise.size());
    }
  }
  if (text_width(name) <= kLongestName) return printable(name);
  std::string brief;
  size_t word_start = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name.compare(at, 2, "::") == 0) {
      brief.resize(word_start);
      ++at;
      continue;
    }
    brief += name[at];
    if (std::string_view("<>(), ").find(name[at]) != std::string_view::npos) word_start = brief.size();
  }
  return shortened(brief, kLongestName);
}

// The end of a path tells files apart.
std::string path_label(std::string_view path) {
  constexpr int kLongestPath = 40;
  if (path.empty()) return "(unknown file)";
  const std::string safe = printable(path);
  const int excess = text_width(safe) - kLongestPath;
  return excess <= 0 ? safe : "..." + safe.substr(first_characters(safe, excess + kDotsWidth).size());
}

}  // namespace strait::report
