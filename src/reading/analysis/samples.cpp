#include "reading/analysis/samples.h"

#include <algorithm>
#include <string_view>

#include "reading/analysis/consumer.h"
#include "reading/analysis/sample.h"
#include "reading/trace/contexts.h"
#include "reading/trace/each_call.h"
#include "recording/format/sampling.h"

namespace strait::analysis {
namespace {

using enum format::FieldKind;

// A thread that sleeps for all but this part of its time is a helper, even if it has made traced calls.
constexpr int64_t kWorkerDivisor = 20;

class SampleSums final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return function.is_span && function.at.has(kStack);
  }

  void add(const trace::Call& sample) override {
    const std::optional<Sample> read = read_sample(process_, sample);
    threads_[read ? read->tid : format::sampling::kNoThread].add(process_, sample);
  }

  void finish(const Ending& /*ending*/) override {
    for (auto& [tid, samples] : threads_) {
      if (!drives_work(tid, samples)) set_sleep_apart(samples);
      samples_ += samples;
    }
    threads_.clear();
  }

  void merge(const Results& results) override { results.rank.samples += samples_; }

 private:
  // As a loader of data or a launcher does.
  [[nodiscard]] bool serves_another_process() const {
    const auto of_rank =
        std::ranges::equal_range(pass_.recording.processes, process_.rank, {}, &trace::Process::rank);
    return has_only_samples(process_) && !std::ranges::all_of(of_rank, has_only_samples);
  }

  // The program is held up while such a thread sleeps.
  [[nodiscard]] bool drives_work(uint32_t tid, const Samples& samples) const {
    if (tid == process_.pid) return !serves_another_process();
    SampleWeight whole;
    for (const auto& [stack, weight] : samples.stacks) whole += weight;
    return whole.time_ns - whole.asleep_ns >= whole.time_ns / kWorkerDivisor &&
           std::ranges::count(process_.threads, tid, &trace::Thread::tid) != 0;
  }

  static void set_sleep_apart(Samples& samples) {
    for (auto& [stack, weight] : samples.stacks) {
      if (weight.asleep_ns == 0) continue;
      const uint64_t count = weight.asleep_ns == weight.time_ns ? weight.count : 0;
      samples.idle[stack] = {count, weight.asleep_ns, weight.asleep_ns};
      weight = {weight.count - count, weight.time_ns - weight.asleep_ns, 0};
    }
    std::erase_if(samples.stacks, [](const auto& entry) { return entry.second.time_ns == 0; });
  }

  std::map<uint32_t, Samples> threads_;  // by the kernel's id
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

bool has_only_samples(const trace::Process& process) {
  return !process.sampled_threads.empty() &&
         std::ranges::all_of(process.functions, [](const trace::Function* function) {
           return function == nullptr || function->is_span;
         });
}

void Samples::add(const trace::Process& process, const trace::Call& sample) {
  const int64_t time_ns = sample.get(kSample);
  const bool is_sample = !is_amount(process, sample);
  // The rest of a running sample's time is its wait for a core.
  const int64_t asleep_ns = is_sample && sample.get(kCpuNs) != 0 ? 0 : time_ns - sample.get(kCpuNs);
  stacks[process.stack(sample.get(kStack))] += {is_sample ? 1U : 0U, time_ns, asleep_ns};
  real_time |= sample.function->is(format::Operation::kRealTimeSample);
}

Samples& Samples::operator+=(const Samples& other) {
  for (const auto& [stack, weight] : other.stacks) stacks[stack] += weight;
  for (const auto& [stack, weight] : other.idle) idle[stack] += weight;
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
  std::map<FunctionIdentity, Sums> by_function;
  for (const auto& [stack, weight] : samples.stacks) {
    const std::vector<const trace::Frame*> frames = frames_of(recording, locations, stack);
    for (const trace::Frame* const& frame : frames) {
      Sums& sums = by_function[identity_of(*frame)];
      auto& [self_ns, total_ns] = sums.lines[{frame->file, frame->line}];
      total_ns += weight.time_ns;
      if (std::exchange(sums.counted, &weight) != &weight) sums.total += weight;
      if (&frame != &frames.back()) continue;
      sums.self += weight;
      self_ns += weight.time_ns;
    }
  }
  std::vector<SampledFunction> functions;
  for (const auto& [identity, sums] : by_function) {
    const auto [file, line] =
        std::max_element(sums.lines.begin(), sums.lines.end(), [](const auto& a, const auto& b) {
          return a.second < b.second;
        })->first;
    functions.push_back({std::string(identity.name), sums.self, sums.total, std::string(file), line});
  }
  std::stable_sort(functions.begin(), functions.end(), [](const auto& a, const auto& b) {
    return std::pair(a.self.time_ns, a.total.time_ns) > std::pair(b.self.time_ns, b.total.time_ns);
  });
  return functions;
}

}  // namespace strait::analysis
