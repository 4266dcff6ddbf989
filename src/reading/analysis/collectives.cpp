#include "reading/analysis/collectives.h"

#include <algorithm>

#include "reading/analysis/batches.h"
#include "reading/analysis/profile.h"
#include "reading/analysis/rate.h"
#include "reading/trace/process_reader.h"
#include "recording/format/ccl_functions.h"

namespace strait::analysis {
namespace {

using format::FieldKind;
using format::ccl::Rule;

// How to read the calls of one function.
struct Reading {
  enum class Kind : uint8_t { kIgnored, kCcl, kOtherLayer };

  Kind kind = Kind::kIgnored;
  Rule rule = Rule::kAllReduce;
  size_t rank_at = 0;
  size_t size_at = 0;
  size_t peer_at = 0;
};

Reading reading_of(const trace::Recording& recording, const trace::Function& function) {
  if (function.is_span || !function.at.has(FieldKind::kBatch)) return {};
  const std::string& layer = recording.strings[function.layer];
  if (layer != format::ccl::kNcclLayer && layer != format::ccl::kRcclLayer) {
    return {Reading::Kind::kOtherLayer};
  }
  const size_t index = format::ccl::index_of(recording.strings[function.name]);
  if (index == format::ccl::kFunctions.size() || !moves_data(format::ccl::kFunctions[index].rule)) return {};
  Reading reading{Reading::Kind::kCcl, format::ccl::kFunctions[index].rule};
  for (size_t i = 0; i < function.fields.size(); ++i) {
    const std::string& name = recording.strings[function.fields[i].name];
    if (name == format::ccl::kRankField) reading.rank_at = i;
    if (name == format::ccl::kSizeField) reading.size_at = i;
    if (name == format::ccl::kPeerField) reading.peer_at = i;
  }
  return reading;
}

// The size that nccl-tests divides by the time: that of the largest buffer on any rank.
uint64_t payload_of(Rule rule, const format::Volume& volume, uint64_t ranks) {
  if (rule == Rule::kGather) return volume.sent * ranks;
  if (rule == Rule::kScatter) return volume.received * ranks;
  return std::max(volume.sent, volume.received);
}

double bus_factor(Rule rule, int64_t ranks) {
  const double others = static_cast<double>(ranks - 1) / static_cast<double>(ranks);
  switch (rule) {
    case Rule::kAllReduce: return 2 * others;
    case Rule::kAllGather:
    case Rule::kReduceScatter:
    case Rule::kAllToAll:
    case Rule::kGather:
    case Rule::kScatter: return others;
    default: return 1;
  }
}

class Finder {
 public:
  explicit Finder(const trace::Process& process)
      : process_(process), work_reader_(process), next_work_(work_reader_.next()) {}

  void add_call(const trace::Call& call, const Reading& reading) {
    const int64_t ranks = reading.kind == Reading::Kind::kCcl ? call.values[reading.size_at] : 0;
    if (ranks > 0) found_.members.insert(member(call, call.values[reading.rank_at]));
    if (!call.returned()) return;
    const int64_t gpu = call.get(FieldKind::kGpu, -1);
    CollectiveSums& sums = found_.operations[{call.function->layer, call.function->name, gpu, ranks}];
    sums += {.count = 1, .host_ns = call.time_ns()};
    if (call.state == trace::CallState::kFailed) return;

    const format::Volume volume = call.volume();
    Claim claim{.sums = &sums, .gpu = gpu, .payload_bytes = std::max(volume.sent, volume.received)};
    if (ranks > 0) add_operation(call, reading, ranks, claim);
    sums +=
        {.bytes_sent = volume.sent, .bytes_received = volume.received, .payload_bytes = claim.payload_bytes};
    batches_.add_call(call.get(FieldKind::kBatch), claim);
    add_work_up_to(call.get(FieldKind::kBatch));
  }

  Collectives finish() {
    add_work_up_to(INT64_MAX);
    batches_.settle_all();
    return std::move(found_);
  }

 private:
  void add_work_up_to(int64_t last_batch) {
    for (; next_work_ != nullptr; next_work_ = work_reader_.next()) {
      const int64_t batch = next_work_->function->runs_on_gpu() ? next_work_->get(FieldKind::kBatch) : 0;
      if (batch > last_batch) return;
      if (batch != 0) batches_.add_work(batch, *next_work_);
    }
  }

  [[nodiscard]] Member member(const trace::Call& call, int64_t rank) const {
    return {call.function->layer, process_.communicator(call.get(FieldKind::kCommunicator)).identity, rank};
  }

