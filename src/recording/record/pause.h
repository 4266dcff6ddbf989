// Whether calls are recorded now. The program pauses recording, or the user gives it a window of time.
//
// A call that began before a pause ends as usual, and so does one that began in it: unrecorded.
#pragma once

#include <atomic>
#include <cstdint>

namespace strait::record {

// 0 unless the process is paused or an edge of its window lies ahead.
extern std::atomic<uint32_t> pause_state;

// Its bit for a window's edge that lies ahead, and the only one that leaves the answer open.
inline constexpr uint32_t kEdgeAhead = 2;

// While an edge lies ahead, a reading of the TSC that comes before it. It is odd before the window.
extern std::atomic<uint64_t> steady_until_ticks;

bool is_paused_slowly();

enum class Pause : uint8_t { kNo, kYes, kUnknown };

// For a caller that may call no function. is_paused settles kUnknown, also for most of the calls that follow.
[[gnu::always_inline]] inline Pause glance_at_pause() {
  const uint32_t state = pause_state.load(std::memory_order_relaxed);
  if (state == 0) [[likely]] {
    return Pause::kNo;
  }
  if (state != kEdgeAhead) return Pause::kYes;
#if defined(__x86_64__)
  const uint64_t until_ticks = steady_until_ticks.load(std::memory_order_relaxed);
  if (until_ticks != 0 && __builtin_ia32_rdtsc() < until_ticks) {
    return until_ticks % 2 != 0 ? Pause::kYes : Pause::kNo;
  }
#endif
  return Pause::kUnknown;
}

// For a hot path that leaves every other case to a slow one.
[[gnu::always_inline]] inline bool may_be_paused() {
  return pause_state.load(std::memory_order_relaxed) != 0;
}

// Safe in a signal handler, and keeps errno.
[[gnu::always_inline]] inline bool is_paused() { return may_be_paused() && is_paused_slowly(); }

// For work that is recorded afterwards.
bool was_paused_at(uint64_t ticks);

// For all threads. Pauses do not nest, and a resume does not open the window.
void set_paused(bool paused);

// Messages are matched by counting them, so one that goes unrecorded must leave this mark.
void note_gap(const char* cause);

}  // namespace strait::record
