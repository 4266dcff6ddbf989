// What happens before and after the real function.
#pragma once

#include "recording/probes/shmem/routes.h"
#include "recording/record/thread_log.h"

namespace strait::shmem {

// The library builds some of its functions from others, and those calls are not the program's.
[[gnu::tls_model("initial-exec"), gnu::visibility("hidden")]] extern constinit thread_local bool inside_call;

struct OpenCall {
  record::ThreadLog* log = nullptr;  // null when the call is not recorded
  uint32_t depth = 0;
};

// Null unless the thread already has a log in which it can enter a call.
[[gnu::always_inline]] inline record::ThreadLog* ready_log() {
  record::ThreadLog* log = record::ThreadLog::existing();
  if (log == nullptr || record::may_be_paused() || record::Locked::any_by_this_thread()) return nullptr;
  return log->has_room_to_nest() ? log : nullptr;
}

[[gnu::always_inline]] inline OpenCall enter_with(record::ThreadLog& log, const Route& route, uintptr_t site,
                                                  std::initializer_list<int64_t> values) {
  log.enter(route.event_type, log.contexts().site(site), values.begin(), values.size());
  return {&log, log.depth()};
}

// An argument or a result that is a floating-point number is given as 0.
OpenCall begin_call(const Route& route, const Word* arguments, uintptr_t site);
void end_call(const Route& route, const Word* arguments, OpenCall call, Word result);

}  // namespace strait::shmem
