// Sums time and bytes by function and call site, and the traffic between ranks.
#include <fmt/core.h>

#include "base/prefetch.h"
#include "base/units.h"
#include "reading/analysis/channel_table.h"
#include "reading/analysis/consumer.h"

namespace strait::analysis {
namespace {

using format::TotalsKind;
using trace::Call;
using trace::CallState;

FunctionKey key_of(const trace::Function& function) {
  return {function.layer, function.name,
          function.is_region       ? FunctionKind::kRegion
          : function.runs_on_gpu() ? FunctionKind::kGpuWork
                                   : FunctionKind::kCall};
}

class CallSums final : public Consumer {
 public:
  explicit CallSums(Pass& pass) : Consumer(pass), has_calls_(process_.threads.size()) {
    flow_numbers_.reset(4);
  }

  [[nodiscard]] bool wants(const trace::Function& /*function*/) const override { return true; }

  void add(const Call& call) override {
    const trace::Function& function = *call.function;
    if (call.state == CallState::kReturned && function.has_volume) add_transfer(call, call);
    for (const trace::Event& note : call.notes) {
      if (note.function->has_volume) add_transfer(call, note);
    }
    last_ns_ = std::max(last_ns_, call.end_ns);
    if (function.is_span) {
      if (!function.is_sample() && !call.is_time_without_core()) add_to_point(call);
      return;
    }
    if (call.thread != latest_thread_) [[unlikely]] {
      has_calls_[latest_thread_ = call.thread] = true;
    }
    if (!call.is_on_timeline()) return;
    add_to_point(call);
    if (function.is_region || !is_outermost(call)) return;
    traced_ns_ += call.time_ns();
    if (function.is(format::kSetUp) && call.returned()) set_up_ns_ += call.time_ns();
  }

  void finish(const Ending& ending) override {
    damaged_chunks_ = ending.damaged_chunks;
    for (const format::TotalsCell& cell : ending.totals) add_cell(cell);
    flow_numbers_ = {};
    pass_.run_ns = std::max<int64_t>(end_ns() - start_ns() - set_up_ns_, 1);
  }

  void merge(const Results& results) override {
    Profile& profile = results.profile;
    RankProfile& rank = results.rank;
    for (const Point& point : points_) {
      if (point.function == nullptr) continue;
      const FunctionKey key = key_of(*point.function);
      rank.functions[key] += {point.count, point.time_ns - point.nested_ns};
      if (point.site != 0) rank.sites[{point.function->name, point.site}] += {point.count, point.time_ns};
      if (key.kind == FunctionKind::kCall) profile.calls += point.count;
    }
    for (size_t index = 0; index < functions_.size(); ++index) {
      if (const auto [sent, received] = functions_[index]; sent != 0 || received != 0) {
        rank.functions[key_of(pass_.recording.functions[index])] += {0, 0, sent, received};
      }
    }
    for (const Traffic& flow : flows_) {
      if (flow.messages != 0) profile.traffic.push_back(flow);
    }

    const auto standing = [](const trace::Process& p) {
      return std::tuple(p.must_finish, p.is_worker, p.launch);
    };
    if (rank.process == nullptr || standing(process_) > standing(*rank.process)) rank.process = &process_;
    rank.start_ns = std::min(rank.start_ns, start_ns());
    rank.end_ns = std::max(rank.end_ns, end_ns());
    if (process_.must_finish) rank.in_jobs_ns += end_ns() - start_ns();
    rank.traced_ns += traced_ns_;
    rank.threads += std::count(has_calls_.begin(), has_calls_.end(), true);
    profile.records += records_;
    profile.dropped += dropped_;
    profile.totalled += dropped_;
    add_problems(profile);
  }

  [[nodiscard]] size_t entries() const override { return points_.size() + functions_.size() / 8; }

  void prefetch() const override {
    prefetch_items(points_.data(), points_.size());
    prefetch_items(functions_.data(), functions_.size());
    prefetch_items(flows_.data(), flows_.size());
    flow_numbers_.prefetch();
    prefetch_items(process_.functions.data(), process_.functions.size());
  }

 private:
  struct Point {
    const trace::Function* function = nullptr;
    uint32_t site = 0;
    uint64_t count = 0;
    int64_t time_ns = 0;
    int64_t nested_ns = 0;  // the part of that inside a call of the same function from another site
  };
  struct Bytes {
    uint64_t sent = 0;
    uint64_t received = 0;
  };

  [[nodiscard]] int64_t start_ns() const { return pass_.window.clamp(process_.start_ns); }
  [[nodiscard]] int64_t end_ns() const { return pass_.window.clamp(process_.end_after(last_ns_)); }

