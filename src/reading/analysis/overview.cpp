#include "reading/analysis/overview.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <unordered_map>

#include "reading/analysis/counter_track.h"
#include "reading/parallel/for_each.h"
#include "reading/trace/clipper.h"
#include "reading/trace/contexts.h"
#include "reading/trace/each_call.h"
#include "recording/format/varint.h"

namespace strait::analysis {
namespace {

using enum format::FieldKind;
using format::Operation;
using format::Paradigm;
using format::Topic;
using format::wrapping_add;
using trace::Call;

constexpr int64_t kSmallestFrameShare = 10'000;

Occupation occupation_of(const trace::Function& function) {
  if (function.is_region) return Occupation::kOwnCode;
  if (function.runs_on_gpu()) return function.is_kernel() ? Occupation::kKernels : Occupation::kCopies;
  if (function.is(Paradigm::kTransport)) return Occupation::kMessages;
  if (function.is(Paradigm::kGpuCollectives)) return Occupation::kCollectives;
  switch (function.meaning.topic()) {
    case Topic::kMessage:
    case Topic::kRequest: return Occupation::kMessages;
    case Topic::kCollective: return Occupation::kCollectives;
    case Topic::kOneSided: return Occupation::kOneSided;
    case Topic::kFile: return Occupation::kFiles;
    case Topic::kGpu: return Occupation::kGpuCalls;
    default: return Occupation::kOtherCalls;
  }
}

void add_slices(Slices& sum, const Slices& more) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] = wrapping_add(sum[i], more[i]);
}

void add_size(SizeClasses& classes, uint64_t bytes) {
  Messages& size = classes[std::bit_width(bytes)];
  ++size.count;
  size.bytes += bytes;
}

size_t slice_at(const Grid& grid, int64_t time_ns) {
  const int64_t inside_ns = std::clamp(time_ns, grid.start_ns, grid.start_ns + grid.length_ns() - 1);
  return static_cast<size_t>((inside_ns - grid.start_ns) / grid.slice_ns);
}

// Shares the amount evenly over the time, and loses none of it to rounding.
void spread(const Grid& grid, Slices& slices, int64_t start_ns, int64_t end_ns, int64_t amount) {
  size_t slice = slice_at(grid, start_ns);
  int64_t edge_ns = grid.start_ns + static_cast<int64_t>(slice + 1) * grid.slice_ns;
  int64_t given = 0;
  for (; edge_ns < end_ns && slice + 1 < Grid::kSlices; edge_ns += grid.slice_ns, ++slice) {
    const auto due = static_cast<int64_t>(__int128_t{amount} * (edge_ns - start_ns) / (end_ns - start_ns));
    slices[slice] = wrapping_add(slices[slice], due - std::exchange(given, due));
  }
  slices[slice] = wrapping_add(slices[slice], amount - given);
}

class ProcessOverview {
 public:
  ProcessOverview(const Evidence& evidence, const Grid& grid, Overview& overview, TimelineRow& row)
      : evidence_(evidence), grid_(grid), overview_(overview), row_(row) {}

  void add(const trace::Process& process, Progress* progress) {
    trace::Clipper clipper(evidence_.profile.window);
    trace::for_each_call(process, progress, [&](const Call& call) {
      if (const Call* part = clipper.clip(call)) add_call(*part);
    });
    add_frames();
    const size_t last_slice = slice_at(grid_, process.end_after(0));
    for (const auto& [function, track] : tracks_) track.finish(slice_at(grid_, process.start_ns), last_slice);
  }

 private:
  struct Node {
    const trace::Function* function = nullptr;
    uint32_t site = 0;
    uint32_t parent = 0;
    uint32_t depth = 0;
    Occupation occupation = Occupation::kOwnCode;
    bool is_outermost_call = false;
    bool is_in_a_call = false;  // or is one
    int64_t time_ns = 0;
    uint64_t open_calls = 0;
  };
  // The node that a function and site last stood for.
  struct Recent {
    uint32_t parent = UINT32_MAX;
    uint32_t node = 0;
  };

