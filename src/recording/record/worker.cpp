#include "recording/record/worker.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstdio>

#include "recording/format/probe_environment.h"
#include "recording/format/workers.h"
#include "recording/record/configuration.h"
#include "recording/record/definitions.h"
#include "recording/record/system.h"

namespace strait::record {
namespace {

namespace environment = format::probe_environment;
using format::RankClaim;
using format::RankSource;

constexpr size_t kMostAncestors = 32;

using Name = std::array<char, 160>;

// As they were when the program started. A fork keeps them.
constinit std::optional<RankClaim> first_claim;
constinit pid_t launcher = 0;
constinit pthread_once_t claim_read = PTHREAD_ONCE_INIT;
// The worker that the log names.
constinit std::atomic<uint64_t> described_worker = 0;

std::optional<RankClaim> read_claim(RankSource source) {
  std::optional<RankClaim> claim = format::claim_in_environment();
  if (!claim) return claim;
  const bool is_inherited = static_cast<int64_t>(claim->worker) == number_in(environment::kInheritedWorker);
  claim->source = is_inherited ? RankSource::kInheritedVariables : source;
  return claim;
}

const std::optional<RankClaim>& claim_at_start() {
  pthread_once(&claim_read, [] {
    const Undisturbed undisturbed;
    first_claim = read_claim(RankSource::kVariables);
    launcher = static_cast<pid_t>(number_in(environment::kLauncher));
  });
  return first_claim;
}

bool was_started_as_worker() {
  return claim_at_start() && claim_at_start()->source == RankSource::kVariables;
}

std::array<int64_t, 5> numbers_of(const RankClaim& claim) {
  return {claim.rank, claim.size, static_cast<int64_t>(claim.source), static_cast<int64_t>(claim.job),
          static_cast<int64_t>(claim.worker)};
}

// Without snprintf, which a signal handler may not call.
Name name_of(const char* prefix, std::initializer_list<int64_t> numbers) {
  Name name{};
  char* end = std::copy_n(prefix, std::strlen(prefix), name.data());
  for (const int64_t number : numbers) {
    end = std::to_chars(end, name.data() + name.size() - 1, number).ptr;
    *end++ = ',';
  }
  end[-1] = '\0';
  return name;
}

template <class Step>
bool in_spool(Step step) {
  if (configuration().log_folder[0] == '\0') return false;
  const Undisturbed undisturbed;
  const int spool = open(configuration().log_folder.data(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (spool < 0) return false;
  const bool is_done = step(spool) == 0;
  close(spool);
  return is_done;
}

// False if it is there already. A link takes no block of the disk, and no limit on files' sizes applies.
bool leave_link(const Name& name) {
  return in_spool([&](int spool) { return symlinkat("-", spool, name.data()); });
}

pid_t parent_of(pid_t pid) {
  std::array<char, 32> path{};
  std::snprintf(path.data(), path.size(), "/proc/%d/stat", pid);
  std::array<char, 256> status{};
  read_small_file(path.data(), status);
  // The command's name may hold anything. The state follows it, and then the parent.
  const char* state = std::strrchr(status.data(), ')');
  return state != nullptr && std::strlen(state) > 4 ? static_cast<pid_t>(std::strtol(state + 4, nullptr, 10))
                                                    : 0;
}

// The workers of mp.spawn often set the variables themselves.
void note_own_variables() {
  const Undisturbed undisturbed;
  const std::optional<RankClaim> claim = read_claim(RankSource::kOwnVariables);
  if (claim && described_worker.exchange(claim->worker) != claim->worker) {
    define(format::Definition::kRankClaim, numbers_of(*claim), {});
  }
}

// A worker that fails before its first traced call must still be in the recording. Its children need not be.
[[gnu::constructor]] void open_log_of_worker() {
  if (was_started_as_worker() && leave_link(name_of("worker", {static_cast<int64_t>(first_claim->worker)}))) {
    open_process_log();
  }
}

// It makes no system call of its own, since the program may have forbidden them by now.
[[gnu::destructor]] void note_variables_at_exit() {
  if (has_process_log() && !Locked::any_by_this_thread()) note_own_variables();
}

}  // namespace

bool is_worker_outside(const char* ranks_variable) {
  const char* ranges = std::getenv(ranks_variable);
  if (ranges == nullptr || *ranges == '\0' || !was_started_as_worker()) return false;
  const char* custom = std::getenv(environment::kRankVariable);
  const int64_t custom_rank = custom != nullptr ? format::rank_in_variable(custom) : -1;
  const int64_t rank = custom_rank >= 0 ? custom_rank : first_claim->rank;
  bool is_any_in_job = false;
  for (char* end = nullptr; *ranges != '\0'; ranges = end + (*end != '\0' ? 1 : 0)) {
    const int64_t first = std::strtoll(ranges, &end, 10);
    const int64_t last = *end == '-' ? std::strtoll(end + 1, &end, 10) : first;
    if (first <= rank && rank <= last) return false;
    is_any_in_job |= first < first_claim->size;
  }
  return is_any_in_job;
}

void describe_worker(Append* append) {
  const std::optional<RankClaim>& claim = claim_at_start();
  std::array<int64_t, kMostAncestors> ancestors{getppid()};
  size_t count = 1;
  for (; count < ancestors.size() && ancestors[count - 1] != launcher && ancestors[count - 1] > 1; ++count) {
    ancestors[count] = parent_of(static_cast<pid_t>(ancestors[count - 1]));
  }
  append(format::Definition::kAncestors, std::span(ancestors).first(count));
  if (claim) append(format::Definition::kRankClaim, numbers_of(*claim));
  described_worker = claim ? claim->worker : 0;
  if (ancestors[0] != launcher) leave_link(name_of(format::kRunningPrefix, {getpid()}));
}

void note_membership(uint64_t identity, int64_t rank, int64_t size) {
  if (!open_process_log()) return;
  note_own_variables();
  define(format::Definition::kRankClaim, numbers_of({rank, size, RankSource::kCommunicator, identity}), {});
}

void note_child_end(pid_t child, int status, const rusage& usage) {
  const auto to_ns = [](const timeval& time) { return time.tv_sec * 1'000'000'000 + time.tv_usec * 1000; };
  const Name ended =
      name_of(format::kEndedPrefix, {child, status, read_clock_ns(CLOCK_REALTIME),
                                     to_ns(usage.ru_utime) + to_ns(usage.ru_stime), usage.ru_maxrss * 1024});
  in_spool([&](int spool) {
    return renameat(spool, name_of(format::kRunningPrefix, {child}).data(), spool, ended.data());
  });
}

}  // namespace strait::record
