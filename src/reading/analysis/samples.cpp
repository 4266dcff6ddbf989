#include "reading/analysis/samples.h"

#include <algorithm>
#include <string_view>

#include "reading/analysis/consumer.h"
#include "reading/trace/contexts.h"
#include "reading/trace/each_call.h"
#include "recording/format/sampling.h"

namespace strait::analysis {
namespace {

using enum format::FieldKind;

class SampleSums final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return function.is_span && function.at.has(kStack);
  }
  void add(const trace::Call& sample) override { samples_.add(process_, sample); }
  void merge(const Results& results) override { results.rank.samples += samples_; }

 private:
  Samples samples_;
};

}  // namespace

std::unique_ptr<Consumer> sum_samples(Pass& pass) {
  return pass.process.sampled_threads.empty() ? nullptr : std::make_unique<SampleSums>(pass);
}

bool is_amount(const trace::Process& process, const trace::Call& sample) {
  const auto thread = static_cast<uint64_t>(sample.get(kSampledThread));
  return thread < process.sampled_threads.size() &&
         process.sampled_threads[thread].tid == format::sampling::kNoThread;
}

void Samples::add(const trace::Process& process, const trace::Call& sample) {
  stacks[process.stack(sample.get(kStack))] += {is_amount(process, sample) ? 0U : 1U, sample.get(kSample)};
  real_time |= sample.function->is(format::Operation::kRealTimeSample);
}

Samples& Samples::operator+=(const Samples& other) {
  for (const auto& [stack, weight] : other.stacks) stacks[stack] += weight;
  real_time |= other.real_time;
  return *this;
}

void for_each_sample(const trace::Process& process, const trace::Window& window,
                     const std::function<void(const trace::Call&)>& visit) {
  if (process.sampled_threads.empty()) return;
  trace::for_each_call(process, nullptr, [&](const trace::Call& call) {
    if (is_stack_sample(call) && window.overlaps(call)) visit(call);
  });
}

Samples find_samples(const trace::Process& process, const trace::Window& window) {
  Samples samples;
  for_each_sample(process, window, [&](const trace::Call& sample) { samples.add(process, sample); });
  return samples;
}

std::vector<NamedStack> name_stacks(const trace::Recording& recording,
                                    std::span<const trace::Location> locations, const Samples& samples) {
  std::map<std::vector<std::string_view>, SampleWeight> merged;
  for (const auto& [stack, weight] : samples.stacks) {
    std::vector<std::string_view> names;
    for (const trace::Frame* frame : frames_of(recording, locations, stack)) {
      names.emplace_back(frame->function);
    }
    merged[std::move(names)] += weight;
  }
  std::vector<NamedStack> stacks;
  stacks.reserve(merged.size());
  for (const auto& [names, weight] : merged) stacks.push_back({{names.begin(), names.end()}, weight});
  return stacks;
}

std::vector<SampledFunction> sampled_functions(const trace::Recording& recording,
                                               std::span<const trace::Location> locations,
                                               const Samples& samples) {
  struct Sums {
    SampleWeight self;
    SampleWeight total;
    const SampleWeight* counted = nullptr;  // a stack counts once for a function that recurs in it
    std::map<std::pair<std::string_view, int>, std::pair<int64_t, int64_t>> lines;  // own and total time
  };
  std::map<std::string_view, Sums> by_name;
  for (const auto& [stack, weight] : samples.stacks) {
    const std::vector<const trace::Frame*> frames = frames_of(recording, locations, stack);
    for (const trace::Frame* const& frame : frames) {
      Sums& sums = by_name[frame->function];
      auto& [self_ns, total_ns] = sums.lines[{frame->file, frame->line}];
      total_ns += weight.time_ns;
      if (std::exchange(sums.counted, &weight) != &weight) sums.total += weight;
      if (&frame != &frames.back()) continue;
      sums.self += weight;
      self_ns += weight.time_ns;
    }
  }
  std::vector<SampledFunction> functions;
  for (const auto& [name, sums] : by_name) {
    const auto [file, line] =
        std::max_element(sums.lines.begin(), sums.lines.end(), [](const auto& a, const auto& b) {
          return a.second < b.second;
        })->first;
    functions.push_back({std::string(name), sums.self, sums.total, std::string(file), line});
  }
  std::stable_sort(functions.begin(), functions.end(), [](const auto& a, const auto& b) {
    return std::pair(a.self.time_ns, a.total.time_ns) > std::pair(b.self.time_ns, b.total.time_ns);
  });
  return functions;
}

}  // namespace strait::analysis
