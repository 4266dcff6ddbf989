#include "base/scratch_guard.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

namespace strait {
namespace {

// The child removes the path once this end of its pipe is closed.
std::atomic<int> lifeline = -1;
std::atomic<pid_t> child = -1;

void remove_quietly(const fs::path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void release_child() {
  if (const int fd = lifeline.exchange(-1); fd >= 0) close(fd);
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  child = -1;
}

// Whoever asked this process to end finds the path gone by the time that it has.
void release_child_and_die(int signal) {
  release_child();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void start_child(const fs::path& path) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  child = fork();
  if (child == 0) {
    // SIGKILL is often sent to a whole process group.
    setsid();
    close(ends[1]);
    char nothing = 0;
    if (read(ends[0], &nothing, 1) == 0) remove_quietly(path);
    _exit(0);
  }
  close(ends[0]);
  lifeline = ends[1];
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

ScratchGuard::ScratchGuard(fs::path path) : path_(std::move(path)) {
  start_child(path_);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    std::signal(signal, release_child_and_die);
    handled_signals_.push_back(signal);
  }
}

ScratchGuard::~ScratchGuard() {
  remove_quietly(path_);
  release_child();
  for (const int signal : handled_signals_) std::signal(signal, SIG_DFL);
}

}  // namespace strait
