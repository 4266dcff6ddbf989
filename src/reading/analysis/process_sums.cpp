#include "reading/analysis/process_sums.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/prefetch.h"
#include "base/units.h"
#include "reading/trace/process_reader.h"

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

}  // namespace

ProcessSums::ProcessSums(const trace::Recording& recording, const trace::Process& process, bool finds_habits)
    : process_(process),
      finds_habits_(finds_habits),
      transport_layer_(transport_layer(recording, process)),
      recording_(recording) {
  // The calls of several threads have to come in order of time, which takes a pass of its own.
  if (finds_habits && process.threads.size() == 1) finder_.emplace(recording, process);
  const format::RankEnd* end = recording.end_of(process);
  unfinished_ = !process.finished && (process.must_finish || end == nullptr || end->signal != 0);
  flow_numbers_.reset(4);
}

[[gnu::always_inline]] inline void ProcessSums::add_flow(trace::StringId layer, bool outward, int64_t rank,
                                                         uint64_t messages, uint64_t bytes) {
  if (rank < 0 || rank >= trace::kMaxRanks) return;
  // No two flows share a key, and the neighbours on a grid differ in its low bits.
  const uint64_t key = (uint64_t{layer} * 2 + (outward ? 1 : 0)) * trace::kMaxRanks + rank;
  // The odd factor keeps both true. Without it the peers of a second layer or direction would find the table
  // filled by the first's without a gap, and search past them all.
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
[[gnu::always_inline]] inline ProcessSums::Bytes& ProcessSums::bytes_of(const trace::Function& function) {
  if (function.index >= functions_.size()) [[unlikely]] {
    functions_.resize(function.index + 1);
  }
  return functions_[function.index];
}

[[gnu::always_inline]] inline void ProcessSums::add_transfer(const Call& call, const trace::Event& event) {
  const format::Volume volume = event.volume();
  const trace::Function* origin = event.has(format::FieldKind::kOrigin)
                                      ? process_.function(event.get(format::FieldKind::kOrigin))
                                      : nullptr;
  Bytes& credited = bytes_of(origin != nullptr ? *origin : *call.function);
  credited.sent += volume.sent;
  credited.received += volume.received;
  if (volume.to >= 0) add_flow(event.function->layer, true, volume.to, 1, volume.sent);
  if (volume.from >= 0) add_flow(event.function->layer, false, volume.from, 1, volume.received);
}

[[gnu::always_inline]] inline void ProcessSums::add_to_point(const Call& call) {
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

void ProcessSums::add_span(const Call& span) {
  if (span.is_time_without_core()) return no_core_.add(process_, span);
  gpu_.add(span);
  if (is_stack_sample(span) && !process_.stacks.empty()) samples_.add(process_, span);
  if (span.function->is_sample()) return;
  ++records_;
  add_to_point(span);
}

void ProcessSums::add_open_call(const Call& call) {
  thread_.any_open |= !call.function->is_region;
  // Of the program's own functions, only the innermost.
  const bool is_function = recording_.strings[call.function->layer] == "function";
  if (is_function && std::exchange(thread_.in_function, true)) return;
  // A program may exit in order from inside a range, or while another thread waits for a GPU. Neither has a
  // site.
  if (unfinished_ || (!process_.finished && call.site != 0)) {
    keep({Whereabouts::Kind::kInside, &process_, call});
  }
}

void ProcessSums::note_latest(const Call& call) {
  if (call.state == CallState::kOpen || call.function->hidden || call.function->is_region) return;
  if (!thread_.last) thread_.last = std::make_unique<Whereabouts>();
  *thread_.last = {call.empty_polls ? Whereabouts::Kind::kPolling : Whereabouts::Kind::kAfter, &process_,
                   call};
}

[[gnu::always_inline]] inline void ProcessSums::add_call(const Call& call) {
  if (finder_) finder_->add(call);
  if (call.state == CallState::kReturned && call.function->has_volume) add_transfer(call, call);
  for (const trace::Event& note : call.notes) {
    if (note.function->has_volume) add_transfer(call, note);
  }
  if (transport_layer_ != trace::kEmptyWord && call.function->layer == transport_layer_) {
    transport_.add(process_, call);
  }
  last_ns_ = std::max(last_ns_, call.end_ns);
  if (call.function->is_span) [[unlikely]] {
    return add_span(call);
  }
  thread_.any_call = true;
  if (unfinished_) note_latest(call);
  if (!call.is_on_timeline()) return;
  ++records_;
  if (call.state == CallState::kOpen) add_open_call(call);
  add_to_point(call);
  if (!call.function->is_region && (call.depth == 0 || is_inside_regions_only(call))) {
    traced_ns_ += call.time_ns();
  }
}

void ProcessSums::keep(const Whereabouts& where) {
  Call& kept = whereabouts_.emplace_back(where).call;
  kept.notes = {};
  kept.depth = 0;
}

void ProcessSums::end_thread(uint32_t thread) {
  const Thread ended = std::exchange(thread_, {});
  // Strait's own threads record only spans.
  threads_ += ended.any_call ? 1 : 0;
  // Of the threads that are outside any call, most have simply ended.
  const bool is_main = process_.threads[thread].tid == process_.pid;
  if (ended.last && !ended.any_open && (is_main || ended.last->kind == Whereabouts::Kind::kPolling)) {
    keep(*ended.last);
  }
}

void ProcessSums::end_calls(const trace::ReadState& state) {
  if (finds_habits_) habits_ = finder_ ? finder_->finish(state) : find_habits(recording_, process_);
  finder_.reset();
  damaged_chunks_ = state.damaged_chunks;
  add_totals();
  // After a gap, the end of a request may be among what is missing.
  if (!whereabouts_.empty() && state.gap_ns == INT64_MAX) open_requests_ = find_open_requests(process_);
  collectives_ = find_collectives(recording_, process_);
  storage_ = find_storage(recording_, process_);
}

void ProcessSums::read(Progress* progress) {
  trace::ReadState state(process_, progress, trace::NoCoreSpans::kDelivered);
  for (uint32_t thread = 0; thread < process_.threads.size(); ++thread) {
    trace::ThreadReader reader(state, thread);
    while (const Call* call = reader.next()) add_call(*call);
    end_thread(thread);
  }
  end_calls(state);
}

void ProcessSums::verify() {
  trace::ChunkLoader loader(process_);
  std::vector<uint8_t> payload;
  for (const trace::Thread& thread : process_.threads) {
    for (const trace::Chunk& chunk : thread.chunks) {
      if (loader.load(chunk, payload) == nullptr) ++damaged_chunks_;
    }
  }
  add_totals();
}

// Threads are summed one after another, and looking for idle GPUs holds chunks of its own.
bool ProcessSums::can_be_fed(const trace::Process& process) {
  return process.threads.size() == 1 && !IdleGpu::can_tell(process);
}

void ProcessSums::add(const Call& call) { add_call(call); }

void ProcessSums::finish(const trace::ReadState& state) {
  end_thread(0);
  end_calls(state);
}

size_t ProcessSums::entries() const {
  return points_.size() + functions_.size() / 8 + flows_.size() + (finder_ ? finder_->entries() : 0);
}

void ProcessSums::prefetch() const {
  prefetch_items(points_.data(), points_.size());
  prefetch_items(functions_.data(), functions_.size());
  prefetch_items(flows_.data(), flows_.size());
  flow_numbers_.prefetch();
  prefetch_items(process_.functions.data(), process_.functions.size());
  if (finder_) finder_->prefetch();
}

void ProcessSums::add_totals() {
  trace::ReadState state(process_);
  for (const format::TotalsCell& cell : trace::read_totals(state)) add_cell(cell);
  damaged_chunks_ += state.damaged_chunks;
}

void ProcessSums::add_cell(const format::TotalsCell& cell) {
  const bool is_traffic = cell.kind == TotalsKind::kTrafficOut || cell.kind == TotalsKind::kTrafficIn;
  const trace::Function* function = process_.function(cell.event_type, is_traffic ? 0 : cell.subject);
  if (cell.kind == TotalsKind::kLost || function == nullptr) {
    totals_lost_ |= cell.count != 0 || cell.bytes_sent != 0 || cell.bytes_received != 0;
    dropped_ += cell.kind == TotalsKind::kLost ? cell.count : 0;
  } else if (is_traffic) {
    add_flow(function->layer, cell.kind == TotalsKind::kTrafficOut, cell.subject, cell.count,
             cell.bytes_sent);
  } else if (!function->hidden && !function->is_sample()) {
    const int64_t time_ns = process_.timebase.duration_ns(cell.ticks);
    if (cell.bytes_sent != 0 || cell.bytes_received != 0) {
      bytes_of(*function).sent += cell.bytes_sent;
      bytes_of(*function).received += cell.bytes_received;
    }
    gpu_.add_totals(*function, cell.count, time_ns);
    if (cell.count != 0) {
      total_points_.push_back({function, process_.site(cell.subject), cell.count, time_ns});
    }
    if (cell.kind == TotalsKind::kCalls && !function->is_span && !function->is_region) {
      traced_ns_ += time_ns;
    }
    dropped_ += cell.count;
  }
}

void ProcessSums::add_problems(Profile& profile) const {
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

void ProcessSums::merge_into(Profile& profile, RankProfile& rank) {
  points_.insert(points_.end(), total_points_.begin(), total_points_.end());
  for (const Point& point : points_) {
    if (point.function == nullptr) continue;
    const FunctionKey key = key_of(*point.function);
    rank.functions[key] += {point.count, point.time_ns - point.nested_ns};
    if (point.site != 0) rank.sites[{point.function->name, point.site}] += {point.count, point.time_ns};
    if (key.kind == FunctionKind::kCall) profile.calls += point.count;
  }
  for (size_t index = 0; index < functions_.size(); ++index) {
    if (const auto [sent, received] = functions_[index]; sent != 0 || received != 0) {
      rank.functions[key_of(recording_.functions[index])] += {0, 0, sent, received};
    }
  }
  for (const Traffic& flow : flows_) {
    if (flow.messages != 0) profile.traffic.push_back(flow);
  }

  if (rank.process == nullptr || process_.must_finish) rank.process = &process_;
  rank.start_ns = std::min(rank.start_ns, process_.start_ns);
  rank.end_ns = std::max(rank.end_ns, process_.end_after(last_ns_));
  if (process_.must_finish) {
    rank.in_jobs_ns += process_.end_after(last_ns_) - process_.start_ns;
  }
  rank.traced_ns += traced_ns_;
  rank.threads += threads_;
  gpu_.merge_into(rank.gpu, process_);
  rank.collectives += collectives_;
  rank.storage += storage_;
  rank.transport += transport_;
  rank.samples += samples_;
  rank.no_core += no_core_;
  rank.whereabouts.insert(rank.whereabouts.end(), whereabouts_.begin(), whereabouts_.end());
  rank.open_requests.insert(rank.open_requests.end(), open_requests_.begin(), open_requests_.end());
  profile.records += records_;
  profile.dropped += dropped_;
  profile.totalled += dropped_;
  add_problems(profile);
}

}  // namespace strait::analysis
