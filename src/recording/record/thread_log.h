// A thread's log, and the hot path of every probe.
//
// A probe calls enter, the real function, now_ticks, note for each result, and leave. The inline code handles
// one case: the slot exists and the chunk has room. Everything else (a new slot or chunk, totals, measured
// usage, an undecided poll) is reached by making that one comparison fail, through fast_limit_.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "recording/format/event_type.h"
#include "recording/format/varint.h"
#include "recording/interpose/libraries.h"
#include "recording/record/clock.h"
#include "recording/record/contexts.h"
#include "recording/record/core_watch.h"
#include "recording/record/pause.h"
#include "recording/record/word_map.h"

namespace strait::record {

struct ThreadClaim;

class ThreadLog {
 public:
  // A call that is open.
  struct alignas(128) Frame {
    const format::EventType* event_type;
    uintptr_t site;
    uint64_t start_ticks;
    std::array<int64_t, format::kMaxFields> values;
    uintptr_t stack;  // only of an instrumented function: where its return address lies
  };

  // Null when nothing is being recorded.
  [[gnu::always_inline]] static ThreadLog* current() {
    ThreadLog* log = current_;
    return log != nullptr ? log : open();
  }

  // Null until this thread's first call of current().
  [[gnu::always_inline]] static ThreadLog* existing() { return current_; }

  // In the logs of all threads, for addresses that now belong to another library.
  static void forget_slots(interpose::Segment code);

  [[nodiscard]] uint32_t depth() const { return depth_; }
  [[nodiscard]] bool has_room_to_nest() const { return depth_ < format::kMaxDepth; }

  // Outermost first.
  [[nodiscard]] std::span<const Frame> open_calls() const { return {frames_.data(), depth_}; }
  // True only in a signal handler that interrupted this thread in the middle of a record.
  [[nodiscard]] bool is_being_written() const { return writing_; }

  // Null outside any call.
  [[nodiscard]] const format::EventType* innermost() const {
    return depth_ != 0 ? frames_[depth_ - 1].event_type : nullptr;
  }

  // Of the innermost call.
  [[nodiscard]] uint64_t start_ticks() const { return frames_[depth_ - 1].start_ticks; }

  [[nodiscard]] Contexts& contexts() { return contexts_; }

  // `site` is a return address, kNoSite, or the result of name_site or of contexts(). `values` has one value
  // for each field of the event type.
  [[gnu::always_inline]] void enter(const format::EventType& event_type, uintptr_t site,
                                    const int64_t* values) {
    enter(event_type, site, values, event_type.fields.size());
  }

  // For an event type that is not a constant, but whose number of fields is.
  [[gnu::always_inline]] void enter(const format::EventType& event_type, uintptr_t site,
                                    const int64_t* values, size_t fields) {
    const Writing writing(this);
    Frame& frame = push(event_type, site, values, fields);
    // Before the slot is sought, since reading the clock waits for every load that has begun.
    frame.start_ticks = now_ticks();
    Slot* slot = find_slot(event_type, site);
    if (slot == nullptr || !is_fast()) [[unlikely]] {
      enter_slowly();
      return;
    }
    enter_fast(frame, *slot, fields);
    watch_core(frame.start_ticks, depth_ - 1);
  }

  // For a caller that has not saved the vector registers. With the TSC as the clock these two call no
  // function, and where they would have to, they do nothing and return false. The event type has no fields.
  [[gnu::always_inline]] bool try_enter(const format::EventType& event_type, uintptr_t site) {
    const Writing writing(this);
    Slot* slot = find_slot(event_type, site);
    if (slot == nullptr || !is_fast()) return false;
    const int64_t no_values = 0;
    Frame& frame = push(event_type, site, &no_values, 0);
    frame.start_ticks = now_ticks();
    enter_fast(frame, *slot, 0);
    return true;
  }

