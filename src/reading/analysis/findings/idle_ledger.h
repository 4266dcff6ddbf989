// Decides which of the host's doings the GPU's idle time is owed to, by asking what would happen without
// each.
//
// Without some work the host would be that much further on, and later gaps would be shorter by as much. So
// work earns a credit, which the gaps in it and after it use up, the latest credit first. Waiting for the GPU
// voids the credits, since the host would only have waited longer. The wait earns a credit of its own, which
// says how much of the later gaps a host that had gone on would have filled.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "reading/analysis/gpu_idleness.h"

namespace strait::analysis {

// What the host does in a stretch of its time. The numbers are the caller's own.
struct Doing {
  enum class Kind : uint8_t {
    kLaunching,      // a short call to the GPU, or the short way to one; the number is that call's
    kWorking,        // the number of these three is the work's
    kLongLaunch,     // it waits while the GPU's queue is full
    kLongCopy,       // it waits for the GPU, and then copies
    kWaiting,        // for the GPU; the number of these two is the call's
    kCommunicating,  // the idle time in it is only summed
    kBlameless,
  };

  uint32_t number = 0;
  Kind kind = Kind::kBlameless;

  auto operator<=>(const Doing&) const = default;
};

void merge(IdlePeriod& period, const IdlePeriod& other);

class IdleLedger {
 public:
  // The work that launching counts as, and the call that stands for no wait.
  static constexpr uint32_t kLaunches = 0;
  static constexpr uint32_t kNoWait = 0;
  // A framework's bookkeeping between two launches is shorter than this. Longer work has the first claim.
  static constexpr int64_t kLongWorkNs = int64_t{1} << 21U;

  // Of one work, after one call that waited.
  struct Account {
    std::vector<IdlePeriod> periods;  // in order, one for each part of the time that has any
    unsigned part_bits = 0;           // a part is this power of two of nanoseconds
    IdlePeriod worst;
  };

  // For a kLongCopy: the number of its call.
  void set_call_of(uint32_t work, uint32_t call);

  // In order of time. The GPU was idle for `idle_ns` of it.
  [[gnu::always_inline]] void add(Doing doing, int64_t start_ns, int64_t end_ns, int64_t idle_ns) {
    if (doing.kind != Doing::Kind::kLaunching || idle_ns != 0) add_any(doing, start_ns, end_ns, idle_ns);
  }
  // For a sum of stretches between these times, throughout which the GPU was idle.
  void add_sum(Doing doing, int64_t start_ns, int64_t end_ns, int64_t idle_ns);

  // By work and by waiting call.
  [[nodiscard]] const std::map<std::pair<uint32_t, uint32_t>, Account>& accounts() const { return accounts_; }
  // Both by call.
  [[nodiscard]] const std::vector<int64_t>& launching_ns() const { return launching_ns_; }
  [[nodiscard]] const std::map<uint32_t, int64_t>& communicating_ns() const { return communicating_ns_; }

 private:
  struct Credit {
    uint32_t work;
    int64_t start_ns;
    int64_t end_ns;
    int64_t left_ns;
  };

  void add_any(Doing doing, int64_t start_ns, int64_t end_ns, int64_t idle_ns);
  void work(uint32_t number, int64_t start_ns, int64_t end_ns);
  void wait(uint32_t call, int64_t end_ns, int64_t time_ns);
  void clear_credits();
  // Both return what no credit was left for.
  int64_t use_credits(std::deque<Credit>& credits, int64_t now_ns, int64_t idle_ns);
  int64_t use_credits(int64_t now_ns, int64_t idle_ns);
  void launch(uint32_t call, int64_t start_ns, int64_t end_ns, int64_t idle_ns);
  Account& book(uint32_t work, IdlePeriod period);

  std::deque<Credit> long_credits_;  // both have the latest last
  std::deque<Credit> short_credits_;
  int64_t idle_until_ns_ = 0;
  uint32_t waiting_call_ = kNoWait;
  int64_t waited_until_ns_ = 0;
  int64_t wait_credit_ns_ = 0;

  std::map<std::pair<uint32_t, uint32_t>, Account> accounts_;
  std::pair<const std::pair<uint32_t, uint32_t>, Account>* latest_ = nullptr;
  std::vector<int64_t> launching_ns_;
  std::map<uint32_t, int64_t> communicating_ns_;
  std::unordered_map<uint32_t, uint32_t> calls_of_copies_;
};

}  // namespace strait::analysis
