// Turns calls, which readers deliver as they end, into OTF2's entries and exits in order of time.
#include <fmt/core.h>

#include <algorithm>
#include <queue>

#include "base/error.h"
#include "reading/analysis/profile.h"
#include "reading/export/otf2_files.h"
#include "reading/export/otf2_records.h"
#include "reading/parallel/for_each.h"
#include "reading/trace/thread_reader.h"

namespace strait::exports {
namespace {

using namespace otf2;
using trace::Call;

// A location's events cannot overlap or run backwards. GPU work is recorded in no order and may overlap, so
// it is sorted within a bound, and what still does not fit gets another location beside its stream's.
class Streams {
 public:
  Streams(Archive& archive, OTF2_LocationGroupRef process) : archive_(archive), process_(process) {}

  void add(const Call& span, const trace::Window& window) {
    waiting_.push({window.clamp(span.start_ns), window.clamp(span.end_ns), span.get(format::FieldKind::kGpu),
                   span.get(format::FieldKind::kStream), archive_.region(*span.function)});
    if (waiting_.size() > kMostWaiting) write_first();
  }

  void finish() {
    while (!waiting_.empty()) write_first();
    for (const auto& [stream, lanes] : lanes_) {
      for (const Lane& lane : lanes) archive_.close(lane.location);
    }
  }

 private:
  static constexpr size_t kMostWaiting = size_t{1} << 20U;

  struct Work {
    int64_t start_ns;
    int64_t end_ns;
    int64_t gpu;
    int64_t stream;
    OTF2_RegionRef region;
    auto operator<=>(const Work&) const = default;
  };
  struct Lane {
    Location location;
    int64_t end_ns;
  };
  struct Gpu {
    OTF2_LocationGroupRef group;
    uint64_t locations = 0;
  };

  void write_first() {
    const Work work = waiting_.top();
    waiting_.pop();
    std::vector<Lane>& lanes = lanes_[{work.gpu, work.stream}];
    auto lane = std::ranges::find_if(lanes, [&](const Lane& some) { return some.end_ns <= work.start_ns; });
    if (lane == lanes.end()) {
      if (!gpus_.contains(work.gpu)) gpus_[work.gpu] = {archive_.add_gpu(process_, work.gpu)};
      Gpu& gpu = gpus_[work.gpu];
      const std::string name =
          stream_name(work.gpu, work.stream) + (lanes.empty() ? "" : fmt::format(" ({})", lanes.size() + 1));
      lane = lanes.insert(
          lane, {archive_.open(gpu.group, gpu.locations++, name, OTF2_LOCATION_TYPE_ACCELERATOR_STREAM), 0});
    }
    check(OTF2_EvtWriter_Enter(lane->location.events, nullptr, work.start_ns, work.region));
    check(OTF2_EvtWriter_Leave(lane->location.events, nullptr, work.end_ns, work.region));
    lane->end_ns = work.end_ns;
  }

  Archive& archive_;
  OTF2_LocationGroupRef process_;
  std::priority_queue<Work, std::vector<Work>, std::greater<>> waiting_;
  std::map<std::pair<int64_t, int64_t>, std::vector<Lane>> lanes_;
  std::map<int64_t, Gpu> gpus_;
};

// The second pass over a process.
class ProcessWriter {
 public:
  ProcessWriter(const Source& source, const Job& job, size_t place, Counts& counts, Output out)
      : source_(source),
        process_(*job.processes[place]),
        group_(static_cast<OTF2_LocationGroupRef>(place)),
        out_(out),
        records_(source, job, process_, counts, out_) {}

  void write() {
    Streams streams(out_.archive, group_);
    trace::ReadState state(process_, source_.progress);
    for (uint32_t thread = 0; thread < process_.threads.size(); ++thread) {
      trace::ThreadReader reader(state, thread);
      while (const Call* call = reader.next()) {
        if (!call->function->is_span) {
          add(*call);
        } else if (call->function->runs_on_gpu() && source_.window.overlaps(*call)) {
          streams.add(*call, source_.window);
        }
      }
      while (!open_.empty()) leave(out_.now_ns);
      close_location();
    }
    if (locations_ == 0) {
      open_location(process_.pid);
      close_location();
    }
    streams.finish();
  }

 private:
  struct Frame {
    const trace::Function* function;
    uint32_t site;
    int64_t start_ns;
    bool is_shown;
  };

