#include "recording/record/messages.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>

#include "recording/format/probe_environment.h"
#include "recording/record/configuration.h"
#include "recording/record/definitions.h"
#include "recording/record/system.h"

namespace strait::record {
namespace {

namespace environment = format::probe_environment;

// For the sampler's thread, which has descriptors of its own. Negative if the program has no standard error.
int borrow_standard_error() {
  constexpr long kPidfdOpen = 434;
  constexpr long kPidfdGetfd = 438;
  const auto process = static_cast<int>(syscall(kPidfdOpen, getpid(), 0));
  const auto fd = static_cast<int>(syscall(kPidfdGetfd, process, STDERR_FILENO, 0));
  if (process >= 0) close(process);
  // Containers may forbid that. A file that is opened anew does not share the program's position.
  return fd >= 0 ? fd : open("/proc/self/fd/2", O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

// A program that has closed its standard error may have given the number to a file of its own.
bool is_first_standard_error(int fd) {
  struct stat status {};
  return fd >= 0 && fstat(fd, &status) == 0 &&
         configuration().standard_error == std::array<uint64_t, 2>{status.st_dev, status.st_ino};
}

using NoticePath = std::array<char, PATH_MAX + 512>;

NoticePath notice_path(const char* folder, const char* topic) {
  NoticePath path{};
  std::snprintf(path.data(), path.size(), "%s/%s%s", folder, environment::kNoticePrefix, topic);
  return path;
}

// The launcher prints it at the end. Unlike a file, a link needs no descriptor and meets no limit on size.
void leave_for_launcher(const char* topic, const char* line) {
  if (configuration().log_folder[0] == '\0') return;
  [[maybe_unused]] const int linked =
      symlink(line, notice_path(configuration().log_folder.data(), topic).data());
}

}  // namespace

bool claim_topic(const char* topic) {
  const Undisturbed undisturbed;
  if (configuration().notice_folder[0] == '\0') return true;
  const NoticePath path = notice_path(configuration().notice_folder.data(), topic);
  const int fd = open(path.data(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  // sshfs reports EPERM for a file that exists.
  if (fd < 0) return errno != EEXIST && access(path.data(), F_OK) != 0;
  close(fd);
  return true;
}

void say_once(Severity severity, const char* topic, const char* message, ...) {
  const Undisturbed undisturbed;
  if ((severity == Severity::kWarning && configuration().quiet) || !claim_topic(topic)) return;
  std::array<char, PATH_MAX + 512> line{};
  const int used = std::snprintf(line.data(), line.size(),
                                 "strait: %s: ", severity == Severity::kError ? "error" : "warning");
  va_list arguments;
  va_start(arguments, message);
  std::vsnprintf(line.data() + used, line.size() - static_cast<size_t>(used), message, arguments);
  va_end(arguments);
  const bool is_borrowed = fcntl(STDERR_FILENO, F_GETFD) < 0;
  const int fd = is_borrowed ? borrow_standard_error() : STDERR_FILENO;
  if (is_first_standard_error(fd)) {
    dprintf(fd, "%s\n", line.data());
  } else {
    leave_for_launcher(topic, line.data());
  }
  if (is_borrowed && fd >= 0) close(fd);
}

void give_notice(const char* topic, const char* message, ...) {
  const Undisturbed undisturbed;
  std::array<char, 1024> text{};
  va_list arguments;
  va_start(arguments, message);
  std::vsnprintf(text.data(), text.size(), message, arguments);
  va_end(arguments);
  define(format::Definition::kNotice, {}, {text.data()});
  say_once(Severity::kWarning, topic, "%s", text.data());
}

}  // namespace strait::record
