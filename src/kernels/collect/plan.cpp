#include "kernels/collect/plan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "kernels/rules/analysis.h"
#include "kernels/rules/signals.h"

namespace strait::counters {
namespace {

using Op = Program::Op;
using Group = std::set<size_t>;  // of a program's inputs

// What one pass can count, by the prefixes of the counters' names. The same on gfx908 to gfx950.
struct Slots {
  std::string_view prefixes;
  int count;
};
constexpr std::array<Slots, 8> kSlots{
    {{"SQ SQC", 8}, {"TA", 2}, {"TD", 2}, {"TCP", 4}, {"TCC", 4}, {"SPI", 6}, {"GRBM", 2}, {"", 1}}};
constexpr size_t kAccumulator = kSlots.size() - 1;  // SQ has one for its level counters
using Load = std::array<int, kSlots.size()>;

Program compile_for(const Workload& gpu, const std::vector<std::string>& blocks, bool with_rules) {
  const Question question{.blocks = blocks};
  // The normalisers of -n.
  std::vector<std::string> formulas{"WAVES", "G"};
  const std::vector<Block> asked = asked_blocks(gpu.architecture, question);
  for (const Metric* metric : metrics_of(asked)) formulas.push_back(metric->key);
  if (with_rules || question.covers("30")) {
    for (const SignalFormula& signal : signal_formulas(gpu)) formulas.push_back(signal.formula);
  }
  return compile(formulas, catalogue(gpu.architecture).definitions, gpu.facts);
}

std::string prefix_of(const std::string& counter) { return counter.substr(0, counter.find('_')); }

// Nothing for a column that describes the launch.
Load load_of(const std::string& input) {
  Load load{};
  for (size_t block = 0; block < kAccumulator; ++block) {
    load.at(block) = is_listed(kSlots.at(block).prefixes, prefix_of(input)) ? 1 : 0;
  }
  // The accumulator also takes a second of SQ's slots.
  if (input.ends_with("_ACCUM")) {
    load[kAccumulator] = 1;
    ++load[0];
  }
  return load;
}

// Empty if rocprofv3 lacks it. Its CSV adds up the instances of a counter that has no total of its own.
std::string amd_name(std::string input, const std::string& architecture,
                     const std::set<std::string>& offered) {
  if (is_listed("gfx908 gfx90a", architecture) && input.starts_with("TCC_EA0_")) input.erase(6, 1);
  const bool has_total = is_listed("TA TD TCP TCC", prefix_of(input));
  if (has_total && (offered.empty() || offered.contains(input + "_sum"))) return input + "_sum";
  return offered.empty() || offered.contains(input) ? input : "";
}

// The counters behind each step; nothing if it can have no value. Of alternatives, the first that can is
// taken.
std::vector<std::optional<Group>> counters_of_steps(const Program& program,
                                                    std::span<const std::string> names) {
  std::vector<std::optional<Group>> needs;
  for (const Program::Step& step : program.steps) {
    std::optional<Group> need;
    if (step.op == Op::kNumber) {
      if (!std::isnan(step.number)) need.emplace();
    } else if (step.op == Op::kInput) {
      if (load_of(program.inputs[step.left]) == Load{}) {
        need.emplace();
      } else if (!names[step.left].empty()) {
        need = Group{step.left};
      }
    } else if (step.op == Op::kFirst) {
      need = needs[step.left] ? needs[step.left] : needs[step.right];
    } else if (const auto& left = needs[step.left], &right = needs[step.right]; left && right) {
      need.emplace(*left).insert(right->begin(), right->end());
    }
    needs.push_back(std::move(need));
  }
  return needs;
}

class Packer {
 public:
  Packer(const Program& program, const Group& counters) {
    for (const std::string& input : program.inputs) loads_.push_back(load_of(input));
    for (const size_t counter : counters) groups_.push_back({counter});
    while (!pack(groups_)) ++passes_;
  }

