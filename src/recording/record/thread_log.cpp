#include "recording/record/thread_log.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>

#include "recording/record/configuration.h"
#include "recording/record/definitions.h"
#include "recording/record/detours.h"
#include "recording/record/log_file.h"
#include "recording/record/thread_claim.h"
#include "recording/record/totals.h"

namespace strait::record {
namespace {

using format::Extended;
using format::put_varint;

// Chunks start small, for threads that make a few calls, and double up to a size where their cost is noise.
constexpr size_t kFirstChunkBytes = size_t{4} << 10U;
constexpr size_t kLargestChunkBytes = size_t{256} << 10U;
constexpr size_t kResumeBytes = (4 + format::kMaxFields) * format::kMaxVarintBytes;
// The most that is written after one check for room: a slot definition, a record and a cut.
constexpr size_t kHeadroomBytes = 2 * kResumeBytes + sizeof(format::PollRun) + sizeof(format::PollUsage);

pthread_key_t exit_key;
pthread_once_t prepared = PTHREAD_ONCE_INIT;
std::atomic<uint32_t> thread_count = 0;

format::PollUsage read_usage() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {static_cast<uint64_t>(read_clock_ns(CLOCK_THREAD_CPUTIME_ID)),
          static_cast<uint64_t>(usage.ru_maxrss) * 1024};
}

format::PollUsage usage_since(const format::PollUsage& start) {
  const format::PollUsage now = read_usage();
  return {now.cpu_ns - start.cpu_ns, now.peak_rss_bytes - start.peak_rss_bytes};
}

// Records are not aligned.
template <class Value, class Update>
void update_in_place(uint8_t* at, Update update) {
  Value value;
  std::memcpy(&value, at, sizeof value);
  update(value);
  std::memcpy(at, &value, sizeof value);
}

uint64_t elapsed(uint64_t from, uint64_t to) { return to > from ? to - from : 0; }

}  // namespace

constinit thread_local ThreadLog* ThreadLog::current_ = nullptr;

void ThreadLog::prepare_process() {
  pthread_key_create(&exit_key, close);
  pthread_atfork(nullptr, nullptr, forget_parent);
}

ThreadLog* ThreadLog::open() {
  if (!open_process_log()) return nullptr;
  const Undisturbed undisturbed;
  auto* log = static_cast<ThreadLog*>(allocate_pages(sizeof(ThreadLog)));
  if (log == nullptr) return nullptr;
  pthread_once(&prepared, prepare_process);
  pthread_setspecific(exit_key, log);
  log->claim_ = claim_for_thread(log, release);
  log->thread_ = ++thread_count;
  log->measure_usage_ = configuration().measure_usage;
  log->last_ticks_ = now_ticks();
  std::array<char, 17> name{};
  prctl(PR_GET_NAME, name.data());
  if (keeps_details()) define(format::Definition::kThread, {log->thread_}, {name.data()});
  current_ = log;
  return log;
}

// The key's value may be that of an earlier thread with this stack, which set it after its destructors.
void ThreadLog::close(void* /*log*/) {
  ThreadLog* self = current_;
  if (self == nullptr) return;
  self->end_functions();
  current_ = nullptr;
  self->last_ticks_ = now_ticks();
  end_claim(self->claim_);
  release(self);
}

void ThreadLog::release(void* log) {
  auto* self = static_cast<ThreadLog*>(log);
  if (self->chunk_ != nullptr) seal_chunk(self->chunk_, self->last_ticks_);
  self->contexts_.release();
  munmap(self, sizeof *self);
}

// The log is emptied, not freed: the fork may have come from inside a traced call, which still points to it.
void ThreadLog::forget_parent() {
  if (current_ != nullptr) std::memset(static_cast<void*>(current_), 0, sizeof *current_);
  current_ = nullptr;
  pthread_setspecific(exit_key, nullptr);
  thread_count = 0;
  abandon_claims();
}

// The owner may be recording meanwhile, but not from that code, which has yet to run. A retired key matches
// no call, and unlike 0 does not end a search.
void ThreadLog::forget_slots(interpose::Segment code) {
  constexpr uint64_t kRetiredKey = UINT64_MAX;
  const auto retire = [](void* log, const void* retired) {
    for (Slot& slot : static_cast<ThreadLog*>(log)->slots_) {
      const std::atomic_ref key(slot.key);
      uint64_t seen = key.load(std::memory_order_relaxed);
      const uintptr_t site = original_return_address(seen % (uint64_t{1} << kSiteBits));
      if (static_cast<const interpose::Segment*>(retired)->holds(site)) {
        key.compare_exchange_strong(seen, kRetiredKey);
      }
    }
  };
  // Until a log has been opened, the child of a fork would not free the lock.
  if (thread_count != 0) for_each_held(retire, &code);
}

