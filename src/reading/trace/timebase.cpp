#include "reading/trace/timebase.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "reading/trace/time_range.h"

namespace strait::trace {
namespace {

struct Host {
  format::ClockPair first{UINT64_MAX, 0};
  format::ClockPair last{0, 0};
  int64_t unix_minus_boot_ns = 0;

  void add(const format::ClockPair& pair) {
    if (pair.ticks < first.ticks) first = pair;
    if (pair.ticks > last.ticks) last = pair;
  }

  [[nodiscard]] int64_t ns_per_tick() const {
    const double slope = static_cast<double>(static_cast<int64_t>(last.boot_ns - first.boot_ns)) /
                         static_cast<double>(last.ticks - first.ticks);
    // No counter runs outside 10 MHz to 100 GHz, so anything else comes from damage or a single reading.
    return std::llround(std::ldexp(slope > 0.01 && slope < 100 ? slope : 1, Timebase::kFractionBits));
  }

  [[nodiscard]] int64_t first_unix_ns() const {
    return possible_time(static_cast<int64_t>(first.boot_ns + static_cast<uint64_t>(unix_minus_boot_ns)));
  }
};

// The name too, since virtual machines restored from one snapshot have one boot id.
std::string machine_of(const Process& process) { return process.boot_id + process.host; }

void correct_process(Process& process, const Correction& correction) {
  process.timebase.ns_per_tick +=
      std::llround(static_cast<double>(process.timebase.ns_per_tick) * correction.drift);
  for (int64_t* time_ns :
       {&process.timebase.ns, &process.start_ns, &process.end_ns, &process.open_until_ns, &process.gap_ns}) {
    if (*time_ns != INT64_MAX) *time_ns = correction.apply(*time_ns);
  }
}

void bound_times(Recording& recording) {
  recording.origin_unix_ns = possible_time(recording.origin_unix_ns);
  for (Process& process : recording.processes) {
    process.start_ns = possible_time(process.start_ns);
    process.end_ns = possible_time(process.end_ns);
  }
  for (auto& [slot, launch] : recording.launches) {
    if (launch.start) launch.start->start_unix_ns = possible_time(launch.start->start_unix_ns);
    if (launch.end) launch.end->end_unix_ns = possible_time(launch.end->end_unix_ns);
  }
}

}  // namespace

void calibrate(Recording& recording, std::span<const ClockReadings> clocks) {
  std::map<std::pair<std::string, format::ClockKind>, Host> hosts;
  const auto host_of = [&](size_t index) -> Host& {
    const Process& process = recording.processes[index];
    return hosts[{machine_of(process), clocks[index].kind}];
  };
  for (size_t i = 0; i < clocks.size(); ++i) {
    Host& host = host_of(i);
    if (clocks[i].start.ticks < host.first.ticks) host.unix_minus_boot_ns = clocks[i].unix_minus_boot_ns;
    host.add(clocks[i].start);
    for (const format::ClockPair& pair : clocks[i].pairs) host.add(pair);
  }

  recording.origin_unix_ns = recording.job.start_unix_ns > 0 ? recording.job.start_unix_ns : INT64_MAX;
  for (const auto& [key, host] : hosts) {
    recording.origin_unix_ns = std::min(recording.origin_unix_ns, host.first_unix_ns());
  }
  if (recording.origin_unix_ns == INT64_MAX) recording.origin_unix_ns = 0;

  for (size_t i = 0; i < clocks.size(); ++i) {
    Process& process = recording.processes[i];
    const Host& host = host_of(i);
    process.timebase = {host.first.ticks, host.first_unix_ns() - recording.origin_unix_ns,
                        host.ns_per_tick()};
    process.start_ns = process.timebase.time_ns(clocks[i].start.ticks);
    for (const format::ClockPair& pair : clocks[i].pairs) {
      process.end_ns = std::max(process.end_ns, process.timebase.time_ns(pair.ticks));
    }
    if (clocks[i].gap_ticks != UINT64_MAX) {
      process.gap_ns = process.timebase.time_ns(std::max(clocks[i].gap_ticks, clocks[i].start.ticks));
    }
  }
  bound_times(recording);
}

std::vector<uint32_t> number_hosts(const Recording& recording) {
  std::map<std::string, uint32_t> known;
  std::vector<uint32_t> numbers;
  numbers.reserve(recording.processes.size());
  for (const Process& process : recording.processes) {
    numbers.push_back(known.try_emplace(machine_of(process), known.size()).first->second);
  }
  return numbers;
}

void correct_clocks(Recording& recording, std::span<const Correction> corrections) {
  const auto is_none = [](const Correction& c) { return c.offset_ns == 0 && c.drift == 0; };
  if (std::all_of(corrections.begin(), corrections.end(), is_none)) return;
  const std::vector<uint32_t> hosts = number_hosts(recording);
  std::map<int64_t, Correction> by_slot;
  int64_t earliest_ns = INT64_MAX;
  for (size_t i = 0; i < hosts.size(); ++i) {
    Process& process = recording.processes[i];
    by_slot[process.slot] = corrections[hosts[i]];
    correct_process(process, corrections[hosts[i]]);
    earliest_ns = std::min(earliest_ns, process.start_ns);
  }
  const int64_t origin_ns = recording.origin_unix_ns;
  for (auto& [slot, launch] : recording.launches) {
    const auto found = by_slot.find(slot);
    if (found == by_slot.end()) continue;
    const auto correct = [&](int64_t& unix_ns) {
      unix_ns = origin_ns + found->second.apply(unix_ns - origin_ns);
    };
    if (launch.start) correct(launch.start->start_unix_ns);
    if (launch.end) correct(launch.end->end_unix_ns);
  }
  recording.origin_unix_ns += earliest_ns;
  for (Process& process : recording.processes) correct_process(process, {.offset_ns = -earliest_ns});
  bound_times(recording);
}

}  // namespace strait::trace
