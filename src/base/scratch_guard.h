#pragma once

#include <vector>

#include "base/files.h"

namespace strait {

// Removes a file or a folder when the guard goes out of scope, or when the process ends in any other way. A
// child process waits for that, because this one can do nothing about SIGKILL, and cannot walk a folder in a
// signal handler. A process has one guard at a time.
class ScratchGuard {
 public:
  explicit ScratchGuard(fs::path path);
  ~ScratchGuard();
  ScratchGuard(const ScratchGuard&) = delete;
  ScratchGuard& operator=(const ScratchGuard&) = delete;

 private:
  fs::path path_;
  std::vector<int> handled_signals_;
};

}  // namespace strait
