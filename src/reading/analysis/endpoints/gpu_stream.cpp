#include "reading/analysis/endpoints/gpu_stream.h"

#include <algorithm>

namespace strait::analysis::endpoints {
namespace {

using enum format::FieldKind;
using format::FieldRole;
using format::Operation;
using trace::Call;

// Far more than the streams of a process can have queued.
constexpr size_t kMostHeld = size_t{1} << 17U;
constexpr size_t kFewestCalls = 1024;

bool is_gpu_call(const trace::Function* function) {
  return function != nullptr && !function->is_span && function->at.has(kCorrelation);
}

uint64_t block_bytes(const Call& call) {
  if (call.function->is(format::kVaryingCounts)) return 0;
  const format::Volume volume = call.volume();
  return std::min(volume.sent, volume.received) != 0 ? std::min(volume.sent, volume.received)
                                                     : std::max(volume.sent, volume.received);
}

}  // namespace

GpuStream::GpuStream(const trace::Process& process, Visit take)
    : process_(process),
      take_(std::move(take)),
      has_kernels_(process.uses(kGridX)),
      has_launches_(std::ranges::any_of(process.functions, is_gpu_call)) {}

void GpuStream::add(const Call& call, int64_t gap_ns) {
  const trace::Function& function = *call.function;
  gap_ns_ = gap_ns;
  if (function.runs_on_gpu()) {
    add_work(call);
  } else if (function.is(format::Paradigm::kGpuCollectives)) {
    add_library_call(call);
  } else if (function.is(Operation::kLaunch) && call.state == trace::CallState::kReturned) {
    add_launch(call);
  }
  if (call.state == trace::CallState::kOpen) return;
  now_ns_ = std::max(now_ns_, call.end_ns);
  if (--calls_left_ <= 0) release(false);
}

void GpuStream::add_library_call(const Call& call) {
  // The kernels of an aborted communicator end, without having done their work.
  if (call.function->is(Operation::kFreeCommunicator) && !call.function->is(format::kSetUp)) {
    aborted_ns_.try_emplace(communicator_of(process_, call, call), call.start_ns);
  }
  const int64_t id = call.get(kBatch);
  if (id == 0 || !call.is_on_timeline() || call.state == trace::CallState::kFailed) return;
  latest_batch_ = std::max(latest_batch_, id);
  if (call.get(FieldRole::kLocalSize) > 1) add_operation(call, id);
  const auto batch = open_.find({id});
  if (batch == open_.end()) return;
  batch->second.launched_ns = call.start_ns;
  batch->second.latest_ns = std::max(batch->second.latest_ns, call.end_ns);
  // The first operation between two ranks waits in its call for their connection.
  batch->second.has_launched |= call.state == trace::CallState::kOpen;
}

void GpuStream::add_operation(const Call& call, int64_t batch) {
  const bool is_message = call.function->is(format::Topic::kMessage);
  const GpuChannel channel{communicator_of(process_, call, call),
                           static_cast<int32_t>(call.get(FieldRole::kLocalRank)),
                           static_cast<int32_t>(call.get(FieldRole::kLocalPeer, GpuChannel::kAll)),
                           call.function->is(Operation::kReceive)};
  if (is_message ? channel.peer == channel.rank : !call.function->is(format::Topic::kCollective)) return;
  // Two communicators can have one identity, as under NCCL_COMM_ID. It is 0 when the definition was lost.
  const int64_t id = call.get(kCommunicator);
  if (definitions_.try_emplace(channel, id).first->second != id || channel.communicator == 0) {
    counts_[channel].is_in_doubt = true;
  }
  if (is_captured(call)) open_.erase({batch});
  (is_captured(call) ? captured_[batch] : open_[{batch}].operations)
      .push_back({.channel = channel,
                  .number = call.get(FieldRole::kSequence),
                  .ranks = static_cast<int32_t>(call.get(FieldRole::kLocalSize)),
                  .arguments = {block_bytes(call), process_.text(call.get(FieldRole::kDatatype)),
                                static_cast<int32_t>(call.get(FieldRole::kLocalRoot, format::kNoPeer))},
                  .call = {call.function->index, call.site},
                  .launch_site = call.site,
                  .batch = batch,
                  .gpu = call.get(kGpu, -1)});
}

void GpuStream::add_launch(const Call& call) {
  for (const Call& outer : call.ancestors()) {
    const int64_t id = outer.get(kBatch);
    if (id == 0) continue;
    if (!captured_.contains(id)) {
      Batch& batch = open_[{id}];
      batch.has_launched = true;
      batch.launched_ns = outer.start_ns;
      batch.latest_ns = std::max(batch.latest_ns, call.end_ns);
    }
    return;
  }
  const Launch launch{
      call.get(kCorrelation), call.start_ns, latest_batch_, {call.function->index, call.site}};
  if (launch.correlation == 0 || (process_.finished && captured_.empty())) return;
  auto at = launches_.end();
  for (size_t steps = 0;
       at != launches_.begin() && at[-1].correlation > launch.correlation && steps < kFewestCalls; ++steps) {
    --at;
  }
  launches_.insert(at, launch);
  if (launches_.size() > kMostHeld) launches_.pop_front();
}

void GpuStream::add_work(const Call& span) {
  const int64_t id = span.get(kBatch);
  const int64_t gpu = span.get(kGpu);
  const int64_t correlation = span.get(kCorrelation);
  const bool is_kernel = span.function->is_kernel();
  work_[gpu].add(span.start_ns, span.end_ns,
                 is_kernel && id == 0 && !span.function->is(format::kCommunicates), correlation);
  latest_done_ = std::max(latest_done_, correlation);
  worked_until_ns_ = std::max(worked_until_ns_, span.end_ns);
  // The operations of a replay that is not tied to them take places that cannot be counted.
  const bool is_untied = id == 0 && span.function->is(format::kCommunicates);
  has_unknown_replay_ |= is_untied && !captured_.empty();
  has_untied_kernels_ |= is_untied;
  if (id == 0 || !is_kernel) return;
  const std::optional<Key> key = captured_.contains(id) ? key_of_replay(id, correlation) : Key{id};
  if (!key) return;
  Batch& batch = open_[*key];
  batch.latest_ns = std::max(batch.latest_ns, span.end_ns);
  auto kernels = std::ranges::find(batch.kernels, gpu, &Kernels::gpu);
  if (kernels == batch.kernels.end()) {
    kernels = batch.kernels.insert(kernels, {gpu, span.start_ns, span.end_ns});
  }
  *kernels = {gpu, std::min(kernels->start_ns, span.start_ns), std::max(kernels->end_ns, span.end_ns)};
  for (const GpuOperation& operation : batch.operations) {
    if (!operation.channel.is_collective()) continue;
    Key& latest = latest_run_[operation.channel.communicator];
    latest = std::max(latest, *key);
  }
}

std::optional<GpuStream::Key> GpuStream::key_of_replay(int64_t captured, int64_t correlation) {
  const auto launch = std::ranges::lower_bound(launches_, correlation, {}, &Launch::correlation);
  if (launch == launches_.end() || launch->correlation != correlation) {
    has_unknown_replay_ = true;
    return {};
  }
  const size_t held = open_.size();
  const Key key = add_replay(*launch, captured);
  Graphs& graphs = graphs_[launch->call];
  graphs.batches.insert(captured);
  if (std::exchange(graphs.latest, correlation) != correlation) graphs.in_latest = 0;
  graphs.in_latest += open_.size() - held;
  graphs.most_in_one = std::max(graphs.most_in_one, graphs.in_latest);
  return key;
}

GpuStream::Key GpuStream::add_replay(const Launch& launch, int64_t captured) {
  const auto [entry, is_new] = open_.try_emplace({launch.after_batch, launch.correlation, captured});
  if (is_new) {
    entry->second = {.operations = captured_[captured], .launched_ns = launch.time_ns, .has_launched = true};
    for (GpuOperation& operation : entry->second.operations) operation.launch_site = launch.call.site;
  }
  return entry->first;
}

// A launch does not say which graph it is of. That is known if its site has only ever launched one.
void GpuStream::add_unfinished_replays() {
  for (const Launch& launch : launches_) {
    const auto graphs = graphs_.find(launch.call);
    if (graphs == graphs_.end() || launch.correlation < latest_done_) continue;
    const auto& [batches, latest, in_latest, most_in_one] = graphs->second;
    if (launch.correlation == latest && in_latest == most_in_one) continue;
    if (batches.size() != most_in_one) {
      has_unknown_replay_ = true;
      return;
    }
    // Some of the latest may have been taken, and a graph's batches run in order.
    const size_t done = launch.correlation == latest ? in_latest : 0;
    for (auto batch = std::next(batches.begin(), static_cast<ptrdiff_t>(done)); batch != batches.end();
         ++batch) {
      add_replay(launch, *batch);
    }
  }
}

std::optional<GpuStream::Launch> GpuStream::unfinished_launch() const {
  if (!has_kernels_ || !process_.dropped.empty()) return {};
  const auto first = std::ranges::find_if(launches_, [&](const Launch& launch) {
    return launch.correlation > latest_done_ && !graphs_.contains(launch.call);
  });
  return first != launches_.end() ? std::optional(*first) : std::nullopt;
}

// The collectives of a communicator run in order, so the kernels of one that was overtaken have been lost.
bool GpuStream::awaits_kernels(const Key& key, Batch& batch, bool is_last) {
  if (!has_kernels_ || !batch.kernels.empty() || batch.operations.empty()) return false;
  // The launch of a non-blocking communicator is not inside its call. An operation without data has none.
  const bool is_handed_over =
      has_handed_over_ && !has_untied_kernels_ && batch.operations.front().arguments.block_bytes != 0;
  if (has_launches_ && !batch.has_launched && !is_handed_over) return false;
  const GpuChannel& channel = batch.operations.front().channel;
  const auto latest = latest_run_.find(channel.communicator);
  if (!channel.is_collective() || latest == latest_run_.end() || latest->second <= key) return true;
  if (batch.overtaken_ns == 0) batch.overtaken_ns = now_ns_;
  return !is_last && now_ns_ - batch.overtaken_ns <= kLoggedWithinNs;
}

void GpuStream::release(bool is_last) {
  if (is_last && !process_.finished) add_unfinished_replays();
  for (auto& [gpu, work] : work_) work.sort();
  int64_t reached_ns = now_ns_ - kLoggedWithinNs;
  for (; !open_.empty(); open_.erase(open_.begin())) {
    auto& [key, batch] = *open_.begin();
    const bool awaits = awaits_kernels(key, batch, is_last);
    if (!is_last && open_.size() <= kMostHeld && (awaits || batch.latest_ns >= reached_ns)) {
      if (batch.launched_ns != 0) reached_ns = std::min(reached_ns, batch.launched_ns);
      break;
    }
    take(key, batch, awaits && is_last);
  }
  // A graph whose launch is no further back than these may still be running.
  if (!captured_.empty() && !launches_.empty()) reached_ns = std::min(reached_ns, launches_.front().time_ns);
  reached_ns_ = std::max(reached_ns_, reached_ns);
  size_t held = 0;
  for (auto& [gpu, work] : work_) {
    const int64_t needed_ns =
        open_.empty() || work.size() > 8 * kMostHeld ? now_ns_ : open_.begin()->second.launched_ns;
    const int64_t done = work.drop_until(std::min(needed_ns, now_ns_ - kLoggedWithinNs));
    while (!launches_.empty() && launches_.front().correlation < done) launches_.pop_front();
    held += work.size();
  }
  // So that going over what is held never costs more than the reading does.
  calls_left_ = static_cast<int64_t>(std::max(kFewestCalls, held));
}

void GpuStream::take(const Key& key, Batch& batch, bool awaits) {
  using State = GpuOperation::State;
  const bool may_be_pending = !process_.finished && process_.dropped.empty() && gap_ns_ == INT64_MAX;
  has_handed_over_ |= !batch.operations.empty() && !batch.kernels.empty() && !batch.has_launched;
  for (GpuOperation& operation : batch.operations) {
    operation.launched_ns = batch.launched_ns;
    operation.is_alone = batch.operations.size() == 1;
    number(operation, key.replay != 0);
    const auto kernels =
        batch.kernels.size() == 1 && batch.operations.front().gpu == batch.operations.back().gpu
            ? batch.kernels.begin()
            : std::ranges::find(batch.kernels, operation.gpu, &Kernels::gpu);
    const auto aborted = aborted_ns_.find(operation.channel.communicator);
    if (kernels == batch.kernels.end()) {
      operation.state = awaits && may_be_pending ? State::kPending : State::kUntied;
    } else if (aborted != aborted_ns_.end() && kernels->end_ns > aborted->second) {
      operation.state = may_be_pending ? State::kPending : State::kUntied;
      operation.start_ns = kernels->start_ns;
    } else {
      const RecentWork& work = work_[kernels->gpu];
      operation.state = State::kRan;
      operation.start_ns = kernels->start_ns;
      operation.end_ns = kernels->end_ns;
      operation.exposed_ns = work.computing_until_ns(kernels->start_ns, kernels->end_ns);
      operation.queued_ns = work.idle_ns(batch.launched_ns, kernels->start_ns);
    }
    take_(operation);
  }
}

// A call's own number does not count replays. It is all that still holds after a gap.
void GpuStream::number(GpuOperation& operation, bool is_replay) {
  Count& count = counts_[operation.channel];
  const bool is_counted = is_replay || operation.number == 0;
  if (is_replay) {
    ++count.replayed;
  } else {
    count.called = is_counted ? count.called + 1 : operation.number;
  }
  const bool is_past_gap = operation.launched_ns >= gap_ns_ && (is_counted || !captured_.empty());
  operation.number =
      count.is_in_doubt || is_past_gap || has_unknown_replay_ ? 0 : count.called + count.replayed;
}

}  // namespace strait::analysis::endpoints
