#include "reading/analysis/waits/sweep.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "base/prefetch.h"
#include "reading/analysis/process_pass.h"
#include "reading/analysis/waits/blame.h"
#include "reading/parallel/for_each.h"
#include "reading/parallel/wire.h"

namespace strait::analysis::waits {
namespace {

constexpr size_t kCallsPerRound = size_t{1} << 20U;
constexpr size_t kFewestCalls = 64;
constexpr size_t kMostCalls = size_t{1} << 14U;
// Threads take this many calls' worth of ranks at a time.
constexpr size_t kCallsPerTask = size_t{1} << 13U;
// The sums of all ranks share this many entries, of about 100 bytes.
constexpr size_t kMostEntries = size_t{1} << 22U;

// What a worker tells all others after it has read.
struct Status {
  int64_t reached_ns = INT64_MAX;
  int64_t whole_until_ns = INT64_MAX;
};

class Sweeper {
 public:
  explicit Sweeper(const Sweep& sweep)
      : sweep_(sweep),
        job_(sweep.job),
        team_(sweep.team),
        mailboxes_(job_.processes.size() + 1),
        closed_(job_.processes.size() + 1),
        outgoing_(team_.size) {
    closed_.back() = true;
    if (!job_.is_whole()) status_.whole_until_ns = 0;
    uint64_t bytes = 1;
    for (const trace::Process* process : job_.processes) bytes += process->event_bytes;
    for (int32_t member = 0; member <= job_.nobody(); ++member) {
      owners_.push_back(static_cast<uint32_t>(team_.owner(member, job_.processes.size())));
      if (member == job_.nobody() || owners_.back() != team_.index) continue;
      const size_t calls = kCallsPerRound * job_.processes[member]->event_bytes / bytes;
      own_.push_back({member, std::clamp(calls, kFewestCalls, kMostCalls),
                      RankReader(job_, member, sweep.purpose, sweep.progress)});
      if (sweep.sums != nullptr) own_.back().sums = std::move(pass_of(member));
    }
  }

  SweepResult run() && {
    while (status_.reached_ns != INT64_MAX) {
      // A round behind, which gives a rank's other threads the time to catch up.
      const int64_t before_ns = status_.reached_ns - 1;
      read();
      exchange();
      match();
      const int64_t settled_ns = status_.reached_ns == INT64_MAX ? INT64_MAX : before_ns;
      find([&](Matches& found) { collectives_.settle(settled_ns, status_.whole_until_ns, found); });
      gather_waits();
      // No more waits are to come for the calls that ended by then, unless their ranks have several threads.
      if (sweep_.blamer != nullptr) sweep_.blamer->settle(settled_ns);
    }
    for (Own& own : own_) {
      if (own.sums) pass_of(own.member) = std::move(own.sums);
    }
    return result();
  }

 private:
  struct Own {
    int32_t member;
    size_t calls;  // in a batch, not counting those that concern no other rank
    RankReader reader;
    int64_t batch_start_ns = 0;
    std::unique_ptr<ProcessPass> sums;
  };

  [[nodiscard]] std::unique_ptr<ProcessPass>& pass_of(int32_t member) const {
    return (*sweep_.sums)[job_.processes[member] - job_.recording->processes.data()];
  }

  // What is found is handed on while it is still in the cache.
  void find(const std::function<void(Matches&)>& search) {
    thread_local std::vector<Wait> waits;
    thread_local std::vector<Crossing> crossings;
    waits.clear();
    crossings.clear();
    Matches found{job_, sweep_.purpose, sweep_.links != nullptr, waits, crossings};
    search(found);
    const std::lock_guard lock(mutex_);
    add_waits(waits);
    if (sweep_.links != nullptr) add_crossings(crossings, *sweep_.links);
  }

  void add_waits(std::span<const Wait> waits) {
    if (sweep_.blamer != nullptr) {
      sweep_.blamer->add(waits);
    } else if (sweep_.purpose == Purpose::kWaits) {
      for_leader_.insert(for_leader_.end(), waits.begin(), waits.end());
    }
  }

  // Shares out the indexes in runs, since a thread of its own for each would cost more than its work.
  static void in_tasks(size_t count, size_t work, const std::function<void(size_t, size_t)>& task) {
    const size_t tasks = std::min(count, work / kCallsPerTask + 1);
    parallel::for_each(tasks, [&](size_t i) { task(i * count / tasks, (i + 1) * count / tasks); });
  }

  void read() {
    std::vector<Own*> due;
    calls_ = 0;
    for (Own& own : own_) {
      if (own.reader.reached_ns() == INT64_MAX || own.batch_start_ns > status_.reached_ns) continue;
      due.push_back(&own);
      calls_ += own.calls;
    }
    in_tasks(due.size(), calls_, [&](size_t first, size_t last) {
      thread_local Batch batch;
      for (size_t i = first; i < last; ++i) {
        if (i + 2 < last) {
          prefetch_items(due[i + 2], 1);
          if (due[i + 2]->sums) prefetch_items(due[i + 2]->sums.get(), 1, 384);
        }
        if (i + 1 < last) {
          due[i + 1]->reader.prefetch();
          if (due[i + 1]->sums) due[i + 1]->sums->prefetch();
        }
        Own* own = due[i];
        own->batch_start_ns = own->reader.reached_ns();
        own->reader.read(own->calls, batch, own->sums.get());
        if (own->sums && own->sums->entries() > kMostEntries / own_.size()) own->sums.reset();
        deliver(*own, batch);
      }
    });
  }