// A range that the program left open stays so, unless it lies inside a function.
void ThreadLog::end_functions() {
  uint32_t kept = depth_;
  for (uint32_t i = depth_; i-- > 0 && (frames_[i].event_type->flags & format::kRegionEventType) != 0;) {
    if (frames_[i].event_type->id == format::kFirstFunctionEventType) kept = i;
  }
  unwind_to(kept, now_ticks());
}

void ThreadLog::update_fast_limit() {
  const bool slow = totals_only_ || measure_usage_ || poll_slot_ != nullptr;
  fast_limit_ = slow ? 0 : reinterpret_cast<uintptr_t>(limit_);
}

void ThreadLog::start_chunk(format::ChunkHeader* chunk, uint32_t recorded_frames) {
  uint8_t* out = payload_of(chunk) + sizeof(format::PendingCall);
  for (const Frame& frame : std::span(frames_).first(recorded_frames)) {
    out = put_varint(out, format::head(Extended::kResume));
    out = put_varint(out, frame.event_type->id);
    out = put_varint(out, site_id(frame.site));
    out = put_varint(out, frame.start_ticks);
    for (size_t i = 0; i < frame.event_type->fields.size(); ++i) {
      out = put_varint(out, format::zigzag(frame.values[i]));
    }
  }
  if (chunk_ != nullptr) {
    commit(cursor_);
    seal_chunk(chunk_, now_ticks());
    for (Slot& slot : slots_) slot.key = 0;
  }
  chunk_ = chunk;
  commit(out);
  limit_ = payload_of(chunk) + chunk->stored - kHeadroomBytes;
  slot_count_ = 0;
  span_ticks_ = chunk->first_ticks;
  polls_end_ = nullptr;
  update_fast_limit();
}

void ThreadLog::switch_to_totals() {
  if (chunk_ != nullptr) commit(put_varint(cursor_, format::head(Extended::kCut)));
  if (keeps_details()) define(format::Definition::kGap, {static_cast<int64_t>(last_ticks_)}, {"no room"});
  stop_details();
  totals_only_ = true;
  update_fast_limit();
}

// `recorded_frames` of the open calls have an enter record, and a new chunk restates them.
bool ThreadLog::make_room(uint32_t recorded_frames) {
  if (totals_only_) return false;
  if (cursor_ < limit_) return true;
  // A handler that calls exit makes this thread record the last GPU work, and must find it a mapped chunk.
  const Uninterrupted uninterrupted;
  const size_t smallest = kFirstChunkBytes + (recorded_frames > 1 ? recorded_frames * kResumeBytes : 0);
  const size_t doubled = chunk_ != nullptr ? 2 * (sizeof *chunk_ + chunk_->stored) : 0;
  // Smaller chunks use up what is left under a size cap.
  for (size_t bytes = std::clamp(doubled, smallest, kLargestChunkBytes); bytes >= smallest; bytes /= 2) {
    const ChunkRequest request{format::ChunkKind::kEvents, bytes, thread_, last_ticks_};
    if (format::ChunkHeader* next = allocate_chunk(request)) {
      start_chunk(next, recorded_frames);
      return true;
    }
  }
  switch_to_totals();
  return false;
}

ThreadLog::EncodedHead ThreadLog::encode_head(uint64_t head) {
  std::array<uint8_t, format::kMaxVarintBytes> bytes{};
  const uint8_t* end = put_varint(bytes.data(), head);
  return {{bytes[0], bytes[1]}, static_cast<uint8_t>(end - bytes.data())};
}

ThreadLog::Slot& ThreadLog::define_slot(const format::EventType& event_type, uintptr_t site) {
  if (Slot* known = find_slot(event_type, site)) return *known;
  if (slot_count_ == format::kMaxSlots) {
    for (Slot& slot : slots_) slot.key = 0;
    slot_count_ = 0;
  }
  define_event_type(event_type);
  Slot& slot = probe_slots(slot_key(event_type, site));
  const auto id = static_cast<uint8_t>(slot_count_++);
  slot = {.key = slot_key(event_type, site),
          .head = encode_head(format::head(format::Head::kEnter, id)),
          .note_head = encode_head(format::head(Extended::kFirstNote, id)),
          .enter_again = encode_head(format::head(format::Head::kEnterAgain, id)).bytes[0],
          .id = id,
          .site = site_id(site)};
  if (totals_only_) return slot;
  const bool among_polls = cursor_ == polls_end_;
  for (const uint64_t number :
       {format::head(Extended::kDefine), uint64_t{slot.id}, uint64_t{event_type.id}, uint64_t{slot.site}}) {
    cursor_ = put_varint(cursor_, number);
  }
  if (among_polls) polls_end_ = cursor_;
  return slot;
}

