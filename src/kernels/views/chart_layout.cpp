// The wide layout is one row, from the kernel to HBM. The two narrower ones fold it after L2.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/views/chart.h"

namespace strait::views {
namespace {

constexpr int kBarCells = 10;
constexpr int kLinkRows = 6;  // a box of one line, and three flows

// The width of each column of the chip.
struct Layout {
  int total;
  int core;
  int requests;
  int l1;
  int to_l2;
  int l2;
};

constexpr std::array<Layout, 3> kLayouts{
    {{192, 16, 20, 22, 13, 22}, {120, 20, 24, 28, 18, 30}, {80, 15, 18, 17, 12, 18}}};

const Layout& layout_for(const Style& style) {
  for (const Layout& layout : kLayouts) {
    if (style.columns >= layout.total) return layout;
  }
  return kLayouts.back();
}

std::string arrow(Ink ink, int width) {
  return (ink == Ink::kWrite ? "-" : "<") + repeat("-", width - 2) + (ink == Ink::kRead ? "-" : ">");
}

std::vector<Reading> box_lines(const Box& box, int width) {
  std::vector<Reading> lines;
  for (const Reading& reading : box.readings) {
    if (reading.text.empty() || (reading.ink == Ink::kStall && !lines.empty())) lines.emplace_back();
    for (std::string& line : report::wrap(reading.text, width - 4)) {
      lines.push_back({std::move(line), reading.ink, {}});
    }
    if (!reading.bar_pct) continue;
    const int full =
        static_cast<int>(std::lround(std::clamp(*reading.bar_pct, 0.0, 100.0) * kBarCells / 100));
    lines.push_back({repeat("█", full) + repeat("░", kBarCells - full), reading.ink, {}});
  }
  return lines;
}

int box_height(const Box& box, int width) { return 2 + static_cast<int>(box_lines(box, width).size()); }

void draw_box(Canvas& canvas, const Area& area, const Box& box) {
  canvas.frame(area, box.title);
  int y = area.y;
  for (const Reading& line : box_lines(box, area.width)) canvas.write(area.x + 2, ++y, line.text, line.ink);
}

std::vector<Reading> request_lines(const std::vector<Flow>& flows, int width) {
  std::vector<Reading> lines;
  for (const Flow& flow : flows) {
    const bool heading = flow.ink == Ink::kPlain;
    lines.push_back({heading ? flow.label : fmt::format("{:<6} : {}", flow.label, flow.value), flow.ink, {}});
    if (!heading) lines.push_back({arrow(flow.ink, width), flow.ink, {}});
  }
  return lines;
}

std::vector<Reading> bandwidth_lines(const std::vector<Flow>& flows, int width) {
  std::vector<Reading> lines;
  for (const Flow& flow : flows) {
    if (!lines.empty()) lines.emplace_back();
    for (const std::string& text : {flow.label, flow.value, arrow(flow.ink, width)}) {
      lines.push_back({text, flow.ink, {}});
    }
  }
  return lines;
}

// Returns the row after the last.
int draw_lines(Canvas& canvas, int x, int y, const std::vector<Reading>& lines) {
  for (const Reading& line : lines) canvas.write(x, y++, line.text, line.ink);
  return y;
}

// Flows that run up and down. Writes go down, unless the far end is above.
int draw_upright_flows(Canvas& canvas, int x, int y, const std::vector<Flow>& flows, bool far_end_above) {
  for (const Flow& flow : flows) {
    std::string_view mark = (flow.ink == Ink::kRead) == far_end_above ? "|v" : "^|";
    if (flow.ink == Ink::kAtomic) mark = "^v";
    canvas.write(x, y++, fmt::format("{} {:<9} {}", mark, flow.label, flow.value), flow.ink);
  }
  return y;
}

int draw_link_below(Canvas& canvas, int x, int y, int width, const Link& link) {
  const Box box{"", {{link.title, Ink::kPlain, {}}}};
  const Area area{x, draw_upright_flows(canvas, x + 1, y, link.flows, false), width, box_height(box, width)};
  draw_box(canvas, area, box);
  return area.bottom();
}

void draw_span(Canvas& canvas, int x, int y, int width, const std::string& title) {
  canvas.write(x, y, "|" + repeat("-", width - 2) + "|");
  canvas.centre(x, y, width, " " + title + " ");
}

// From the kernel to L2, whose area it returns.
Area draw_chip(Canvas& canvas, int top, const Chart& chart, const Layout& layout) {
  const int l1_x = layout.core + layout.requests;
  int y = top + 1;
  for (const Lane& lane : chart.lanes) {
    const int left = draw_lines(canvas, layout.core, y, request_lines(lane.requests, layout.requests));
    const int right = draw_lines(canvas, l1_x + layout.l1, y, bandwidth_lines(lane.to_l2, layout.to_l2));
    const Area area{l1_x, y, layout.l1, std::max({left - y, right - y, box_height(lane.box, layout.l1)})};
    draw_box(canvas, area, lane.box);
    y = area.bottom();
  }
  const int height = std::max(y - top - 1, box_height(chart.l2, layout.l2));
  const Area l2{l1_x + layout.l1 + layout.to_l2, top + 1, layout.l2, height};
  draw_box(canvas, {0, l2.y, layout.core, height}, chart.core);
  draw_box(canvas, l2, chart.l2);
  draw_span(canvas, 0, top, l2.right(), chart.chip_title);
  return l2;
}

// These two return the row after the last.
int draw_in_one_row(Canvas& canvas, const Chart& chart, const Layout& layout) {
  constexpr int kArrowWidth = 15;
  const Area l2 = draw_chip(canvas, kLinkRows, chart, layout);
  draw_span(canvas, l2.right(), kLinkRows, layout.total - l2.right(), "Fabric / Memory");
  draw_lines(canvas, l2.right(), l2.y + l2.height / 2 - 4, bandwidth_lines(chart.to_fabric, kArrowWidth));
  const int x = l2.right() + kArrowWidth;
  Area area{x, l2.y, (layout.total - x) / static_cast<int>(chart.memory.size() + 1), l2.height};
  draw_box(canvas, area, chart.fabric);
  for (const Box& box : chart.memory) {
    area.x = area.right();
    draw_box(canvas, area, box);
  }
  draw_box(canvas, {x, 0, report::text_width(chart.peer.title) + 4, 3},
           {"", {{chart.peer.title, Ink::kPlain, {}}}});
  draw_upright_flows(canvas, x + 1, 3, chart.peer.flows, true);
  return draw_link_below(canvas, x, l2.bottom(), report::text_width(chart.host.title) + 4, chart.host);
}

int draw_folded(Canvas& canvas, const Chart& chart, const Layout& layout) {
  constexpr int kFlowWidth = 29;
  const Area l2 = draw_chip(canvas, 0, chart, layout);
  const int y = draw_upright_flows(canvas, layout.total - kFlowWidth, l2.bottom(), chart.to_fabric, false);
  draw_span(canvas, 0, y, layout.total, "Fabric / Memory");
  const Area fabric{0, y + 1, layout.total, box_height(chart.fabric, layout.total)};
  draw_box(canvas, fabric, chart.fabric);
  const int third = layout.total / 3;
  const int links_end = std::max(draw_link_below(canvas, 0, fabric.bottom(), third - 1, chart.peer),
                                 draw_link_below(canvas, third, fabric.bottom(), third - 1, chart.host));
  Area area{2 * third, fabric.bottom(), layout.total - 2 * third, 0};
  for (const Box& box : chart.memory) {
    area = {area.x, area.bottom(), area.width, box_height(box, area.width)};
    draw_box(canvas, area, box);
  }
  return std::max(links_end, area.bottom());
}

void draw_legend(Canvas& canvas, int y, bool has_alerts) {
  int x = 0;
  const auto add = [&](std::string_view text, Ink ink) {
    canvas.write(x, y, text, ink);
    x += report::text_width(text) + 2;
  };
  add("Legend:", Ink::kPlain);
  add("<---- Read", Ink::kRead);
  add("----> Write", Ink::kWrite);
  add("<---> Atomic", Ink::kAtomic);
  add("█ Util", Ink::kUtilisation);
  add("█ Hit%", Ink::kHit);
  if (has_alerts) add("█ Stall [!]", Ink::kStall);
}

}  // namespace

int chart_width(const Style& style) { return layout_for(style).total; }

std::string draw_chart(const Chart& chart, const Style& style) {
  const Layout& layout = layout_for(style);
  Canvas canvas;
  const int end = &layout == kLayouts.data() ? draw_in_one_row(canvas, chart, layout)
                                             : draw_folded(canvas, chart, layout);
  draw_legend(canvas, end + 1, chart.has_alerts);
  int y = end + 2;
  for (const std::string& note : chart.notes) {
    canvas.write(0, y, "n/a:");
    for (const std::string& line : report::wrap(note, layout.total - 5)) canvas.write(5, y++, line);
  }
  return canvas.render(style);
}

}  // namespace strait::views
