// The trees of call_tree.h that are made of sampled stacks.
#include <algorithm>
#include <map>

#include "reading/analysis/call_tree.h"
#include "reading/analysis/sample.h"
#include "reading/trace/contexts.h"

namespace strait::analysis {
namespace {

// A frame takes a few bytes of a recording, and a kilobyte of a profile. Where deep stacks nearly all differ,
// as in a recursive search, each sample would add hundreds of rows that say nothing but that it was taken.
constexpr size_t kFramesOfProcess = 10'000;
constexpr size_t kFramesOfSample = 2;

// Finds the paths of a process that were sampled often enough for their frames to stay within those bounds.
class CommonPaths {
 public:
  CommonPaths(const trace::Recording& recording, const Samples& samples) : stacks_(recording.stacks) {
    size_t most_frames = kFramesOfProcess;
    for (const auto& [stack, weight] : samples.stacks) {
      visits_[stack] = weight.count;
      most_frames += kFramesOfSample * weight.count;
    }
    std::vector<uint64_t> counts;
    // A caller comes later in this order, and so is still visited.
    for (const auto& [stack, count] : visits_) {
      if (stack == 0) break;
      visits_[stacks_[stack].caller] += count;
      counts.push_back(count);
    }
    if (counts.size() <= most_frames) return;
    std::ranges::nth_element(counts, counts.begin() + static_cast<ptrdiff_t>(most_frames), std::greater());
    rare_count_ = counts[most_frames];
  }

  // The stack itself, or its innermost caller that is common; 0 if none is.
  [[nodiscard]] uint32_t common_part(uint32_t stack) const {
    while (rare_count_ != 0 && stack != 0 && visits_.at(stack) <= rare_count_) stack = stacks_[stack].caller;
    return stack;
  }

 private:
  std::span<const trace::Stack> stacks_;
  std::map<uint32_t, uint64_t, std::greater<>> visits_;  // the samples in a stack or below it
  uint64_t rare_count_ = 0;
};

// Outermost first. The rare calls between the common part and the innermost function become one, so every
// function keeps its own time, and every common path its total.
std::vector<std::string_view> path_of(const trace::Recording& recording,
                                      std::span<const trace::Location> locations, uint32_t stack,
                                      uint32_t common_part) {
  std::vector<std::string_view> names;
  for (const trace::Frame* frame : frames_of(recording, locations, stack)) {
    names.emplace_back(frame->function);
  }
  if (common_part == stack) return names;
  const size_t kept = common_part != 0 ? frames_of(recording, locations, common_part).size() : 0;
  if (kept + 2 < names.size()) {
    names[kept] = kRareCalls;
    names[kept + 1] = names.back();
    names.resize(kept + 2);
  }
  return names;
}

class SampleTreeBuilder {
 public:
  SampleTreeBuilder(const trace::Process& process, const std::string& root)
      : tree_{&process, {TreeNode{root}}} {}

  void add(const trace::Call& sample, std::span<const std::string_view> names, bool flat) {
    std::vector<uint32_t> path{0};
    for (const std::string_view name : names) path.push_back(child_of(flat ? 0 : path.back(), name));
    const uint32_t innermost = path.back();
    // In a flat profile, a function that recurs counts once.
    std::sort(path.begin(), path.end());
    path.erase(std::unique(path.begin(), path.end()), path.end());
    for (const auto& [metric, field] : {std::pair{Metric::kWallNs, format::FieldKind::kSample},
                                        std::pair{Metric::kCpuNs, format::FieldKind::kCpuNs}}) {
      const auto amount = static_cast<double>(sample.get(field));
      for (const uint32_t node : amount > 0 ? std::span(path) : std::span<uint32_t>()) {
        Statistics& statistics = tree_.nodes[node].metrics[static_cast<size_t>(metric)];
        statistics.add(1, amount);
        statistics.children += node != innermost ? amount : 0;
      }
    }
  }

  ThreadTree take() { return std::move(tree_); }

 private:
  uint32_t child_of(uint32_t parent, std::string_view name) {
    const auto [entry, is_new] =
        children_.try_emplace({parent, name}, static_cast<uint32_t>(tree_.nodes.size()));
    if (is_new) {
      tree_.nodes[parent].children.push_back(entry->second);
      tree_.nodes.push_back({std::string(name)});
    }
    return entry->second;
  }

  ThreadTree tree_;
  std::map<std::pair<uint32_t, std::string_view>, uint32_t> children_;
};

}  // namespace

std::vector<ThreadTree> make_sample_trees(const trace::Recording& recording,
                                          std::span<const trace::Process> processes,
                                          std::span<const trace::Location> locations, bool flat,
                                          const trace::Window& window) {
  std::vector<ThreadTree> trees;
  if (!has_samples_that_were_asked_for(recording)) return trees;
  for (const trace::Process& process : processes) {
    // A flat profile has a row for each function, whatever the paths.
    const CommonPaths paths(recording, flat ? Samples() : find_samples(process, window));
    // The main thread comes first.
    std::map<std::pair<bool, uint64_t>, SampleTreeBuilder> threads;
    for_each_sample(process, window, [&](const trace::Call& sample) {
      const auto id = static_cast<uint64_t>(sample.get(format::FieldKind::kSampledThread));
      if (id >= process.sampled_threads.size()) return;
      const trace::SampledThread& thread = process.sampled_threads[id];
      const uint32_t stack = process.stack(sample.get(format::FieldKind::kStack));
      threads.try_emplace({thread.tid != process.pid, id}, process, thread.name)
          .first->second.add(sample, path_of(recording, locations, stack, paths.common_part(stack)), flat);
    });
    for (auto& [order, builder] : threads) trees.push_back(builder.take());
  }
  return trees;
}

}  // namespace strait::analysis
