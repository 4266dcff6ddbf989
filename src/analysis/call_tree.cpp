#include "analysis/call_tree.h"

#include <algorithm>

#include "analysis/profile.h"
#include "parallel/for_each.h"
#include "trace/process_reader.h"

namespace strait::analysis {
namespace {

using Amounts = std::array<int64_t, kMetricCount>;

class TreeBuilder {
 public:
  TreeBuilder(const trace::Recording& recording, const trace::Process& process, std::string root)
      : recording_(recording), tree_{&process, {TreeNode{std::move(root)}}} {}

  void add(const trace::Call& call, bool flat) {
    uint32_t parent = 0;
    for (const trace::Call& ancestor : call.ancestors()) {
      if (!ancestor.function->hidden) parent = child_of(flat ? 0 : parent, *ancestor.function);
    }
    add(child_of(flat ? 0 : parent, *call.function), parent, call.count,
        {call.time_ns(), call.cpu_ns, call.peak_rss_bytes}, tree_.process->measured_usage ? kMetricCount : 1);
  }

  void add(const trace::Function& function, uint64_t count, int64_t time_ns) {
    add(child_of(0, function), 0, count, {time_ns}, 1);
  }

  void set_root(Metric metric, int64_t amount) {
    tree_.nodes[0].metrics[static_cast<size_t>(metric)].add(1, static_cast<double>(amount));
  }

  ThreadTree take() { return std::move(tree_); }

 private:
  void add(uint32_t node, uint32_t parent, uint64_t count, const Amounts& amounts, size_t measured) {
    for (size_t i = 0; i < measured; ++i) {
      tree_.nodes[node].metrics[i].add(count, static_cast<double>(amounts[i]));
      tree_.nodes[parent].metrics[i].children += static_cast<double>(amounts[i]);
    }
  }

  uint32_t child_of(uint32_t parent, const trace::Function& function) {
    const auto [entry, is_new] = children_.try_emplace(uint64_t{parent} << 32U | function.name,
                                                       static_cast<uint32_t>(tree_.nodes.size()));
    if (is_new) {
      tree_.nodes[parent].children.push_back(entry->second);
      tree_.nodes.push_back({recording_.strings[function.name]});
    }
    return entry->second;
  }

  const trace::Recording& recording_;
  ThreadTree tree_;
  std::unordered_map<uint64_t, uint32_t> children_;
};

void add_process_totals(const trace::Recording& recording, trace::ReadState& state, TreeBuilder& builder) {
  const trace::Process& process = state.process;
  for (const format::TotalsCell& cell : trace::read_totals(state)) {
    const trace::Function* function = process.function(cell.shape);
    const bool counts_calls =
        cell.kind == format::TotalsKind::kCalls || cell.kind == format::TotalsKind::kNestedCalls;
    if (counts_calls && function != nullptr && !function->hidden && cell.count != 0) {
      builder.add(*function, cell.count, process.timebase.duration_ns(cell.ticks));
    }
  }
  // The launcher measured everything that it started, which is this process if there was no other log.
  if (const format::RankEnd* end = recording.end_of(process); end != nullptr && end->logs <= 1) {
    builder.set_root(Metric::kCpuNs, end->cpu_ns);
    builder.set_root(Metric::kPeakRssBytes, end->peak_rss_bytes);
  }
}

std::vector<ThreadTree> trees_of(const trace::Recording& recording, const trace::Process& process, bool flat,
                                 Progress* progress) {
  std::vector<ThreadTree> trees;
  trace::ReadState state(process, progress);
  for (uint32_t thread = 0; thread < std::max<size_t>(process.threads.size(), 1); ++thread) {
    TreeBuilder builder(recording, process, thread == 0 ? process.program() : process.threads[thread].name);
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = 0;
    trace::ThreadReader reader(state, thread);
    while (const trace::Call* call = thread < process.threads.size() ? reader.next() : nullptr) {
      if (call->returned()) builder.add(*call, flat);
      first_ns = std::min(first_ns, call->start_ns);
      last_ns = call->end_ns;
    }
    // The first thread stands for the process. The others are known from their first call to their last.
    if (thread == 0) add_process_totals(recording, state, builder);
    builder.set_root(Metric::kWallNs, thread == 0
                                          ? process_end_ns(recording, process, last_ns) - process.start_ns
                                          : last_ns - std::min(first_ns, last_ns));
    trees.push_back(builder.take());
  }
  return trees;
}

}  // namespace

void Statistics::add(uint64_t calls, double total) {
  if (calls == 0) return;
  const double each = total / static_cast<double>(calls);
  min = count == 0 ? each : std::min(min, each);
  max = count == 0 ? each : std::max(max, each);
  count += calls;
  sum += total;
  sum_of_squares += total * each;
}

double Statistics::variance() const {
  return count > 1 ? std::max(0.0, (sum_of_squares - sum * mean()) / static_cast<double>(count - 1)) : 0;
}

std::vector<ThreadTree> make_call_trees(const trace::Recording& recording,
                                        std::span<const trace::Process> processes, bool flat,
                                        Progress* progress) {
  std::vector<std::vector<ThreadTree>> by_process(processes.size());
  parallel::for_each(processes.size(),
                     [&](size_t i) { by_process[i] = trees_of(recording, processes[i], flat, progress); });
  std::vector<ThreadTree> trees;
  for (std::vector<ThreadTree>& some : by_process) {
    std::move(some.begin(), some.end(), std::back_inserter(trees));
  }
  return trees;
}

}  // namespace strait::analysis
