#include "recording/record/configuration.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "recording/format/probe_environment.h"
#include "recording/record/clock.h"
#include "recording/record/system.h"
#include "recording/record/worker.h"

namespace strait::record {
namespace {

namespace environment = format::probe_environment;

Configuration current;
pthread_once_t loaded = PTHREAD_ONCE_INIT;

void note_start() { current.loaded_at = read_tsc_pair(); }

void load() {
  const Undisturbed undisturbed;
  copy_variable(environment::kLogFolder, current.log_folder);
  copy_variable(environment::kNoticeFolder, current.notice_folder);
  copy_variable(environment::kClock, current.clock);
  current.slot = number_in(environment::kSlot);
  current.window_start_ns = number_in(environment::kWindowStartNs);
  current.window_end_ns = number_in(environment::kWindowEndNs);
  current.measure_usage = number_in(environment::kMeasureUsage) != 0;
  current.quiet = number_in(environment::kQuiet) != 0 || is_worker_outside(environment::kPrintingWorkers);
  if (is_worker_outside(environment::kRecordedWorkers)) current.log_folder[0] = '\0';
  if (struct stat status{}; fstat(STDERR_FILENO, &status) == 0) {
    current.standard_error = {status.st_dev, status.st_ino};
  }
  note_start();
  pthread_atfork(nullptr, nullptr, note_start);
}

// Another library's constructor may make a traced call before this one has run, hence the pthread_once.
[[gnu::constructor]] void load_early() { configuration(); }

}  // namespace

void copy_variable(const char* name, std::span<char> into) {
  const char* value = std::getenv(name);
  std::snprintf(into.data(), into.size(), "%s", value != nullptr ? value : "");
}

int64_t number_in(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtoll(value, nullptr, 10) : 0;
}

const Configuration& configuration() {
  pthread_once(&loaded, load);
  return current;
}

}  // namespace strait::record
