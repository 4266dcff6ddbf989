#include "reading/analysis/call_tree.h"

#include <algorithm>
#include <map>

#include "reading/analysis/profile.h"
#include "reading/parallel/for_each.h"
#include "reading/trace/process_reader.h"
#include "recording/format/varint.h"

namespace strait::analysis {
namespace {

using Amounts = std::array<int64_t, kMetricCount>;

class TreeBuilder {
 public:
  TreeBuilder(const trace::Recording& recording, const trace::Process& process, std::string root)
      : recording_(recording), tree_{&process, {TreeNode{std::move(root)}}} {}

  void add(const trace::Call& call, bool flat, const trace::Window& window) {
    const uint32_t name = call.function->name;
    uint32_t parent = 0;
    const trace::Call* same_outside = nullptr;
    for (const trace::Call& ancestor : call.ancestors()) {
      if (ancestor.function->hidden) continue;
      parent = child_of(flat ? 0 : parent, *ancestor.function);
      if (flat && ancestor.function->name == name) same_outside = &ancestor;
    }
    const uint32_t node = child_of(flat ? 0 : parent, *call.function);
    const Amounts amounts{window.time_ns(call), call.cpu_ns, call.peak_rss_bytes};
    const bool has_usage = tree_.process->measured_usage && !call.function->is_span && call.returned();
    add(node, parent, call.count, amounts, take_recurred(call), has_usage ? kMetricCount : 1);
    if (call.state == trace::CallState::kOpen) ++tree_.nodes[node].open_calls;
    if (same_outside == nullptr) return;
    Amounts& recurred = recurred_[{same_outside->depth, same_outside->start_ns}];
    for (size_t i = 0; i < kMetricCount; ++i) recurred[i] = format::wrapping_add(recurred[i], amounts[i]);
  }

  void add(const trace::Function& function, uint64_t count, int64_t time_ns) {
    add(child_of(0, function), 0, count, {time_ns}, {}, 1);
  }

  void set_root(Metric metric, int64_t amount) {
    tree_.nodes[0].metrics[static_cast<size_t>(metric)].add(1, static_cast<double>(amount));
  }

  ThreadTree take() { return std::move(tree_); }

 private:
  // `recurred` is the part of `amounts` that the node has already.
  void add(uint32_t node, uint32_t parent, uint64_t count, const Amounts& amounts, const Amounts& recurred,
           size_t measured) {
    for (size_t i = 0; i < measured; ++i) {
      Statistics& own = tree_.nodes[node].metrics[i];
      own.add(count, static_cast<double>(amounts[i]) - static_cast<double>(recurred[i]));
      own.children -= static_cast<double>(recurred[i]);
      tree_.nodes[parent].metrics[i].children += static_cast<double>(amounts[i]);
    }
  }

  Amounts take_recurred(const trace::Call& call) {
    if (recurred_.empty() || call.function->is_span) return {};
    const auto entry = recurred_.extract({call.depth, call.start_ns});
    return entry.empty() ? Amounts{} : entry.mapped();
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
  // For a flat profile: what the same function took inside each call that is still to come, by depth and
  // start.
  std::map<std::pair<uint32_t, int64_t>, Amounts> recurred_;
};

void add_process_totals(const trace::Recording& recording, trace::ReadState& state, TreeBuilder& builder) {
  const trace::Process& process = state.process;
  for (const format::TotalsCell& cell : trace::read_totals(state)) {
    const trace::Function* function = process.function(cell.event_type, cell.subject);
    const bool counts_calls =
        cell.kind == format::TotalsKind::kCalls || cell.kind == format::TotalsKind::kNestedCalls;
    if (counts_calls && function != nullptr && !function->hidden && !function->is_sample() &&
        cell.count != 0) {
      builder.add(*function, cell.count, process.timebase.duration_ns(cell.ticks));
    }
  }
  // The launcher measured everything that it started, which is this process if there was no other log.
  if (const format::RankEnd* end = recording.end_of(process); end != nullptr && end->logs <= 1) {
    builder.set_root(Metric::kCpuNs, end->cpu_ns);
    builder.set_root(Metric::kPeakRssBytes, end->peak_rss_bytes);
  }
}

// A thread, or the work of one GPU, with the times of its first event and its last.
struct Lane {
  TreeBuilder builder;
  int64_t first_ns = INT64_MAX;
  int64_t last_ns = 0;

  void add(const trace::Call& call, bool flat, const trace::Window& window) {
    if (call.is_on_timeline()) builder.add(call, flat, window);
    first_ns = std::min(first_ns, call.start_ns);
    last_ns = std::max(last_ns, call.end_ns);
  }

  [[nodiscard]] bool is_empty() const { return first_ns == INT64_MAX; }

  ThreadTree take(const trace::Window& window) {
    builder.set_root(Metric::kWallNs, window.clamp(last_ns) - window.clamp(first_ns));
    return builder.take();
  }
};

std::vector<ThreadTree> trees_of(const trace::Recording& recording, const trace::Process& process, bool flat,
                                 Progress* progress, const trace::Window& window) {
  std::vector<Lane> threads;
  std::map<int64_t, Lane> gpus;
  trace::ReadState state(process, progress);
  for (uint32_t thread = 0; thread < process.threads.size(); ++thread) {
    Lane lane{{recording, process, threads.empty() ? process.program() : process.threads[thread].name}};
    trace::ThreadReader reader(state, thread);
    while (const trace::Call* call = reader.next()) {
      if (!window.overlaps(*call)) continue;
      if (call->function->runs_on_gpu()) {
        const int64_t gpu = call->get(format::FieldKind::kGpu);
        if (!gpus.contains(gpu)) {
          gpus.emplace(gpu, Lane{{recording, process, trace::gpu_name(gpu)}});
        }
        gpus.at(gpu).add(*call, flat, window);
      } else if (!call->function->is_sample()) {
        lane.add(*call, flat, window);
      }
    }
    if (!lane.is_empty()) threads.push_back(std::move(lane));
  }
  // The first thread stands for the process.
  if (threads.empty()) threads.push_back({{recording, process, process.program()}});
  if (window.is_whole()) add_process_totals(recording, state, threads[0].builder);
  threads[0].first_ns = process.start_ns;
  threads[0].last_ns = process.end_after(threads[0].last_ns);
  std::vector<ThreadTree> trees;
  trees.reserve(threads.size() + gpus.size());
  for (Lane& lane : threads) trees.push_back(lane.take(window));
  for (auto& [gpu, lane] : gpus) trees.push_back(lane.take(window));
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
                                        Progress* progress, const trace::Window& window) {
  std::vector<std::vector<ThreadTree>> by_process(processes.size());
  parallel::for_each(processes.size(), [&](size_t i) {
    by_process[i] = trees_of(recording, processes[i], flat, progress, window);
  });
  std::vector<ThreadTree> trees;
  for (std::vector<ThreadTree>& some : by_process) {
    std::move(some.begin(), some.end(), std::back_inserter(trees));
  }
  return trees;
}

}  // namespace strait::analysis
