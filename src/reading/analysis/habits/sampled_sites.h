// Where a process's threads were sampled during chosen stretches of time.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "reading/analysis/habits/habits.h"
#include "reading/trace/process_reader.h"

namespace strait::analysis {

class SampledSites {
 public:
  SampledSites(const trace::Recording& recording, const trace::Process& process)
      : recording_(recording), process_(process) {
    if (!process.stacks.empty()) reader_.emplace(process);
  }

  // Each thread's stretches must come in order.
  void count(uint32_t tid, int64_t start_ns, int64_t end_ns) {
    if (process_.stacks.empty()) return;
    read_until(end_ns + kDisorderNs);
    std::deque<Sample>& samples = waiting_[tid];
    for (; !samples.empty() && samples.front().at_ns < end_ns; samples.pop_front()) {
      const Sample& sample = samples.front();
      if (sample.at_ns >= start_ns) times_ns_[site_of(sample.stack)] += sample.weight_ns;
    }
  }

  void finish(std::vector<Habit>& habits) const {
    std::vector<std::pair<uint32_t, int64_t>> sites(times_ns_.begin(), times_ns_.end());
    std::stable_sort(sites.begin(), sites.end(),
                     [](const auto& a, const auto& b) { return a.second > b.second; });
    sites.resize(std::min(sites.size(), kMostSites));
    for (const auto& [site, time_ns] : sites) {
      habits.push_back({.kind = Habit::Kind::kIdleSamples, .site = site, .time_ns = time_ns});
    }
  }

 private:
  // The samples of several threads reach the log in turns.
  static constexpr int64_t kDisorderNs = 2'000'000'000;
  static constexpr size_t kMostWaiting = size_t{1} << 16U;
  static constexpr size_t kMostSites = 128;

  struct Sample {
    int64_t at_ns;
    int64_t weight_ns;
    uint32_t stack;
  };

  void read_until(int64_t until_ns) {
    while (reader_ && read_ns_ < until_ns) {
      const trace::Call* call = reader_->next();
      if (call == nullptr) return reader_.reset();
      const auto thread = static_cast<uint64_t>(call->get(format::FieldKind::kSampledThread));
      if (!is_stack_sample(*call) || thread >= process_.sampled_threads.size()) continue;
      read_ns_ = call->end_ns;
      std::deque<Sample>& samples = waiting_[process_.sampled_threads[thread].tid];
      if (samples.size() == kMostWaiting) samples.pop_front();
      samples.push_back({call->end_ns, call->get(format::FieldKind::kSample),
                         process_.stack(call->get(format::FieldKind::kStack))});
    }
  }

  // The innermost frame that is not in one of the system's libraries, since that is what can be changed.
  [[nodiscard]] uint32_t site_of(uint32_t innermost) const {
    for (uint32_t stack = innermost; stack != 0; stack = recording_.stacks[stack].caller) {
      const uint32_t site = recording_.stacks[stack].site;
      const std::string& path = recording_.modules[recording_.sites[site].module].path;
      if (path.starts_with('/') && !path.starts_with("/usr/lib") && !path.starts_with("/lib")) return site;
    }
    return recording_.stacks[innermost].site;
  }

  const trace::Recording& recording_;
  const trace::Process& process_;
  std::optional<trace::ProcessReader> reader_;
  int64_t read_ns_ = 0;
  std::unordered_map<uint32_t, std::deque<Sample>> waiting_;  // by tid
  std::map<uint32_t, int64_t> times_ns_;                      // by site
};

}  // namespace strait::analysis
