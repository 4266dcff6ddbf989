// The outputs of `strait kernel analyze`: text for a terminal, CSV, JSON and an HTML page. A view only shows
// what kernels/rules has worked out, so a new metric or rule appears in all of them with no change here. With
// several analyses, the first is the baseline.
//
// To add a view, write one file with its render function, declare that here, and give the command a flag for
// it. tables.h, guidance.h and chart.h have what the views share.
#pragma once

#include <span>
#include <string>

#include "kernels/rules/analysis.h"
#include "kernels/views/canvas.h"

namespace strait::views {

enum class TimeUnit : uint8_t { kNanoseconds, kMicroseconds, kMilliseconds, kSeconds };

struct KernelView {
  Style style;
  TimeUnit time_unit = TimeUnit::kNanoseconds;
  int decimals = 2;
  size_t most_kernels = 0;
  bool is_brief = false;  // the kernels, the chart and the diagnosis, without the other tables
};

using Analyses = std::span<const counters::Analysis>;

std::string render_kernel_text(Analyses analyses, const KernelView& view);
std::string render_kernel_csv(Analyses analyses);
std::string render_kernel_json(Analyses analyses);
std::string render_kernel_html(Analyses analyses);
std::string render_catalogue(const std::string& architecture);

}  // namespace strait::views