  [[gnu::always_inline]] void add_flow(trace::StringId layer, bool outward, int64_t rank, uint64_t messages,
                                       uint64_t bytes) {
    if (rank < 0 || rank >= trace::kMaxRanks) return;
    // No two flows share a key, and the neighbours on a grid differ in its low bits.
    const uint64_t key = (uint64_t{layer} * 2 + (outward ? 1 : 0)) * trace::kMaxRanks + rank;
    // The odd factor keeps both true. Without it the peers of a second layer or direction would find the
    // table filled by the first's without a gap, and search past them all.
    const uint64_t spread = (key ^ key >> 5U ^ key >> 11U) * 0x9e37'79b1 << 1U;
    uint64_t* number = flow_numbers_.get(spread);
    if (number == nullptr) [[unlikely]] {
      const auto self = static_cast<int32_t>(process_.rank);
      const auto other = static_cast<int32_t>(rank);
      flows_.push_back({layer, outward ? self : other, outward ? other : self, 0, 0});
      number = &flow_numbers_[spread];
      *number = flows_.size() - 1;
    }
    flows_[*number].messages += messages;
    flows_[*number].bytes += bytes;
  }

  // The table grows on demand: a recording may have millions of names, and only calls move bytes.
  [[gnu::always_inline]] void add_bytes(const trace::Function& function, uint64_t sent, uint64_t received) {
    if (function.index >= functions_.size()) [[unlikely]] {
      functions_.resize(function.index + 1);
    }
    functions_[function.index].sent += sent;
    functions_[function.index].received += received;
  }

  [[gnu::always_inline]] void add_transfer(const Call& call, const trace::Event& event) {
    const format::Volume volume = event.volume();
    const trace::Function* origin = event.has(format::FieldKind::kOrigin)
                                        ? process_.function(event.get(format::FieldKind::kOrigin))
                                        : nullptr;
    add_bytes(origin != nullptr ? *origin : *call.function, volume.sent, volume.received);
    if (volume.to >= 0) add_flow(event.function->layer, true, volume.to, 1, volume.sent);
    if (volume.from >= 0) add_flow(event.function->layer, false, volume.from, 1, volume.received);
  }

  [[gnu::always_inline]] void add_to_point(const Call& call) {
    ++records_;
    if (call.point >= points_.size()) [[unlikely]] {
      points_.resize(call.point + 1);
    }
    Point& point = points_[call.point];
    point.function = call.function;
    point.site = call.site;
    point.count += call.state != CallState::kOpen ? call.count : 0;
    bool is_nested = false;
    for (const Call& outer : call.ancestors()) {
      if (outer.point == call.point) return;
      is_nested |= outer.function == call.function;
    }
    point.time_ns += call.time_ns();
    if (is_nested) point.nested_ns += call.time_ns();
  }

  void add_cell(const format::TotalsCell& cell) {
    const bool is_traffic = cell.kind == TotalsKind::kTrafficOut || cell.kind == TotalsKind::kTrafficIn;
    const trace::Function* function = process_.function(cell.event_type, is_traffic ? 0 : cell.subject);
    const bool has_bytes = cell.bytes_sent != 0 || cell.bytes_received != 0;
    if (cell.kind == TotalsKind::kLost || function == nullptr) {
      totals_lost_ |= cell.count != 0 || has_bytes;
      dropped_ += cell.kind == TotalsKind::kLost ? cell.count : 0;
    } else if (is_traffic) {
      add_flow(function->layer, cell.kind == TotalsKind::kTrafficOut, cell.subject, cell.count,
               cell.bytes_sent);
    } else if (!function->hidden && !function->is_sample()) {
      const int64_t time_ns = process_.timebase.duration_ns(cell.ticks);
      if (has_bytes) add_bytes(*function, cell.bytes_sent, cell.bytes_received);
      if (cell.count != 0) points_.push_back({function, process_.site(cell.subject), cell.count, time_ns});
      if (cell.kind == TotalsKind::kCalls && !function->is_span && !function->is_region) {
        traced_ns_ += time_ns;
      }
      dropped_ += cell.count;
    }
  }

  void add_problems(Profile& profile) const {
    if (const uint64_t lost = process_.missing_chunks + damaged_chunks_) {
      profile.problems.push_back(
          {process_.rank,
           fmt::format("the log is damaged or cut short: {} of {} lost, with the calls in {}", lost,
                       format_count(process_.chunk_count, "chunk"), lost == 1 ? "it" : "them")});
    }
    for (const auto& [who, count] : process_.dropped) {
      profile.dropped += count;
      profile.problems.push_back(
          {process_.rank, fmt::format("{} dropped {}", who, format_count(count, "record"))});
    }
    if (totals_lost_) {
      profile.problems.push_back({process_.rank, "even the totals ran out of room, and are too low"});
    }
  }

  // What every call touches comes first.
  uint32_t latest_thread_ = UINT32_MAX;
  int64_t traced_ns_ = 0;
  int64_t last_ns_ = 0;
  uint64_t records_ = 0;
  std::vector<Point> points_;     // by Call::point, and then those of the totals
  std::vector<Bytes> functions_;  // by Function::index
  std::vector<Traffic> flows_;
  ChannelTable flow_numbers_;

  std::vector<bool> has_calls_;  // by thread; Strait's own record only spans
  int64_t set_up_ns_ = 0;
  uint64_t dropped_ = 0;
  uint64_t damaged_chunks_ = 0;
  bool totals_lost_ = false;
};

}  // namespace

std::unique_ptr<Consumer> sum_calls(Pass& pass) { return std::make_unique<CallSums>(pass); }

}  // namespace strait::analysis
