#include "reading/export/perfetto_declarations.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "reading/export/folded.h"
#include "reading/trace/contexts.h"

namespace strait::exports::perfetto {
namespace {

// The user's frames, innermost first.
std::string describe_stack(const Source& source, uint32_t site) {
  std::vector<std::string> labels;
  for (const trace::Frame* frame : trace::users_context_of(source.recording, source.locations, site)) {
    labels.push_back(trace::label_of(*frame));
  }
  std::ranges::reverse(labels);
  return join(labels, " < ");
}

}  // namespace

std::string_view Declarations::string_at(uint32_t id) const {
  if (id < own_words_) return source_.recording.strings[id];
  if (id >= sites_) return source_.locations[id - sites_].label;
  const uint32_t word = id - own_words_;
  // By OwnWord.
  constexpr auto kOwnWords = std::to_array<std::string_view>(
      {kSiteName, "results", "result", "batch", kSamplingCategory, kSourceName, "stack"});
  static_assert(kOwnWords.size() == kOwnWordCount - kSiteWord);
  return word < kSiteWord ? kExtraNames[word] : kOwnWords[word - kSiteWord];
}

// Threads are tracks under their unique ids, so the others lie above those.
uint64_t Declarations::other_track(size_t number) const {
  return number * source_.processes.size() + sequence_ + (uint64_t{1} << 24U);
}

template <class Fill>
void Declarations::declare(uint32_t field, size_t text_bytes, Fill fill) {
  declarations_.ensure(kEventBytes + text_bytes);
  const auto whole = declarations_.message(kPacket);
  declarations_.number(packet::kSequence, sequence_);
  if (std::exchange(is_first_, false)) {
    declarations_.number(packet::kFlags, packet::kStateCleared);
    declarations_.number(packet::kIsFirst, 1);
  }
  const auto body = declarations_.message(field);
  fill(declarations_);
}

void Declarations::declare_string(Table table, uint32_t id) {
  const std::string text = id < stacks_ ? std::string(string_at(id)) : describe_stack(source_, id - stacks_);
  declare(packet::kInterned, text.size(), [&](Protobuf& out) {
    const auto entry = out.message(static_cast<uint32_t>(table));
    out.number(1, id + 1);
    out.text(2, text);
  });
}

void Declarations::describe_process() {
  const std::string name = fmt::format("rank {}: {}", process_.rank, process_.program());
  size_t text_bytes = name.size() + process_.host.size();
  for (const std::string& word : process_.command) text_bytes += word.size() + 8;
  declare(packet::kTrack, text_bytes, [&](Protobuf& out) {
    out.number(track::kUuid, other_track(0));
    const auto process = out.message(track::kProcess);
    out.number(track::kPid, static_cast<uint64_t>(process_.unique_pid));
    for (const std::string& word : process_.command) out.text(track::kCommandLine, word);
    out.text(track::kProcessName, name);
    out.text(track::kLabel, process_.host);
  });
  for (const trace::Thread& thread : process_.threads) {
    declare(packet::kTrack, thread.name.size(), [&](Protobuf& out) {
      out.number(track::kUuid, static_cast<uint64_t>(thread.unique_tid));
      const auto described = out.message(track::kThread);
      out.number(track::kPid, static_cast<uint64_t>(process_.unique_pid));
      out.number(track::kTid, static_cast<uint64_t>(thread.unique_tid));
      out.text(track::kThreadName, thread.name);
    });
  }
}

template <class Describe>
uint64_t Declarations::add_track(uint64_t parent, std::string_view name, size_t other_text_bytes,
                                 Describe describe) {
  const uint64_t uuid = other_track(++last_track_);
  declare(packet::kTrack, name.size() + other_text_bytes, [&](Protobuf& out) {
    out.number(track::kUuid, uuid);
    out.number(track::kParent, parent);
    out.text(track::kName, name);
    describe(out);
  });
  return uuid;
}

uint64_t Declarations::add_slice_track(uint64_t parent, std::string_view name) {
  return add_track(parent, name, 0, [](Protobuf& /*out*/) {});
}

uint64_t Declarations::add_counter_track(std::string_view name, std::string_view category,
                                         std::string_view unit) {
  return add_track(other_track(0), name, category.size() + unit.size(), [&](Protobuf& out) {
    const auto described = out.message(track::kCounter);
    if (!category.empty()) out.text(track::kCounterCategory, category);
    if (unit == "bytes" || unit == "count") {
      out.number(track::kUnit, unit == "bytes" ? track::kBytes : track::kCount);
    } else {
      out.text(track::kUnitName, unit);
    }
  });
}

uint64_t Declarations::lane_for(const LaneKey& key, int64_t start_ns, int64_t end_ns) {
  std::vector<Lane>& lanes = lanes_[key];
  auto lane =
      std::find_if(lanes.begin(), lanes.end(), [&](const Lane& used) { return used.end_ns <= start_ns; });
  if (lane == lanes.end()) {
    const auto [gpu, stream, layer] = key;
    const std::string name = layer == trace::kEmptyWord ? stream_name(gpu, stream)
                             : gpu >= 0                 ? fmt::format("GPU {} {}", gpu, string_at(layer))
                                                        : std::string(string_at(layer));
    lane = lanes.insert(lane, {add_slice_track(other_track(0), name)});
  }
  lane->end_ns = end_ns;
  return lane->track;
}

uint64_t Declarations::track_beside_thread(const trace::Call& call) {
  const trace::Function& function = *call.function;
  if (function.is_span) {
    return lane_for({call.get(format::FieldKind::kGpu, -1), call.get(format::FieldKind::kStream),
                     function.runs_on_gpu() ? trace::kEmptyWord : function.layer},
                    call.start_ns, call.end_ns);
  }
  const auto thread = static_cast<uint64_t>(process_.threads[call.thread].unique_tid);
  uint64_t& track = own_tracks_[{thread, function.category}];
  if (track == 0) track = add_slice_track(thread, string_at(function.category));
  return track;
}

uint64_t Declarations::track_of_samples(const trace::Function& function) {
  uint64_t& track = sample_tracks_[&function];
  if (track == 0) {
    track = add_counter_track(string_at(function.name), string_at(function.category),
                              string_at(function.counter.value_or(trace::Counter{}).unit));
  }
  return track;
}

uint64_t Declarations::track_of_stacks(uint32_t thread) {
  uint64_t& track = stack_tracks_[thread];
  if (track == 0) {
    const trace::SampledThread& sampled = process_.sampled_threads[thread];
    track = add_slice_track(other_track(0), fmt::format("{} {} (S)", sampled.name, sampled.tid));
  }
  return track;
}

Declarations::Declarations(const Source& source, uint64_t sequence)
    : source_(source),
      process_(source.processes[sequence - 1]),
      sequence_(sequence),
      own_words_(static_cast<uint32_t>(source.recording.strings.size())),
      sites_(own_words_ + kOwnWordCount),
      stacks_(sites_ + static_cast<uint32_t>(source.locations.size())),
      interned_(stacks_ + source.locations.size()) {
  describe_process();
}

}  // namespace strait::exports::perfetto
