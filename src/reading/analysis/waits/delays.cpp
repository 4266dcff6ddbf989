#include "reading/analysis/waits/delays.h"

#include <algorithm>
#include <set>
#include <utility>

#include "reading/analysis/endpoints/gpu_operation.h"
#include "reading/trace/contexts.h"

namespace strait::analysis::waits {
namespace {

using causes::Account;
using causes::Claim;
using causes::Culprit;

// The calls that one stretch of a rank's work holds up.
struct Stretch {
  Delay delay;
  std::vector<const Account*> accounts;
  int64_t claimed_ns = 0;  // of its direct waits
  Delay* first_claimant = nullptr;
};

void add(Origin& sum, const Origin& origin) {
  if (sum.rank < 0) {
    sum = origin;
    return;
  }
  sum.direct_ns += origin.direct_ns;
  sum.passed_ns += origin.passed_ns;
  sum.times_late += origin.times_late;
  sum.waited_in.add(origin.waited_in.value, origin.waited_in.lead);
  sum.passed_by.add(origin.passed_by.value, origin.passed_by.lead);
}

// Takes `part` / `whole` of each call's cost.
void add_part(Delay& delay, const Delay& other, int64_t part, int64_t whole) {
  for (auto [where, origin] : other.calls) {
    for (int64_t* time_ns :
         {&origin.direct_ns, &origin.passed_ns, &origin.waited_in.lead, &origin.passed_by.lead}) {
      *time_ns = scaled(*time_ns, part, whole);
    }
    add(delay.calls[where], origin);
    add(delay.sum, origin);
  }
}

class Gatherer {
 public:
  Gatherer(const Evidence& evidence, const Blame& blame, int64_t total_ns)
      : evidence_(evidence), blame_(blame), total_ns_(total_ns) {}

  Delays gather() && {
    for (const Origin& origin : blame_.origins) {
      if (origin.rank < 0 || origin.cost_ns() == 0) continue;
      const Where where{origin.kind, evidence_.recording.functions[origin.call.function].name,
                        evidence_.locations[origin.call.site].label};
      Delay& delay = ranks_[origin.rank][origin.stretch].delay;
      add(delay.calls[where], origin);
      add(delay.sum, origin);
    }
    if (ranks_.empty()) return {};
    for (const Account& account : blame_.ledger->accounts()) {
      ranks_.at(account.rank).at(account.stretch).accounts.push_back(&account);
    }
    // Ranks that share the blame may each have too few samples, and enough together.
    std::vector<int64_t> others;
    for (const auto& [rank, stretches] : ranks_) {
      if (!explain({&rank, 1})) others.push_back(rank);
    }
    if (others.size() > 1) explain(others);
    set_small_leftovers_aside();
    gather_by_call();
    for (auto& [function, by_rank] : by_function_) delays_.groups.push_back(std::move(by_rank));
    return std::move(delays_);
  }

 private:
  // False if no culprit was found for the waits for these ranks.
  bool explain(std::span<const int64_t> ranks) {
    std::vector<const Account*> accounts;
    std::set<uint32_t> sites;
    Origin all;
    for (const int64_t rank : ranks) {
      for (const auto& [key, stretch] : ranks_.at(rank)) {
        accounts.insert(accounts.end(), stretch.accounts.begin(), stretch.accounts.end());
        add(all, stretch.delay.sum);
        for (const auto& [where, origin] : stretch.delay.calls) sites.insert(origin.call.site);
      }
    }
    if (!is_notable(all.cost_ns(), total_ns_)) return false;
    std::set<std::string> drivers;
    for (const uint32_t site : sites) {
      for (const trace::Frame* frame : trace::context_of(evidence_.recording, evidence_.locations, site)) {
        drivers.insert(frame->function);
      }
    }
    const int64_t least_ns = scaled(least_notable_ns(total_ns_), all.direct_ns, all.cost_ns());
    std::vector<Culprit> found = causes::find_culprits({*blame_.ledger, accounts, drivers, least_ns});
    // That may be a wait for other ranks, so it is never named. Its share is still no other function's.
    std::erase_if(found, [&](const Culprit& culprit) {
      return culprit.suspect.manner == causes::Manner::kWaitingForGpu &&
             std::ranges::any_of(evidence_.recording.processes, endpoints::calls_gpu_collectives);
    });
    for (Culprit& culprit : found) charge(delays_.culprits.emplace_back(std::move(culprit)));
    return !found.empty();
  }