  uint32_t child_of(uint32_t parent, const Call& call) {
    if (call.function->hidden) return parent;
    if (call.point >= recent_.size()) recent_.resize(call.point + 1);
    Recent& recent = recent_[call.point];
    if (recent.parent == parent) return recent.node;
    const auto [entry, is_new] =
        children_.try_emplace(uint64_t{parent} << 32U | call.point, static_cast<uint32_t>(nodes_.size()));
    if (is_new) {
      const Node above = nodes_[parent];
      const bool is_call = !call.function->is_region;
      nodes_.push_back({call.function, call.site, parent, above.depth + 1, occupation_of(*call.function),
                        is_call && !above.is_in_a_call, is_call || above.is_in_a_call});
    }
    recent = {parent, entry->second};
    return recent.node;
  }

  void add_call(const Call& call) {
    const trace::Function& function = *call.function;
    if (function.counter) add_sample(call, *function.counter);
    if (function.is_span && !function.runs_on_gpu()) return;
    uint32_t index = 0;
    for (const Call& ancestor : call.ancestors()) index = child_of(index, ancestor);
    Node& node = nodes_[child_of(index, call)];
    if (!function.is_span) {
      call.for_each_transfer([&](const trace::Event& event) {
        if (event.function->has_volume) add_transfer(call, event);
      });
    }
    if (!call.is_on_timeline()) return;
    const int64_t time_ns = call.time_ns();
    if (!function.is_span) node.time_ns += time_ns;
    if (call.state == trace::CallState::kOpen && !function.is_region) ++node.open_calls;
    if (node.is_outermost_call && node.occupation != Occupation::kOwnCode) {
      spread(grid_, row_.busy_ns[static_cast<size_t>(node.occupation)], call.start_ns,
             std::max(call.end_ns, wrapping_add(call.start_ns, call.span_ns)), time_ns);
    }
  }

  // What a lower layer sends for a call is that call's message again.
  void add_transfer(const Call& call, const trace::Event& event) {
    for (const auto& [kind, slices] :
         {std::pair{kBytesRead, &overview_.bytes_read}, std::pair{kBytesWritten, &overview_.bytes_written}}) {
      if (!event.has(kind)) continue;
      spread(grid_, *slices, call.start_ns, call.end_ns, std::max<int64_t>(event.get(kind), 0));
      return;
    }
    for (const Call& ancestor : call.ancestors()) {
      if (!ancestor.function->is_region && ancestor.function->layer != call.function->layer) return;
    }
    const format::Volume volume = event.volume();
    if (volume.to >= 0) add_size(overview_.messages, volume.sent);
    if (volume.from >= 0) add_size(overview_.messages, volume.received);
    if (event.has(kDestination) || event.has(kTarget)) return;
    // A transport knows only endpoints, and a GPU's library has ranks of its own.
    const bool is_transport = event.function->is(Paradigm::kTransport);
    if (volume.sent != 0) {
      const bool is_message = is_transport || event.function->is(Operation::kSend);
      add_size(is_message ? overview_.messages : overview_.collectives, volume.sent);
    } else if (volume.received != 0 && is_transport && event.function->is(Operation::kGet)) {
      add_size(overview_.messages, volume.received);
    }
  }

  void add_sample(const Call& sample, const trace::Counter& counter) {
    const std::vector<std::string>& strings = evidence_.recording.strings;
    auto track = tracks_.find(sample.function);
    if (track == tracks_.end()) {
      CounterSeries& series =
          overview_.counters[{strings[sample.function->layer], strings[sample.function->symbol],
                              strings[counter.unit], counter.divisor}];
      track = tracks_.try_emplace(sample.function, series, strings[counter.key], strings[counter.unit]).first;
    }
    track->second.add(slice_at(grid_, sample.end_ns), sample.get(kSample));
  }

  // Outermost first.
  [[nodiscard]] std::vector<const trace::Frame*> callers_at(uint32_t site) const {
    std::vector<const trace::Frame*> frames =
        trace::users_context_of(evidence_.recording, evidence_.locations, site);
    frames.pop_back();
    frames.resize(std::min(frames.size(), kDeepestFrame));
    return frames;
  }