  void open_location(uint32_t tid) {
    location_ = out_.archive.open(group_, locations_++,
                                  tid == process_.pid ? "Master thread" : fmt::format("Thread {}", tid),
                                  OTF2_LOCATION_TYPE_CPU_THREAD);
    out_.events = location_->events;
  }

  void close_location() {
    if (location_) out_.archive.close(*location_);
    location_.reset();
    out_.now_ns = 0;
  }

  // A region that began before the window is entered only once it is known to reach into it.
  void write_entries(int64_t time_ns) {
    if (time_ns < source_.window.start_ns) return;
    for (; entered_ < open_.size() && open_[entered_].start_ns <= source_.window.end_ns; ++entered_) {
      const Frame& frame = open_[entered_];
      if (!frame.is_shown) continue;
      out_.now_ns = std::max(out_.now_ns, source_.window.clamp(frame.start_ns));
      out_.archive.add_site(frame.site);
      check(OTF2_EvtWriter_Enter(out_.events, out_.archive.attributes(), out_.now_ns,
                                 out_.archive.region(*frame.function)));
    }
  }

  void enter(const Call& call) {
    open_.push_back({call.function, call.site, call.start_ns, call.is_on_timeline()});
    write_entries(call.start_ns);
    if (call.state == trace::CallState::kReturned || call.state == trace::CallState::kOpen) {
      records_.add_start(call, call);
    }
  }

  void leave(int64_t time_ns, const Call* call = nullptr) {
    const Frame frame = open_.back();
    open_.pop_back();
    if (entered_ <= open_.size()) return;
    entered_ = open_.size();
    if (!frame.is_shown) return;
    if (call != nullptr) {
      for_each_extra(process_, *call,
                     [&](uint32_t name, int64_t value) { out_.archive.add_attribute(name, value); });
    }
    out_.now_ns = std::max(out_.now_ns, source_.window.clamp(time_ns));
    check(OTF2_EvtWriter_Leave(out_.events, out_.archive.attributes(), out_.now_ns,
                               out_.archive.region(*frame.function)));
  }

  // Calls whose end was lost with a chunk are still open here, and are left first.
  void add(const Call& call) {
    if (!location_) open_location(process_.threads[call.thread].tid);
    const std::span<const Call> path(call.ancestors().data(), call.depth + 1);
    size_t shared = 0;
    while (shared < std::min(open_.size(), path.size()) && open_[shared].start_ns == path[shared].start_ns &&
           open_[shared].function == path[shared].function) {
      ++shared;
    }
    while (open_.size() > shared) leave(out_.now_ns);
    for (const Call& next : path.subspan(shared)) {
      enter(next);
      if (next.depth < call.depth && next.is_on_timeline()) records_.add_parent(next);
    }
    write_entries(call.end_ns);
    for (const trace::Event& note : call.notes) records_.add_start(note, call);
    records_.add_end(call);
    leave(call.end_ns, &call);
  }

  const Source& source_;
  const trace::Process& process_;
  const OTF2_LocationGroupRef group_;
  Output out_;
  Records records_;
  std::optional<Location> location_;
  uint64_t locations_ = 0;
  std::vector<Frame> open_;
  size_t entered_ = 0;  // how many of those have been written
};

void write_archive(const Source& source, const fs::path& folder, const std::string& name) {
  const Job job(source);
  std::vector<Counts> counts(job.processes.size());
  std::vector<int64_t> ends_ns(job.processes.size());
  parallel::for_each(job.processes.size(),
                     [&](size_t i) { ends_ns[i] = count_sides(source, job, *job.processes[i], counts[i]); });
  Matching matching;
  for (const Counts& some : counts) matching.add(some);
  Archive archive(source, job, folder, name,
                  {source.window.clamp(0), source.window.clamp(std::ranges::max(ends_ns))});
  for (size_t i = 0; i < job.processes.size(); ++i) {
    ProcessWriter(source, job, i, counts[i], {archive, matching}).write();
  }
  archive.finish();
}

}  // namespace

void write_otf2(const Source& source, const fs::path& anchor, bool force) {
  if (source.processes.empty()) throw Error("no call was recorded, and OTF2 has no form for an empty trace.");
  replace_archive(anchor, force,
                  [&](const fs::path& folder) { write_archive(source, folder, anchor.stem()); });
}

}  // namespace strait::exports
