#include "recording/probes/sampling/looks.h"

#include <algorithm>
#include <utility>

#include "recording/probes/sampling/options.h"
#include "recording/probes/sampling/timer.h"
#include "recording/probes/sampling/waiting.h"
#include "recording/record/clock.h"

namespace strait::sampling {
namespace {

// Looks earn this part of the time that passes. What they have saved pays for a short run in full detail, and
// the deeper they are in debt, the further apart they come.
constexpr int64_t kBudgetDivisor = 250;
constexpr int64_t kMostCreditNs = 30'000'000;
constexpr int64_t kMostDebtNs = 10'000'000;
constexpr int64_t kPeriodInMostDebtNs = 250'000'000;
// What the collector cannot time: its own waking.
constexpr int64_t kWakingNs = 20'000;
// A look that takes longer has lost its core.
constexpr int64_t kLongestLookNs = 1'000'000;

constexpr int kMostCloseThreads = 8;
constexpr int64_t kCloseAfterWorkNs = 10 * kSecondNs;

// A thread that has not changed for some time is left alone for this part of that time.
constexpr int64_t kBackOffDivisor = 8;
constexpr int64_t kOthersShortestPeriodNs = 100'000'000;
constexpr int64_t kOthersLongestPeriodNs = 2 * kSecondNs;
constexpr int kMostOthersInATurn = 16;

struct Budget {
  int64_t credit_ns;
  int64_t counted_boot_ns;
  int64_t others_boot_ns;  // their last turn
} budget;

int64_t since(uint64_t boot_ns, int64_t now_ns) { return now_ns - static_cast<int64_t>(boot_ns); }

void look(SampledThread& thread) {
  const uint64_t start_ns = record::boot_time_ns();
  look_for_sleep(thread);
  budget.credit_ns -= std::min(since(start_ns, static_cast<int64_t>(record::boot_time_ns())), kLongestLookNs);
}

void earn_credit(int64_t now_ns) {
  const int64_t earned_ns = (now_ns - std::exchange(budget.counted_boot_ns, now_ns)) / kBudgetDivisor;
  budget.credit_ns = std::clamp(budget.credit_ns + earned_ns - kWakingNs, -kMostDebtNs, kMostCreditNs);
}

int64_t affordable_period_ns() {
  return options.is_by_default ? -budget.credit_ns * (kPeriodInMostDebtNs / kMostDebtNs) : 0;
}

int64_t close_look_due_ns(const Waiting& waiting) {
  const auto seen_ns = static_cast<int64_t>(waiting.seen_boot_ns);
  const int64_t asleep_ns = waiting.stack != 0 ? since(waiting.ran_boot_ns, seen_ns) : 0;
  return seen_ns + std::max({options.look_period_ns, affordable_period_ns(),
                             std::min(asleep_ns / kBackOffDivisor, kLogPeriodNs)});
}

int64_t other_look_due_ns(const Waiting& waiting) {
  const auto seen_ns = static_cast<int64_t>(waiting.seen_boot_ns);
  return seen_ns + std::clamp(since(waiting.worked_boot_ns, seen_ns) / kBackOffDivisor,
                              kOthersShortestPeriodNs, kOthersLongestPeriodNs);
}

SampledThread* most_overdue_other(int64_t now_ns) {
  SampledThread* found = nullptr;
  int64_t earliest_ns = now_ns;
  for (SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next) {
    const int64_t due_ns = other_look_due_ns(thread->waiting);
    if (thread->is_followed_closely || thread->is_replaced || thread->is_ending || due_ns >= earliest_ns) {
      continue;
    }
    found = thread;
    earliest_ns = due_ns;
  }
  return found;
}

}  // namespace

bool has_something_to_look_for() {
  return options.is_real_time() && (options.has_timers || python::is_loaded);
}

int64_t look_closely(int64_t now_ns) {
  earn_credit(now_ns);
  int64_t next_ns = INT64_MAX;
  int callers = 0;
  for (SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next) {
    if (thread->is_replaced) continue;
    const bool calls =
        thread->makes_calls && since(thread->waiting.worked_boot_ns, now_ns) < kCloseAfterWorkNs;
    // By default only the first thread has no start routine.
    thread->is_followed_closely =
        !options.is_by_default || thread->routine == 0 || (calls && ++callers <= kMostCloseThreads);
    if (!thread->is_followed_closely) continue;
    // Looks that are nearly due share a waking.
    if (close_look_due_ns(thread->waiting) <= now_ns + options.look_period_ns / 2) look(*thread);
    const int64_t due_ns = close_look_due_ns(thread->waiting);
    next_ns = std::min(next_ns, due_ns > now_ns ? due_ns : now_ns + options.look_period_ns);
  }
  return next_ns;
}

void look_at_others(int64_t now_ns) {
  if (!options.is_by_default) return;
  if (!wants_stacks_at(now_ns)) {
    // Such a look costs nothing, and keeps the time until the next one out of the samples.
    for (SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next) {
      look_for_sleep(*thread);
    }
    return;
  }
  if (budget.credit_ns < 0 && now_ns - budget.others_boot_ns < kPeriodInMostDebtNs) return;
  budget.others_boot_ns = now_ns;
  // Half of the credit is kept for the close looks.
  for (int left = budget.credit_ns > kMostCreditNs / 2 ? kMostOthersInATurn : 1; left > 0; --left) {
    SampledThread* thread = most_overdue_other(now_ns);
    if (thread == nullptr) return;
    look(*thread);
  }
}

}  // namespace strait::sampling