  void add_operation(const trace::Call& call, const Reading& reading, int64_t ranks, Claim& claim) {
    const uint64_t payload = payload_of(reading.rule, call.volume(), ranks);
    const int64_t peer = call.values[reading.peer_at];
    claim.is_point_to_point = reading.rule == Rule::kSend || reading.rule == Rule::kReceive;
    const bool stays_on_gpu = claim.is_point_to_point && peer == call.values[reading.rank_at];
    claim.payload_bytes = payload;
    claim.bus_bytes = stays_on_gpu ? 0 : static_cast<double>(payload) * bus_factor(reading.rule, ranks);
    // In place, a rank's own block stays where it is.
    claim.least_copied_bytes = ranks > 1 ? payload - payload / ranks : payload;
    if (reading.rule != Rule::kSend) return;
    Messages& messages = found_.sent[member(call, peer)];
    ++messages.count;
    messages.bytes += payload;
  }

  const trace::Process& process_;
  // Work is logged long after its call. A reader of its own keeps it in step with the calls by batch.
  trace::ProcessReader work_reader_;
  const trace::Call* next_work_;
  Collectives found_;
  Batches batches_;
};

}  // namespace

CollectiveSums& CollectiveSums::operator+=(const CollectiveSums& other) {
  count += other.count;
  bytes_sent += other.bytes_sent;
  bytes_received += other.bytes_received;
  payload_bytes += other.payload_bytes;
  host_ns += other.host_ns;
  tied += other.tied;
  tied_payload_bytes += other.tied_payload_bytes;
  tied_bus_bytes += other.tied_bus_bytes;
  gpu_ns += other.gpu_ns;
  transfer_ns += other.transfer_ns;
  return *this;
}

std::optional<double> CollectiveSums::algorithm_bandwidth() const {
  return per_second(static_cast<double>(tied_payload_bytes), transfer_ns);
}

std::optional<double> CollectiveSums::bus_bandwidth() const {
  return per_second(tied_bus_bytes, transfer_ns);
}

Collectives& Collectives::operator+=(const Collectives& other) {
  for (const auto& [key, sums] : other.operations) operations[key] += sums;
  members.insert(other.members.begin(), other.members.end());
  for (const auto& [receiver, messages] : other.sent) {
    sent[receiver].count += messages.count;
    sent[receiver].bytes += messages.bytes;
  }
  return *this;
}

std::optional<int64_t> Collectives::gpu_ns(trace::StringId layer, trace::StringId name) const {
  CollectiveSums all;
  for (auto row = operations.lower_bound({layer, name, INT64_MIN, INT64_MIN});
       row != operations.end() && row->first.layer == layer && row->first.name == name; ++row) {
    all += row->second;
  }
  return all.tied != 0 ? std::optional(all.gpu_ns) : std::nullopt;
}

Collectives find_collectives(const trace::Recording& recording, const trace::Process& process) {
  std::vector<Reading> readings;  // by Function::index, up to the last that is not ignored
  for (const trace::Function* function : process.functions) {
    const Reading reading = function != nullptr ? reading_of(recording, *function) : Reading{};
    if (reading.kind == Reading::Kind::kIgnored) continue;
    readings.resize(std::max<size_t>(readings.size(), function->index + 1));
    readings[function->index] = reading;
  }
  if (readings.empty()) return {};

  Finder finder(process);
  trace::ProcessReader reader(process);
  while (const trace::Call* call = reader.next()) {
    if (call->function->index >= readings.size()) continue;
    const Reading& reading = readings[call->function->index];
    if (reading.kind != Reading::Kind::kIgnored) finder.add_call(*call, reading);
  }
  return finder.finish();
}

void add_ccl_traffic(Profile& profile) {
  std::map<Member, int64_t> world_ranks;
  for (const RankProfile& rank : profile.ranks) {
    for (const Member& member : rank.collectives.members) {
      // Two communicators can have one identity, as under NCCL_COMM_ID.
      const auto [entry, is_new] = world_ranks.try_emplace(member, rank.rank);
      if (!is_new) entry->second = format::kUnknownPeer;
    }
  }
  for (const RankProfile& rank : profile.ranks) {
    for (const auto& [receiver, messages] : rank.collectives.sent) {
      const auto to = world_ranks.find(receiver);
      // The identity is 0 when the definition was lost.
      if (receiver.communicator == 0 || to == world_ranks.end() || to->second < 0) continue;
      profile.traffic.push_back({receiver.layer, static_cast<int32_t>(rank.rank),
                                 static_cast<int32_t>(to->second), messages.count, messages.bytes});
    }
  }
}

}  // namespace strait::analysis
