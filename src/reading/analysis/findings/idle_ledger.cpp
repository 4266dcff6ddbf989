#include "reading/analysis/findings/idle_ledger.h"

#include <algorithm>

namespace strait::analysis {
namespace {

// A GPU's queue is finite, so a host cannot keep a lead for ever, nor add to it without end.
constexpr int64_t kCreditLifeNs = 1'000'000'000;
constexpr int64_t kMostSummedWaitNs = 100'000'000;
constexpr size_t kMostCredits = 1024;
// A host takes no longer to learn that the GPU has finished. Beyond that the GPU has work, which is held up.
constexpr int64_t kWakingNs = 50'000;
// A GPU that has been busy for this long may well have a full queue.
constexpr int64_t kFillingNs = 100'000'000;
constexpr size_t kMostPeriods = 64;

void file(IdleLedger::Account& account, const IdlePeriod& period) {
  const auto part_of = [&](const IdlePeriod& each) { return each.start_ns >> account.part_bits; };
  std::vector<IdlePeriod>& periods = account.periods;
  auto after = periods.end();
  while (after != periods.begin() && part_of(after[-1]) > part_of(period)) --after;
  if (after != periods.begin() && part_of(after[-1]) == part_of(period)) return merge(after[-1], period);
  periods.insert(after, period);
  while (periods.size() > kMostPeriods) {
    ++account.part_bits;
    size_t last = 0;
    for (size_t i = 1; i < periods.size(); ++i) {
      if (part_of(periods[i]) == part_of(periods[last])) {
        merge(periods[last], periods[i]);
      } else {
        periods[++last] = periods[i];
      }
    }
    periods.resize(last + 1);
  }
}

}  // namespace

void merge(IdlePeriod& period, const IdlePeriod& other) {
  period = {std::min(period.start_ns, other.start_ns), std::max(period.end_ns, other.end_ns),
            period.idle_ns + other.idle_ns, period.host_ns + other.host_ns,
            period.hidden_ns + other.hidden_ns};
}

void IdleLedger::set_call_of(uint32_t work, uint32_t call) { calls_of_copies_[work] = call; }

IdleLedger::Account& IdleLedger::book(uint32_t work, IdlePeriod period) {
  period.hidden_ns = std::min(period.idle_ns, wait_credit_ns_);
  wait_credit_ns_ -= period.hidden_ns;
  const std::pair key(work, period.hidden_ns != 0 ? waiting_call_ : kNoWait);
  if (latest_ == nullptr || latest_->first != key) latest_ = &*accounts_.try_emplace(key).first;
  file(latest_->second, period);
  return latest_->second;
}

void IdleLedger::work(uint32_t number, int64_t start_ns, int64_t end_ns) {
  std::deque<Credit>& credits = end_ns - start_ns >= kLongWorkNs ? long_credits_ : short_credits_;
  if (credits.size() == kMostCredits) credits.pop_front();
  credits.push_back({number, start_ns, end_ns, end_ns - start_ns});
}

void IdleLedger::wait(uint32_t call, int64_t end_ns, int64_t time_ns) {
  clear_credits();
  wait_credit_ns_ =
      std::max({wait_credit_ns_, time_ns, std::min(wait_credit_ns_ + time_ns, kMostSummedWaitNs)});
  waiting_call_ = call;
  waited_until_ns_ = end_ns;
}

void IdleLedger::clear_credits() {
  long_credits_.clear();
  short_credits_.clear();
}

int64_t IdleLedger::use_credits(std::deque<Credit>& credits, int64_t now_ns, int64_t idle_ns) {
  while (idle_ns != 0 && !credits.empty()) {
    Credit& credit = credits.back();
    if (credit.end_ns < now_ns - kCreditLifeNs) break;
    const int64_t host_ns = credit.end_ns - credit.start_ns;
    const int64_t used_ns = std::min(idle_ns, credit.left_ns);
    Account& account =
        book(credit.work, {credit.start_ns, credit.end_ns, used_ns, credit.left_ns == host_ns ? host_ns : 0});
    idle_ns -= used_ns;
    credit.left_ns -= used_ns;
    if (host_ns - credit.left_ns > account.worst.idle_ns) {
      account.worst = {credit.start_ns, credit.end_ns, host_ns - credit.left_ns};
    }
    if (credit.left_ns == 0) credits.pop_back();
  }
  return idle_ns;
}

int64_t IdleLedger::use_credits(int64_t now_ns, int64_t idle_ns) {
  return use_credits(short_credits_, now_ns, use_credits(long_credits_, now_ns, idle_ns));
}

void IdleLedger::launch(uint32_t call, int64_t start_ns, int64_t end_ns, int64_t idle_ns) {
  if (idle_ns == 0) return;
  book(kLaunches, {start_ns, end_ns, idle_ns, idle_ns});
  if (call >= launching_ns_.size()) launching_ns_.resize(call + 1);
  launching_ns_[call] += idle_ns;
}

void IdleLedger::add_any(Doing doing, int64_t start_ns, int64_t end_ns, int64_t idle_ns) {
  using enum Doing::Kind;
  if (waited_until_ns_ < start_ns - kCreditLifeNs) wait_credit_ns_ = 0;
  if (idle_ns != 0) idle_until_ns_ = end_ns;
  const int64_t busy_ns = end_ns - start_ns - idle_ns;
  switch (doing.kind) {
    case kLaunching: launch(doing.number, start_ns, end_ns, use_credits(start_ns, idle_ns)); break;
    case kLongLaunch:
    case kLongCopy:
      // A copy that waits leaves the GPU idle. A call that is merely slow does not show that the queue is
      // full.
      if (doing.kind == kLongCopy && busy_ns > kWakingNs && idle_ns != 0) {
        wait(calls_of_copies_[doing.number], end_ns, busy_ns);
      } else if (idle_until_ns_ < end_ns - kFillingNs) {
        clear_credits();
      }
      start_ns += busy_ns;
      [[fallthrough]];
    case kWorking:
      if (end_ns > start_ns) work(doing.number, start_ns, end_ns);
      use_credits(start_ns, idle_ns);
      break;
    case kWaiting:
      // A GPU that had finished already keeps nobody waiting, and nor does a short wait for one of its
      // streams.
      if (busy_ns > (idle_ns != 0 ? 0 : kWakingNs)) {
        wait(doing.number, end_ns, busy_ns + std::min(idle_ns, kWakingNs));
      }
      launch(doing.number, start_ns, end_ns, use_credits(start_ns, std::min(idle_ns, kWakingNs)));
      break;
    case kCommunicating: communicating_ns_[doing.number] += idle_ns; break;
    case kBlameless: break;
  }
}

void IdleLedger::add_sum(Doing doing, int64_t start_ns, int64_t end_ns, int64_t idle_ns) {
  using enum Doing::Kind;
  clear_credits();
  switch (doing.kind) {
    case kLaunching: launch(doing.number, start_ns, end_ns, idle_ns); break;
    case kLongLaunch:
    case kLongCopy:
    case kWorking: book(doing.number, {start_ns, end_ns, idle_ns, idle_ns}); break;
    case kCommunicating: communicating_ns_[doing.number] += idle_ns; break;
    case kWaiting:
    case kBlameless: break;
  }
}

}  // namespace strait::analysis
