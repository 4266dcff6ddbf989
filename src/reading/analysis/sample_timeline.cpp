#include "reading/analysis/sample_timeline.h"

#include <algorithm>

#include "reading/trace/contexts.h"

namespace strait::analysis {

using enum format::FieldKind;

SampleTimeline::SampleTimeline(const trace::Recording& recording, const trace::Process& process,
                               std::span<const trace::Location> locations, Visit begin, Visit end)
    : recording_(recording),
      process_(process),
      locations_(locations),
      begin_(std::move(begin)),
      end_(std::move(end)) {}

void SampleTimeline::end_slices(Lane& lane, size_t kept) {
  for (; lane.open.size() > kept; lane.open.pop_back()) {
    lane.open.back().end_ns = lane.end_ns;
    end_(lane.open.back());
  }
}

void SampleTimeline::add(const trace::Call& sample) {
  if (static_cast<uint64_t>(sample.get(kSampledThread)) >= process_.sampled_threads.size()) return;
  if (is_amount(process_, sample)) return;
  const auto thread = static_cast<uint32_t>(sample.get(kSampledThread));
  Lane& lane = lanes_[thread];
  if (sample.end_ns <= lane.end_ns) return;
  const int64_t time_ns = std::clamp<int64_t>(sample.get(kSample), 1, sample.end_ns);
  int64_t start_ns = std::max(sample.end_ns - time_ns, process_.start_ns);
  // A gap that is shorter than the sample is finer than sampling can show.
  if (lane.open.empty() || start_ns - lane.end_ns > time_ns) {
    end_slices(lane, 0);
  } else {
    start_ns = lane.end_ns;
  }
  const auto frames = frames_of(recording_, locations_, process_.stack(sample.get(kStack)));
  size_t shared = 0;
  while (shared < std::min(frames.size(), lane.open.size()) &&
         frames[shared]->function == lane.open[shared].frame->function) {
    ++shared;
  }
  end_slices(lane, shared);
  for (const trace::Frame* frame : std::span(frames).subspan(shared)) {
    begin_(lane.open.emplace_back(Slice{thread, frame, start_ns, start_ns}));
  }
  lane.end_ns = std::max(sample.end_ns, start_ns);
}

void SampleTimeline::finish() {
  for (auto& [thread, lane] : lanes_) end_slices(lane, 0);
}

}  // namespace strait::analysis
