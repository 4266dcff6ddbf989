#include "recording/record/pause.h"

#include <algorithm>

#include "recording/record/clock.h"
#include "recording/record/configuration.h"
#include "recording/record/definitions.h"
#include "recording/record/system.h"

namespace strait::record {
namespace {

constexpr uint32_t kByProgram = 1;
constexpr uint32_t kWindowOver = 4;

// The ticks of the latest pauses and resumes, in a ring. Pauses have the even numbers.
constexpr uint64_t kKeptChanges = uint64_t{1} << 18U;

struct Changes {
  Mutex mutex;
  uint64_t* ticks = nullptr;
  uint64_t count = 0;
} changes;

std::atomic<bool> gap_noted = false;

bool has_window() { return configuration().window_start_ns != 0 || configuration().window_end_ns != 0; }

bool is_after_window(int64_t boot_ns) {
  return configuration().window_end_ns != 0 && boot_ns >= configuration().window_end_ns;
}

int64_t boot_ns_at(uint64_t ticks) {
  if (clock_kind == format::ClockKind::kSystem) return static_cast<int64_t>(ticks);
  const format::ClockPair first = configuration().loaded_at;
  const format::ClockPair now = read_clock_pair();
  const double ns_per_tick =
      static_cast<double>(now.boot_ns - first.boot_ns) / static_cast<double>(now.ticks - first.ticks);
  const auto ticks_ago = static_cast<double>(static_cast<int64_t>(now.ticks - ticks));
  return static_cast<int64_t>(now.boot_ns) - static_cast<int64_t>(ticks_ago * ns_per_tick);
}

bool had_program_paused_at(uint64_t ticks) {
  if (std::atomic_ref(changes.count).load() == 0 || Locked::any_by_this_thread()) return false;
  const Locked lock(changes.mutex);
  uint64_t low = changes.count - std::min(changes.count, kKeptChanges);
  for (uint64_t high = changes.count; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    if (changes.ticks[middle % kKeptChanges] <= ticks) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low % 2 == 1;
}

// `ticks` is 0 unless the TSC is the clock. None ticks as seldom as every 4 ns.
void expect_edge(uint64_t ticks, int64_t left_ns, bool paused) {
  if (ticks == 0) return;
  const uint64_t until_ticks = ticks + static_cast<uint64_t>(left_ns) / 4;
  steady_until_ticks.store((until_ticks & ~uint64_t{1}) - (paused ? 1 : 0), std::memory_order_relaxed);
}

[[gnu::constructor]] void prepare() {
  if (!has_window()) pause_state &= ~kEdgeAhead;
  pthread_atfork(nullptr, nullptr, [] {
    changes.mutex = {};
    gap_noted = false;
  });
}

}  // namespace

// Another library's constructor may ask before this one's has run.
std::atomic<uint32_t> pause_state = kEdgeAhead;

std::atomic<uint64_t> steady_until_ticks = 0;

// A clock is read at every call while an edge lies ahead. That needs neither a thread nor a signal.
bool is_paused_slowly() {
  if (const Pause known = glance_at_pause(); known != Pause::kUnknown) return known == Pause::kYes;
  const uint64_t ticks = clock_kind == format::ClockKind::kTsc ? now_ticks() : 0;
  const int64_t now_ns = read_clock_ns(CLOCK_BOOTTIME);
  if (now_ns < configuration().window_start_ns) {
    expect_edge(ticks, configuration().window_start_ns - now_ns, true);
    return true;
  }
  if (is_after_window(now_ns)) {
    pause_state |= kWindowOver;
    return true;
  }
  if (configuration().window_end_ns == 0) {
    pause_state &= ~kEdgeAhead;
  } else {
    expect_edge(ticks, configuration().window_end_ns - now_ns, false);
  }
  return false;
}

bool was_paused_at(uint64_t ticks) {
  if (has_window()) {
    const int64_t boot_ns = boot_ns_at(ticks);
    if (boot_ns < configuration().window_start_ns || is_after_window(boot_ns)) return true;
  }
  return had_program_paused_at(ticks);
}

void set_paused(bool paused) {
  // Opening the log chooses the clock.
  if (Locked::any_by_this_thread() || !open_process_log()) return;
  const Locked lock(changes.mutex);
  if (paused == (changes.count % 2 == 1)) return;
  if (changes.ticks == nullptr) {
    changes.ticks = static_cast<uint64_t*>(allocate_pages(kKeptChanges * sizeof(uint64_t)));
    if (changes.ticks == nullptr) return;
    define(format::Definition::kNotice, {},
           {"the program paused recording, and the time of its calls meanwhile counts as its own"});
  }
  changes.ticks[changes.count % kKeptChanges] = now_ticks();
  ++std::atomic_ref(changes.count);
  pause_state ^= kByProgram;
}

void note_gap(const char* cause) {
  if (gap_noted.load(std::memory_order_relaxed) || Locked::any_by_this_thread()) return;
  if (!open_process_log() || gap_noted.exchange(true)) return;
  define(format::Definition::kGap, {static_cast<int64_t>(now_ticks())}, {cause});
}

}  // namespace strait::record
