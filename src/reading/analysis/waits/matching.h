// Puts the ends of messages and collectives together, and finds who waited at each.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "reading/analysis/waits/clock_fit.h"
#include "reading/analysis/waits/rank_reader.h"

namespace strait::analysis::waits {

// Only the lists that are asked for are filled.
struct Matches {
  const Job& job;
  Purpose purpose;
  bool finds_crossings;
  std::vector<Wait>& waits;
  std::vector<Crossing>& crossings;
};

// The messages to one member. On each channel, the first send goes to the first receive.
class Mailbox {
 public:
  void add_send(const Endpoint& send) {
    (send.is(Endpoint::kCompletion) ? completions_ : sends_).emplace_back(send);
    if (sends_.size() + 4 < sends_.capacity()) __builtin_prefetch(sends_.data() + sends_.size() + 4, 1);
    has_news_ = true;
  }
  void add_receives(std::span<const Endpoint> receives);
  [[nodiscard]] bool has_news() const { return has_news_; }

  // `closed` is by member: those from which nothing more will come. Among thousands of mailboxes, none is
  // still in the cache when its turn comes, so `following` is fetched meanwhile.
  void match(const std::vector<bool>& closed, const Mailbox& following, Matches& matches);

  // Some of the sends that no finished receive took.
  [[nodiscard]] const std::vector<Endpoint>& unreceived() const { return unreceived_; }

 private:
  // The last two times that a message came from one peer, each as the two sides saw it.
  struct alignas(64) Contact {
    int32_t peer = -1;
    int64_t end_ns = 0;
    std::pair<int64_t, int64_t> last_ns;
    std::pair<int64_t, int64_t> before_ns;
  };
  using Contacts = std::array<Contact, 32>;

  void prefetch_contacts() const;
  void pair_up(const Endpoint& send, const Endpoint& receive, Matches& matches);
  void find_late_sender(const Endpoint& send, const Endpoint& receive, Matches& matches);
  void join_halves(const Endpoint& send, const Endpoint& half, Matches& matches);

  std::vector<Endpoint> sends_;
  std::vector<Endpoint> receives_;
  std::vector<Endpoint> completions_;
  // Of the sends that were under way: the completion or the receive, whichever came first.
  std::multimap<std::pair<uint64_t, int64_t>, Endpoint> halves_;
  std::unique_ptr<Contacts> contacts_;
  std::vector<Endpoint> unreceived_;
  uint32_t used_contacts_ = 0;  // a bit for each
  bool has_news_ = false;
};

// The collectives that ranks are in. Their members need not be known: a rank that had not arrived when a call
// returned did not keep it.
class OpenCollectives {
 public:
  void add(std::span<const Endpoint> arrivals);
  // Settles those that all have left by `left_ns`. From `whole_until_ns` on, some ranks are not recorded.
  void settle(int64_t left_ns, int64_t whole_until_ns, Matches& matches);

  // The earliest operation on GPUs whose ranks disagree on what it is.
  [[nodiscard]] const std::vector<Endpoint>& mismatch() const { return mismatch_; }

 private:
  void settle_on_gpus(std::vector<Endpoint>& arrivals, bool is_whole, Matches& matches);

  struct Instance {
    std::vector<Endpoint> arrivals;
    int64_t end_ns = 0;
  };

  std::unordered_map<uint64_t, Instance> open_;
  std::vector<Endpoint> mismatch_;  // by member
};

}  // namespace strait::analysis::waits
