// What the host of one process did that left its GPUs idle. findings/gpu_waits.cpp works this out from the
// times of calls. findings/idle_causes.h tells the kinds of cause apart later, when frames and steps are
// known.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "reading/trace/recording.h"

namespace strait::analysis {

// The GPU would have been idle for that much less without what the host did between these times.
struct IdlePeriod {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  int64_t idle_ns = 0;
  int64_t host_ns = 0;  // that the host took for it
  int64_t hidden_ns =
      0;  // of the idle time: what would also go if the host had not waited for the GPU before
};

// A traced call at its site.
struct CallPlace {
  trace::StringId function = trace::kEmptyWord;
  uint32_t site = 0;

  auto operator<=>(const CallPlace&) const = default;
};

struct Sighted {
  uint32_t stack = 0;
  bool is_asleep = false;
  bool is_main_thread = false;

  auto operator<=>(const Sighted&) const = default;
};

// Stretches of the host's time that lie between the same calls, and are about equally long.
struct HostWork {
  trace::StringId subject = trace::kEmptyWord;  // the call or the named range that it was in
  uint8_t activity = 0;                         // see findings/activity.h
  CallPlace last;                               // that call, or else the latest one that has a site
  CallPlace next;                               // only of the program's own code
  int64_t longest_ns = 0;
  std::map<Sighted, int64_t> samples_ns;

  std::map<CallPlace, std::vector<IdlePeriod>> periods;  // by the host's latest wait for the GPU
  IdlePeriod worst;
};

struct GpuIdleness {
  // The first is all the launches and the short stretches between them, for which `launches_ns` has the
  // places.
  std::vector<HostWork> works;
  std::map<CallPlace, int64_t> launches_ns;
  int64_t run_ns = 0;  // see Tally::run_ns
};

}  // namespace strait::analysis
