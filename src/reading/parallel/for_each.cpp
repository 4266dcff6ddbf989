#include "reading/parallel/for_each.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace strait::parallel {
namespace {

// More would mostly wait for the one output file, and is unkind on a login node.
constexpr size_t kMostThreads = 16;

}  // namespace

size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<size_t>(CPU_COUNT(&cores))
                                                         : kMostThreads;
}

void for_each(size_t count, const std::function<void(size_t)>& work) {
  for_each(count, std::min(usable_cores(), kMostThreads), work);
}

void for_each(size_t count, size_t most_threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto take_turns = [&] {
    try {
      for (size_t index = next++; index < count && !failed; index = next++) work(index);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  std::vector<std::thread> threads;
  try {
    while (threads.size() + 1 < std::min(count, most_threads)) {
      threads.emplace_back(take_turns);
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // Out of threads: those that started share the work.
  }
  take_turns();
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace strait::parallel
