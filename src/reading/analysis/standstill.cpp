#include "reading/analysis/standstill.h"

#include <map>

#include "reading/analysis/consumer.h"
#include "reading/analysis/endpoints/gpu_operation.h"
#include "reading/trace/each_call.h"

namespace strait::analysis {
namespace {

using format::FieldKind;
using format::Operation;
using format::Paradigm;
using Wait = Standstill::Wait;

bool communicates(const trace::Function& function) {
  return function.meaning.is_between_ranks() || function.is(Paradigm::kGpuCollectives) ||
         function.is(Paradigm::kGpuPgas);
}

// A watchdog that asks after a GPU, and a range round a loop that sleeps, are no signs of progress.
bool is_progress(const trace::Function& function) {
  if (function.is_span) return function.runs_on_gpu();
  return communicates(function) || function.is(format::Topic::kFile) || function.is(Operation::kLaunch) ||
         function.is(Operation::kCopy) || function.is(Operation::kCompile);
}

class StandstillFinder {
 public:
  explicit StandstillFinder(const trace::Process& process) : process_(process) {}

  Standstill find() && {
    found_.progress_ns = process_.start_ns;
    trace::for_each_call(process_, nullptr, [&](const trace::Call& call) { add(call); });
    for (const auto& [thread, polls] : polls_) add_poller(thread, polls);
    add_gpu_wait();
    return std::move(found_);
  }

 private:
  // The empty polls since a thread's last other call.
  struct Polls {
    int64_t start_ns;
    int64_t end_ns = 0;
    int64_t inside_ns = 0;
  };

  void note_progress(int64_t time_ns) { found_.progress_ns = std::max(found_.progress_ns, time_ns); }
  void note_wait(Wait wait) { found_.wait = std::max(found_.wait, wait); }

  void add(const trace::Call& call) {
    const trace::Function& function = *call.function;
    if (function.is_region || (!function.is_span && !is_outermost(call))) return;
    const bool is_open = call.state == trace::CallState::kOpen;
    if (call.empty_polls || (is_open && function.is(Operation::kTest))) {
      Polls& polls = polls_.try_emplace(call.thread, Polls{call.start_ns}).first->second;
      polls.end_ns = std::max({polls.end_ns, call.end_ns, call.start_ns + call.span_ns});
      polls.inside_ns += call.time_ns();
    } else if (is_open) {
      add_open_call(call);
    } else if (is_progress(function)) {
      note_progress(call.end_ns);
      if (!function.is_span) {
        polls_.erase(call.thread);
        have_called_.insert(call.thread);
      }
      add_batch(call);
    }
  }

  void add_open_call(const trace::Call& call) {
    const trace::Function& function = *call.function;
    const uint32_t tid = process_.threads[call.thread].tid;
    if (function.is(Paradigm::kGpu)) {
      in_gpu_calls_.insert(tid);
    } else if (communicates(function) && !function.is(format::Topic::kFile)) {
      note_progress(call.start_ns);
      note_wait(function.is(Operation::kJoin) || function.is(Operation::kLeave) ? Wait::kJoining
                                                                                : Wait::kCertain);
      found_.waiting_threads.insert(tid);
      found_.waits_on_gpu |= function.is(Paradigm::kGpuCollectives);
    }
  }

  void add_batch(const trace::Call& call) {
    if (call.function->is_span) first_work_ns_ = std::min(first_work_ns_, call.start_ns);
    const int64_t batch = call.get(FieldKind::kBatch);
    if (batch == 0) return;
    if (!call.function->is_span) {
      if (endpoints::is_captured(call)) {
        has_replays_ = true;
      } else if (call.function->is(format::kEnqueued) && call.get(format::FieldRole::kLocalSize) != 1 &&
                 batch > latest_called_) {
        latest_called_ = batch;
        latest_called_ns_ = call.end_ns;
      }
      return;
    }
    // A graph runs its operations again without a call, so nothing shows whether the latest has ended.
    const auto [first, is_new] = launches_.try_emplace(batch, call.get(FieldKind::kCorrelation));
    has_replays_ |= !is_new && first->second != call.get(FieldKind::kCorrelation);
  }

  void add_poller(uint32_t thread, const Polls& polls) {
    const int64_t span_ns = polls.end_ns - polls.start_ns;
    // It has given up, and gone on to something else.
    if (process_.end_ns - polls.end_ns > span_ns) return;
    // Otherwise the polls may have begun before the chunks that were read.
    if (have_called_.contains(thread)) note_progress(polls.start_ns);
    const uint32_t tid = process_.threads[thread].tid;
    (polls.inside_ns >= span_ns / 2 ? found_.waiting_threads : found_.polling_threads).insert(tid);
    note_wait(Wait::kCertain);
  }

  void add_gpu_wait() {
    // A thread's last call may be far older than the kernels that were read, and so may that call's own.
    const bool is_old = first_work_ns_ != INT64_MAX && latest_called_ns_ < first_work_ns_;
    const bool is_pending =
        launches_.empty() ? latest_called_ != 0 && !is_old : latest_called_ > launches_.rbegin()->first;
    const bool is_blocked = !in_gpu_calls_.empty();
    if (!is_pending && !(is_blocked && has_replays_)) {
      found_.awaits_own_kernels = is_blocked && found_.wait == Wait::kNone;
      return;
    }
    found_.waits_on_gpu = true;
    found_.waiting_threads.merge(in_gpu_calls_);
    note_wait(is_blocked && is_pending && !launches_.empty() ? Wait::kCertain : Wait::kPossible);
  }

  const trace::Process& process_;
  Standstill found_;
  std::map<uint32_t, Polls> polls_;  // both by thread
  std::set<uint32_t> have_called_;
  std::set<uint32_t> in_gpu_calls_;
  int64_t latest_called_ = 0;  // a batch
  int64_t latest_called_ns_ = 0;
  int64_t first_work_ns_ = INT64_MAX;    // on a GPU
  std::map<int64_t, int64_t> launches_;  // the first correlation of each batch that has run
  bool has_replays_ = false;
};

}  // namespace

void keep_end_of_log(trace::Process& process, int64_t from_ns) {
  // The last chunk may have only just begun.
  constexpr size_t kLeastChunks = 2;
  for (trace::Thread& thread : process.threads) {
    size_t first = thread.chunks.size() - std::min(kLeastChunks, thread.chunks.size());
    while (first > 0 && process.timebase.time_ns(thread.chunks[first].header().clock.ticks) > from_ns)
      --first;
    thread.chunks.erase(thread.chunks.begin(), thread.chunks.begin() + static_cast<ptrdiff_t>(first));
  }
}

Standstill find_standstill(const trace::Process& process, int64_t after_ns) {
  const auto read_from = [&](int64_t from_ns) {
    trace::Process end = process;
    keep_end_of_log(end, from_ns);
    return StandstillFinder(end).find();
  };
  Standstill found = read_from(INT64_MAX);
  return found.progress_ns > after_ns ? found : read_from(after_ns);
}

}  // namespace strait::analysis