  // An outermost call hangs under the line that made it.
  void add_frames() {
    int64_t total_ns = 0;
    for (const Node& node : nodes_) total_ns += node.depth == 1 ? node.time_ns : 0;
    std::unordered_map<uint32_t, std::vector<std::string>> paths{{0, {}}};
    for (uint32_t index = 1; index < nodes_.size(); ++index) {
      const Node& node = nodes_[index];
      if (node.time_ns <= total_ns / kSmallestFrameShare || node.depth > kDeepestFrame) continue;
      const auto parent = paths.find(node.parent);
      if (parent == paths.end()) continue;
      std::vector<std::string> path = parent->second;
      const auto add_frame = [&](const std::string& name, Occupation occupation) {
        path.push_back(name);
        overview_.calls[path] += {node.time_ns, occupation};
      };
      if (node.is_outermost_call && node.site != 0) {
        // Instrumented functions and ranges above the call say the same as its callers would.
        for (const trace::Frame* caller :
             path.empty() ? callers_at(node.site) : std::vector<const trace::Frame*>()) {
          add_frame(caller->function, Occupation::kOwnCode);
        }
        add_frame(trace::label_of(evidence_.locations[node.site].frames.back()), Occupation::kOwnCode);
      }
      add_frame(evidence_.recording.strings[node.function->name], node.occupation);
      overview_.calls[path].open_calls += node.open_calls;
      paths[index] = std::move(path);
    }
  }

  const Evidence& evidence_;
  const Grid& grid_;
  Overview& overview_;
  TimelineRow& row_;
  std::vector<Node> nodes_{{}};  // a parent comes before its children
  std::unordered_map<uint64_t, uint32_t> children_;
  std::vector<Recent> recent_;  // by Call::point
  std::unordered_map<const trace::Function*, CounterTrack> tracks_;
};

Overview overview_of_rank(const Evidence& evidence, const Grid& grid, size_t index, Progress* progress) {
  const RankProfile& rank = evidence.profile.ranks[index];
  Overview overview;
  TimelineRow& row = overview.rows[index / grid.ranks_per_row];
  spread(grid, row.running_ns, rank.start_ns, rank.end_ns, rank.end_ns - rank.start_ns);
  const std::vector<trace::Process>& processes = evidence.recording.processes;
  auto process = std::ranges::lower_bound(processes, rank.rank, {}, &trace::Process::rank);
  for (; process != processes.end() && process->rank == rank.rank; ++process) {
    ProcessOverview(evidence, grid, overview, row).add(*process, progress);
  }
  return overview;
}

}  // namespace

Grid grid_of(const Profile& profile) {
  int64_t start_ns = profile.end_ns;
  for (const RankProfile& rank : profile.ranks) start_ns = std::min(start_ns, rank.start_ns);
  return {start_ns, (profile.end_ns - start_ns) / static_cast<int64_t>(Grid::kSlices) + 1,
          std::max<size_t>((profile.ranks.size() + Grid::kMostRows - 1) / Grid::kMostRows, 1)};
}

Overview& Overview::operator+=(const Overview& other) {
  for (const auto& [number, more] : other.rows) {
    TimelineRow& row = rows[number];
    add_slices(row.running_ns, more.running_ns);
    for (size_t i = 0; i < kOccupations; ++i) add_slices(row.busy_ns[i], more.busy_ns[i]);
  }
  for (const auto classes : {&Overview::messages, &Overview::collectives}) {
    for (size_t i = 0; i < messages.size(); ++i) {
      (this->*classes)[i].count += (other.*classes)[i].count;
      (this->*classes)[i].bytes += (other.*classes)[i].bytes;
    }
  }
  add_slices(bytes_read, other.bytes_read);
  add_slices(bytes_written, other.bytes_written);
  for (const auto& [key, more] : other.counters) {
    add_slices(counters[key].sums, more.sums);
    add_slices(counters[key].tracks, more.tracks);
    add_slices(counters[key].samples, more.samples);
  }
  for (const auto& [path, frame] : other.calls) calls[path] += frame;
  return *this;
}

Overview make_overview(const Evidence& evidence, Progress* progress) {
  const Grid grid = grid_of(evidence.profile);
  Overview all;
  std::mutex merging;
  parallel::for_each(evidence.profile.ranks.size(), [&](size_t index) {
    const Overview one = overview_of_rank(evidence, grid, index, progress);
    const std::lock_guard lock(merging);
    all += one;
  });
  return all;
}

}  // namespace strait::analysis
