#include "reading/analysis/causes/ledger.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace strait::analysis::causes {
namespace {

// A wait that is a smaller part than this of the work before it would add only noise to the sums. All such
// waits together are too little for a finding.
constexpr int64_t kLeastPartOfWork = 64;
// Samples reach the log this long after their time at most.
constexpr int64_t kSampleDelayNs = 200'000'000;
// A sleep is seen only at a look, and those are about this far apart.
constexpr int64_t kSleepErrorNs = 10'000'000;

// These bound the memory, at 15 to 60 MB each, whatever the ranks and the length of the run.
constexpr size_t kMostPending = size_t{1} << 18U;
constexpr size_t kMostSums = size_t{1} << 18U;
constexpr size_t kMostArrivals = size_t{1} << 18U;
constexpr size_t kMostSightings = size_t{1} << 20U;

int64_t error_ns(const Sighting& sighting) {
  switch (sighting.kind) {
    case Sighting::Kind::kInstant: return sighting.time_ns;
    case Sighting::Kind::kSleep: return std::min(sighting.time_ns, kSleepErrorNs);
    case Sighting::Kind::kExact: break;
  }
  return 0;
}

// Merges neighbours that together span little more than their share of the time. Returns how many have gone.
size_t condense(std::vector<Arrivals>& arrivals, size_t most) {
  if (arrivals.size() <= most) return 0;
  const int64_t span_ns =
      (arrivals.back().last_ns - arrivals.front().first_ns) / static_cast<int64_t>(most / 4);
  auto kept = arrivals.begin();
  for (auto next = kept + 1; next != arrivals.end(); ++next) {
    if (next->last_ns - kept->first_ns > span_ns) {
      *++kept = *next;
    } else {
      *kept = {kept->first_ns, next->last_ns, kept->cost_ns + next->cost_ns, kept->count + next->count};
    }
  }
  const auto gone = static_cast<size_t>(arrivals.end() - ++kept);
  arrivals = {arrivals.begin(), kept};
  return gone;
}

}  // namespace

void Ledger::start_job(std::span<const trace::Process* const> processes) {
  members_.clear();
  may_be_observed_ = false;
  for (const trace::Process* process : processes) {
    members_.push_back({process->rank, !process->sampled_threads.empty(), &totals_[process->rank]});
    may_be_observed_ |= !process->sampled_threads.empty() || !process->named.empty();
  }
}

void Ledger::add(std::span<const Observation> observations) {
  for (const Observation& observation : observations) {
    members_[observation.member].unsorted.push_back(observation);
  }
}

void Ledger::file(Member& member, const Observation& observation) {
  using enum Observation::Kind;
  const auto& [end_ns, time_ns, index, subject, outer_range, kind] = observation;
  if (kind == kNewRange) return member.ranges.push_back(spots_.of_range(member.ranges[outer_range], subject));
  const SpotId spot = kind == kInRange ? member.ranges[subject] : spots_.of_sample(subject, kind == kAsleep);
  if (spot == kNoSpot || time_ns <= 0) return;
  const Source source = kind == kInRange ? kRanges : kind == kOtherThread ? kOtherThreads : kSamples;
  has_source_[source] = true;
  (*member.totals)[source][spot] += time_ns;
  Track& track = member.tracks[source];
  const Sighting* before = track.latest();
  const bool is_repeat = kind == kRunning && before != nullptr &&
                         end_ns - before->end_ns < time_ns + time_ns / 2 &&
                         spots_.are_alike(before->spot, spot);
  track.add({end_ns, time_ns, spot,
             kind == kInRange  ? Sighting::Kind::kExact
             : kind == kAsleep ? Sighting::Kind::kSleep
                               : Sighting::Kind::kInstant,
             is_repeat});
}

void Ledger::note_arrival(Account& account, const Lateness& lateness) {
  const int64_t arrival_ns = lateness.until_ns[kLate];
  std::vector<Arrivals>& arrivals = account.arrivals;
  if (arrivals.empty() || arrival_ns > arrivals.back().last_ns) {
    arrivals.push_back({arrival_ns, arrival_ns});
    account.latest_start_ns = arrival_ns;
    account.latest_cost_ns = 0;
    ++arrivals_;
  }
  arrivals.back().cost_ns += lateness.cost_ns;
  account.cost_ns += lateness.cost_ns;
  account.latest_start_ns = std::min(account.latest_start_ns, lateness.until_ns[kWaiting]);
  account.latest_cost_ns += lateness.cost_ns;
  if (account.latest_cost_ns > account.worst_cost_ns) {
    account.worst_start_ns = account.latest_start_ns;
    account.worst_end_ns = arrivals.back().last_ns;
    account.worst_cost_ns = account.latest_cost_ns;
  }
  arrivals_ -= condense(arrivals, most_arrivals_);
  constexpr size_t kFewestArrivals = 8;
  if (arrivals_ <= kMostArrivals || most_arrivals_ == kFewestArrivals) return;
  most_arrivals_ /= 2;
  for (Account& each : accounts_) arrivals_ -= condense(each.arrivals, most_arrivals_);
}

