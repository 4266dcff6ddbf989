#include "recording/launch/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace strait::launch {
namespace {

using Clock = std::chrono::steady_clock;

void retitle(const char* name) {
  prctl(PR_SET_NAME, name);
  const size_t length = read_file("/proc/self/cmdline").value_or("").size();
  if (length == 0) return;
  std::memset(program_invocation_name, 0, length);
  std::strncpy(program_invocation_name, name, length - 1);
}

void wait_for_close(int fd) {
  pollfd closed{fd, POLLIN, 0};
  while (poll(&closed, 1, -1) < 0 && errno == EINTR) {
  }
}

int64_t to_ns(const timeval& time) { return time.tv_sec * 1'000'000'000 + time.tv_usec * 1000; }

Clock::time_point time_after(double seconds) {
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(std::min(seconds, 1e6)));
}

timespec time_until(Clock::time_point deadline) {
  const int64_t ns = std::max<int64_t>(0, std::chrono::nanoseconds(deadline - Clock::now()).count());
  return {ns / 1'000'000'000, ns % 1'000'000'000};
}

}  // namespace

// Terminals, mpirun and schedulers signal a whole process group, and then the program has the signal already.
// A signal does not say whom else it went to, so an idle process in the same group is asked if it got one
// too.
class Witness {
 public:
  Witness() : sockets_(make_sockets()), helper_("signal-witness", sockets_[1], [this] { answer(); }) {
    close(sockets_[1]);
  }
  ~Witness() { close(sockets_[0]); }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;

  [[nodiscard]] pid_t pid() const { return helper_.pid(); }

  [[nodiscard]] bool also_got(int signal) const {
    constexpr int kPatienceMs = 1000;
    pollfd reply{sockets_[0], POLLIN, 0};
    int seen = 0;
    return send(sockets_[0], &signal, sizeof signal, MSG_NOSIGNAL) == sizeof signal &&
           poll(&reply, 1, kPatienceMs) == 1 && read(sockets_[0], &seen, sizeof seen) == sizeof seen &&
           seen == signal;
  }

 private:
  static std::array<int, 2> make_sockets() {
    std::array<int, 2> sockets{-1, -1};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets.data());
    return sockets;
  }

  void answer() const {
    close(STDERR_FILENO);
    // Schedulers signal one process after another.
    const timespec patience{0, 20'000'000};
    for (int signal = 0; read(sockets_[1], &signal, sizeof signal) == sizeof signal;) {
      const sigset_t wanted = only(signal);
      const int seen = sigtimedwait(&wanted, nullptr, &patience);
      send(sockets_[1], &seen, sizeof seen, MSG_NOSIGNAL);
    }
  }

  std::array<int, 2> sockets_;
  Helper helper_;
};

Helper::Helper(const char* name, int kept_fd, const std::function<void()>& work) : pid_(fork()) {
  if (pid_ != 0) return;
  retitle(name);
  // A copy of mpirun's socket or of an output pipe would keep the other end waiting.
  for (const fs::path& entry : list_folder("/proc/self/fd")) {
    const auto fd = static_cast<int>(parse_integer(entry.filename().string()).value_or(-1));
    if (fd != kept_fd && fd != STDERR_FILENO) close(fd);
  }
  try {
    work();
  } catch (const std::exception& error) {
    Console().error(error.what());
  }
  _exit(0);
}

Helper::~Helper() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Supervisor::Supervisor(const Command& command, const Variables& variables) {
  sigfillset(&held_);
  // Job control stops the launcher along with the program.
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&held_, signal);
  sigset_t inherited;
  sigprocmask(SIG_BLOCK, &held_, &inherited);
  const auto inherited_child_action = std::signal(SIGCHLD, SIG_DFL);

  // Started first, so that it sees every signal that the program does.
  witness_ = std::make_unique<Witness>();

  // The program starts only when the launcher closes this, having noted which signals came too early for it.
  std::array<int, 2> gate{-1, -1};
  const pid_t launcher = getpid();
  pid_ = pipe2(gate.data(), O_CLOEXEC) == 0 ? fork() : -1;
  const int error = errno;
  sigpending(&early_);
  close(gate[1]);
  if (pid_ == 0) wait_for_close(gate[0]);
  close(gate[0]);
  if (pid_ < 0) {
    sigprocmask(SIG_SETMASK, &inherited, nullptr);
    throw_errno("start", command[0], error);
  }
  if (pid_ != 0) return;
  // SIGKILL cannot be forwarded, and was meant for the program.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != launcher) _exit(128 + SIGKILL);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::signal(SIGCHLD, inherited_child_action);
  sigprocmask(SIG_SETMASK, &inherited, nullptr);
  replace_process(command);
}

Supervisor::~Supervisor() = default;

std::vector<pid_t> Supervisor::children() const { return {pid_, witness_->pid()}; }

void Supervisor::forward(const siginfo_t& info) {
  const int signal = info.si_signo;
  const bool from_us = info.si_code == SI_USER && (info.si_pid == pid_ || info.si_pid == getpid());
  const bool to_whole_group = witness_->also_got(signal);
  const bool in_group = getpgid(pid_) == getpgrp() && sigismember(&early_, signal) != 1;
  sigdelset(&early_, signal);
  if (!from_us && !(to_whole_group && in_group)) kill(pid_, signal);
}

format::RankEnd Supervisor::wait(double interval_s, const std::function<double()>& tick,
                                 const std::function<void()>& on_child_end) {
  Clock::time_point next_tick = time_after(interval_s);
  int status = 0;
  rusage usage{};
  while (wait4(pid_, &status, WNOHANG, &usage) == 0) {
    siginfo_t info{};
    const timespec timeout = time_until(next_tick);
    const int signal = sigtimedwait(&held_, &info, tick ? &timeout : nullptr);
    const bool stops = signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT;
    interrupted_ |= stops;
    if (signal > 0 && signal != SIGCHLD) forward(info);
    // SIGKILL may follow a request to stop, so that is a reason to tick now.
    if (signal == SIGCHLD && on_child_end) on_child_end();
    if (tick && (stops || Clock::now() >= next_tick)) next_tick = time_after(tick());
  }
  witness_.reset();
  sigset_t pending;
  sigpending(&pending);
  interrupted_ |= sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1;
  return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .end_unix_ns = unix_time_ns(),
          .cpu_ns = to_ns(usage.ru_utime) + to_ns(usage.ru_stime),
          .peak_rss_bytes = usage.ru_maxrss * 1024};
}

void allow_interrupt() {
  const sigset_t interrupt = only(SIGINT);
  // The Ctrl-C that ended the program is not a second one.
  const timespec now{};
  sigtimedwait(&interrupt, nullptr, &now);
  sigprocmask(SIG_UNBLOCK, &interrupt, nullptr);
}

}  // namespace strait::launch
