// What the kernel says about the cores that this process gets.
#pragma once

#include <sched.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace strait::record {

struct ThreadTimes {
  int64_t running_ns = 0;
  int64_t queued_ns = 0;  // runnable, and waiting for a core
};

// Nothing where the kernel keeps no schedstat.
std::optional<ThreadTimes> read_thread_times(pid_t tid);

// What all threads of the process did in some time.
struct ThreadSurvey {
  int64_t most_running_ns = 0;
  int64_t most_queued_ns = 0;
  int64_t all_queued_ns = 0;
  int64_t threads = 0;
  int64_t busy_threads = 0;
  cpu_set_t cpus{};  // of the busy ones
};

// Since the last survey, which was `elapsed_ns` ago. Only one thread may call this.
ThreadSurvey survey_threads(int64_t elapsed_ns);

// The lowest CPU limit of the process's cgroup and of those above it, or 0.
int64_t read_quota_millicores();

// "0-3,8", as taskset writes it. What does not fit the buffer is left out.
std::string_view list_cpus(const cpu_set_t& cpus, std::span<char> buffer);

}  // namespace strait::record
