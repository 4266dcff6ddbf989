#include "reading/analysis/causes/culprits.h"

#include <algorithm>
#include <cmath>

#include "reading/analysis/finding.h"
#include "reading/trace/contexts.h"

namespace strait::analysis::causes {
namespace {

// Accounts that are judged together.
struct Pool {
  std::vector<const Account*> accounts;
  int64_t cost_ns = 0;
  int64_t compared_ns = 0;
  std::map<SpotId, Sums> sums;

  void add(const Account& account, Source source) {
    accounts.push_back(&account);
    cost_ns += account.cost_ns;
    compared_ns += account.compared_ns;
    for (const auto& [spot, each] : account.sums[source]) sums[spot] += each;
  }
};

Pool pool_of(std::span<const Account* const> accounts, Source source) {
  Pool pool;
  for (const Account* account : accounts) pool.add(*account, source);
  return pool;
}

// The waits are known exactly and the excesses only roughly, so the waits are shared in proportion. That is
// not done where the excesses are clearly too small, since something that was not seen explains the rest.
void share_out(const Pool& pool, std::span<Culprit> culprits) {
  std::vector<Sums> parts(culprits.size() + 1);  // the last is everything else
  for (const auto& [spot, sums] : pool.sums) {
    const auto owner = std::ranges::find_if(
        culprits, [id = spot](const Culprit& each) { return each.suspect.spots.contains(id); });
    parts[owner - culprits.begin()] += sums;
  }
  Sums all;
  for (Sums& part : parts) {
    if (!is_significant(part, 1)) part = {};
    all += part;
  }
  const int64_t doubt_ns = static_cast<int64_t>(3 * std::sqrt(all.variance)) + pool.compared_ns / 50;
  const bool is_too_small = all.excess_ns() < pool.compared_ns - doubt_ns;
  const bool is_too_large = all.excess_ns() > pool.compared_ns + doubt_ns;
  const int64_t whole_ns = is_too_small ? pool.compared_ns : all.excess_ns();
  for (size_t i = 0; i < culprits.size(); ++i) {
    if (parts[i].excess_ns() == 0) continue;
    const Sums& sums = culprits[i].suspect.sums;
    for (const Account* account : pool.accounts) {
      const int64_t cost_ns = scaled(account->cost_ns, parts[i].excess_ns(), whole_ns);
      // The waiting ranks may do other work meanwhile, and then wait for less than the excess.
      const int64_t excess_ns =
          is_too_large ? scaled(account->cost_ns, parts[i].excess_ns(), pool.compared_ns) : cost_ns;
      culprits[i].claims.push_back({account, cost_ns, scaled(excess_ns, sums.once_ns, sums.late_ns)});
    }
  }
}

void sum_by_rank(const Ledger& ledger, Culprit& culprit) {
  std::unordered_map<SpotId, bool> is_inside;
  for (const auto& [rank, totals] : ledger.totals()) {
    int64_t sum_ns = 0;
    for (const auto& [spot, time_ns] : totals[culprit.source]) {
      const auto [entry, is_new] = is_inside.try_emplace(spot);
      if (is_new) {
        entry->second =
            std::ranges::count(ledger.spots().path_to(spot), culprit.suspect.function, &Spot::function) != 0;
      }
      if (entry->second) sum_ns += time_ns;
    }
    culprit.time_by_rank_ns[rank] = sum_ns;
  }
}

// The same work never takes quite the same time. A small excess counts only if the whole run shows it too.
bool is_jitter(const Culprit& culprit) {
  const Sums& sums = culprit.suspect.sums;
  if (sums.excess_ns() > sums.late_ns / 5) return false;
  int64_t all_ns = 0;
  for (const auto& [rank, time_ns] : culprit.time_by_rank_ns) all_ns += time_ns;
  const int64_t cost_ns = culprit.cost_ns();
  int64_t late_ns = 0;
  for (const Claim& claim : culprit.claims) {
    late_ns += scaled(culprit.time_by_rank_ns.at(claim.account->rank), claim.cost_ns, cost_ns);
  }
  const int64_t others_ns = scaled(all_ns - late_ns, 1, std::ssize(culprit.time_by_rank_ns) - 1);
  return late_ns - others_ns < scaled(late_ns, sums.excess_ns(), 2 * sums.late_ns);
}

std::vector<Culprit> find_in(const Inquiry& inquiry, Source source) {
  const Pool all = pool_of(inquiry.accounts, source);
  // A sampled excess is rough, and the cost decides.
  const int64_t least_ns = scaled(inquiry.least_cost_ns / 2, all.compared_ns, all.cost_ns);
  std::vector<Culprit> culprits;
  for (Suspect& suspect : find_suspects({inquiry.ledger.spots(), all.sums, inquiry.drivers, least_ns})) {
    culprits.push_back({std::move(suspect), source});
  }
  if (culprits.empty()) return {};
  Pool lesser;
  for (const Account* account : inquiry.accounts) {
    if (account->cost_ns >= all.cost_ns / 10 && account->compared_ns != 0) {
      share_out(pool_of({&account, 1}, source), culprits);
    } else {
      lesser.add(*account, source);
    }
  }
  share_out(lesser, culprits);
  std::erase_if(culprits, [&](const Culprit& each) { return each.cost_ns() < inquiry.least_cost_ns; });
  for (Culprit& culprit : culprits) sum_by_rank(inquiry.ledger, culprit);
  std::erase_if(culprits, is_jitter);
  std::ranges::stable_sort(culprits, std::greater(), &Culprit::cost_ns);
  return culprits;
}

int64_t cost_of(std::span<const Culprit> culprits) {
  int64_t cost_ns = 0;
  for (const Culprit& culprit : culprits) cost_ns += culprit.cost_ns();
  return cost_ns;
}

// A thread that waits for others is not where the time goes.
void look_at_other_threads(const Inquiry& inquiry, Culprit& culprit) {
  std::vector<const Account*> accounts;
  accounts.reserve(culprit.claims.size());
  for (const Claim& claim : culprit.claims) accounts.push_back(claim.account);
  const Pool pool = pool_of(accounts, kOtherThreads);
  const int64_t least_ns = scaled(culprit.cost_ns() / 2, pool.compared_ns, pool.cost_ns);
  std::vector<Suspect> suspects = find_suspects({inquiry.ledger.spots(), pool.sums, {}, least_ns});
  if (suspects.empty() || suspects.front().manner == Manner::kWaitingForThreads) return;
  culprit.waiting_in = culprit.suspect.frame;
  culprit.suspect = std::move(suspects.front());
  culprit.source = kOtherThreads;
  sum_by_rank(inquiry.ledger, culprit);
}

// A range has no line. But samples that are too few to prove an excess still show one in a function of its
// name.
std::vector<Culprit> with_sampled_lines(const Inquiry& inquiry, std::vector<Culprit> ranges) {
  const Pool pool = ranges.empty() ? Pool{} : pool_of(inquiry.accounts, kSamples);
  for (Culprit& culprit : ranges) {
    std::map<int, Suspect::Part> by_line;
    for (const auto& [leaf, sums] : pool.sums) {
      const trace::Frame* innermost = nullptr;
      for (const Spot* spot : inquiry.ledger.spots().path_to(leaf)) {
        if (spot->frame->function == culprit.suspect.frame->function) innermost = spot->frame;
      }
      if (innermost == nullptr || innermost->line == 0) continue;
      by_line.try_emplace(innermost->line, Suspect::Part{innermost}).first->second.excess_ns +=
          sums.excess_ns();
    }
    int64_t most_ns = 0;
    for (const auto& [line, part] : by_line) {
      if (part.excess_ns <= most_ns) continue;
      most_ns = part.excess_ns;
      culprit.suspect.frame = part.frame;
    }
  }
  return ranges;
}

}  // namespace

int64_t Culprit::cost_ns() const {
  int64_t sum_ns = 0;
  for (const Claim& claim : claims) sum_ns += claim.cost_ns;
  return sum_ns;
}

// Samples give a line, so they come first unless ranges explain much more, or give a name where samples have
// none.
std::vector<Culprit> find_culprits(const Inquiry& inquiry) {
  std::vector<Culprit> sampled = find_in(inquiry, kSamples);
  std::vector<Culprit> ranges = find_in(inquiry, kRanges);
  if (sampled.empty() || cost_of(sampled) < cost_of(ranges) * 2 / 3) {
    return with_sampled_lines(inquiry, std::move(ranges));
  }
  for (Culprit& culprit : sampled) {
    const Manner manner = culprit.suspect.manner;
    if (manner == Manner::kWaitingForThreads || manner == Manner::kBlocked) {
      look_at_other_threads(inquiry, culprit);
    }
  }
  if (cost_of(ranges) < cost_of(sampled) * 2 / 3) return sampled;
  const trace::Frame& frame = *sampled.front().suspect.frame;
  if (!has_name(frame) || (frame.line == 0 && inquiry.drivers.contains(frame.function))) return ranges;
  if (sampled.size() == 1 && ranges.size() == 1) sampled.front().range = ranges.front().suspect.frame;
  return sampled;
}

bool has_enough_samples(std::span<const Account* const> accounts) {
  const Pool pool = pool_of(accounts, kSamples);
  Sums half{.late_ns = pool.compared_ns / 2};
  for (const auto& [spot, sums] : pool.sums) half.variance += sums.variance;
  // Where the work is too short to be sampled, there is no variance either.
  constexpr int64_t kLeastSampledNs = 100'000'000;
  return half.late_ns >= kLeastSampledNs && is_significant(half, 3);
}

}  // namespace strait::analysis::causes
