#include "reading/analysis/habits/messaging.h"

namespace strait::analysis {
namespace {

using format::FieldKind;
using Kind = Habit::Kind;

constexpr int64_t kLongestPauseNs = 20'000;
// A message that is sent after this much work on one that came in may be the answer to it.
constexpr int64_t kShortestAnswerNs = 2'000;
constexpr int64_t kCompletionNs = 2'000;  // for each request that a wait ends
constexpr uint64_t kLeastMessages = 8;
constexpr uint64_t kBytesInNs = 10;  // one large message takes time too
// Fewer are how a program keeps a transfer moving.
constexpr uint64_t kLeastPolls = 16;

// A probe shows the sender without receiving from it.
int64_t sender_of(const trace::Call& call) {
  for (const trace::Event& note : call.notes) {
    const int64_t peer = note.get(FieldKind::kSource, note.get(FieldKind::kPeer, format::kNoPeer));
    if (peer >= 0) return peer;
  }
  return format::kNoPeer;
}

}  // namespace

[[gnu::always_inline]] inline void Messaging::add_message(const trace::Call& call, Kind kind, int64_t peer,
                                                          uint64_t bytes) {
  if (peer < 0 || peer >= trace::kMaxRanks) return;
  const bool sends = kind == Kind::kSmallSends;
  const uint64_t key = (sends ? uint64_t{call.point} + 1 : 0) << 32U | static_cast<uint64_t>(peer);
  Recent& recent = recent_[sends ? 0 : 1];
  if (recent.key != key) {
    const auto [entry, is_new] = channels_.try_emplace(key);
    if (is_new) {
      entry->second.habit = {.kind = kind, .site = call.site, .function = call.function->name, .peer = peer};
    }
    recent = {key, &entry->second};
  }
  Channel& channel = *recent.channel;
  if (channel.count++ == 0) in_burst_.push_back(&channel);
  channel.bytes += bytes;
  ++burst_.messages;
  burst_.repeats |= channel.count >= kLeastMessages;
}

// Returns false for a large message.
[[gnu::always_inline]] inline bool Messaging::add_event(const trace::Call& call, const trace::Event& event) {
  if (!event.function->has_volume) return true;
  const auto sent = static_cast<uint64_t>(event.get(FieldKind::kBytesSent));
  const auto received = static_cast<uint64_t>(event.get(FieldKind::kBytesReceived));
  if (std::max(sent, received) > kSmallMessageBytes) return false;
  if (event.has(FieldKind::kSource)) {
    add_message(call, Kind::kSmallReceives, event.get(FieldKind::kSource), received);
    burst_.since_receive_ns = std::max<int64_t>(burst_.since_receive_ns, 0);
  } else {
    if (burst_.since_receive_ns > kShortestAnswerNs) end_burst();
    burst_.since_receive_ns = -1;
    const int64_t peer = event.get(FieldKind::kDestination, event.get(FieldKind::kTarget, format::kNoPeer));
    add_message(call, Kind::kSmallSends, peer, sent + received);
  }
  return true;
}

// The burst's time is shared evenly among its messages, since a wait or a posted receive belongs to no one.
void Messaging::end_burst() {
  for (Channel* channel : in_burst_) {
    if (channel->count >= kLeastMessages) {
      const double share = static_cast<double>(channel->count - 1) / static_cast<double>(burst_.messages);
      const auto part = [&](int64_t ns) { return static_cast<int64_t>(static_cast<double>(ns) * share); };
      const auto transfer_ns = static_cast<int64_t>(channel->bytes / kBytesInNs);
      channel->habit += {.time_ns = std::max<int64_t>(part(burst_.time_ns) - transfer_ns, 0),
                         .other_ns = part(burst_.between_ns),
                         .count = channel->count,
                         .groups = 1,
                         .bytes = channel->bytes};
    }
    channel->count = channel->bytes = 0;
  }
  in_burst_.clear();
  burst_ = {};
}

// A loop that polls in several places is one run, which is put down to the first.
void Messaging::add_polls(const trace::Call& call) {
  if (run_.count == 0) {
    run_ = {.kind = Kind::kPolls, .site = call.site, .function = call.function->name, .groups = 1};
    run_start_ns_ = loop_start_ns_ = call.start_ns;
  }
  run_.count += call.count;
  run_.time_ns += call.time_ns();
  // Readers lay the records of one loop end to end, so only the first has its true start.
  if (call.start_ns != std::exchange(polls_end_ns_, call.end_ns)) loop_start_ns_ = call.start_ns;
  run_.other_ns = std::max(run_.other_ns, loop_start_ns_ + call.span_ns - run_start_ns_);
  last_end_ns_ += polling_ns(call.time_ns(), call.span_ns, call.count);
}

void Messaging::end_polls(int64_t peer) {
  if (run_.count >= kLeastPolls) {
    run_.peer = peer;
    run_.time_ns = polling_ns(run_.time_ns, run_.other_ns, run_.count);
    const auto [entry, is_new] = polls_.try_emplace({run_.function, run_.site, peer}, run_);
    if (!is_new) entry->second += run_;
  }
  run_.count = 0;
}

bool Messaging::add(const trace::Call& call, Activity activity) {
  if (call.empty_polls) [[unlikely]] {
    add_polls(call);
    return true;
  }
  if (run_.count != 0) end_polls(sender_of(call));
  const int64_t pause_ns = std::max<int64_t>(call.start_ns - std::exchange(last_end_ns_, call.end_ns), 0);
  if (activity != Activity::kMessage || pause_ns > kLongestPauseNs) {
    end_burst();
    if (activity != Activity::kMessage) return false;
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

void Messaging::finish(std::vector<Habit>& habits, bool is_main_thread) {
  end_burst();
  end_polls(format::kNoPeer);
  for (const auto& [key, channel] : channels_) {
    if (channel.habit.count != 0) habits.push_back(channel.habit);
  }
  // Another thread that polls is there to do so, and holds nobody up.
  if (!is_main_thread) return;
  for (const auto& [place, habit] : polls_) habits.push_back(habit);
}

}  // namespace strait::analysis
