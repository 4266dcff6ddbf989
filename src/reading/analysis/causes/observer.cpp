#include "reading/analysis/causes/observer.h"

#include <algorithm>
#include <utility>

#include "reading/analysis/sample.h"

namespace strait::analysis::causes {
namespace {

using format::Paradigm;
using trace::Call;
using Kind = Observation::Kind;

// Recursion can give every call a path of its own. The further ones count as their callers.
constexpr size_t kMostRanges = 4096;

bool is_range(const trace::Function* function) {
  return function != nullptr && function->is_region && !function->is_span;
}

bool calls_other_ranks(const Call& call) {
  const format::Meaning& meaning = call.function->meaning;
  return meaning.is_between_ranks() || meaning.is(Paradigm::kGpuCollectives);
}

}  // namespace

Observer::Observer(const trace::Process& process, int32_t member)
    : process_(process),
      member_(member),
      tid_(process.pid),
      has_ranges_(std::ranges::any_of(process.named, is_range)) {}

void Observer::observe(const Call& call, std::vector<Observation>& seen) {
  if (call.function->is_span) return add_sample(call, seen);
  const uint32_t tid = process_.threads[call.thread].tid;
  if (call.function->is(format::Operation::kJoin) && call.function->meaning.is_between_ranks()) tid_ = tid;
  if (has_ranges_ && tid == tid_) follow_ranges(call, seen);
}

void Observer::add_sample(const Call& call, std::vector<Observation>& seen) const {
  const std::optional<Sample> sample = is_stack_sample(call) ? read_sample(process_, call) : std::nullopt;
  if (!sample || (sample->is_asleep && sample->tid != tid_)) return;
  // Time without a core is no function's doing, and the Blamer has taken it out of the waits.
  const int64_t time_ns = sample->end_ns - sample->start_ns;
  seen.push_back(
      {.end_ns = sample->end_ns,
       .time_ns = sample->is_asleep ? time_ns : std::min(time_ns, call.get(format::FieldKind::kCpuNs)),
       .member = member_,
       .subject = sample->stack,
       .kind = sample->tid != tid_ ? Kind::kOtherThread
               : sample->is_asleep ? Kind::kAsleep
                                   : Kind::kRunning});
}

void Observer::pass_time(int64_t until_ns) {
  if (until_ns <= reached_ns_) return;
  const int64_t time_ns = until_ns - std::exchange(reached_ns_, until_ns);
  if (open_.empty()) return;
  if (times_ns_[open_.back().id] == 0) visited_.push_back(open_.back().id);
  times_ns_[open_.back().id] += time_ns;
}

void Observer::enter(size_t depth, const Call& range, std::vector<Observation>& seen) {
  const uint32_t function = range.function->index;
  if (depth < open_.size() && open_[depth].function == function && open_[depth].start_ns == range.start_ns) {
    return;
  }
  open_.resize(depth);
  pass_time(range.start_ns);
  const uint32_t outer = open_.empty() ? 0 : open_.back().id;
  auto known = ranges_.find({outer, function});
  if (known == ranges_.end() && (outer == 0 || ranges_.size() < kMostRanges)) {
    known = ranges_.emplace(std::pair(outer, function), times_ns_.size()).first;
    times_ns_.push_back(0);
    seen.push_back({.member = member_, .subject = function, .outer_range = outer, .kind = Kind::kNewRange});
  }
  open_.push_back({known != ranges_.end() ? known->second : outer, function, range.start_ns});
}

// A call comes when it ends, and its ancestors say when the ranges round it began.
void Observer::follow_ranges(const Call& call, std::vector<Observation>& seen) {
  const bool communicates = calls_other_ranks(call);
  if (!call.function->is_region && !communicates) return;
  size_t depth = 0;
  for (const Call& outer : call.ancestors()) {
    if (calls_other_ranks(outer)) return;
    if (outer.function->is_region) enter(depth++, outer, seen);
  }
  if (!communicates) {
    enter(depth, call, seen);
    pass_time(call.end_ns);
    open_.resize(depth);
    return;
  }
  pass_time(call.start_ns);
  reached_ns_ = std::max(reached_ns_, call.end_ns);
  for (const uint32_t range : visited_) {
    seen.push_back({.end_ns = call.start_ns,
                    .time_ns = std::exchange(times_ns_[range], 0),
                    .member = member_,
                    .subject = range,
                    .kind = Kind::kInRange});
  }
  visited_.clear();
}

}  // namespace strait::analysis::causes
