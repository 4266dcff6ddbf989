#include "recording/probes/sampling/descriptors.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "recording/record/system.h"

namespace strait::sampling {
namespace {

// The size of the program's table, which only grows. 0 if it is not known.
long count_descriptors() {
  constexpr std::string_view kMark = "FDSize:";
  std::array<char, 1024> status{};
  record::read_small_file("/proc/self/status", status);
  const char* line = std::strstr(status.data(), kMark.data());
  return line != nullptr ? std::strtol(line + kMark.size(), nullptr, 10) : 0;
}

}  // namespace

bool leave_descriptors() {
  constexpr long kCloseRange = 436;  // since Linux 5.9
  constexpr unsigned kUnshare = 2;
  if (syscall(kCloseRange, 0, ~0U, kUnshare) == 0) return true;
  // The copies must all be closed, or a pipe would never end.
  if (access("/proc/self/status", R_OK) != 0 || syscall(SYS_unshare, CLONE_FILES) != 0) return false;
  syscall(SYS_close, 0);
  for (long fd = count_descriptors(); fd > 0; --fd) syscall(SYS_close, fd);
  return true;
}

}  // namespace strait::sampling
