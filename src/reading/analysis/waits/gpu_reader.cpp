#include "reading/analysis/waits/gpu_reader.h"

#include <algorithm>

namespace strait::analysis::waits {
namespace {

using enum format::FieldKind;
using format::Operation;
using State = GpuOperation::State;

// A GPU takes less than this to start what it has been given.
constexpr int64_t kLongestStartNs = 100'000;
// A smaller transfer says more of latency than of the link.
constexpr uint64_t kLeastTransferBytes = uint64_t{1} << 20U;
constexpr size_t kMostTransfers = 256;
constexpr size_t kMostArguments = size_t{1} << 14U;
constexpr size_t kMostKernels = size_t{1} << 12U;
constexpr size_t kMostKeptKernels = 64;

// Only a reduction looks at the type. The rest move bytes.
int32_t hash_of(const format::Meaning& meaning, const endpoints::GpuArguments& arguments) {
  const bool reduces = meaning.is(Operation::kAllReduce) || meaning.is(Operation::kReduce) ||
                       meaning.is(Operation::kReduceScatter);
  const uint64_t what = meaning.is(format::Topic::kMessage) ? 0 : static_cast<uint64_t>(meaning.operation);
  const uint64_t size = mix(mix(1, arguments.block_bytes), reduces ? arguments.datatype : 0);
  return static_cast<int32_t>(mix(size, what << 32U | static_cast<uint32_t>(arguments.root)) >> 33U);
}

}  // namespace

GpuReader::GpuReader(const Job& job, int32_t member, Purpose purpose)
    : job_(job),
      member_(member),
      purpose_(purpose),
      stream_(*job.processes[member], [this](const GpuOperation& operation) { take(operation); }) {}

void GpuReader::add(const trace::Call& call, int64_t gap_ns, RankSummary& summary, Batch& batch) {
  const trace::Function& function = *call.function;
  whole_ = &summary;
  batch_ = &batch;
  stream_.add(call, gap_ns);
  if (function.is_kernel()) {
    if (call.get(kBatch) != 0 || function.is(format::kCommunicates) || call.start_ns < start_ns_) return;
    summary_.compute_ns += call.time_ns();
    uint64_t key = mix(1, function.symbol);
    for (const format::FieldKind side : {kGridX, kGridY, kGridZ}) key = mix(key, call.get(side));
    if (kernels_.size() == kMostKernels && !kernels_.contains(key)) return;
    KernelTimes& times = kernels_[key];
    times = {times.count + 1, times.time_ns + call.time_ns()};
  } else if (function.is(format::Paradigm::kGpuCollectives) && start_ns_ == INT64_MAX) {
    start_ns_ = call.end_ns;
  }
}

void GpuReader::take(const GpuOperation& operation) {
  const auto defined = job_.definitions.find(operation.channel.communicator);
  const int32_t members = defined != job_.definitions.end() ? defined->second : 0;
  // More definitions than members are two communicators with one identity.
  const bool is_numbered = operation.number != 0 && members <= operation.ranks;
  const bool has_run = operation.state == State::kRan;
  const Endpoint arrival{
      .communicator = operation.channel.identity(),
      .member = member_,
      .tag = static_cast<int32_t>(operation.number),
      .stretch = static_cast<uint16_t>(operation.launch_site),
      .flags = static_cast<uint16_t>(Endpoint::kOnGpu | (members < operation.ranks ? Endpoint::kPartial : 0)),
      .posted_by = {operation.call.function, operation.launch_site},
      .blocked_in = operation.call,
      .posted_ns = has_run ? operation.start_ns : operation.launched_ns,
      .start_ns = operation.exposed_ns,
      .end_ns = operation.end_ns};
  if (is_numbered) add_arrival(operation, arrival);
  if (purpose_ != Purpose::kWaits) return;
  summary_.gpu = operation.gpu;
  summary_.partners[operation.launch_site] = operation.channel.is_collective() ? operation.ranks - 1 : 1;
  summary_.is_whole &= is_numbered;
  if (operation.state != State::kPending) ++(has_run && is_numbered ? summary_.matched : summary_.unmatched);
  if (!job_.has_finished) note_progress(operation);
  if (!has_run) return;
  add_communication(operation);
  if (operation.queued_ns > kLongestStartNs) {
    add_hold_up(operation.start_ns - operation.queued_ns, operation.start_ns);
  }
  add_hold_up(operation.exposed_ns, operation.end_ns);
  if (is_numbered) {
    add_transfer(operation);
  } else {
    add_unknown_wait(arrival, batch_->waits);
  }
}

void GpuReader::add_arrival(const GpuOperation& operation, Endpoint arrival) {
  const format::Meaning meaning = job_.recording->functions[operation.call.function].meaning;
  if (!operation.channel.is_collective()) {
    arrival.flags |= operation.channel.receives ? Endpoint::kReceives : Endpoint::kSends;
  } else if (meaning.all_wait_for_all() && operation.state == State::kRan) {
    arrival.flags |= Endpoint::kEveryone;
  } else if (meaning.all_wait_for_root() && operation.arguments.root == operation.channel.rank) {
    arrival.flags |= Endpoint::kRoot;
  }
  if (purpose_ != Purpose::kWaits && !arrival.is(Endpoint::kEveryone)) return;
  arrival.peer = hash_of(meaning, operation.arguments);
  if (summary_.arguments.size() < kMostArguments) {
    summary_.arguments.try_emplace(arrival.peer, operation.arguments);
  }
  batch_->arrivals.push_back(arrival);
}

// Neither a transfer nor a turn that another process has on the GPU is the rank's own work.
void GpuReader::add_hold_up(int64_t start_ns, int64_t end_ns) {
  if (start_ns >= end_ns) return;
  batch_->waits.push_back({.start_ns = start_ns,
                           .until_ns = start_ns,
                           .end_ns = end_ns,
                           .member = member_,
                           .kind = Wait::Kind::kStall});
}

void GpuReader::add_host_call(int64_t start_ns, int64_t end_ns) {
  host_calls_.add(start_ns, end_ns, false, 0);
  has_new_host_calls_ = true;
  if (host_calls_.size() <= 2 * kept_host_calls_) return;
  host_calls_.drop_until(reached_ns());
  kept_host_calls_ = host_calls_.size();
}

void GpuReader::add_communication(const GpuOperation& operation) {
  if (std::exchange(has_new_host_calls_, false)) host_calls_.sort();
  const int64_t until_ns =
      whole_->left_by != trace::kEmptyWord ? std::min(operation.end_ns, whole_->end_ns) : operation.end_ns;
  whole_->communication_ns +=
      host_calls_.idle_ns(std::max({operation.exposed_ns, end_ns_, whole_->start_ns}), until_ns);
  whole_->end_ns = std::max(whole_->end_ns, until_ns);
  whole_->note_history();
  end_ns_ = std::max(end_ns_, until_ns);
}

void GpuReader::add_transfer(const GpuOperation& operation) {
  const std::pair key{operation.channel.identity(), operation.arguments.block_bytes};
  if (!operation.is_alone || key.second < kLeastTransferBytes) return;
  if (operation.channel.is_collective() &&
      !job_.recording->functions[operation.call.function].meaning.all_wait_for_all()) {
    return;
  }
  if (summary_.transfers.size() == kMostTransfers && !summary_.transfers.contains(key)) return;
  Transfers& transfers = summary_.transfers.try_emplace(key, Transfers{operation}).first->second;
  const GpuOperation& quickest = transfers.quickest;
  if (quickest.call.function != operation.call.function) return;
  if (operation.end_ns - operation.start_ns < quickest.end_ns - quickest.start_ns) {
    transfers.quickest = operation;
  }
  ++transfers.count;
  transfers.exposed_ns += operation.end_ns - operation.exposed_ns;
}

void GpuReader::note_progress(const GpuOperation& operation) {
  ChannelEnd& channel = summary_.channels[operation.channel];
  channel.latest = operation;
  if (operation.state == State::kUntied) channel.completed = -1;
  if (operation.state == State::kRan) {
    channel.completed = operation.number;
    int64_t& longest_ns = longest_ns_[operation.call];
    longest_ns = std::max(longest_ns, operation.end_ns - operation.start_ns);
  }
  std::vector<GpuOperation>& pending = summary_.pending;
  if (operation.state == State::kPending &&
      (pending.empty() ||
       (pending.front().batch == operation.batch && pending.front().launched_ns == operation.launched_ns))) {
    pending.push_back(operation);
  }
}

void GpuReader::finish(RankSummary& summary, Batch& batch) {
  batch_ = &batch;
  whole_ = &summary;
  stream_.finish();
  summary.longest_ns.merge(longest_ns_);
  summary_.is_whole &= stream_.is_whole();
  if (const auto launch = stream_.unfinished_launch()) {
    summary_.unfinished_launch = {launch->call, launch->time_ns};
  }
  if (!summary_.pending.empty()) {
    const GpuOperation& first = summary_.pending.front();
    summary_.waiting_since_ns =
        first.start_ns != 0 ? first.start_ns : std::max(first.launched_ns, stream_.worked_until_ns());
  }
  std::vector<std::pair<uint64_t, KernelTimes>> kernels(kernels_.begin(), kernels_.end());
  std::ranges::sort(kernels, {},
                    [](const auto& entry) { return std::pair(-entry.second.time_ns, entry.first); });
  summary_.kernels.insert(
      kernels.begin(), kernels.begin() + static_cast<ptrdiff_t>(std::min(kernels.size(), kMostKeptKernels)));
  summary.gpu = std::move(summary_);
}

}  // namespace strait::analysis::waits
