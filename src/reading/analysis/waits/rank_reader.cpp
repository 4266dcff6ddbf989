#include "reading/analysis/waits/rank_reader.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "reading/analysis/no_core.h"
#include "reading/analysis/process_pass.h"
#include "reading/analysis/waits/gpu_reader.h"

namespace strait::analysis::waits {
namespace {

using endpoints::Post;
using format::Operation;
using format::Paradigm;
using trace::Call;
using trace::CallState;

// No network is slower than this.
constexpr int64_t kLongestLatencyNs = 1'000'000;
constexpr double kMostNsPerByte = 10;
// What a loop that only polls may take between two polls, with the recorder's own time. A test of a flag in
// memory takes far less than that.
constexpr int64_t kPollLoopNs = 250;

// A program may use a library of one-sided accesses for only a part of the time between joining and leaving a
// job of message passing.
bool ends_run(const trace::Process& process, const trace::Function& leave) {
  const auto is_outer_join = [](const trace::Function* function) {
    return function != nullptr && function->is(Operation::kJoin) && function->is(Paradigm::kMessagePassing);
  };
  return leave.is(Paradigm::kMessagePassing) || std::ranges::none_of(process.functions, is_outer_join);
}

}  // namespace

RankReader::RankReader(const Job& job, int32_t member, Purpose purpose, Progress* progress)
    : job_(job),
      process_(*job.processes[member]),
      purpose_(purpose),
      reader_(std::make_unique<trace::ProcessReader>(process_, progress, trace::NoCoreSpans::kDelivered)),
      blocking_{.member = member},
      summary_{.rank = process_.rank, .history = start_history(job.processes.size(), job.window)},
      stream_(process_),
      observer_(process_, member),
      gpu_(job.members.size() > 1 && endpoints::calls_gpu_collectives(process_)
               ? std::make_unique<GpuReader>(job, member, purpose)
               : nullptr) {}

RankReader::RankReader(RankReader&&) noexcept = default;
RankReader::~RankReader() = default;

[[gnu::always_inline]] inline bool RankReader::matters(int64_t rank) const {
  if (purpose_ == Purpose::kWaits) return true;
  const int32_t peer = job_.member(rank);
  return peer != job_.nobody() && job_.hosts[peer] != job_.hosts[blocking_.member];
}

void RankReader::add_own_wait(Wait::Kind kind, int64_t start_ns, int64_t until_ns, int64_t end_ns) {
  batch_->waits.push_back({.start_ns = start_ns,
                           .until_ns = until_ns,
                           .end_ns = end_ns,
                           .member = blocking_.member,
                           .kind = kind});
}

void RankReader::add_effort(Endpoint& arrival) {
  const Effort now{summary_.end_ns - summary_.start_ns - summary_.communication_ns - summary_.no_core_ns,
                   no_core_spells_};
  const Effort before = std::exchange(efforts_[arrival.communicator], now);
  arrival.peer =
      static_cast<int32_t>(std::clamp<int64_t>((now.work_ns - before.work_ns) / 1000, 0, INT32_MAX));
  if (now.no_core_spells != before.no_core_spells) arrival.flags |= Endpoint::kLackedCore;
}

void RankReader::note_no_core(const Call& span) {
  const bool is_inside = span.within != nullptr && span.within->meaning.is_between_ranks();
  NoCoreTime& time = no_core_by_thread_[span.thread];
  (is_inside ? time.inside_ns : time.outside_ns) += time_without_core_ns(span);
}

// What does not fit the call fell between its polls.
void RankReader::add_no_core(const Call& call) {
  const auto entry = no_core_by_thread_.extract(call.thread);
  if (!entry || purpose_ != Purpose::kWaits || blocking_.end_ns <= summary_.start_ns) return;
  const NoCoreTime& time = entry.mapped();
  const int64_t start_ns = blocking_.start_ns;
  const int64_t inside_ns = std::min(time.inside_ns, call.end_ns - start_ns);
  const int64_t outside_ns = std::min(time.outside_ns + time.inside_ns - inside_ns, start_ns - done_ns_);
  if (outside_ns > 0 && start_ns <= summary_.end_ns) {
    add_own_wait(Wait::Kind::kNoCore, start_ns - outside_ns, start_ns, start_ns);
    summary_.no_core_ns += outside_ns;
    ++no_core_spells_;
  }
  if (inside_ns > 0 && !is_leaving()) {
    add_own_wait(Wait::Kind::kNoCore, start_ns, start_ns + inside_ns, call.end_ns);
    ++no_core_spells_;
  }
}

void RankReader::note_length(const Call& call) {
  const int64_t since_ns = polled_ns_ != 0 ? polling_since_ns_ : call.start_ns;
  summary_.waiting_since_ns = call.returned() ? INT64_MAX : since_ns;
  if (!call.returned() || call.function->is(Operation::kJoin)) return;
  if (call.point >= lengths_.size()) lengths_.resize(call.point + 1);
  Lengths& lengths = lengths_[call.point];
  lengths.site = {call.function->index, call.site};
  if (std::has_single_bit(lengths.count++)) lengths.longest_before_ns = std::exchange(lengths.longest_ns, 0);
  lengths.longest_ns = std::max(lengths.longest_ns, call.end_ns - since_ns);
}

void RankReader::add_stall(const Call& call) {
  double bytes = 0;
  call.for_each_transfer([&](const trace::Event& event) {
    const format::Volume volume = event.volume();
    bytes += static_cast<double>(volume.sent + volume.received);
    if (event.has(format::FieldKind::kEndedRequest) && !event.has(format::FieldKind::kSource)) {
      bytes += static_cast<double>(stream_.most_request_bytes());
    }
  });
  const double explained_ns = kLongestLatencyNs + bytes * kMostNsPerByte;
  if (explained_ns >= static_cast<double>(call.time_ns())) return;
  add_own_wait(Wait::Kind::kStall, call.start_ns, call.start_ns + static_cast<int64_t>(explained_ns),
               call.end_ns);
}

void RankReader::start_at(int64_t time_ns, uint32_t thread) {
  summary_.start_ns = summary_.end_ns = left_ns_ = time_ns;
  first_thread_ = thread;
  add_own_wait(Wait::Kind::kStart, time_ns, time_ns, time_ns);
}

// Returns whether the call counts towards the batch.
[[gnu::noinline]] bool RankReader::add_to_gpu(const Call& call) {
  const bool is_of_library = call.function->is(Paradigm::kGpuCollectives);
  if (left_ns_ < 0 && is_of_library && call.returned()) start_at(call.end_ns, call.thread);
  gpu_->add(call, reader_->state().gap_ns, summary_, *batch_);
  summary_.has_gap |= call.end_ns >= reader_->state().gap_ns;
  return call.get(format::FieldKind::kBatch) != 0;
}

[[gnu::always_inline]] inline void RankReader::advance_time(const Call& call) {
  if (left_ns_ < 0) [[unlikely]] {
    start_at(call.function->is(Operation::kJoin) ? call.end_ns : call.start_ns, call.thread);
  }
  threaded_ |= call.thread != first_thread_;
  const int64_t worked_ns = std::max<int64_t>(call.start_ns - left_ns_, 0);
  since_stretch_ns_ += worked_ns;
  if (since_stretch_ns_ >= stretch_ns_ / 4) {
    blocking_.stretch = static_cast<uint16_t>(call.site);
    stretch_ns_ = worked_ns;
    since_stretch_ns_ = 0;
  }
  if (!is_leaving()) [[likely]] {
    int64_t end_ns = call.end_ns;
    if (call.function->is(Operation::kLeave) && ends_run(process_, *call.function)) [[unlikely]] {
      summary_.left_by = call.function->name;
      end_ns = call.start_ns;
    }
    summary_.communication_ns += std::max<int64_t>(end_ns - std::max(call.start_ns, summary_.end_ns), 0);
    if (gpu_ && end_ns > call.start_ns) [[unlikely]] {
      gpu_->add_host_call(call.start_ns, end_ns);
    }
    summary_.end_ns = std::max(summary_.end_ns, end_ns);
  }
  left_ns_ = std::max({left_ns_, call.end_ns, call.start_ns + call.span_ns});
  reached_ns_ = std::max(reached_ns_, call.end_ns);
}

[[gnu::always_inline]] inline void RankReader::add_call(const Call& call) {
  advance_time(call);
  if (call.end_ns >= reader_->state().gap_ns) [[unlikely]] {
    summary_.has_gap = true;
    stream_.note_gap();
  }
  if (call.empty_polls) {
    if (polled_ns_ == 0) polling_since_ns_ = call.start_ns;
    polled_ns_ += call.time_ns() + static_cast<int64_t>(call.count) * kPollLoopNs;
    return;
  }
  // Polls with much work between them overlap it with the transfer, and do not wait.
  const bool polled =
      polled_ns_ != 0 && polled_ns_ >= (call.start_ns - polling_since_ns_) / 4 && polled_ns_ > call.time_ns();
  if (!process_.finished) [[unlikely]] {
    note_length(call);
  }
  polled_ns_ = 0;
  blocking_.blocked_in = {call.function->index, call.site};
  blocking_.flags = polled ? Endpoint::kUncharged : 0;
  blocking_.start_ns = polled ? polling_since_ns_ : call.start_ns;
  blocking_.end_ns = call.end_ns;
  if (!no_core_by_thread_.empty()) [[unlikely]] {
    add_no_core(call);
  }
  done_ns_ = call.end_ns;
  Endpoint* arrival = stream_.add(call, blocking_, [&](int64_t rank) { return matters(rank); });
  if (arrival != nullptr && arrival->is(Endpoint::kEveryone) && job_.may_lack_cores && !threaded_) {
    add_effort(*arrival);
  }
  if (call.time_ns() > kLongestLatencyNs && stream_.blocked_until_ns() == call.end_ns && !threaded_) {
    add_stall(call);
  }
}

// What it waited for never came, which is for the hang report to explain. Here it only takes its place.
[[gnu::noinline]] void RankReader::add_open_call(const Call& open) {
  Call call = open;
  call.end_ns = call.start_ns;
  add_call(call);
}

[[gnu::always_inline]] inline void RankReader::take(const Post& post, Batch& batch) const {
  const Endpoint& end = post.end;
  if (post.kind == Post::Kind::kSend || (post.kind == Post::Kind::kReceive && post.done)) {
    if (!matters(end.peer)) return;
    const int32_t peer = job_.member(end.peer);
    if (post.kind == Post::Kind::kReceive) {
      batch.receives.emplace_back(end).peer = peer;
      return;
    }
    Endpoint& send = batch.sends.emplace_back(end);
    send.peer = peer;
    if (!post.done || post.announced) send.flags |= post.done ? Endpoint::kCompletion : Endpoint::kUnderWay;
  } else if (post.kind == Post::Kind::kArrival) {
    if (purpose_ == Purpose::kWaits || end.is(Endpoint::kEveryone)) batch.arrivals.push_back(end);
  } else if (post.kind == Post::Kind::kUnmatched && post.done) {
    add_unknown_wait(end, batch.waits);
  }
}

// Inlined, it would take registers from the loop over the calls.
[[gnu::noinline]] void RankReader::release(Batch& batch) {
  stream_.release(
      !reader_, [&](const Post& post) __attribute__((always_inline)) { take(post, batch); });
}

void RankReader::finish(ProcessPass* pass) {
  summary_.has_gap |= reader_->state().gap_ns != INT64_MAX;
  summary_.sequences = stream_.sequences();
  if (polled_ns_ != 0) summary_.waiting_since_ns = polling_since_ns_;
  for (const auto& [site, count, longest_ns, longest_before_ns] : lengths_) {
    if (count != 0) summary_.longest_ns[site] = std::max(longest_ns, longest_before_ns);
  }
  if (gpu_) std::exchange(gpu_, nullptr)->finish(summary_, *batch_);
  if (pass != nullptr) pass->finish(reader_->state());
  reader_.reset();
  reached_ns_ = INT64_MAX;
}

void RankReader::read(size_t calls, Batch& batch, ProcessPass* pass) {
  thread_local std::vector<Post> buffer;
  stream_.borrow(buffer);
  batch_ = &batch;
  // So that going over what is still open never costs more than the reading does.
  for (size_t left = std::max(calls, stream_.unreleased()); left != 0;) {
    const Call* call = reader_->next();
    if (call == nullptr) {
      finish(pass);
      break;
    }
    if (pass != nullptr) pass->add(*call);
    const bool is_observed = purpose_ == Purpose::kWaits && observer_.add(*call, batch.observations);
    if (!call->function->meaning.is_between_ranks()) {
      if (call->is_time_without_core()) note_no_core(*call);
      if ((gpu_ && add_to_gpu(*call)) || is_observed) --left;
      continue;
    }
    if (call->state == CallState::kOpen) [[unlikely]] {
      add_open_call(*call);
    } else {
      add_call(*call);
    }
    summary_.note_history();
    --left;
  }
  if (gpu_) reached_ns_ = gpu_->reached_ns();
  release(batch);
  stream_.give_back(buffer);
}

void RankReader::prefetch() const {
  if (reader_) reader_->prefetch();
  stream_.prefetch();
}

}  // namespace strait::analysis::waits
