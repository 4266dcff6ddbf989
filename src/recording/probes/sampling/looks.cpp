#include "recording/probes/sampling/looks.h"

#include <algorithm>
#include <utility>

#include "recording/probes/sampling/options.h"
#include "recording/probes/sampling/timer.h"
#include "recording/probes/sampling/waiting.h"
#include "recording/record/clock.h"
#include "recording/record/system.h"

namespace strait::sampling {
namespace {

// Looks earn this part of the time that passes. What they have saved pays for a short run in full detail.
constexpr int64_t kBudgetDivisor = 300;
constexpr int64_t kMostCreditNs = 30'000'000;
constexpr int64_t kPeriodInDebtNs = 250'000'000;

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
  int64_t counted_cpu_ns;
  int64_t others_boot_ns;  // their last turn
} budget;

int64_t since(uint64_t boot_ns, int64_t now_ns) { return now_ns - static_cast<int64_t>(boot_ns); }

int64_t close_look_due_ns(const Waiting& waiting) {
  const auto seen_ns = static_cast<int64_t>(waiting.seen_boot_ns);
  const int64_t asleep_ns = waiting.stack != 0 ? since(waiting.ran_boot_ns, seen_ns) : 0;
  const int64_t longer_ns =
      budget.credit_ns < 0 ? kPeriodInDebtNs : std::min(asleep_ns / kBackOffDivisor, kLogPeriodNs);
  return seen_ns + std::max(options.look_period_ns, longer_ns);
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
    if (thread->is_followed_closely || thread->is_replaced || thread->is_ending || due_ns >= earliest_ns)
      continue;
    found = thread;
    earliest_ns = due_ns;
  }
  return found;
}

}  // namespace

int64_t look_closely(int64_t now_ns) {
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
    if (close_look_due_ns(thread->waiting) <= now_ns + options.look_period_ns / 2) look_for_sleep(*thread);
    const int64_t due_ns = close_look_due_ns(thread->waiting);
    next_ns = std::min(next_ns, due_ns > now_ns ? due_ns : now_ns + options.look_period_ns);
  }
  return next_ns;
}

void look_at_others(int64_t now_ns) {
  if (!options.is_by_default) return;
  if (!wants_stacks_at(now_ns)) {
    // Such a look costs nothing, and keeps the time until the next one out of the samples.
    for (SampledThread* thread = sampled_threads(); thread != nullptr; thread = thread->next)
      look_for_sleep(*thread);
    return;
  }
  if (budget.credit_ns < 0 && now_ns - budget.others_boot_ns < kPeriodInDebtNs) return;
  budget.others_boot_ns = now_ns;
  // Half of the credit is kept for the close looks.
  for (int left = budget.credit_ns > kMostCreditNs / 2 ? kMostOthersInATurn : 1; left > 0; --left) {
    SampledThread* thread = most_overdue_other(now_ns);
    if (thread == nullptr) return;
    look_for_sleep(*thread);
  }
}

Logging::Logging() {
  if (!options.is_by_default) return;
  const auto now_ns = static_cast<int64_t>(record::boot_time_ns());
  const int64_t earned_ns = (now_ns - std::exchange(budget.counted_boot_ns, now_ns)) / kBudgetDivisor;
  const int64_t spent_ns = record::read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - budget.counted_cpu_ns;
  budget.credit_ns = std::clamp(budget.credit_ns + earned_ns - spent_ns, -kMostCreditNs, kMostCreditNs);
}

Logging::~Logging() {
  if (options.is_by_default) budget.counted_cpu_ns = record::read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void restart_budget() { budget = {}; }

}  // namespace strait::sampling
