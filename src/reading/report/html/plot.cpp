#include "reading/report/html/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/units.h"

namespace strait::report::html {
namespace {

// The least of 1, 2, 5, 10, 20 and so on that is at least the number.
double round_up(double number) {
  const double power = std::pow(10, std::floor(std::log10(number)));
  for (const double factor : {1, 2, 5}) {
    if (number <= factor * power) return factor * power;
  }
  return 10 * power;
}

std::string name_time(double time_ns, double step_ns) {
  constexpr std::array kUnits{"ns", "us", "ms", "s"};
  const int unit = std::clamp(static_cast<int>(std::log10(10 * step_ns)) / 3, 0, 3);
  return time_ns == 0 ? "0" : fmt::format("{:g} {}", time_ns / std::pow(1000, unit), kUnits.at(unit));
}

std::string name_amount(double amount, std::string_view unit) {
  if (!unit.starts_with("bytes")) return fmt::format("{:.3g} {}", amount, unit == "count" ? "" : unit);
  return format_bytes(static_cast<uint64_t>(std::min(amount, 1e18))).append(unit.substr(5));
}

}  // namespace

std::string svg(double width, double height, std::string_view markup, std::string_view style_class) {
  return fmt::format(R"(<svg class="{}" viewBox="0 0 {:g} {:g}">{}</svg>)", style_class, width, height,
                     markup);
}

std::string rectangle(std::string_view colour, double x, double y, double width, double height,
                      std::string_view tooltip, double opacity) {
  return fmt::format(R"(<rect class="{}" x="{:.5g}" y="{:.5g}" width="{:.5g}" height="{:.5g}"{}>{}</rect>)"
                     "\n",
                     colour, x, y, width, height,
                     opacity < 1 ? fmt::format(R"( opacity="{:.2f}")", opacity) : "",
                     tooltip.empty() ? "" : "<title>" + escape(tooltip) + "</title>");
}

std::string label(double x, double y, std::string_view text, std::string_view anchor) {
  return fmt::format(R"(<text class="{}" x="{:.5g}" y="{:.5g}">{}</text>)", anchor, x, y, escape(text));
}

std::string time_axis(double left, double y, double width, const analysis::Grid& grid, int most_ticks) {
  const auto start = static_cast<double>(grid.start_ns);
  const auto length = static_cast<double>(grid.length_ns());
  const double step_ns = round_up(length / most_ticks);
  std::string markup;
  for (int tick = 0; tick <= most_ticks; ++tick) {
    const double time_ns = (std::ceil(start / step_ns) + tick) * step_ns;
    if (time_ns > start + 0.96 * length) break;
    const double x = left + width * (time_ns - start) / length;
    markup += fmt::format(R"(<line x1="{0:.5g}" x2="{0:.5g}" y1="{1:g}" y2="{2:g}"/>)", x, y, y + 5) +
              label(x, y + 16, name_time(time_ns, step_ns), "middle");
  }
  return markup;
}

std::string plot(std::string_view title, std::string_view unit, std::span<const Curve> curves,
                 const analysis::Grid& grid, bool is_wide) {
  constexpr double kLeft = 76;
  constexpr double kTop = 8;
  constexpr double kHeight = 84;
  const double width = is_wide ? 1054 : 186;
  double most = 0;
  for (const Curve& curve : curves) {
    for (const std::optional<double>& value : curve.values) most = std::max(most, value.value_or(0));
  }
  if (most == 0) return "";
  most = unit == "%" ? std::max(most, 100.0) : 1.1 * most;
  std::string markup = rectangle("well", kLeft, kTop, width, kHeight) +
                       label(kLeft - 6, kTop + 4, name_amount(most, unit), "end") +
                       label(kLeft - 6, kTop + kHeight, "0", "end") +
                       time_axis(kLeft, kTop + kHeight, width, grid, is_wide ? 12 : 4);
  std::vector<Colour> colours;
  for (const Curve& curve : curves) {
    colours.push_back(curve.colour);
    const double step = width / static_cast<double>(curve.values.size());
    std::string line;
    double x = kLeft;
    for (const std::optional<double>& value : curve.values) {
      if (value) {
        line += fmt::format("{}{:.1f} {:.1f}h{:.1f}", line.empty() ? 'M' : 'L', x,
                            kTop + kHeight * (1 - std::max(*value, 0.0) / most), step);
      }
      x += step;
    }
    markup += fmt::format(R"(<path class="stroke {}" d="{}"/>)", curve.colour.name, line);
  }
  return fmt::format("<div class=\"{}\">{}{}{}</div>\n", is_wide ? "wide" : "", subheading(title),
                     svg(kLeft + width + 8, kTop + kHeight + 20, markup),
                     colours.size() > 1 ? legend(colours) : "");
}

std::string plots(std::string_view markup) {
  return markup.empty() ? "" : fmt::format(R"(<div class="plots">{}</div>)", markup);
}

}  // namespace strait::report::html
