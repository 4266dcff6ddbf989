#include "kernels/views/canvas.h"

#include <algorithm>
#include <array>
#include <utility>

namespace strait::views {
namespace {

std::string_view in_ascii(std::string_view character) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kPairs{
      {{"─", "-"}, {"│", "|"}, {"╭", "+"}, {"╮", "+"}, {"╰", "+"}, {"╯", "+"}, {"█", "#"}, {"░", "."}}};
  for (const auto& [unicode, ascii] : kPairs) {
    if (character == unicode) return ascii;
  }
  return character.size() == 1 ? character : "?";
}

std::string_view escape(Ink ink) {
  constexpr std::array<std::string_view, 7> kEscapes{"\033[0m",  "\033[36m", "\033[33m", "\033[35m",
                                                     "\033[34m", "\033[32m", "\033[31m"};
  return kEscapes.at(static_cast<size_t>(ink));
}

}  // namespace

void Canvas::write(int x, int y, std::string_view text, Ink ink) {
  rows_.resize(std::max(rows_.size(), static_cast<size_t>(y) + 1));
  std::vector<Cell>& row = rows_[static_cast<size_t>(y)];
  for (auto at = static_cast<size_t>(std::max(x, 0)); !text.empty(); ++at) {
    const size_t size = report::first_characters(text, 1).size();
    row.resize(std::max(row.size(), at + 1));
    row[at] = {std::string(text.substr(0, size)), ink};
    text.remove_prefix(size);
  }
}

void Canvas::centre(int x, int y, int width, std::string_view text) {
  write(x + (width - report::text_width(text)) / 2, y, text);
}

void Canvas::frame(const Area& area, std::string_view title) {
  const std::string edge = repeat("─", area.width - 2);
  write(area.x, area.y, "╭" + edge + "╮");
  if (!title.empty()) centre(area.x, area.y, area.width, " " + std::string(title) + " ");
  for (int y = area.y + 1; y < area.bottom() - 1; ++y) {
    write(area.x, y, "│");
    write(area.right() - 1, y, "│");
  }
  write(area.x, area.bottom() - 1, "╰" + edge + "╯");
}

std::string Canvas::render(const Style& style) const {
  std::string text;
  for (const std::vector<Cell>& row : rows_) {
    Ink ink = Ink::kPlain;
    for (const Cell& cell : row) {
      if (style.colour && cell.ink != ink) text += escape(ink = cell.ink);
      text += style.ascii ? in_ascii(cell.character) : cell.character;
    }
    if (ink != Ink::kPlain) text += escape(Ink::kPlain);
    text += '\n';
  }
  return text;
}

std::string repeat(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

}  // namespace strait::views
