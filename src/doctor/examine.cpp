#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <optional>

#include "base/error.h"
#include "doctor/doctor.h"

namespace strait::doctor {
namespace {

// In shared memory, since a library may close any descriptor, and its children may keep one open.
struct Mailbox {
  using Text = std::array<char, 4096>;
  Text version;
  Text path;
  Text detail;
  State state;
  bool is_filled;
};

void put(const std::string& text, Mailbox::Text& into) { text.copy(into.data(), into.size() - 1); }

[[noreturn]] void ask_in_child(const Check& check, Mailbox& mailbox) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  // Libraries print, and one that is stuck in its driver would keep the user's pipe open.
  const int null = open("/dev/null", O_RDWR);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (null >= 0) dup2(null, fd);
  }
  Answer answer;
  try {
    answer = check.ask();
  } catch (const std::exception& error) {
    answer = {.state = State::kUnusable, .detail = error.what()};
  }
  put(answer.version, mailbox.version);
  put(answer.path, mailbox.path);
  put(answer.detail, mailbox.detail);
  mailbox.state = answer.state;
  mailbox.is_filled = true;
  _exit(0);
}

// Empty if it still runs at the deadline. It is not waited for then: a hung driver does not let it die.
std::optional<siginfo_t> end_child(pid_t pid, std::chrono::steady_clock::time_point deadline) {
  constexpr useconds_t kPollUs = 5000;
  siginfo_t end{};
  // Left as a zombie, so that its id still names its group.
  while (waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0 &&
         std::chrono::steady_clock::now() < deadline) {
    usleep(kPollUs);
  }
  kill(-pid, SIGKILL);
  waitpid(pid, nullptr, WNOHANG);
  return end.si_pid != 0 ? std::optional(end) : std::nullopt;
}

Answer answer_of(const Mailbox& mailbox, const std::optional<siginfo_t>& end, double timeout_s) {
  if (end && mailbox.is_filled) {
    return {mailbox.state, mailbox.version.data(), mailbox.path.data(), mailbox.detail.data()};
  }
  return {.state = State::kUnusable,
          .detail = !end ? fmt::format("it gave no answer in {} s", timeout_s)
                    : end->si_code == CLD_EXITED
                        ? fmt::format("it ended the process, with status {}", end->si_status)
                        : fmt::format("it crashed: {}", strsignal(end->si_status))};
}

}  // namespace

std::vector<Component> examine(std::span<const Check> checks, double timeout_s) {
  const size_t bytes = checks.size() * sizeof(Mailbox);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno("map", "memory");
  auto* mailboxes = static_cast<Mailbox*>(memory);
  std::signal(SIGCHLD, SIG_DFL);

  std::vector<pid_t> children;
  for (const Check& check : checks) {
    const pid_t pid = fork();
    if (pid < 0) throw_errno("start a process to check", std::string(check.name));
    if (pid == 0) ask_in_child(check, mailboxes[children.size()]);
    // Here too, since the time may be up before the child has run.
    setpgid(pid, pid);
    children.push_back(pid);
  }

  const auto deadline =
      std::chrono::steady_clock::now() +
      std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(timeout_s));
  std::vector<Component> components;
  components.reserve(checks.size());
  for (size_t i = 0; i < checks.size(); ++i) {
    const std::optional<siginfo_t> end = end_child(children[i], deadline);
    components.push_back({&checks[i], answer_of(mailboxes[i], end, timeout_s)});
  }
  munmap(memory, bytes);
  return components;
}

}  // namespace strait::doctor
