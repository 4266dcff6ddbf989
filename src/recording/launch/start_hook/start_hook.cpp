// The loader runs an audit library before it loads any of the program's, so no code of the program runs
// twice.
#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/launch/start_hook/protocol.h"

namespace strait::launch::start_hook {
namespace {

bool is_rank() {
  if (std::getenv(kOnlySlurmTask) == nullptr) return true;
  const char* task = std::getenv("SLURM_TASK_PID");
  return task != nullptr && std::strtol(task, nullptr, 10) == getpid();
}

// This library is the first of the list.
void leave_environment() {
  const char* audited = std::getenv("LD_AUDIT");
  if (const char* others = audited != nullptr ? std::strchr(audited, ':') : nullptr) {
    setenv("LD_AUDIT", others + 1, 1);
  } else {
    unsetenv("LD_AUDIT");
  }
  unsetenv(kLauncher);
  unsetenv(kOnlySlurmTask);
}

// Decodes `text` in place. Returns the end of the list of its words.
char** decode_words(char* text, char** words) {
  char* out = text;
  for (char* word = out; *text != '\0'; ++text) {
    if (*text == kWordEnd) {
      *out++ = '\0';
      *words++ = word;
      word = out;
    } else if (*text == '%' && text[1] != '\0' && text[2] != '\0') {
      const std::array<char, 3> digits{text[1], text[2], '\0'};
      *out++ = static_cast<char>(std::strtol(digits.data(), nullptr, 16));
      text += 2;
    } else {
      *out++ = *text;
    }
  }
  return words;
}

[[gnu::constructor]] void become_launcher(int argc, char** argv) {
  char* const launcher = std::getenv(kLauncher);
  if (launcher == nullptr || argc == 0 || !is_rank()) return;
  auto** const words = static_cast<char**>(std::calloc(std::strlen(launcher) + argc + 1, sizeof(char*)));
  if (words == nullptr) return;
  leave_environment();
  char** end = decode_words(launcher, words);
  // A bare name may have been found on a path that only the job's launcher knows.
  *end++ = std::strchr(argv[0], '/') != nullptr ? argv[0] : reinterpret_cast<char*>(getauxval(AT_EXECFN));
  for (int index = 1; index < argc; ++index) *end++ = argv[index];
  execv(words[0], words);
  dprintf(STDERR_FILENO, "strait: error: cannot run %s: %s. The program runs without being recorded.\n",
          words[0], std::strerror(errno));
  std::free(static_cast<void*>(words));
}

}  // namespace
}  // namespace strait::launch::start_hook

// The loader refuses an audit library without this.
extern "C" [[gnu::visibility("default")]] unsigned la_version(unsigned version) { return version; }