void ThreadLog::start_timing() {
  if (measure_usage_) usage_at_start_[depth_ - 1] = read_usage();
  frames_[depth_ - 1].start_ticks = now_ticks();
}

void ThreadLog::show_pending(const Frame& frame, uint32_t site, format::PendingState state) {
  if (chunk_ == nullptr) return;
  auto& pending = *reinterpret_cast<format::PendingCall*>(payload_of(chunk_));
  pending.state = state;
  pending.site = site;
  pending.start_ticks = frame.start_ticks;
  for (size_t i = 0; i < frame.event_type->fields.size(); ++i) pending.values[i] = frame.values[i];
  std::atomic_ref(pending.event_type).store(frame.event_type->id, std::memory_order_release);
}

void ThreadLog::hide_pending() {
  if (chunk_ == nullptr) return;
  std::atomic_ref(reinterpret_cast<format::PendingCall*>(payload_of(chunk_))->event_type)
      .store(0, std::memory_order_release);
}

void ThreadLog::write_enter(const Frame& frame) {
  Slot& slot = define_slot(*frame.event_type, frame.site);
  uint8_t* out = put_enter(cursor_, slot, frame.event_type->fields.size(), frame.values.data());
  commit(put_varint(out, advance_to(frame.start_ticks)));
}

// enter_poll made the room for this record.
void ThreadLog::record_undecided_poll(uint32_t frame_index) {
  if (poll_slot_ == nullptr) return;
  poll_slot_ = nullptr;
  hide_pending();
  write_enter(frames_[frame_index]);
  update_fast_limit();
}

bool ThreadLog::is_in_a_call(uint32_t open_calls) const {
  return std::any_of(frames_.begin(), frames_.begin() + open_calls, [](const Frame& frame) {
    return (frame.event_type->flags & format::kRegionEventType) == 0;
  });
}

void ThreadLog::record_no_core(uint64_t ticks, uint32_t open_calls) {
  const uint64_t start_ticks = core_watch_.last_ticks();
  format::no_core::Values values{};
  if (!totals_only_ && core_watch_.read(ticks, is_in_a_call(open_calls), values)) {
    span(format::no_core::kEventType, kNoSite, start_ticks, ticks, values.data());
  }
}

void ThreadLog::enter_slowly() {
  record_undecided_poll(depth_ - 2);
  Frame& frame = frames_[depth_ - 1];
  const bool recorded = make_room(depth_ - 1);
  const uint32_t site = define_slot(*frame.event_type, frame.site).site;
  start_timing();
  if (recorded) {
    write_enter(frame);
    watch_core(frame.start_ticks, depth_ - 1);
  } else {
    show_pending(frame, site);
  }
}

void ThreadLog::note_slowly(const format::EventType& event_type, uintptr_t site, const int64_t* values) {
  record_undecided_poll(depth_ - 1);
  if (!make_room(depth_)) {
    total_volume(event_type, values, *frames_[depth_ - 1].event_type);
    return;
  }
  Slot& slot = define_slot(event_type, site);
  cursor_ = put_note(cursor_, slot, event_type, values);
}

void ThreadLog::leave_into_totals(uint64_t end_ticks, bool moved_data, format::PendingState state) {
  const Frame& frame = frames_[--depth_];
  const uint32_t site = define_slot(*frame.event_type, frame.site).site;
  hide_pending();
  const bool recurs = std::any_of(frames_.begin(), frames_.begin() + depth_, [&](const Frame& outer) {
    return outer.event_type == frame.event_type && outer.site == frame.site;
  });
  total_call(*frame.event_type, site, is_in_a_call(depth_),
             recurs ? 0 : elapsed(frame.start_ticks, end_ticks));
  if (moved_data) total_volume(*frame.event_type, frame.values.data(), *frame.event_type);
  if (depth_ != 0) {
    show_pending(frames_[depth_ - 1], site_id(frames_[depth_ - 1].site));
  } else {
    show_pending(frame, site, state);
  }
}