  [[gnu::always_inline]] bool try_leave() {
    const Writing writing(this);
    if (!is_fast()) return false;
    leave_fast(now_ticks());
    return true;
  }

  void set_stack_of_innermost(uintptr_t stack) { frames_[depth_ - 1].stack = stack; }

  [[gnu::always_inline]] void note(const format::EventType& event_type, uintptr_t site,
                                   const int64_t* values) {
    const Writing writing(this);
    Slot* slot = find_slot(event_type, site);
    if (slot == nullptr || !is_fast()) [[unlikely]] {
      note_slowly(event_type, site, values);
      return;
    }
    cursor_ = put_note(cursor_, *slot, event_type, values);
  }

  [[gnu::always_inline]] void leave(uint64_t end_ticks) {
    const Writing writing(this);
    if (!is_fast() || core_watch_.is_due(end_ticks)) [[unlikely]] {
      leave_slowly(end_ticks, 0);
      return;
    }
    leave_fast(end_ticks);
  }

  // Leaves a call that failed, and so moved no data.
  void leave_failed(uint64_t end_ticks, int error) { leave_slowly(end_ticks, error); }

  // Ends what an exception, or a range that was never popped, left open inside the call at `depth`. False if
  // that call is itself gone, as it is after a fork.
  [[gnu::always_inline]] bool unwind_to(uint32_t depth, uint64_t end_ticks) {
    while (depth_ > depth) [[unlikely]] {
        leave_slowly(end_ticks, 0);
      }
    return depth_ == depth;
  }

  [[gnu::always_inline]] void leave_at(uint32_t depth, uint64_t end_ticks, int error) {
    if (!unwind_to(depth, end_ticks)) return;
    if (error == 0) [[likely]] {
      leave(end_ticks);
    } else {
      leave_failed(end_ticks, error);
    }
  }

  // For a thread that exits inside instrumented functions, and so will return from none of them.
  void end_functions();

  // Like enter, but writes no record until a note, a nested call or leave shows that something happened.
  void enter_poll(const format::EventType& event_type, uintptr_t site, const int64_t* values);
  // Folds the poll into the run of empty polls before it.
  void leave_empty_poll(uint64_t end_ticks);

  // The event type has the flag kSpanEventType. Spans may come in any order.
  void span(const format::EventType& event_type, uintptr_t site, uint64_t start_ticks, uint64_t end_ticks,
            const int64_t* values);

 private:
  struct EncodedHead {
    std::array<uint8_t, 2> bytes;
    uint8_t length;
  };

  struct Slot {
    uint64_t key;
    EncodedHead head;
    EncodedHead note_head;
    uint8_t enter_again;  // the first byte of `head`, when no argument has changed
    uint8_t id;
    uint32_t site;
    uint32_t polls_at;  // the offset of this slot's last PollRun in the chunk, or 0
    uint64_t polls_start_ticks;
    std::array<int64_t, format::kMaxFields> values;
  };
  static_assert(sizeof(Slot) == 128);

  // While one exists, a signal handler must leave the log alone.
  class Writing {
   public:
    [[gnu::always_inline]] explicit Writing(ThreadLog* log) : log_(log) {
      log_->writing_ = true;
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    [[gnu::always_inline]] ~Writing() {
      std::atomic_signal_fence(std::memory_order_seq_cst);
      log_->writing_ = false;
    }
    Writing(const Writing&) = delete;
    Writing& operator=(const Writing&) = delete;

   private:
    ThreadLog* log_;
  };

  static constexpr unsigned kSlotBits = 8;
  static_assert(format::kMaxSlots < 1U << kSlotBits, "a search must end at a free slot");

  // The compiler would work the address out again from the index at every use.
  template <class Element>
  [[gnu::always_inline]] static Element* pinned(Element* element) {
    asm("" : "+r"(element));
    if (element == nullptr) __builtin_unreachable();
    return element;
  }

  static constexpr unsigned kSiteBits = 52;

