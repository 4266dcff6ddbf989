#include "recording/launch/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/console.h"
#include "base/files.h"
#include "base/text.h"
#include "recording/format/masked_command.h"

namespace strait::launch {

int check_runnable(const std::string& program) {
  const auto check = [](const fs::path& path) {
    std::error_code ignored;
    if (access(path.c_str(), X_OK) != 0) return errno;
    return fs::is_directory(path, ignored) ? EISDIR : 0;
  };
  if (program.find('/') != std::string::npos) return check(program);
  const std::string path = std::getenv("PATH") != nullptr ? environment("PATH") : "/bin:/usr/bin";
  for (size_t start = 0, end = 0; start <= path.size(); start = end + 1) {
    end = std::min(path.find(':', start), path.size());
    if (check(fs::path(path.substr(start, end - start)) / program) == 0) return 0;
  }
  return ENOENT;
}

void survive(int signal) {
  // Unlike SIG_IGN, a handler is dropped by exec.
  if (std::signal(signal, [](int) {}) == SIG_IGN) std::signal(signal, SIG_IGN);
}

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Reading and writing still fail as on a closed one.
    if (fcntl(stream, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
  }
}

void replace_process(const Command& command) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  Console().error(fmt::format("cannot run {}: {}", format::masked_words(command)[0], std::strerror(error)));
  _exit(error == ENOENT ? 127 : 126);
}

void exit_like(const format::RankEnd& end) {
  if (end.signal != 0) {
    // The core dump that matters is the program's.
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(end.signal, SIG_DFL);
    const sigset_t set = only(end.signal);
    sigprocmask(SIG_UNBLOCK, &set, nullptr);
    std::raise(end.signal);
  }
  _exit(end.signal != 0 ? 128 + end.signal : end.exit_code);
}

sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

}  // namespace strait::launch
