// The finding small_messages: many messages where one would do. A tally is the bursts from one site to one
// peer, or from one peer. Its groups are those bursts, and its other time is the computing within them.
#include <fmt/core.h>

#include <unordered_map>

#include "base/prefetch.h"
#include "base/units.h"
#include "reading/analysis/channel_table.h"
#include "reading/analysis/findings/activity.h"
#include "reading/analysis/findings/places.h"

namespace strait::analysis {
namespace {

using format::FieldKind;

enum Kind : uint8_t { kSends, kReceives };

constexpr int64_t kLongestPauseNs = 20'000;
// A message that is sent after this much work on one that came in may be the answer to it.
constexpr int64_t kShortestAnswerNs = 2'000;
constexpr int64_t kCompletionNs = 2'000;  // for each request that a wait ends
constexpr uint64_t kLeastMessages = 8;
constexpr uint64_t kBytesInNs = 10;  // one large message takes time too
// After a burst with more, its room is given back.
constexpr size_t kMostKeptChannels = 256;

// Those of one thread.
class Bursts {
 public:
  // Returns whether the call's time is charged here.
  [[gnu::always_inline]] bool add(const trace::Call& call) {
    if (call.empty_polls) [[unlikely]] {
      last_end_ns_ += polling_ns(call.time_ns(), call.span_ns, call.count);
      return false;
    }
    const int64_t pause_ns = std::max<int64_t>(call.start_ns - std::exchange(last_end_ns_, call.end_ns), 0);
    if (!is_message(*call.function)) {
      end_burst();
      return false;
    }
    if (pause_ns > kLongestPauseNs) {
      end_burst();
    } else {
      const int64_t work_ns = std::max<int64_t>(pause_ns - kLoopNs, 0);
      burst_.time_ns += pause_ns - work_ns;
      burst_.between_ns += work_ns;
      if (burst_.since_receive_ns >= 0) burst_.since_receive_ns += work_ns;
    }

    bool is_small = call.state == trace::CallState::kReturned && add_event(call, call);
    for (const trace::Event& note : call.notes) is_small = is_small && add_event(call, note);
    if (!is_small) {
      end_burst();
      return false;
    }
    const auto others = static_cast<int64_t>(std::max<size_t>(call.notes.size(), 1) - 1);
    if (call.time_ns() >= kLongestOverheadNs + others * kCompletionNs) return false;
    burst_.time_ns += call.time_ns();
    return burst_.repeats;
  }

  void finish(std::vector<Tally>& tallies) {
    end_burst();
    for (const auto& [key, tally] : tallies_) tallies.push_back(tally);
  }

  [[nodiscard]] size_t entries() const { return channels_.size() / 2 + 2 * tallies_.size(); }

 private:
  struct Channel {
    uint32_t sender;  // the point that sends, plus 1; 0 for receives
    uint32_t peer;
    uint32_t site;
    trace::StringId function;
    uint64_t count = 0;
    uint64_t bytes = 0;

    [[nodiscard]] uint64_t key() const { return uint64_t{sender} << 32U | peer; }
  };
  struct Burst {
    int64_t time_ns = 0;
    int64_t between_ns = 0;
    uint64_t messages = 0;
    bool repeats = false;
    int64_t since_receive_ns = -1;  // computing; negative unless a receive has followed the last send
  };

  // Returns false for a large message.
  [[gnu::always_inline]] bool add_event(const trace::Call& call, const trace::Event& event) {
    if (!event.function->has_volume) return true;
    const auto sent = static_cast<uint64_t>(event.get(FieldKind::kBytesSent));
    const auto received = static_cast<uint64_t>(event.get(FieldKind::kBytesReceived));
    if (std::max(sent, received) > kSmallMessageBytes) return false;
    if (event.has(FieldKind::kSource)) {
      add_message(call, 0, event.get(FieldKind::kSource), received);
      burst_.since_receive_ns = std::max<int64_t>(burst_.since_receive_ns, 0);
    } else {
      if (burst_.since_receive_ns > kShortestAnswerNs) end_burst();
      burst_.since_receive_ns = -1;
      const int64_t peer = event.get(FieldKind::kDestination, event.get(FieldKind::kTarget, format::kNoPeer));
      add_message(call, call.point + 1, peer, sent + received);
    }
    return true;
  }

  void add_message(const trace::Call& call, uint32_t sender, int64_t peer, uint64_t bytes) {
    if (peer < 0 || peer >= trace::kMaxRanks) return;
    const Channel first{sender, static_cast<uint32_t>(peer), call.site, call.function->name};
    uint64_t& number = numbers_[mix(0, first.key())];
    if (number == 0) {
      channels_.push_back(first);
      number = channels_.size();
    }
    Channel& channel = channels_[number - 1];
    channel.bytes += bytes;
    ++burst_.messages;
    burst_.repeats |= ++channel.count >= kLeastMessages;
  }