  static constexpr uint64_t slot_key(const format::EventType& event_type, uintptr_t site) {
    return site ^ uint64_t { event_type.id } << kSiteBits;
  }

  static constexpr uint8_t first_slot(uint64_t key) {
    return static_cast<uint8_t>(mix_bits(key) >> (64 - kSlotBits));
  }

  [[gnu::always_inline]] Slot& probe_slots(uint64_t key) {
    uint8_t i = first_slot(key);
    while (slots_[i].key != key && slots_[i].key != 0) [[unlikely]] {
        ++i;
      }
    return slots_[i];
  }

  [[gnu::always_inline]] Slot* find_slot(const format::EventType& event_type, uintptr_t site) {
    const uint64_t key = slot_key(event_type, site);
    Slot* slot = &slots_[first_slot(key)];
    if (slot->key != key) [[unlikely]] {
      slot = &probe_slots(key);
      if (slot->key != key) return nullptr;
    }
    return pinned(slot);
  }

  [[nodiscard, gnu::always_inline]] bool is_fast() const {
    return reinterpret_cast<uintptr_t>(cursor_) < fast_limit_;
  }

  [[gnu::always_inline]] Frame& push(const format::EventType& event_type, uintptr_t site,
                                     const int64_t* values, size_t fields) {
    Frame& frame = *pinned(&frames_[depth_++]);
    frame.event_type = &event_type;
    frame.site = site;
    // As a memcpy it would need the values on the stack first.
#pragma GCC unroll 12
    for (size_t i = 0; i < fields; ++i) static_cast<volatile int64_t&>(frame.values[i]) = values[i];
    return frame;
  }

  // The mask comes first but is known last, so it gets the width that the event type's fullest mask would
  // need. Returns `out` itself if nothing changed and `may_omit`.
  [[gnu::always_inline]] static uint8_t* put_changes(uint8_t* out, Slot& slot, size_t fields,
                                                     const int64_t* values, bool may_omit = false) {
    const unsigned second_byte = fields > 7 ? 1 : 0;
    uint8_t* end = out + 1 + second_byte;
    unsigned mask = 0;
#pragma GCC unroll 12
    for (size_t i = 0; i < fields; ++i) {
      if (slot.values[i] == values[i]) [[likely]] {
        continue;
      }
      end = format::put_varint(end, format::zigzag(format::wrapping_subtract(values[i], slot.values[i])));
      slot.values[i] = values[i];
      mask |= 1U << i;
    }
    if (may_omit && mask == 0) [[likely]] {
      return out;
    }
    const unsigned padded = (mask * 2 + 1) << second_byte;
    out[0] = static_cast<uint8_t>(padded);
    if (second_byte != 0) out[1] = static_cast<uint8_t>(padded >> 8U);
    return end;
  }

  [[gnu::always_inline]] static uint8_t* put_head(uint8_t* out, const EncodedHead& head) {
    std::memcpy(out, head.bytes.data(), head.bytes.size());
    return out + head.length;
  }

  // The two kinds of enter differ only in the low bits of their first byte.
  [[gnu::always_inline]] static uint8_t* put_enter(uint8_t* out, Slot& slot, size_t fields,
                                                   const int64_t* values) {
    uint8_t* const body = put_head(out, slot.head);
    uint8_t* const end = put_changes(body, slot, fields, values, true);
    if (end == body) *out = slot.enter_again;
    return end;
  }

  [[gnu::always_inline]] static uint8_t* put_note(uint8_t* out, Slot& slot,
                                                  const format::EventType& event_type,
                                                  const int64_t* values) {
    return put_changes(put_head(out, slot.note_head), slot, event_type.fields.size(), values);
  }

  // A thread that moves to a core whose counter is slightly behind must not go back in time.
  [[gnu::always_inline]] uint64_t advance_to(uint64_t ticks) {
    if (ticks < last_ticks_) [[unlikely]] {
      return 0;
    }
    return ticks - std::exchange(last_ticks_, ticks);
  }

