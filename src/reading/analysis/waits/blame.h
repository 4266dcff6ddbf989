// Follows each wait back to the rank whose own work caused it.
//
// A rank that arrives late has, since it was last in step with the one that waits, either worked longer or
// waited longer. The first is its own doing. The second it only passes on, and that part goes to the origins
// of those earlier waits. Waits are taken in order of time, so those origins are known by then. Time without
// a core is passed on like a wait, to an origin that is no rank.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "reading/analysis/causes/ledger.h"
#include "reading/analysis/finding.h"
#include "reading/analysis/keyed_list.h"
#include "reading/analysis/waits/rank_reader.h"
#include "reading/analysis/waits/wait_history.h"
#include "reading/analysis/waits/wait_queue.h"

namespace strait::analysis::waits {

// A call that a rank reaches late.
struct Origin {
  int64_t rank = -1;
  Wait::Kind kind = Wait::Kind::kUnknown;
  uint16_t stretch = 0;
  CallSite call;
  int64_t direct_ns = 0;  // waits for this very call
  int64_t passed_ns = 0;  // waits for ranks that it had held up
  int64_t uncharged_ns = 0;
  uint64_t waits = 0;
  uint64_t times_late = 0;
  int64_t last_late_ns = 0;
  Majority<CallSite> waited_in;
  Majority<int64_t> passed_by;

  [[nodiscard]] int64_t cost_ns() const { return direct_ns + passed_ns; }
};

// The first origins are no rank's. The second is time inside a call that neither a wait nor the bytes
// explain, and the third is time in which a rank could have gone on and had no core.
enum SharedOrigin : uint8_t { kUnknownOrigin, kStalledOrigin, kNoCoreOrigin, kFirstRankOrigin };

struct Blame {
  std::vector<Origin> origins = std::vector<Origin>(kFirstRankOrigin);
  std::vector<RankSummary> summaries;
  std::map<int64_t, int64_t> waited_ns;  // by rank
  std::map<int64_t, int64_t> critical_ns;
  std::map<int64_t, int64_t> no_core_ns;  // in its own work, and in calls that had nothing left to wait for
  std::vector<ChargedWait> charged;
  CriticalPath critical_path;
  std::unique_ptr<causes::Ledger> ledger;  // null if there was no job
};

class Blamer {
 public:
  Blamer(const Job& job, std::span<const trace::Location> locations, Blame& blame);

  void add(std::span<const Wait> waits) { pending_.add(waits); }
  void observe(std::span<const causes::Observation> observations) { blame_.ledger->add(observations); }
  // Takes the waits of the calls that have ended by then.
  void settle(int64_t ended_ns);
  // `lives` is by member.
  void finish(std::span<const RankSummary> summaries);

 private:
  struct Share {
    uint32_t origin;
    int64_t time_ns;
  };
  struct Member {
    int64_t rank;
    WaitHistory history;
    KeyedList<uint64_t, uint32_t> origins;    // by a hash of the call, the kind and the stretch
    KeyedList<uint32_t, int64_t> charged_ns;  // by site
    int64_t start_ns = 0;
    int64_t waited_ns = 0;
    int64_t no_core_ns = 0;
  };

  void prefetch(const Wait& wait) const;
  void settle_call(std::span<const Wait* const> rivals);
  void settle_wait(const Wait& wait, const Wait* less_work = nullptr);
  void settle_hold_ups(const Wait* no_core, const Wait* stall, int64_t waited_until_ns);
  Share blame_the_busiest(const Wait& wait, const Wait& less_work);
  void share_out(const Wait& wait, int64_t time_ns);
  void add_shares(const PastWait& past, int64_t time_ns, int64_t sign);
  uint32_t origin_of(const Wait& wait);
  void look_for_cause(const Wait& wait, int64_t cost_ns);
  [[nodiscard]] int64_t in_window(int64_t time_ns, int64_t start_ns, int64_t end_ns) const;
  void charge(const Wait& wait, Share share, bool is_direct);

  Blame& blame_;
  trace::Window window_;
  std::vector<Member> members_;
  WaitQueue pending_;
  std::vector<Share> shares_;  // of the wait in hand; a direct one comes last
  bool has_direct_share_ = false;
  int64_t in_step_ns_ = 0;  // when its two ranks last were, or 0 if their histories do not say
  PathTree paths_;
};

}  // namespace strait::analysis::waits