  void deliver(const Own& own, Batch& batch) {
    const std::lock_guard lock(mutex_);
    for (const Endpoint& send : batch.sends) {
      if (owners_[send.peer] == team_.index) {
        mailboxes_[send.peer].add_send(send);
      } else {
        outgoing_[owners_[send.peer]].push_back(send);
      }
    }
    mailboxes_[own.member].add_receives(batch.receives);
    arrivals_.insert(arrivals_.end(), batch.arrivals.begin(), batch.arrivals.end());
    add_waits(batch.waits);
    for (std::vector<Endpoint>* ends : {&batch.sends, &batch.receives, &batch.arrivals}) ends->clear();
    batch.waits.clear();
    observations_.insert(observations_.end(), batch.observations.begin(), batch.observations.end());
    batch.observations.clear();
  }

  void exchange() {
    status_.reached_ns = INT64_MAX;
    std::vector<int32_t> closing;
    for (const Own& own : own_) {
      const RankReader& reader = own.reader;
      status_.reached_ns = std::min(status_.reached_ns, reader.reached_ns());
      if (!reader.closed() || closed_[own.member]) continue;
      closing.push_back(own.member);
      if (reader.summary().has_gap || !reader.has_left()) {
        // A gap lies somewhere in the last batch.
        const int64_t gap_ns = reader.summary().has_gap ? own.batch_start_ns : INT64_MAX;
        const int64_t kernels_until_ns = reader.summary().gpu.matched != 0
                                             ? job_.processes[own.member]->end_ns - endpoints::kLoggedWithinNs
                                             : 0;
        status_.whole_until_ns =
            std::min({status_.whole_until_ns, std::max(reader.summary().end_ns, kernels_until_ns), gap_ns});
      }
    }
    std::vector<std::string> parcels(team_.size);
    std::vector<Endpoint> none;
    for (size_t worker = 0; worker < team_.size; ++worker) {
      if (worker == team_.index) continue;
      parallel::Wire wire(parcels[worker]);
      wire.bytes(&status_, sizeof status_);
      wire.block(closing);
      wire.block(outgoing_[worker]);
      wire.block(worker == 0 ? arrivals_ : none);
      outgoing_[worker].clear();
    }
    if (!team_.leads()) arrivals_.clear();
    for (const std::string& parcel : team_.exchange(std::move(parcels))) {
      if (!parcel.empty()) unpack(parcel, closing);
    }
    collectives_.add(arrivals_);
    arrivals_.clear();
    for (const int32_t member : closing) closed_[member] = true;
    any_closing_ = !closing.empty();
  }

  void unpack(std::string_view parcel, std::vector<int32_t>& closing) {
    parallel::Wire wire(parcel);
    Status theirs;
    std::vector<Endpoint> sends;
    wire.bytes(&theirs, sizeof theirs);
    wire.block(closing);
    wire.block(sends);
    wire.block(arrivals_);
    status_ = {std::min(status_.reached_ns, theirs.reached_ns),
               std::min(status_.whole_until_ns, theirs.whole_until_ns)};
    for (const Endpoint& send : sends) mailboxes_[send.peer].add_send(send);
  }

  void match() {
    in_tasks(mailboxes_.size(), calls_, [&](size_t first, size_t last) {
      find([&](Matches& found) {
        for (size_t member = first; member < last; ++member) {
          Mailbox& mailbox = mailboxes_[member];
          const Mailbox& following = mailboxes_[std::min(member + 1, last - 1)];
          if (mailbox.has_news() || any_closing_) mailbox.match(closed_, following, found);
        }
      });
    });
  }

  void gather_waits() {
    if (sweep_.purpose != Purpose::kWaits) return;
    std::string own;
    if (!team_.leads()) {
      parallel::Wire(own).block(for_leader_);
      parallel::Wire(own).block(observations_);
    }
    for_leader_.clear();
    for (const std::string& parcel : team_.gather(std::move(own))) {
      if (parcel.empty()) continue;
      std::vector<Wait> theirs;
      parallel::Wire wire{std::string_view(parcel)};
      wire.block(theirs);
      wire.block(observations_);
      add_waits(theirs);
    }
    if (sweep_.blamer != nullptr) sweep_.blamer->observe(observations_);
    observations_.clear();
  }

  SweepResult result() {
    SweepResult result;
    if (sweep_.purpose != Purpose::kWaits) return result;
    result.mismatch = collectives_.mismatch();
    for (const Own& own : own_) {
      result.summaries.push_back(own.reader.summary());
      const std::vector<Endpoint>& unreceived = mailboxes_[own.member].unreceived();
      result.unreceived.insert(result.unreceived.end(), unreceived.begin(), unreceived.end());
    }
    parallel::gather(team_, result, [&](const SweepResult& theirs) {
      result.summaries.insert(result.summaries.end(), theirs.summaries.begin(), theirs.summaries.end());
      result.unreceived.insert(result.unreceived.end(), theirs.unreceived.begin(), theirs.unreceived.end());
    });
    return result;
  }

  const Sweep& sweep_;
  const Job& job_;
  const parallel::Team& team_;
  std::vector<Own> own_;
  // These three are by member, and the last is nobody's.
  std::vector<uint32_t> owners_;
  std::vector<Mailbox> mailboxes_;
  std::vector<bool> closed_;
  std::vector<std::vector<Endpoint>> outgoing_;  // by worker
  std::vector<Endpoint> arrivals_;
  OpenCollectives collectives_;
  std::vector<Wait> for_leader_;
  std::vector<causes::Observation> observations_;
  Status status_{.reached_ns = 0};
  size_t calls_ = 0;  // of this round
  bool any_closing_ = false;
  std::mutex mutex_;
};

}  // namespace

SweepResult run(const Sweep& sweep) { return Sweeper(sweep).run(); }

}  // namespace strait::analysis::waits
