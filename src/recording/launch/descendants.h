// The processes below a launcher, as /proc shows them to their own user.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <vector>

namespace strait::launch {

// The launcher's process and its own helpers, which are no part of the program.
struct Family {
  pid_t launcher = 0;
  std::vector<pid_t> helpers;

  // Parents come before their children.
  [[nodiscard]] std::vector<pid_t> list_descendants() const;
  // Gives the processes a few seconds to end, and then kills those that have not.
  void await_or_kill() const;
};

// What a thread has done since it started.
struct ThreadUsage {
  pid_t pid = 0;
  int64_t cpu_ticks = 0;  // for a main thread, with those of the children that have ended
  int64_t io_bytes = 0;
  bool is_runnable = false;
  bool is_in_kernel = false;  // and cannot be interrupted, as while it waits for a disk
};

// By thread id, without Strait's own threads.
std::map<pid_t, ThreadUsage> read_usage(const std::vector<pid_t>& processes);

}  // namespace strait::launch
