// Statistics of each thread's calls, by the path of calls that led to them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/console.h"
#include "reading/trace/symbols.h"
#include "reading/trace/window.h"

namespace strait::analysis {

enum class Metric : uint8_t { kWallNs, kCpuNs, kPeakRssBytes };
inline constexpr size_t kMetricCount = 3;

struct Statistics {
  uint64_t count = 0;
  double sum = 0;
  double sum_of_squares = 0;
  double min = 0;
  double max = 0;
  double children = 0;  // the part of `sum` that nested calls account for

  // Calls that were folded or totalled are only known by their sum, and count as equal.
  void add(uint64_t calls, double total);
  [[nodiscard]] double mean() const { return count != 0 ? sum / static_cast<double>(count) : 0; }
  [[nodiscard]] double variance() const;
};

struct TreeNode {
  std::string name;
  std::vector<uint32_t> children;                // indexes into ThreadTree::nodes
  std::array<Statistics, kMetricCount> metrics;  // the count is 0 where a metric was not measured
  uint32_t open_calls = 0;  // they never returned, and their elapsed time counts like any other's

  [[nodiscard]] const Statistics& operator[](Metric metric) const {
    return metrics[static_cast<size_t>(metric)];
  }
};

struct ThreadTree {
  const trace::Process* process;
  std::vector<TreeNode> nodes;  // the first stands for the thread itself
};

// By process, then by thread, with a tree for each GPU after the threads. With `flat`, every function is a
// child of the first node, and a call leaves out the calls of its own function inside it, so that recursion
// counts once.
std::vector<ThreadTree> make_call_trees(const trace::Recording& recording,
                                        std::span<const trace::Process> processes, bool flat,
                                        Progress* progress, const trace::Window& window = {});

inline constexpr std::string_view kRareCalls = "[rarely sampled calls]";

// The same for sampled threads. A count is of samples, and the peak resident set is not measured. Where a
// process has far more paths than samples, a node kRareCalls stands for the middle of the rarest.
std::vector<ThreadTree> make_sample_trees(const trace::Recording& recording,
                                          std::span<const trace::Process> processes,
                                          std::span<const trace::Location> locations, bool flat,
                                          const trace::Window& window);

}  // namespace strait::analysis
