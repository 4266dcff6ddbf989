// What one launcher says, for the whole job, when ranks have waited for longer than the timeout.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/console.h"
#include "base/files.h"
#include "recording/format/manifest.h"

namespace strait::job {

inline constexpr std::string_view kLongWaitTopic = "long-wait";

struct HangCheck {
  fs::path folder;
  int64_t timeout_ns = 0;
  bool is_at_standstill = false;  // no launcher has seen any work lately
  bool aborts = false;
  Console console;
  int64_t waited_ns = 0;  // by the rank that asks
};

// Reads the logs of all ranks, and prints either that the job hangs or that a wait is long, each once in a
// job. It prints nothing if they do not bear the wait out. True if the job hangs.
bool report_hang(const HangCheck& check);

// "by SIGKILL", or "with status 3".
std::string describe_end(const format::RankEnd& end);

}  // namespace strait::job
