// The strings and tracks of one process's packet sequence. Each is declared when an event first asks for its
// id.
#pragma once

#include <map>
#include <string_view>
#include <tuple>
#include <vector>

#include "reading/export/export.h"
#include "reading/export/perfetto_fields.h"
#include "reading/export/protobuf.h"
#include "reading/export/volume_counters.h"

namespace strait::exports::perfetto {

class Declarations {
 public:
  // String ids continue past the recording's: first kExtraNames and these, then the call sites, then their
  // stacks.
  enum OwnWord : uint32_t {
    kSiteWord = kExtraNames.size(),
    kResultsWord,
    kResultWord,
    kBatchWord,
    kSamplingWord,
    kSourceWord,
    kStackWord,
    kOwnWordCount
  };

  // `sequence` is the process's position in the source, from 1.
  Declarations(const Source& source, uint64_t sequence);

  // They must precede the events that use them in the file.
  Protobuf& packets() { return declarations_; }

  [[nodiscard]] uint32_t word(uint32_t own_word) const { return own_words_ + own_word; }
  [[nodiscard]] uint32_t site(uint32_t index) const { return sites_ + index; }
  [[nodiscard]] uint32_t stack_of_site(uint32_t index) const { return stacks_ + index; }

  [[gnu::always_inline]] uint64_t intern(Table table, uint32_t id) {
    const auto bit = static_cast<uint8_t>(1U << (static_cast<unsigned>(table) & 7U));
    if ((interned_[id] & bit) == 0) [[unlikely]] {
      interned_[id] |= bit;
      declare_string(table, id);
    }
    return id + 1;
  }

  [[gnu::always_inline]] uint64_t track_of(const trace::Call& call) {
    if (call.function->is_span || call.function->has_own_track) [[unlikely]] {
      return track_beside_thread(call);
    }
    return static_cast<uint64_t>(process_.threads[call.thread].unique_tid);
  }

  uint64_t track_of_layer(int64_t gpu, trace::StringId layer, int64_t start_ns, int64_t end_ns) {
    return lane_for({gpu, 0, layer}, start_ns, end_ns);
  }
  uint64_t track_of_samples(const trace::Function& function);
  // `thread` is an index into Process::sampled_threads.
  uint64_t track_of_stacks(uint32_t thread);
  uint64_t track_of_volume(size_t index, const VolumeCounters::Counter& counter) {
    if (index >= volume_tracks_.size()) volume_tracks_.resize(index + 1);
    if (volume_tracks_[index] == 0) volume_tracks_[index] = add_counter_track(counter.name, "", "bytes");
    return volume_tracks_[index];
  }

 private:
  // Slices on a track must nest, so spans that overlap go on further tracks of the same name.
  struct Lane {
    uint64_t track;
    int64_t end_ns;
  };
  // GPU, stream, and the layer if the track is not a stream's.
  using LaneKey = std::tuple<int64_t, int64_t, trace::StringId>;

  [[nodiscard]] std::string_view string_at(uint32_t id) const;
  [[nodiscard]] uint64_t other_track(size_t number) const;
  template <class Fill>
  void declare(uint32_t field, size_t text_bytes, Fill fill);
  void declare_string(Table table, uint32_t id);
  void describe_process();
  template <class Describe>
  uint64_t add_track(uint64_t parent, std::string_view name, size_t other_text_bytes, Describe describe);
  uint64_t add_slice_track(uint64_t parent, std::string_view name);
  uint64_t add_counter_track(std::string_view name, std::string_view category, std::string_view unit);
  uint64_t lane_for(const LaneKey& key, int64_t start_ns, int64_t end_ns);
  uint64_t track_beside_thread(const trace::Call& call);

  const Source& source_;
  const trace::Process& process_;
  const uint64_t sequence_;
  const uint32_t own_words_;
  const uint32_t sites_;
  const uint32_t stacks_;
  std::vector<uint8_t> interned_;  // by string id, a bit for each Table
  size_t last_track_ = 0;
  std::vector<uint64_t> volume_tracks_;
  std::map<const trace::Function*, uint64_t> sample_tracks_;
  std::map<uint32_t, uint64_t> stack_tracks_;
  std::map<std::pair<uint64_t, trace::StringId>, uint64_t> own_tracks_;  // by thread and category
  std::map<LaneKey, std::vector<Lane>> lanes_;
  bool is_first_ = true;
  Protobuf declarations_;
};

}  // namespace strait::exports::perfetto
