// Finds one thread's bursts of small messages, and its runs of empty polls.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "reading/analysis/habits/habits.h"

namespace strait::analysis {

// What the loop round a call may take. Any more between two calls is the program's own work.
inline constexpr int64_t kLoopNs = 100;

// Of `count` polls that took `inside_ns` in all, and went on for `span_ns`.
inline int64_t polling_ns(int64_t inside_ns, int64_t span_ns, uint64_t count) {
  return std::max(inside_ns,
                  std::min(span_ns, inside_ns + static_cast<int64_t>(count % (1ULL << 48U)) * kLoopNs));
}

class Messaging {
 public:
  // For Activity::kMessage and kCollective. Returns whether the call's time is charged here.
  bool add(const trace::Call& call, Activity activity);
  void finish(std::vector<Habit>& habits, bool is_main_thread);
  [[nodiscard]] size_t entries() const { return channels_.size() + polls_.size(); }

 private:
  // The messages from one site to one peer, or from one peer.
  struct Channel {
    Habit habit;
    uint64_t count = 0;  // in the present burst
    uint64_t bytes = 0;
  };
  struct Recent {
    uint64_t key = UINT64_MAX;
    Channel* channel = nullptr;
  };
  struct Burst {
    int64_t time_ns = 0;
    int64_t between_ns = 0;
    uint64_t messages = 0;
    bool repeats = false;
    int64_t since_receive_ns = -1;  // computing; negative unless a receive has followed the last send
  };

  bool add_event(const trace::Call& call, const trace::Event& event);
  void add_message(const trace::Call& call, Habit::Kind kind, int64_t peer, uint64_t bytes);
  void end_burst();
  void add_polls(const trace::Call& call);
  void end_polls(int64_t peer);

  int64_t last_end_ns_ = 0;
  Burst burst_;
  std::vector<Channel*> in_burst_;
  std::unordered_map<uint64_t, Channel> channels_;
  std::array<Recent, 2> recent_;  // a send's and a receive's

  Habit run_{Habit::Kind::kPolls};
  int64_t run_start_ns_ = 0;
  int64_t loop_start_ns_ = 0;  // later than that, once a call of another layer has come between two polls
  int64_t polls_end_ns_ = -1;
  std::map<std::tuple<trace::StringId, uint32_t, int64_t>, Habit> polls_;  // by function, site and peer
};

}  // namespace strait::analysis
