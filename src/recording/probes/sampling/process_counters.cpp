#include "recording/probes/sampling/process_counters.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "recording/format/sampling.h"
#include "recording/record/definitions.h"
#include "recording/record/pause.h"
#include "recording/record/traced_call.h"

namespace strait::sampling {
namespace {

enum Series : uint8_t { kCpu, kMemory, kFaults, kSwitches, kRead, kWritten, kSeriesCount };

constexpr std::array<record::CounterName, kSeriesCount> kNames{{
    {"CPU Usage (S)", "CPU Usage", "process_cpu_usage", "%", -1, 10},
    {"CPU Memory Usage (S)", "Memory Usage", "process_memory_usage", "bytes"},
    {"CPU Page Faults (S)", "Page Faults", "process_page_faults", "count"},
    {"CPU Context Switches (S)", "Context Switches", "process_context_switches", "count"},
    {"I/O Read Bytes (S)", "I/O Read Bytes", "process_read_bytes", "bytes"},
    {"I/O Write Bytes (S)", "I/O Write Bytes", "process_write_bytes", "bytes"},
}};

constexpr int64_t kAbsent = -1;
using Values = std::array<int64_t, kSeriesCount>;

struct State {
  int64_t time_ns;
  int64_t cpu_ns;
  Values own;
  Values last;
} state;

int64_t number_after(const char* text, const char* mark) {
  const char* at = std::strstr(text, mark);
  return at != nullptr ? std::strtoll(at + std::strlen(mark), nullptr, 10) : kAbsent;
}

Values read_totals(int who, const char* io_file) {
  rusage usage{};
  getrusage(who, &usage);
  std::array<char, 256> io{};
  record::read_small_file(io_file, io);
  return {0,
          0,
          usage.ru_minflt + usage.ru_majflt,
          usage.ru_nvcsw + usage.ru_nivcsw,
          number_after(io.data(), "rchar:"),
          number_after(io.data(), "wchar:")};
}

int64_t resident_bytes() {
  std::array<char, 128> text{};
  record::read_small_file("/proc/thread-self/statm", text);
  const int64_t pages = number_after(text.data(), " ");
  return pages != kAbsent ? pages * sysconf(_SC_PAGESIZE) : kAbsent;
}

// In tenths of a percent of one CPU, since the last call.
int64_t cpu_use() {
  const State before = state;
  state.time_ns = record::read_clock_ns(CLOCK_MONOTONIC);
  state.cpu_ns = record::read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  // The kernel adds up other threads' time only at its ticks.
  constexpr int64_t kShortestNs = 10'000'000;
  if (state.time_ns - before.time_ns >= kShortestNs) {
    return (state.cpu_ns - before.cpu_ns) / ((state.time_ns - before.time_ns) / 1000);
  }
  state = before;
  return kAbsent;
}

}  // namespace

void start_process_counters() {
  state = {record::read_clock_ns(CLOCK_MONOTONIC), record::read_clock_ns(CLOCK_PROCESS_CPUTIME_ID)};
}

void sample_process_counters(bool on_own_thread) {
  const int64_t cpu = cpu_use();
  if (record::is_paused() || !record::open_process_log()) return;
  if (on_own_thread) state.own = read_totals(RUSAGE_THREAD, "/proc/thread-self/io");
  Values values = read_totals(RUSAGE_SELF, "/proc/self/io");
  for (const Series total : {kFaults, kSwitches, kRead, kWritten}) {
    if (values[total] == kAbsent) continue;
    values[total] = state.last[total] = std::max(values[total] - state.own[total], state.last[total]);
  }
  values[kCpu] = cpu;
  values[kMemory] = resident_bytes();
  const uint64_t ticks = record::now_ticks();
  constexpr const format::EventType& kEventType = format::sampling::kProcessCounter;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] >= 0) {
      record::record_sample(kEventType, record::counter_site(kEventType, kNames[i]), ticks, values[i]);
    }
  }
}

}  // namespace strait::sampling
