#include "reading/analysis/collectives.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "reading/analysis/batches.h"
#include "reading/analysis/consumer.h"
#include "reading/analysis/endpoints/gpu_operation.h"
#include "reading/analysis/rate.h"

namespace strait::analysis {
namespace {

using format::FieldKind;
using format::FieldRole;
using format::Operation;

// Work is logged long after its call, which waits for it unless this many others follow.
constexpr size_t kMostWaitingCalls = size_t{1} << 19U;

// The bounds of a group have its batch too, and move nothing.
bool launches_batch(const trace::Function& function) {
  return !function.is_span && function.at.has(FieldKind::kBatch) &&
         (function.has_volume || !function.is(format::Paradigm::kGpuCollectives));
}

// The size that nccl-tests divides by the time: that of the largest buffer on any rank.
uint64_t payload_of(Operation operation, const format::Volume& volume, uint64_t ranks) {
  if (operation == Operation::kGather) return volume.sent * ranks;
  if (operation == Operation::kScatter) return volume.received * ranks;
  return std::max(volume.sent, volume.received);
}

double bus_factor(Operation operation, int64_t ranks) {
  const double others = static_cast<double>(ranks - 1) / static_cast<double>(ranks);
  switch (operation) {
    case Operation::kAllReduce: return 2 * others;
    case Operation::kAllGather:
    case Operation::kReduceScatter:
    case Operation::kAllToAll:
    case Operation::kGather:
    case Operation::kScatter: return others;
    default: return 1;
  }
}

class BatchSums final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return launches_batch(function) || function.runs_on_gpu();
  }

  void add(const trace::Call& call) override {
    const int64_t batch = call.get(FieldKind::kBatch);
    if (!call.function->is_span) {
      add_call(call, batch);
    } else if (const auto captured = captured_.find(batch); captured != captured_.end()) {
      add_replayed_work(captured->second, call);
    } else if (batch != 0) {
      while (!waiting_.empty() && waiting_.front().first <= batch) release_oldest();
      batches_.add_work(batch, call);
    }
  }

  void finish(const Ending& /*ending*/) override {
    while (!waiting_.empty()) release_oldest();
    batches_.settle_all();
    replays_.settle_all();
    captured_.clear();
    released_ = 0;
  }
  void merge(const Results& results) override { results.rank.collectives += found_; }
  [[nodiscard]] size_t entries() const override {
    return waiting_.size() / 2 + 4 * std::min<size_t>(released_, size_t{1} << 16U);
  }

 private:
  // What one call adds each time that it takes place.
  struct Effect {
    Claim claim;
    format::Volume volume;
    Messages* messages = nullptr;
  };
  struct Captured {
    std::vector<Effect> effects;
    int64_t correlation = 0;  // of its graph's latest launch
    int64_t replay = 0;       // its batch among `replays_`
  };

  static void count(const Effect& effect) {
    const auto& [claim, volume, messages] = effect;
    *claim.sums += {.count = 1,
                    .bytes_sent = volume.sent,
                    .bytes_received = volume.received,
                    .payload_bytes = claim.payload_bytes};
    if (messages != nullptr) *messages = {messages->count + 1, messages->bytes + claim.payload_bytes};
  }

  // The capture was counted, and stands for the first replay.
  void add_replayed_work(Captured& captured, const trace::Call& work) {
    if (!work.function->is_kernel()) return;
    const int64_t correlation = work.get(FieldKind::kCorrelation);
    if (std::exchange(captured.correlation, correlation) != correlation) {
      const bool is_first = std::exchange(captured.replay, ++last_replay_) == 0;
      for (const Effect& effect : captured.effects) {
        if (!is_first) count(effect);
        replays_.add_call(captured.replay, effect.claim);
      }
    }
    replays_.add_work(captured.replay, work);
  }

  void release_oldest() {
    batches_.add_call(waiting_.front().first, waiting_.front().second);
    waiting_.pop_front();
    ++released_;
  }

  void add_call(const trace::Call& call, int64_t batch) {
    const int64_t ranks = call.get(FieldRole::kLocalSize);
    if (ranks > 0) found_.members.insert(member(call, call.get(FieldRole::kLocalRank)));
    if (!call.returned()) return;
    const int64_t gpu = call.get(FieldKind::kGpu, -1);
    CollectiveSums& sums = found_.operations[{call.function->layer, call.function->name, gpu, ranks}];
    const bool has_failed = call.state == trace::CallState::kFailed;
    sums += {.count = has_failed ? 1U : 0U, .host_ns = call.time_ns()};
    if (has_failed) return;

    const format::Volume volume = call.volume();
    Effect effect{{.sums = &sums, .gpu = gpu, .payload_bytes = std::max(volume.sent, volume.received)},
                  volume};
    if (ranks > 0) add_operation(call, ranks, effect);
    count(effect);
    if (endpoints::is_captured(call)) return captured_[batch].effects.push_back(effect);
    waiting_.emplace_back(batch, effect.claim);
    if (waiting_.size() > kMostWaitingCalls) release_oldest();
  }

  [[nodiscard]] Member member(const trace::Call& call, int64_t rank) const {
    return {call.function->layer, process_.communicator(call.get(FieldKind::kCommunicator)).identity, rank};
  }

  void add_operation(const trace::Call& call, int64_t ranks, Effect& effect) {
    Claim& claim = effect.claim;
    const Operation operation = call.function->meaning.operation;
    const uint64_t payload = payload_of(operation, call.volume(), ranks);
    const int64_t peer = call.get(FieldRole::kLocalPeer);
    claim.is_point_to_point = call.has(FieldRole::kLocalPeer);
    const bool stays_on_gpu = claim.is_point_to_point && peer == call.get(FieldRole::kLocalRank);
    claim.payload_bytes = payload;
    claim.bus_bytes = stays_on_gpu ? 0 : static_cast<double>(payload) * bus_factor(operation, ranks);
    // In place, a rank's own block stays where it is.
    claim.least_copied_bytes = ranks > 1 ? payload - payload / ranks : payload;
    if (operation == Operation::kSend || operation == Operation::kPut) {
      effect.messages = &found_.sent[member(call, peer)];
    }
  }

  Collectives found_;
  Batches batches_;
  Batches replays_;
  std::map<int64_t, Captured> captured_;  // by batch
  int64_t last_replay_ = 0;
  std::deque<std::pair<int64_t, Claim>> waiting_;  // with their batches
  size_t released_ = 0;                            // the latest of these are in open batches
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

std::unique_ptr<Consumer> sum_collectives(Pass& pass) {
  const bool has_any = std::ranges::any_of(pass.process.functions, [](const trace::Function* function) {
    return function != nullptr && launches_batch(*function);
  });
  return has_any ? std::make_unique<BatchSums>(pass) : nullptr;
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
