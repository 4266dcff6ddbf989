#include "trace/timebase.h"

#include <algorithm>
#include <cmath>
#include <map>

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
    return static_cast<int64_t>(first.boot_ns + static_cast<uint64_t>(unix_minus_boot_ns));
  }
};

}  // namespace

void calibrate(Recording& recording, std::span<const ClockReadings> clocks) {
  std::map<std::pair<std::string, format::ClockKind>, Host> hosts;
  const auto host_of = [&](size_t index) -> Host& {
    const Process& process = recording.processes[index];
    // The name too, since virtual machines restored from one snapshot have one boot id.
    return hosts[{process.boot_id + process.host, clocks[index].kind}];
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
      process.last_reading_ns = std::max(process.last_reading_ns, process.timebase.time_ns(pair.ticks));
    }
    if (clocks[i].gap_ticks != UINT64_MAX) {
      process.gap_ns = process.timebase.time_ns(std::max(clocks[i].gap_ticks, clocks[i].start.ticks));
    }
  }
}

}  // namespace strait::trace