void Ledger::add(const Lateness& lateness) {
  if (lateness.cost_ns <= (lateness.until_ns[kLate] - lateness.since_ns[kLate]) / kLeastPartOfWork) return;
  Member& member = members_[lateness.members[kLate]];
  const auto power_of_16 = static_cast<uint32_t>(std::bit_width(static_cast<uint64_t>(lateness.cost_ns))) / 4;
  Account*& account = member.accounts[power_of_16 << 16U | lateness.stretch];
  if (account == nullptr) account = &accounts_.emplace_back(Account{member.rank, lateness.stretch});
  note_arrival(*account, lateness);
  if (may_be_observed_) pending_.push_back({lateness, account});
}

// Only the ends of a run of sightings in one function are uncertain, so only its first adds to the variance.
// Where functions take turns faster than samples come, that is the variance of counting.
void Ledger::compare(const Comparison& comparison) {
  const Lateness& lateness = comparison.lateness;
  Member& late = members_[lateness.members[kLate]];
  // All that a rank does would seem to be excess beside one that was not sampled.
  if (late.is_sampled != members_[lateness.members[kWaiting]].is_sampled) return;
  const int64_t new_since_ns = std::max(lateness.since_ns[kLate], late.late_until_ns);
  late.late_until_ns = std::max(late.late_until_ns, lateness.until_ns[kLate]);

  comparison.account->compared_ns += lateness.cost_ns;
  for (size_t source = 0; source < kSources; ++source) {
    if (!has_source_[source]) continue;
    std::unordered_map<SpotId, Sums>& by_spot = comparison.account->sums[source];
    sums_ -= by_spot.size();
    for (const Role role : {kLate, kWaiting}) {
      SpotId previous = kNoSpot;
      const auto add = [&](Sighting& sighting) {
        Sums& sums = by_spot[sighting.spot];
        const uint32_t uses = sighting.uses[role]++;
        (role == kLate ? sums.late_ns : sums.waiting_ns) +=
            sighting.time_within_ns(lateness.since_ns[role], lateness.until_ns[role]);
        if (role == kLate) sums.once_ns += sighting.time_within_ns(new_since_ns, lateness.until_ns[kLate]);
        if (previous == kNoSpot || !spots_.are_alike(previous, sighting.spot)) {
          // The error of a sighting that counts n times is n times as large.
          const auto error = static_cast<double>(error_ns(sighting));
          const double variance = (2.0 * uses + 1) * error * error;
          sums.variance += variance;
          if (!sighting.is_repeat) sums.first_variance += variance;
        }
        previous = sighting.spot;
      };
      Track& track = members_[lateness.members[role]].tracks[source];
      track.for_each_within(lateness.since_ns[role], lateness.until_ns[role], add);
    }
    sums_ += by_spot.size();
  }
  if (sums_ > kMostSums) forget_lesser_sums();
}

// The accounts that cost least start again. They are judged together with others, which then speak for them.
void Ledger::forget_lesser_sums() {
  std::vector<Account*> accounts;
  accounts.reserve(accounts_.size());
  for (Account& account : accounts_) accounts.push_back(&account);
  std::ranges::stable_sort(accounts, {}, &Account::cost_ns);
  for (Account* account : accounts) {
    if (sums_ <= kMostSums / 2) break;
    for (const auto& by_spot : std::exchange(account->sums, {})) sums_ -= by_spot.size();
    account->compared_ns = 0;
  }
}

void Ledger::settle(int64_t ended_ns) {
  if (!may_be_observed_) return;
  const int64_t now_ns = pending_.empty() ? ended_ns : pending_.front().lateness.until_ns[kLate];
  const size_t most = std::max<size_t>(kMostSightings / members_.size(), 256);
  for (Member& member : members_) {
    for (const Observation& observation : std::exchange(member.unsorted, {})) file(member, observation);
    for (Track& track : member.tracks) track.tidy(now_ns, most);
  }
  for (; !pending_.empty(); pending_.pop_front()) {
    const bool is_due = pending_.front().lateness.until_ns[kLate] <= ended_ns - kSampleDelayNs;
    if (!is_due && pending_.size() <= kMostPending) break;
    compare(pending_.front());
  }
}

}  // namespace strait::analysis::causes
