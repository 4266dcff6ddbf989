// The memory chart: what it shows (chart_contents.cpp) and where that goes (chart_layout.cpp).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/views/canvas.h"

namespace strait::counters {
struct Analysis;
}

namespace strait::views {

// An arrow. Its ink gives its direction; a plain one is a heading for those after it.
struct Flow {
  std::string label;
  std::string value;
  Ink ink;
};

// A line in a box, with a bar under it if there is a percentage.
struct Reading {
  std::string text;
  Ink ink = Ink::kPlain;
  std::optional<double> bar_pct;
};

struct Box {
  std::string title;
  std::vector<Reading> readings;
};

// A first-level memory, with its traffic on either side.
struct Lane {
  std::vector<Flow> requests;
  Box box;
  std::vector<Flow> to_l2;
};

struct Link {
  std::string title;
  std::vector<Flow> flows;
};

struct Chart {
  std::string chip_title;
  Box core;
  std::vector<Lane> lanes;
  Box l2;
  std::vector<Flow> to_fabric;
  Box fabric;
  std::vector<Box> memory;  // from the fabric to HBM
  Link peer;
  Link host;
  bool has_alerts = false;
  std::vector<std::string> notes;  // why values are missing
};

Chart fill_chart(const counters::Analysis& analysis);

// Of the widest layout that fits, or of the narrowest.
int chart_width(const Style& style);
std::string draw_chart(const Chart& chart, const Style& style);

}  // namespace strait::views
