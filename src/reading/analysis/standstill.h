// Tells from the end of a running process's log whether it waits for other ranks. It decodes a chunk or two
// of each thread, however long the log is.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "reading/trace/recording.h"

namespace strait::analysis {

struct Standstill {
  enum class Wait : uint8_t {
    kNone,
    kPossible,  // it has put an operation on a stream, and no kernel shows that to have ended
    kCertain,   // a thread is blocked in a call that needs other ranks
    kJoining,   // the same, in a call that starts or ends its job
  };

  Wait wait = Wait::kNone;
  // When it last communicated, gave a GPU work, or began its wait.
  int64_t progress_ns = 0;
  bool awaits_own_kernels = false;     // it is blocked while a GPU computes, which is work too
  bool waits_on_gpu = false;           // and so NCCL's own threads spin
  std::set<uint32_t> waiting_threads;  // by the kernel's ids. The processor time that they use is no work
  // Those that poll in vain, and spend most of their time between the polls. They wait unless they compute
  // there.
  std::set<uint32_t> polling_threads;
};

// It reads further back than the last chunks only if those show no progress after `after_ns`.
Standstill find_standstill(const trace::Process& process, int64_t after_ns);

// Drops all but the last chunks of each thread, which still say where it is.
void keep_end_of_log(trace::Process& process, int64_t from_ns = INT64_MAX);

}  // namespace strait::analysis
