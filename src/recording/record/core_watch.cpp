#include "recording/record/core_watch.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "recording/record/cores.h"
#include "recording/record/definitions.h"
#include "recording/record/system.h"

namespace strait::record {
namespace {

// On the TSC these are about 6 ms, 1.5 ms and 25 us. A reading takes from 1 to 10 us, and ranks that share a
// core may take turns very often. So a thread reads more often while it keeps losing a fiftieth of its time,
// and far more often while it loses an eighth. The cost is then a small part of what it loses anyway.
constexpr uint64_t kQuietPeriodTicks = uint64_t{1} << 24U;
constexpr uint64_t kNoisyPeriodTicks = uint64_t{1} << 22U;
constexpr uint64_t kCrowdedPeriodTicks = uint64_t{1} << 16U;
constexpr int64_t kNoisyWeight = 50;
constexpr int64_t kCrowdedWeight = 8;
constexpr int64_t kSustainedNs = 40'000'000;
// Reading schedstat takes up to 50 us, so it waits this long after it has shown less than this.
constexpr int64_t kSchedstatPeriodNs = 50'000'000;
constexpr int64_t kNotableQueuedNs = 250'000;
// Interrupts take less than these.
constexpr int64_t kLeastLossNs = 20'000;
constexpr int64_t kLeastLossDivisor = 100;

constexpr int64_t kOthersPeriodNs = 20'000'000;
// A busy thread that shares its core is preempted after a few milliseconds.
constexpr int64_t kLongestSharedTurnNs = 20'000'000;
// Surveying a thread takes about a twentieth of this.
constexpr int64_t kSurveyPeriodNsPerThread = 100'000;

// Threads that take short turns are seldom preempted, so there is a survey now and then in any case.
constexpr int64_t kLongestUnsurveyedNs = 10'000'000'000;

// The main thread's view of the others.
struct Others {
  int64_t first_ns;
  int64_t checked_ns;
  int64_t cpu_ns;
  int64_t preemptions;
  int64_t surveyed_ns;
  int64_t threads;
  int64_t queued_ns;  // what the surveys have found since the check
  bool may_be_crowded;
  ThreadSurvey team;  // the last survey in which several threads were busy
};
constinit Others others{};

struct Limits {
  int64_t quota_millicores;
  int64_t host_cores;
} limits;

int64_t to_ns(const timeval& time) { return time.tv_sec * 1'000'000'000 + time.tv_usec * 1000; }

void describe_cores(bool with_others, format::no_core::Values& values) {
  using namespace format::no_core;
  if (std::atomic_ref(limits.host_cores).load() == 0) {
    std::atomic_ref(limits.quota_millicores) = read_quota_millicores();
    std::atomic_ref(limits.host_cores) = sysconf(_SC_NPROCESSORS_ONLN);
  }
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  if (with_others) CPU_OR(&cpus, &cpus, &others.team.cpus);
  std::array<char, 128> list{};
  values[kCpus] = text_id(list_cpus(cpus, list));
  values[kCores] = CPU_COUNT(&cpus);
  values[kThreads] = with_others ? std::max<int64_t>(others.team.busy_threads, 1) : 1;
  values[kQuotaMillicores] = std::atomic_ref(limits.quota_millicores);
  values[kHostCores] = std::atomic_ref(limits.host_cores);
}

}  // namespace

// A thread that never slept lacked a core whenever it did not run. That takes in a cgroup's throttling and a
// hypervisor's turns, and needs no file.
int64_t CoreWatch::own_time_without_core_ns(const Reading& now) {
  const int64_t off_core_ns = std::max<int64_t>(now.wall_ns - last_.wall_ns - (now.cpu_ns - last_.cpu_ns), 0);
  const bool was_preempted = now.preemptions != last_.preemptions;
  if (now.sleeps == last_.sleeps) {
    if (was_preempted) queued_ns_ += off_core_ns;
    // Sandboxes that have no schedstat count CPU time in coarse steps.
    return was_preempted || has_schedstat_ ? off_core_ns : 0;
  }
  if (!has_schedstat_ || (now.wall_ns < schedstat_due_ns_ && crowding_ns_ < kSustainedNs)) return 0;
  const std::optional<ThreadTimes> times = read_thread_times(tid_);
  if (!times) return 0;
  const int64_t queued_ns = times->queued_ns - std::exchange(queued_ns_, times->queued_ns);
  schedstat_due_ns_ = queued_ns < kNotableQueuedNs ? now.wall_ns + kSchedstatPeriodNs : 0;
  return std::clamp<int64_t>(queued_ns, 0, off_core_ns);
}

// One system call says whether a survey, which takes several for each thread, is worth making.
bool CoreWatch::may_other_threads_be_crowded(const Reading& now) {
  if (now.wall_ns - others.checked_ns < kOthersPeriodNs) return others.may_be_crowded;
  rusage all{};
  getrusage(RUSAGE_SELF, &all);
  const int64_t all_cpu_ns = to_ns(all.ru_utime) + to_ns(all.ru_stime) - now.cpu_ns;
  const int64_t cpu_ns = all_cpu_ns - std::exchange(others.cpu_ns, all_cpu_ns);
  const int64_t all_preemptions = all.ru_nivcsw - now.preemptions;
  const int64_t preemptions = all_preemptions - std::exchange(others.preemptions, all_preemptions);
  const int64_t elapsed_ns = now.wall_ns - std::exchange(others.checked_ns, now.wall_ns);
  const bool were_queued = std::exchange(others.queued_ns, 0) > elapsed_ns / 16;
  const bool is_time = now.wall_ns - others.surveyed_ns >=
                       std::min(others.surveyed_ns - others.first_ns, kLongestUnsurveyedNs);
  others.may_be_crowded =
      cpu_ns > elapsed_ns / 50 && (were_queued || is_time || preemptions * kLongestSharedTurnNs > cpu_ns);
  if (!others.may_be_crowded) others.team = {};
  return others.may_be_crowded;
}

// With a core for each thread, the time would have been that of the busiest. That one may have been spinning
// for another, so the longest wait in the queue counts in any case.
int64_t CoreWatch::process_time_without_core_ns(const Reading& now) {
  const int64_t elapsed_ns = now.wall_ns - others.surveyed_ns;
  if (elapsed_ns <= kSurveyPeriodNsPerThread * others.threads) return 0;
  others.surveyed_ns = now.wall_ns;
  const ThreadSurvey survey = survey_threads(elapsed_ns);
  others.threads = survey.threads;
  if (survey.busy_threads < 2) return 0;
  others.team = survey;
  others.queued_ns += survey.all_queued_ns;
  const int64_t lost_ns =
      std::max(survey.most_queued_ns, std::min(elapsed_ns - survey.most_running_ns, survey.all_queued_ns));
  const double share = std::min(static_cast<double>(lost_ns) / static_cast<double>(elapsed_ns), 1.0);
  return static_cast<int64_t>(share * static_cast<double>(now.wall_ns - last_.wall_ns));
}

bool CoreWatch::read(uint64_t ticks, bool was_in_a_call, format::no_core::Values& values) {
  const Undisturbed undisturbed;
  // Reading its CPU time may be what ends the thread's turn, so that comes last.
  Reading now{.wall_ns = read_clock_ns(CLOCK_MONOTONIC)};
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  now = {now.wall_ns, read_clock_ns(CLOCK_THREAD_CPUTIME_ID), usage.ru_nvcsw, usage.ru_nivcsw};

  int64_t lost_ns = 0;
  if (tid_ == 0) {
    tid_ = static_cast<int32_t>(syscall(SYS_gettid));
    is_main_ = tid_ == getpid();
    if (is_main_) others = {.first_ns = now.wall_ns, .checked_ns = now.wall_ns, .surveyed_ns = now.wall_ns};
    const std::optional<ThreadTimes> times = read_thread_times(tid_);
    has_schedstat_ = times.has_value();
    queued_ns_ = times.value_or(ThreadTimes{}).queued_ns;
  } else {
    lost_ns = own_time_without_core_ns(now);
  }
  const bool with_others = is_main_ && has_schedstat_ && may_other_threads_be_crowded(now);
  const int64_t process_lost_ns = with_others ? process_time_without_core_ns(now) : 0;
  // A member of a team waits for no more than the others' turns. A thread that hardly ran sleeps for a reason
  // of its own, such as a file.
  const int64_t turns_ns = lost_ns + (now.cpu_ns - last_.cpu_ns) * others.team.busy_threads;
  if (!was_in_a_call) lost_ns = std::max(lost_ns, std::min(process_lost_ns, turns_ns));

  const int64_t elapsed_ns = now.wall_ns - last_.wall_ns;
  const auto update = [&](int64_t& level_ns, int64_t weight) {
    level_ns = std::clamp<int64_t>(level_ns + weight * lost_ns - elapsed_ns, 0, weight * kSustainedNs / 4);
    return level_ns >= kSustainedNs;
  };
  const bool is_noisy = update(noise_ns_, kNoisyWeight);
  const bool is_crowded = update(crowding_ns_, kCrowdedWeight);
  const bool has_lost = lost_ns >= std::max(kLeastLossNs, elapsed_ns / kLeastLossDivisor);
  if (has_lost) {
    values[format::no_core::kTimeNs] = lost_ns;
    describe_cores(with_others, values);
  }
  last_ = now;
  last_ticks_ = ticks;
  due_ticks_ = ticks + (is_crowded ? kCrowdedPeriodTicks : is_noisy ? kNoisyPeriodTicks : kQuietPeriodTicks);
  return has_lost;
}

}  // namespace strait::record
