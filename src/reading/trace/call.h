#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "reading/trace/recording.h"

namespace strait::trace {

// A function with its arguments, or a note with its values.
struct Event {
  const Function* function = nullptr;
  std::array<int64_t, format::kMaxFields> values{};

  [[nodiscard]] bool has(format::FieldKey auto key) const { return function->at.has(key); }
  [[nodiscard]] int64_t get(format::FieldKey auto key, int64_t absent = 0) const {
    return function->at.get(key, values.data(), absent);
  }
  [[nodiscard]] format::Volume volume() const { return format::volume_of(function->at, values.data()); }
};

enum class CallState : uint8_t {
  kReturned,
  kFailed,        // returned an error, and moved no data
  kOpen,          // had not returned when the log ends
  kResultsOnly,   // only its notes count: the call was filtered, or is in the totals
  kLastTotalled,  // the last call of a thread that kept totals only; it is counted there
};

// Readers deliver a call when it ends, so children come before their parent, and a span (a kernel, a copy, a
// sample) where it was recorded, which is in no order of time. They rewrite one Call for every
// record, and the alignment keeps it from straddling two pages, which makes some of those stores very slow.
struct alignas(256) Call : Event {
  CallState state = CallState::kReturned;
  uint32_t site = 0;    // index into Recording::sites
  uint32_t point = 0;   // numbers the pairs of function and site densely, for one reader
  uint32_t thread = 0;  // index into Process::threads
  uint32_t depth = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;  // of an open call: when its thread or process ended, or now if that still runs
  uint64_t count = 1;  // more for a run of empty polls
  bool empty_polls = false;
  // A run of polls lasts as long as the time spent inside them. The program may have computed between them,
  // from the start until this much later.
  int64_t span_ns = 0;
  int64_t error = 0;
  int64_t cpu_ns = 0;
  int64_t peak_rss_bytes = 0;
  std::span<const Event> notes;
  // Only of a span without a core: the outermost call that its thread was in, or null for the program's code.
  const Function* within = nullptr;

  [[nodiscard]] int64_t time_ns() const { return end_ns - start_ns; }
  [[nodiscard]] bool returned() const { return state == CallState::kReturned || state == CallState::kFailed; }
  [[nodiscard]] bool is_on_timeline() const { return returned() || state == CallState::kOpen; }
  [[nodiscard]] bool is_time_without_core() const { return has(format::FieldKind::kNoCoreNs); }
  // A reader's calls lie in one array, by depth.
  [[nodiscard]] std::span<const Call> ancestors() const { return {this - depth, depth}; }

  // Visits the call, if its own data moved, and then its notes.
  template <class Visit>
  void for_each_transfer(Visit visit) const {
    if (state == CallState::kReturned) visit(static_cast<const Event&>(*this));
    for (const Event& note : notes) visit(note);
  }
};

}  // namespace strait::trace
