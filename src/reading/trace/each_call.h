#pragma once

#include "reading/trace/thread_reader.h"

namespace strait::trace {

// The calls of one thread after those of another. Where order across threads matters, use a ProcessReader.
template <class Visit>
void for_each_call(const Process& process, Progress* progress, Visit visit) {
  ReadState state(process, progress);
  for (uint32_t thread = 0; thread < process.threads.size(); ++thread) {
    ThreadReader reader(state, thread);
    while (const Call* call = reader.next()) visit(*call);
  }
}

}  // namespace strait::trace
