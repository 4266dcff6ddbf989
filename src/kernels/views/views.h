// The outputs of `strait kernel analyze`. With several analyses, the first is the baseline.
#pragma once

#include <span>
#include <string>

#include "kernels/rules/analysis.h"
#include "kernels/views/canvas.h"

namespace strait::report {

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
std::string render_catalogue(const std::string& architecture);

}  // namespace strait::report