  [[gnu::always_inline]] void end_burst() {
    if (burst_.messages != 0) end_channels();
    burst_ = {};
  }

  // The burst's time is shared evenly among its messages, since a wait or a posted receive belongs to no one.
  void end_channels() {
    for (const Channel& channel : channels_) {
      if (channel.count < kLeastMessages) continue;
      const double share = static_cast<double>(channel.count - 1) / static_cast<double>(burst_.messages);
      const auto part = [&](int64_t ns) { return static_cast<int64_t>(static_cast<double>(ns) * share); };
      add_to(tallies_, channel.key(),
             {.kind = channel.sender != 0 ? kSends : kReceives,
              .site = channel.site,
              .function = channel.function,
              .peer = channel.peer,
              .time_ns = excess(part(burst_.time_ns), static_cast<int64_t>(channel.bytes / kBytesInNs)),
              .other_ns = part(burst_.between_ns),
              .count = channel.count,
              .groups = 1,
              .bytes = channel.bytes});
    }
    if (channels_.size() > kMostKeptChannels) {
      channels_ = std::vector<Channel>();
      numbers_ = {};
    }
    numbers_.reset(channels_.size());
    channels_.clear();
  }

  int64_t last_end_ns_ = 0;
  Burst burst_;
  std::vector<Channel> channels_;  // of the present burst
  ChannelTable numbers_;           // of those, from 1
  std::unordered_map<uint64_t, Tally> tallies_;
};

class BurstFinder final : public Consumer {
 public:
  explicit BurstFinder(Pass& pass) : Consumer(pass), threads_(process_.threads.size()) {}

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return communicates(activity_of(function));
  }

  void add(const trace::Call& call) override {
    if (!call.returned() || !is_outermost(call)) return;
    latest_thread_ = call.thread;
    if (threads_[call.thread].add(call)) pass_.call_is_charged = true;
  }

  void finish(const Ending& /*ending*/) override {
    for (Bursts& thread : threads_) std::exchange(thread, {}).finish(tallies_);
    fold_the_lesser(tallies_);
  }

  void merge(const Results& results) override { results.tallies = std::move(tallies_); }
  [[nodiscard]] size_t entries() const override { return threads_[latest_thread_].entries(); }
  void prefetch() const override { prefetch_items(&threads_[latest_thread_], 1); }

 private:
  std::vector<Bursts> threads_;
  uint32_t latest_thread_ = 0;
  std::vector<Tally> tallies_;
};

struct Wording {
  const char* deed;
  const char* where;
  const char* advice;
};
constexpr Wording kMessages{
    "sends small messages", " at its two ends",
    "Pack each burst into one message of about {}, in a buffer or with a derived datatype."};
constexpr Wording kAccesses{
    "makes small remote accesses", "",
    "Lay the data of each burst side by side, and move it with one put or get of about {}."};

std::vector<Finding> explain(const Evidence& evidence, const Clues& clues) {
  std::map<std::pair<int64_t, int64_t>, std::array<Tally, 2>> pairs;  // by sender and receiver, then by kind
  for (const Tally& end : clues.tallies) {
    pairs[end.kind == kSends ? std::pair(end.rank, end.peer) : std::pair(end.peer, end.rank)][end.kind] +=
        end;
  }
  Places places;
  for (const Tally& sends : clues.tallies) {
    if (sends.kind != kSends) continue;
    const auto& [out, in] = pairs[{sends.rank, sends.peer}];
    // The end that computes less between messages waits for the other, however they are packed.
    const int64_t cost_ns = excess(out.time_ns, excess(in.other_ns, out.other_ns)) +
                            excess(in.time_ns, excess(out.other_ns, in.other_ns));
    places.add(sends, scaled(cost_ns, static_cast<int64_t>(sends.count), static_cast<int64_t>(out.count)));
  }
  return places.explain(evidence, "small_messages", [&](const Place& place, Finding& finding) {
    const Tally& sum = place.sum();
    const bool accesses = evidence.recording.meaning_of(place.worst().function).is(format::Paradigm::kPgas);
    const Wording& words = accesses ? kAccesses : kMessages;
    finding.summary = fmt::format("{} {} one by one with {}; {} of them take {}.", place.who(finding),
                                  words.deed, call_at(evidence, place.worst()), format_count(sum.count),
                                  format_duration(finding.cost_ns));
    finding.evidence = {
        fmt::format("They hold {} on average, and go to the same rank in bursts of {}.",
                    format_bytes(sum.bytes / sum.count), format_count(sum.count / sum.groups)),
        fmt::format("Each costs {}{}.", format_duration(finding.cost_ns / static_cast<int64_t>(sum.count)),
                    words.where),
        place.share()};
    finding.advice = fmt::format(fmt::runtime(words.advice), format_bytes(sum.bytes / sum.groups));
  });
}

}  // namespace

const Detector kSmallMessages{make_consumer<BurstFinder>, explain};

}  // namespace strait::analysis
