// Adds up, for each late rank, what it ran before the waits that it caused and what the waiting ranks ran.
//
// One wait seldom has more than a sample or two, but the sums over many waits are fair estimates, because
// waits are found from the times of calls and not from samples.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "reading/analysis/causes/observer.h"
#include "reading/analysis/causes/track.h"
#include "reading/analysis/keyed_list.h"

namespace strait::analysis::causes {

// Each of these measures the same time, so their sums stay apart.
enum Source : uint8_t { kSamples, kOtherThreads, kRanges, kSources };

// A stretch counts once for each rank that waited after it.
struct Sums {
  int64_t late_ns = 0;
  int64_t waiting_ns = 0;
  int64_t once_ns = 0;        // the first of these, if no stretch counted twice
  double variance = 0;        // of the excess, in ns squared
  double first_variance = 0;  // the part of that from samples that do not follow one in the same function

  [[nodiscard]] int64_t excess_ns() const { return late_ns - waiting_ns; }
  Sums& operator+=(const Sums& other) {
    late_ns += other.late_ns;
    waiting_ns += other.waiting_ns;
    once_ns += other.once_ns;
    variance += other.variance;
    first_variance += other.first_variance;
    return *this;
  }
};

// One late arrival, or several that were merged to save room.
struct Arrivals {
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  int64_t cost_ns = 0;
  int64_t count = 1;
};

// The waits of about one length, for one rank after one stretch of its work. A rare long wait often has
// another cause than the usual ones.
struct Account {
  int64_t rank = 0;
  uint16_t stretch = 0;
  int64_t cost_ns = 0;
  std::vector<Arrivals> arrivals;  // in order of time
  // The costliest arrival, from when the first rank waited for it.
  int64_t worst_start_ns = 0;
  int64_t worst_end_ns = 0;
  int64_t worst_cost_ns = 0;
  int64_t latest_start_ns = 0;
  int64_t latest_cost_ns = 0;

  int64_t compared_ns = 0;  // the part of the cost that these sums are of
  std::array<std::unordered_map<SpotId, Sums>, kSources> sums;
};

// The part of a wait that is the late member's own doing, and when each of the two worked before it.
struct Lateness {
  std::array<int32_t, 2> members;  // these three are by Role
  std::array<int64_t, 2> since_ns;
  std::array<int64_t, 2> until_ns;
  int64_t cost_ns;
  uint16_t stretch;
};

class Ledger {
 public:
  Ledger(const trace::Recording& recording, std::span<const trace::Location> locations)
      : spots_(recording, locations) {}

  // The jobs of a recording come one after another. `processes` is by member.
  void start_job(std::span<const trace::Process* const> processes);
  // The members may come in any order.
  void add(std::span<const Observation> observations);
  // In order of time.
  void add(const Lateness& lateness);
  // All calls that ended by then have been read.
  void settle(int64_t ended_ns);

  [[nodiscard]] const Spots& spots() const { return spots_; }
  [[nodiscard]] const std::deque<Account>& accounts() const { return accounts_; }
  // By rank: its time at each spot in the whole run.
  using Totals = std::array<std::unordered_map<SpotId, int64_t>, kSources>;
  [[nodiscard]] const std::map<int64_t, Totals>& totals() const { return totals_; }

 private:
  struct Member {
    int64_t rank;
    bool is_sampled;
    Totals* totals;
    KeyedList<uint32_t, Account*> accounts;
    std::array<Track, kSources> tracks;
    std::vector<Observation> unsorted;
    std::vector<SpotId> ranges{kNoSpot};
    int64_t late_until_ns = 0;  // the end of its last stretch as the late rank
  };
  struct Comparison {
    Lateness lateness;
    Account* account;
  };

  void file(Member& member, const Observation& observation);
  void note_arrival(Account& account, const Lateness& lateness);
  void compare(const Comparison& comparison);
  void forget_lesser_sums();

  Spots spots_;
  std::vector<Member> members_;
  std::deque<Account> accounts_;
  std::map<int64_t, Totals> totals_;
  std::deque<Comparison> pending_;
  std::array<bool, kSources> has_source_{};
  bool may_be_observed_ = false;
  size_t sums_ = 0;
  size_t arrivals_ = 0;
  size_t most_arrivals_ = size_t{1} << 16U;  // of one account
};

}  // namespace strait::analysis::causes