  // Unless that would take another pass.
  void keep_together(const Group& counters) {
    std::vector<Group> groups(1);
    for (const Group& group : groups_) {
      if (std::ranges::any_of(group, [&](size_t counter) { return counters.contains(counter); })) {
        groups.front().insert(group.begin(), group.end());
      } else {
        groups.push_back(group);
      }
    }
    if (groups.size() < groups_.size() && pack(groups)) groups_ = std::move(groups);
  }

  [[nodiscard]] std::vector<Group> passes() const { return pack(groups_).value_or(std::vector<Group>()); }

 private:
  [[nodiscard]] Load load(const Group& group) const {
    Load sum{};
    for (const size_t counter : group) std::ranges::transform(sum, loads_[counter], sum.begin(), std::plus());
    return sum;
  }

  // The largest group first, into the first pass with room.
  [[nodiscard]] std::optional<std::vector<Group>> pack(std::vector<Group> groups) const {
    std::ranges::stable_sort(groups, std::greater(), [&](const Group& group) {
      return std::pair(load(group)[kAccumulator], group.size());
    });
    std::vector<Group> passes(passes_);
    std::vector<Load> used(passes_);
    for (const Group& group : groups) {
      const Load more = load(group);
      const auto place = std::ranges::find_if(used, [&](Load sum) {
        std::ranges::transform(sum, more, sum.begin(), std::plus());
        return std::ranges::equal(sum, kSlots, std::less_equal(), {}, &Slots::count);
      });
      if (place == used.end()) return std::nullopt;
      std::ranges::transform(*place, more, place->begin(), std::plus());
      passes[place - used.begin()].insert(group.begin(), group.end());
    }
    return passes;
  }

  std::vector<Load> loads_;
  std::vector<Group> groups_;
  size_t passes_ = 0;
};

}  // namespace

std::vector<std::string> plan_nvidia(const std::vector<std::string>& blocks) {
  // Every alternative of a formula is asked for, since only the collector knows which the chip has. On the
  // chips from Volta to Blackwell that takes no further pass.
  const Workload gpu{.architecture = "sm_90"};
  std::vector<std::string> metrics = compile_for(gpu, blocks, false).inputs;
  const bool with_throughputs = std::ranges::any_of(
      blocks, [](const std::string& id) { return id.starts_with('2') || id == "memory_peak_pct"; });
  std::erase_if(metrics, [&](const std::string& name) {
    if (is_listed("sm__throughput l1tex__throughput gpu__compute_memory_throughput",
                  name.substr(0, name.find('.')))) {
      return !with_throughputs;
    }
    const bool is_patched = name.find("__sass_") != std::string::npos;
    const bool is_named = !blocks.empty() && name.find("bytes_per_sector") != std::string::npos;
    return name.find("__") == std::string::npos || name.starts_with("launch__") || (is_patched && !is_named);
  });
  metrics.insert(metrics.begin(), 1, "gpu__time_duration.sum");
  return metrics;
}

std::vector<std::vector<std::string>> plan_amd(const Workload& gpu, const AmdRequest& request) {
  const Program program = compile_for(gpu, request.blocks, request.with_rules);
  std::vector<std::string> names;
  names.reserve(program.inputs.size());
  for (const std::string& input : program.inputs) {
    names.push_back(amd_name(input, gpu.architecture, request.offered));
  }
  const std::vector<std::optional<Group>> needs = counters_of_steps(program, names);

  Group counters;
  for (const size_t result : program.results) counters.merge(needs[result].value_or(Group()));
  std::vector<Group> ratios;
  for (size_t i = 0; i < needs.size(); ++i) {
    const Group need = needs[i].value_or(Group());
    const bool compares = program.steps[i].op == Op::kDivide || program.steps[i].op == Op::kSubtract;
    if (compares && need.size() > 1 && std::ranges::includes(counters, need)) ratios.push_back(need);
  }
  std::ranges::stable_sort(ratios, {}, &Group::size);
  Packer packer(program, counters);
  for (const Group& ratio : ratios) packer.keep_together(ratio);

  std::vector<std::vector<std::string>> passes;
  for (const Group& pass : packer.passes()) {
    passes.emplace_back();
    for (const size_t counter : pass) passes.back().push_back(names[counter]);
  }
  return passes;
}

}  // namespace strait::counters
