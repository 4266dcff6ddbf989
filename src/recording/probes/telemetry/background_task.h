#pragma once

#include <atomic>
#include <cstdint>

namespace strait::telemetry {

// Something slow, done once on a thread of its own. An exit gives the tasks one second in all to finish,
// before it destroys any library's variables.
class BackgroundTask {
 public:
  // Only the first call does anything.
  void start(void (*task)());
  // Whether it has finished. The time counts from its start, so that callers do not each wait in turn.
  [[nodiscard]] bool wait(int64_t most_ns) const;
  // For the child of a fork.
  void forget();

 private:
  static void* run(void* task);

  void (*task_)() = nullptr;
  std::atomic<int64_t> started_ns_ = 0;
  std::atomic<bool> finished_ = false;
};

bool is_exiting();

}  // namespace strait::telemetry
