// The command line of `strait kernel analyze`, which is also that of `rocprof-compute analyze`.
#pragma once

#include <vector>

#include "cli/arguments.h"
#include "kernels/rules/analysis.h"
#include "kernels/views/views.h"

namespace strait::cli {

enum class KernelFormat : uint8_t { kText, kCsv, kJson };

struct KernelOptions {
  std::vector<counters::Question> questions;  // one for each workload
  KernelFormat format = KernelFormat::kText;
  report::KernelView view;
  std::string output;           // empty for standard output
  std::string html;             // empty for no page
  bool force = false;           // they replace any file
  std::string list_metrics_of;  // an architecture
};

// Throws UsageError.
KernelOptions parse_kernel_options(Words words, settings::Flavour flavour);

// What `profile` reads in the same way.

// Flags of rocprof-compute, and why Strait lacks them.
using Refusal = std::pair<std::string_view, std::string_view>;
void refuse_flag(const std::string& word, std::span<const Refusal> refusals);
std::vector<std::string> read_blocks(const Arguments& arguments);

}  // namespace strait::cli
