#include "reading/analysis/sample_timeline.h"

#include <algorithm>

#include "reading/analysis/sample.h"
#include "reading/trace/contexts.h"

namespace strait::analysis {
namespace {

using enum format::FieldKind;
using trace::Owner;

// The user's frames, and the function of a library that they called. Traced calls have a track already, and a
// helper thread is left with nothing.
std::vector<const trace::Frame*> users_frames(std::span<const trace::Frame* const> frames) {
  const size_t last = trace::find_users_frame(frames);
  const Owner owner = frames[last]->owner;
  std::vector<const trace::Frame*> kept;
  if (owner != Owner::kUser && owner != Owner::kLibrary) return kept;
  std::ranges::copy_if(frames.first(last + 1), std::back_inserter(kept),
                       [&](const trace::Frame* frame) { return frame->owner == owner; });
  if (last + 1 < frames.size() && frames[last + 1]->owner == Owner::kLibrary) {
    kept.push_back(frames[last + 1]);
  }
  return kept;
}

}  // namespace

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
  auto frames = frames_of(recording_, locations_, process_.stack(sample.get(kStack)));
  if (!was_asked_for(*sample.function)) frames = users_frames(frames);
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
