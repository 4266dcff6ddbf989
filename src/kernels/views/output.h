// Analyses the workloads that the user named, and writes the view that they asked for.
#pragma once

#include <string>
#include <vector>

#include "kernels/rules/analysis.h"
#include "kernels/views/views.h"

namespace strait::views {

enum class KernelFormat : uint8_t { kText, kCsv, kJson };

struct KernelRequest {
  std::vector<counters::Question> questions;  // one for each workload
  KernelFormat format = KernelFormat::kText;
  KernelView view;
  std::string output;           // empty for standard output
  std::string html;             // empty for no page
  bool force = false;           // they replace any file
  std::string list_metrics_of;  // an architecture
};

void write_kernel_analysis(const KernelRequest& request);

}  // namespace strait::views
