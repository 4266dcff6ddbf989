// Writes the file of format/heartbeat.h. The rank is recorded without it, so failures are passed over.
#pragma once

#include "base/files.h"

namespace strait::launch {

class Heartbeat {
 public:
  Heartbeat(const fs::path& recording, int64_t slot);

  void beat() const;
  [[nodiscard]] double seconds_until_next() const;
  // Once the rank's end is in the recording.
  void remove() const;

 private:
  fs::path path_;
  File file_;
  int64_t start_unix_ns_;
};

}  // namespace strait::launch
