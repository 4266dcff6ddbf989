// A grid of characters to draw on. It is always drawn in Unicode and colour, and loses either when rendered.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reading/report/text.h"

namespace strait::views {

struct Style {
  int columns = 80;
  bool colour = false;
  bool ascii = false;
};

enum class Ink : uint8_t { kPlain, kRead, kWrite, kAtomic, kUtilisation, kHit, kStall };

struct Area {
  int x;
  int y;
  int width;
  int height;

  [[nodiscard]] int right() const { return x + width; }
  [[nodiscard]] int bottom() const { return y + height; }
};

class Canvas {
 public:
  // The text is UTF-8 on one line. The canvas grows to hold it.
  void write(int x, int y, std::string_view text, Ink ink = Ink::kPlain);
  void centre(int x, int y, int width, std::string_view text);
  void frame(const Area& area, std::string_view title);
  [[nodiscard]] std::string render(const Style& style) const;

 private:
  struct Cell {
    std::string character = " ";
    Ink ink = Ink::kPlain;
  };
  std::vector<std::vector<Cell>> rows_;
};

std::string repeat(std::string_view text, int times);

}  // namespace strait::views
