#include "recording/launch/heartbeat.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <tuple>

#include "base/units.h"
#include "recording/format/heartbeat.h"
#include "recording/format/manifest.h"

namespace strait::launch {

Heartbeat::Heartbeat(const fs::path& recording, int64_t slot)
    : path_(recording / format::rank_file(slot, format::kHeartbeatSuffix)),
      file_(File::try_open(path_, O_WRONLY | O_CREAT)),
      start_unix_ns_(unix_time_ns()) {
  flock(file_.fd(), LOCK_EX);
}

void Heartbeat::beat() const {
  const format::HeartbeatNs now_ns = unix_time_ns();
  std::ignore = pwrite(file_.fd(), &now_ns, sizeof now_ns, 0);
}

// On round times, so that a large job is disturbed once by all its launchers, and not always by one of them.
double Heartbeat::seconds_until_next() const {
  constexpr int64_t kSecondNs = 1'000'000'000;
  const int64_t now_ns = unix_time_ns();
  const int64_t period_ns = now_ns - start_unix_ns_ < 20 * kSecondNs ? kSecondNs / 10 : kSecondNs;
  return static_cast<double>(period_ns - now_ns % period_ns) / kSecondNs;
}

void Heartbeat::remove() const { unlink(path_.c_str()); }

}  // namespace strait::launch
