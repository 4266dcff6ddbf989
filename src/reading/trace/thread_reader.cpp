#include "reading/trace/thread_reader.h"

#include <algorithm>
#include <cstring>

#include "base/prefetch.h"
#include "reading/trace/time_range.h"
#include "recording/format/varint.h"

namespace strait::trace {
namespace {

using format::Extended;
using format::Head;
using format::take_varint;

template <class Value>
Value take(const uint8_t*& in) {
  Value value;
  std::memcpy(&value, in, sizeof value);
  in += sizeof value;
  return value;
}

// For values whose length follows a pattern, which times do not. With a branch that is predicted, finding the
// next value need not wait for this one.
[[gnu::always_inline]] inline uint64_t take_regular(const uint8_t*& in) {
  if ((*in & 1U) != 0) [[likely]] {
    return *in++ >> 1U;
  }
  return take_varint(in);
}

}  // namespace

ThreadReader::ThreadReader(ReadState& state, uint32_t thread)
    : state_(state), timebase_(state.process.timebase), thread_(thread) {}

void ThreadReader::note_damage(const format::ChunkHeader& header) {
  ++state_.damaged_chunks;
  state_.gap_ns = std::min(state_.gap_ns, timebase_.time_ns(header.first_ticks));
  chunk_ = nullptr;
  in_ = end_;
  depth_ = 0;
}

bool ThreadReader::load_next_chunk() {
  const std::vector<Chunk>& chunks = state_.process.threads[thread_].chunks;
  while (next_chunk_ < chunks.size()) {
    const Chunk& chunk = chunks[next_chunk_++];
    if (state_.progress != nullptr) state_.progress->advance(chunk.header().length);
    chunk_ = state_.loader.load(chunk, payload_);
    if (chunk_ == nullptr) {
      note_damage(chunk.header());
      continue;
    }
    // A thread that was killed between getting a chunk and its first commit leaves it empty.
    end_ = payload_.data() + chunk_->length;
    in_ = payload_.data() + std::min<size_t>(chunk_->length, sizeof(format::PendingCall));
    ticks_ = span_ticks_ = chunk_->first_ticks;
    resumable_depth_ = std::exchange(depth_, 0);
    slots_.clear();
    return true;
  }
  return false;
}

bool ThreadReader::define(Slot& slot, uint64_t event_type, uint64_t site) {
  slot = {{state_.process.function(event_type, site)}, state_.process.site(site)};
  if (slot.function == nullptr) return false;
  const uint64_t key = uint64_t{slot.function->index} << 32U | slot.site;
  slot.point = state_.points.try_emplace(key, static_cast<uint32_t>(state_.points.size())).first->second;
  return true;
}

[[gnu::always_inline]] inline ThreadReader::Slot* ThreadReader::slot_at(uint64_t index) {
  return index < slots_.size() ? &slots_[index] : nullptr;
}

// `event` is a copy of the slot. Copying after the update would wait on the stores that were just made.
[[gnu::always_inline]] inline bool ThreadReader::read_changes(const uint8_t*& in, Slot& slot, Event& event) {
  uint64_t mask = take_regular(in);
  if (mask >> format::kMaxFields != 0) return false;
  for (; mask != 0; mask &= mask - 1) {
    const auto i = static_cast<size_t>(std::countr_zero(mask));
    event.values[i] = slot.values[i] =
        format::wrapping_add(slot.values[i], format::unzigzag(take_regular(in)));
  }
  return true;
}

[[gnu::always_inline]] inline Call* ThreadReader::push(const Slot* slot) {
  if (slot == nullptr || depth_ > format::kMaxDepth) return nullptr;
  if (depth_ == stack_size_) [[unlikely]] {
    stack_.resize(++stack_size_);
  }
  Call& call = stack_[depth_];
  static_cast<Event&>(call) = *slot;
  call.state = slot->function->hidden ? CallState::kResultsOnly : CallState::kReturned;
  call.site = slot->site;
  call.point = slot->point;
  call.thread = thread_;
  call.depth = depth_++;
  call.count = 1;
  call.empty_polls = false;
  call.span_ns = call.error = call.cpu_ns = call.peak_rss_bytes = 0;
  return &call;
}

// Viewers need calls to nest properly even where the clock is too coarse to order them. This also lays the
// members of a run of polls, which took turns, end to end.
[[gnu::always_inline]] inline void ThreadReader::set_start(Call& call, uint64_t ticks) const {
  const int64_t earliest_ns = call.depth != 0 ? stack_[call.depth - 1].start_ns + 1 : 0;
  call.start_ns = std::max(std::max(timebase_.time_ns(ticks), earliest_ns), last_end_ns_);
}

[[gnu::always_inline]] inline Call* ThreadReader::read_enter(const uint8_t*& in, uint64_t slot_index,
                                                             bool has_changes) {
  Slot* slot = slot_at(slot_index);
  Call* call = push(slot);
  if (call == nullptr || (has_changes && !read_changes(in, *slot, *call))) return nullptr;
  ticks_ += take_varint(in);
  set_start(*call, ticks_);
  notes_.clear();
  return call;
}

[[gnu::always_inline]] inline ThreadReader::Step ThreadReader::read_note(const uint8_t*& in,
                                                                         uint64_t slot_index) {
  Slot* slot = slot_at(slot_index);
  if (slot == nullptr || depth_ == 0) return Step::kMalformed;
  return read_changes(in, *slot, notes_.emplace_back(*slot)) ? Step::kNothing : Step::kMalformed;
}

[[gnu::always_inline]] inline const Call* ThreadReader::pop(int64_t end_ns) {
  Call& call = stack_[--depth_];
  call.end_ns = last_end_ns_ = std::max(std::max(end_ns, call.start_ns), last_end_ns_);
  if (call.end_ns > kLatestNs) [[unlikely]] {
    call.start_ns = possible_time(call.start_ns);
    call.end_ns = last_end_ns_ = kLatestNs;
  }
  call.notes = notes_;
  notes_delivered_ = true;
  return &call;
}

ThreadReader::Step ThreadReader::read_resume() {
  Slot slot;
  const uint64_t event_type = take_varint(in_);
  if (!define(slot, event_type, take_varint(in_))) return Step::kMalformed;
  const uint64_t start_ticks = take_varint(in_);
  for (size_t i = 0; i < slot.function->fields.size(); ++i) {
    slot.values[i] = format::unzigzag(take_varint(in_));
  }
  // If the previous chunk ended in this very call, what was gathered of it there still holds.
  if (depth_ < resumable_depth_ && stack_[depth_].point == slot.point &&
      stack_[depth_].start_ns >= timebase_.time_ns(start_ticks)) {
    ++depth_;
    return Step::kNothing;
  }
  resumable_depth_ = 0;
  notes_.clear();
  Call* call = push(&slot);
  if (call == nullptr) return Step::kMalformed;
  set_start(*call, start_ticks);
  return Step::kNothing;
}

ThreadReader::Step ThreadReader::read_polls(bool measured) {
  if (read_enter(in_, take_varint(in_), true) == nullptr) return Step::kMalformed;
  const auto run = take<format::PollRun>(in_);
  const auto usage = measured ? take<format::PollUsage>(in_) : format::PollUsage{};
  Call& call = stack_[depth_ - 1];
  call.empty_polls = true;
  call.count = run.count;

  call.cpu_ns = static_cast<int64_t>(usage.cpu_ns);
  call.peak_rss_bytes = static_cast<int64_t>(usage.peak_rss_bytes);
  call.span_ns = possible_time(timebase_.duration_ns(run.span_ticks));
  pop(format::wrapping_add(call.start_ns, timebase_.duration_ns(run.ticks_inside)));
  return Step::kCall;
}

[[gnu::always_inline]] inline ThreadReader::Step ThreadReader::read_span(const uint8_t*& in) {
  Slot* slot = slot_at(take_regular(in));
  if (slot == nullptr || !slot->function->is_span) return Step::kMalformed;
  if (!span_) span_ = std::make_unique<Call>();
  Call& span = *span_;
  static_cast<Event&>(span) = *slot;
  if (!read_changes(in, *slot, span)) return Step::kMalformed;
  span.point = slot->point;
  span.thread = thread_;
  span_ticks_ += static_cast<uint64_t>(format::unzigzag(take_varint(in)));
  span.start_ns = possible_time(timebase_.time_ns(span_ticks_));
  span.end_ns = std::clamp(timebase_.time_ns(span_ticks_ + take_varint(in)), span.start_ns, kLatestNs);
  if (!span.is_time_without_core()) return Step::kSpan;
  const auto open = std::span(stack_).first(depth_);
  const auto outermost =
      std::ranges::find_if(open, [](const Call& call) { return !call.function->is_region; });
  span.within = outermost != open.end() && outermost->start_ns < span.end_ns ? outermost->function : nullptr;
  return state_.no_core_spans == NoCoreSpans::kDelivered ? Step::kSpan : Step::kNothing;
}

ThreadReader::Step ThreadReader::read_extended(uint64_t code) {
  switch (static_cast<Extended>(code)) {
    case Extended::kDefine: {
      const uint64_t index = take_varint(in_);
      const uint64_t event_type = take_varint(in_);
      if (index > slots_.size() || index >= format::kMaxSlots) return Step::kMalformed;
      if (index == slots_.size()) slots_.emplace_back();
      return define(slots_[index], event_type, take_varint(in_)) ? Step::kNothing : Step::kMalformed;
    }
    case Extended::kResume: return read_resume();
    case Extended::kPolls: return read_polls(false);
    case Extended::kMeasuredPolls: return read_polls(true);
    case Extended::kFailed:
      if (depth_ == 0) return Step::kMalformed;
      stack_[depth_ - 1].error = format::unzigzag(take_varint(in_));
      if (stack_[depth_ - 1].state == CallState::kReturned) stack_[depth_ - 1].state = CallState::kFailed;
      return Step::kNothing;
    case Extended::kUsage:
      if (depth_ == 0) return Step::kMalformed;
      stack_[depth_ - 1].cpu_ns = static_cast<int64_t>(take_varint(in_));
      stack_[depth_ - 1].peak_rss_bytes = static_cast<int64_t>(take_varint(in_));
      return Step::kNothing;
    case Extended::kCut:
      if (depth_ == 0) return Step::kNothing;
      stack_[0] = stack_[depth_ - 1];
      stack_[0].state = CallState::kResultsOnly;
      stack_[0].depth = 0;
      depth_ = 1;
      pop(timebase_.time_ns(ticks_));
      return Step::kCall;
    default: return Step::kMalformed;
  }
}

const Call* ThreadReader::next_open_call() {
  // With a chunk gone, the end of the call may be all that is missing.
  if (chunk_ == nullptr || state_.process.missing_chunks != 0) return nullptr;
  if (!payload_.empty()) {
    const uint8_t* start = payload_.data();
    const auto pending = take<format::PendingCall>(start);
    payload_.clear();
    Slot slot;
    Call* call =
        pending.event_type != 0 && define(slot, pending.event_type, pending.site) ? push(&slot) : nullptr;
    if (call != nullptr) {
      call->values = pending.values;
      set_start(*call, pending.start_ticks);
    }
    if (call != nullptr && pending.state != format::PendingState::kOpen) {
      call->state = CallState::kLastTotalled;
      call->empty_polls = pending.state == format::PendingState::kFoundNothing;
      notes_.clear();
      return pop(0);
    }
  }
  if (depth_ == 0) return nullptr;
  notes_.clear();
  if (stack_[depth_ - 1].function->hidden) return pop(0);
  stack_[depth_ - 1].state = CallState::kOpen;
  // A thread's last chunk is sealed when the thread ends before its process.
  return pop(chunk_->last_ticks != 0 ? timebase_.time_ns(chunk_->last_ticks) : state_.process.open_until_ns);
}

void ThreadReader::prefetch() const {
  prefetch_items(in_, end_ - in_);
  prefetch_items(slots_.data(), slots_.size());
  prefetch_items(stack_.data(), stack_.size());
  prefetch_items(notes_.data(), notes_.capacity());
  prefetch_items(state_.process.communicators.data(), state_.process.communicators.size());
}

const Call* ThreadReader::next() {
  if (std::exchange(notes_delivered_, false)) notes_.clear();
  // The common records are read through a copy, which stays in a register.
  for (const uint8_t* in = in_;;) {
    if (in == end_) [[unlikely]] {
      in_ = in;
      if (!load_next_chunk()) return next_open_call();
      in = in_;
      continue;
    }
    const uint64_t head = take_regular(in);
    const auto kind = static_cast<Head>(head & 3U);
    const uint64_t payload = head >> 2U;
    constexpr auto kFirstNote = static_cast<uint64_t>(Extended::kFirstNote);
    Step step = Step::kMalformed;
    if (kind == Head::kLeave) {
      ticks_ += payload;
      in_ = in;
      if (depth_ != 0 && in <= end_) return pop(timebase_.time_ns(ticks_));
    } else if (kind != Head::kExtended) {
      if (read_enter(in, payload, kind == Head::kEnter) != nullptr) step = Step::kNothing;
    } else if (payload >= kFirstNote) {
      step = read_note(in, payload - kFirstNote);
    } else if (payload == static_cast<uint64_t>(Extended::kSpan)) {
      step = read_span(in);
      in_ = in;
    } else {
      in_ = in;
      step = read_extended(payload);
      in = in_;
    }
    if (step == Step::kMalformed || in > end_) [[unlikely]] {
      note_damage(*chunk_);
      in = end_;
    } else if (step != Step::kNothing) {
      return step == Step::kCall ? &stack_[depth_] : span_.get();
    }
  }
}

}  // namespace strait::trace