  [[gnu::always_inline]] void commit(uint8_t* end) {
    cursor_ = end;
    const auto length = static_cast<uint32_t>(end - reinterpret_cast<uint8_t*>(chunk_ + 1));
    std::atomic_ref(chunk_->length).store(length, std::memory_order_release);
  }

  [[gnu::always_inline]] void enter_fast(Frame& frame, Slot& slot, size_t fields) {
    uint8_t* out = put_enter(cursor_, slot, fields, frame.values.data());
    commit(format::put_varint(out, advance_to(frame.start_ticks)));
  }

  [[gnu::always_inline]] void leave_fast(uint64_t end_ticks) {
    --depth_;
    commit(format::put_varint(cursor_, format::head(format::Head::kLeave, advance_to(end_ticks))));
  }

  // `open_calls` of the frames were open until then.
  [[gnu::always_inline]] void watch_core(uint64_t ticks, uint32_t open_calls) {
    if (core_watch_.is_due(ticks)) [[unlikely]] {
      record_no_core(ticks, open_calls);
    }
  }
  [[nodiscard]] bool is_in_a_call(uint32_t open_calls) const;
  void record_no_core(uint64_t ticks, uint32_t open_calls);

  static ThreadLog* open();
  static void close(void* log);
  static void release(void* log);
  static void forget_parent();
  static void prepare_process();

  static EncodedHead encode_head(uint64_t head);

  void enter_slowly();
  void note_slowly(const format::EventType& event_type, uintptr_t site, const int64_t* values);
  void leave_slowly(uint64_t end_ticks, int error);
  void leave_into_totals(uint64_t end_ticks, bool moved_data, format::PendingState state);

  bool make_room(uint32_t recorded_frames);
  void start_chunk(format::ChunkHeader* chunk, uint32_t recorded_frames);
  void switch_to_totals();
  void update_fast_limit();
  Slot& define_slot(const format::EventType& event_type, uintptr_t site);
  void write_enter(const Frame& frame);
  void record_undecided_poll(uint32_t frame_index);
  void start_timing();
  void show_pending(const Frame& frame, uint32_t site,
                    format::PendingState state = format::PendingState::kOpen);
  void hide_pending();

  [[gnu::tls_model("initial-exec")]] static constinit thread_local ThreadLog* current_;

  // Zeroed pages are a valid log that has no chunk yet.
  uint8_t* cursor_;
  uintptr_t fast_limit_;  // limit_, or 0 while any record needs the slow path
  format::ChunkHeader* chunk_;
  uint64_t last_ticks_;
  uint32_t depth_;
  bool writing_;
  uint32_t slot_count_;
  CoreWatch core_watch_;
  uint8_t* limit_;        // the longest record still fits below this
  uint8_t* polls_begin_;  // the records in [polls_begin_, polls_end_) are empty polls and slot definitions
  uint8_t* polls_end_;
  Slot* poll_slot_;      // set while the innermost call is a poll that has no record
  uint64_t span_ticks_;  // the start of the chunk's last span
  ThreadClaim* claim_;
  uint32_t thread_;
  bool totals_only_;
  bool measure_usage_;
  std::array<Frame, format::kMaxDepth> frames_;
  std::array<format::PollUsage, format::kMaxDepth> usage_at_start_;  // by frame
  std::array<Slot, size_t{1} << kSlotBits> slots_;
  Contexts contexts_;
};

// The log in which this thread can enter a call now, or null.
[[gnu::always_inline]] inline ThreadLog* usable_log() {
  ThreadLog* log = Locked::any_by_this_thread() || is_paused() ? nullptr : ThreadLog::current();
  return log != nullptr && log->has_room_to_nest() ? log : nullptr;
}

// The program's own functions and ranges leave the rest of a log's depth to the calls inside them.
inline constexpr uint32_t kDeepestRegion = format::kMaxDepth - 16;

}  // namespace strait::record