void ThreadLog::leave_slowly(uint64_t end_ticks, int error) {
  watch_core(end_ticks, depth_);
  const Writing writing(this);
  const format::PollUsage usage =
      measure_usage_ ? usage_since(usage_at_start_[depth_ - 1]) : format::PollUsage{};
  record_undecided_poll(depth_ - 1);
  if (!make_room(depth_)) {
    leave_into_totals(end_ticks, error == 0, format::PendingState::kReturned);
    return;
  }
  uint8_t* out = cursor_;
  if (error != 0) out = put_varint(put_varint(out, format::head(Extended::kFailed)), format::zigzag(error));
  if (measure_usage_) {
    out = put_varint(out, format::head(Extended::kUsage));
    out = put_varint(put_varint(out, usage.cpu_ns), usage.peak_rss_bytes);
  }
  --depth_;
  commit(put_varint(out, format::head(format::Head::kLeave, advance_to(end_ticks))));
}

void ThreadLog::enter_poll(const format::EventType& event_type, uintptr_t site, const int64_t* values) {
  // Only before the first of a run of polls, which a record would break.
  if (cursor_ != polls_end_) watch_core(now_ticks(), depth_);
  const Writing writing(this);
  record_undecided_poll(depth_ - 1);
  const bool recorded = make_room(depth_);
  Slot& slot = define_slot(event_type, site);
  Frame& frame = push(event_type, site, values, event_type.fields.size());
  if (recorded) poll_slot_ = &slot;
  fast_limit_ = 0;
  start_timing();
  show_pending(frame, slot.site);
}

void ThreadLog::span(const format::EventType& event_type, uintptr_t site, uint64_t start_ticks,
                     uint64_t end_ticks, const int64_t* values) {
  const Writing writing(this);
  record_undecided_poll(depth_ - 1);
  const bool recorded = make_room(depth_);
  Slot& slot = define_slot(event_type, site);
  if (!recorded) {
    total_call(event_type, slot.site, false, elapsed(start_ticks, end_ticks));
    total_volume(event_type, values, event_type);
    return;
  }
  uint8_t* out = put_varint(put_varint(cursor_, format::head(Extended::kSpan)), slot.id);
  out = put_changes(out, slot, event_type.fields.size(), values);
  out = put_varint(out, format::zigzag(static_cast<int64_t>(start_ticks - span_ticks_)));
  span_ticks_ = start_ticks;
  commit(put_varint(out, elapsed(start_ticks, end_ticks)));
}

void ThreadLog::leave_empty_poll(uint64_t end_ticks) {
  const Writing writing(this);
  if (totals_only_) return leave_into_totals(end_ticks, true, format::PendingState::kFoundNothing);
  if (poll_slot_ == nullptr) return leave(end_ticks);
  Slot& slot = *poll_slot_;
  const Frame& frame = frames_[--depth_];
  poll_slot_ = nullptr;
  hide_pending();
  if (cursor_ != polls_end_) polls_begin_ = cursor_;
  uint8_t* polls = payload_of(chunk_) + slot.polls_at;
  if (polls < polls_begin_) {
    uint8_t* out =
        put_varint(cursor_, format::head(measure_usage_ ? Extended::kMeasuredPolls : Extended::kPolls));
    out = put_varint(out, slot.id);
    out = put_changes(out, slot, frame.event_type->fields.size(), frame.values.data());
    polls = put_varint(out, advance_to(frame.start_ticks));
    slot.polls_at = static_cast<uint32_t>(polls - payload_of(chunk_));
    slot.polls_start_ticks = last_ticks_;
    const size_t bytes = sizeof(format::PollRun) + (measure_usage_ ? sizeof(format::PollUsage) : 0);
    std::memset(polls, 0, bytes);
    cursor_ = polls_end_ = polls + bytes;
  }
  update_in_place<format::PollRun>(polls, [&](format::PollRun& run) {
    run = {run.count + 1, run.ticks_inside + elapsed(frame.start_ticks, end_ticks),
           elapsed(slot.polls_start_ticks, end_ticks)};
  });
  if (measure_usage_) {
    const format::PollUsage usage = usage_since(usage_at_start_[depth_]);
    update_in_place<format::PollUsage>(polls + sizeof(format::PollRun), [&](format::PollUsage& sum) {
      sum = {sum.cpu_ns + usage.cpu_ns, sum.peak_rss_bytes + usage.peak_rss_bytes};
    });
  }
  commit(cursor_);
  update_fast_limit();
}

}  // namespace strait::record
