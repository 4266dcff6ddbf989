// SVG for the plots. Like page.h, it escapes every text.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reading/analysis/overview.h"
#include "reading/report/html/page.h"

namespace strait::report::html {

std::string svg(double width, double height, std::string_view markup, std::string_view style_class = "");
std::string rectangle(std::string_view colour, double x, double y, double width, double height,
                      std::string_view tooltip = "", double opacity = 1);
std::string label(double x, double y, std::string_view text, std::string_view anchor = "");

// Round times under the area from `left` to `left + width`, whose lower edge is at `y`.
std::string time_axis(double left, double y, double width, const analysis::Grid& grid, int most_ticks);

struct Curve {
  Colour colour;
  std::vector<std::optional<double>> values;  // at even steps over the run; the line bridges the gaps
};

// A plot over time. It is nothing if all its values are 0.
std::string plot(std::string_view title, std::string_view unit, std::span<const Curve> curves,
                 const analysis::Grid& grid, bool is_wide = false);
std::string plots(std::string_view markup);

}  // namespace strait::report::html