  void charge(const Culprit& culprit) {
    std::map<std::pair<int64_t, uint16_t>, int64_t> by_stretch_ns;
    std::map<int64_t, Delay>& by_rank = by_function_[culprit.suspect.function];
    for (const Claim& claim : culprit.claims) {
      by_stretch_ns[{claim.account->rank, claim.account->stretch}] += claim.cost_ns;
      Delay& delay = by_rank[claim.account->rank];
      delay.claims.push_back(claim);
      if (delay.culprit == nullptr) delay.culprit = &culprit;
    }
    for (const auto& [key, cost_ns] : by_stretch_ns) {
      Stretch& stretch = ranks_.at(key.first).at(key.second);
      add_part(by_rank[key.first], stretch.delay, cost_ns, stretch.delay.sum.direct_ns);
      stretch.claimed_ns += cost_ns;
      if (stretch.first_claimant == nullptr) stretch.first_claimant = &by_rank[key.first];
    }
  }

  // What is left beside a culprit is mostly a little of everything, and no cause of its own.
  void set_small_leftovers_aside() {
    for (auto& [rank, stretches] : ranks_) {
      for (auto& [key, stretch] : stretches) {
        const Origin& sum = stretch.delay.sum;
        if (stretch.first_claimant == nullptr || stretch.claimed_ns < sum.direct_ns * 2 / 3) continue;
        const int64_t left_ns = sum.direct_ns - std::exchange(stretch.claimed_ns, sum.direct_ns);
        stretch.first_claimant->beside_ns += scaled(sum.cost_ns(), left_ns, sum.direct_ns);
      }
    }
  }

  static void add_unclaimed(Delay& delay, const Stretch& stretch) {
    const int64_t whole_ns = std::max<int64_t>(stretch.delay.sum.direct_ns, 1);
    const int64_t left_ns = std::max<int64_t>(whole_ns - stretch.claimed_ns, 0);
    add_part(delay, stretch.delay, left_ns, whole_ns);
    delay.is_leftover |= stretch.claimed_ns != 0;
    for (const Account* account : stretch.accounts) {
      delay.claims.push_back({account, scaled(account->cost_ns, left_ns, whole_ns)});
    }
  }

  // A wrapper has many callers. Those that cost too little for findings of their own count as one.
  void gather_by_call() {
    std::map<Where, std::map<int64_t, Delay>> by_call;
    for (const auto& [rank, stretches] : ranks_) {
      std::map<Where, Delay> by_context;
      for (const auto& [key, stretch] : stretches) {
        add_unclaimed(by_context[stretch.delay.main_call().first], stretch);
      }
      for (const auto& [key, stretch] : stretches) {
        auto [where, origin] = std::pair<Where, Origin>(stretch.delay.main_call());
        if (!is_notable(by_context[where].cost_ns(), total_ns_)) {
          std::get<std::string>(where) = trace::label_of(evidence_.locations[origin.call.site].frames.back());
        }
        add_unclaimed(by_call[where][rank], stretch);
      }
    }
    for (auto& [where, by_rank] : by_call) delays_.groups.push_back(std::move(by_rank));
  }

  const Evidence& evidence_;
  const Blame& blame_;
  int64_t total_ns_;
  std::map<int64_t, std::map<uint16_t, Stretch>> ranks_;
  std::map<uint32_t, std::map<int64_t, Delay>> by_function_;
  Delays delays_;
};

}  // namespace

const std::pair<const Where, Origin>& Delay::main_call() const {
  return *std::ranges::max_element(calls, {}, [](const auto& call) { return call.second.cost_ns(); });
}

Delays gather_delays(const Evidence& evidence, const Blame& blame, int64_t total_ns) {
  return Gatherer(evidence, blame, total_ns).gather();
}

}  // namespace strait::analysis::waits
