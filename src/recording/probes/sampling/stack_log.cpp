#include "recording/probes/sampling/stack_log.h"

#include <cstring>

#include "recording/format/sampling.h"
#include "recording/probes/sampling/options.h"
#include "recording/probes/sampling/unsampled.h"
#include "recording/record/definitions.h"
#include "recording/record/stacks.h"
#include "recording/record/thread_log.h"

namespace strait::sampling {
namespace {

uint32_t last_thread = 0;
uint32_t amounts_thread = 0;
std::array<uintptr_t, kMostFrames> taken_frames;

const format::EventType& event_type_of_samples() {
  if (!options.is_real_time()) return format::sampling::kCpuTimeSample;
  return options.is_by_default ? format::sampling::kDefaultSample : format::sampling::kRealTimeSample;
}

void log_span(uint32_t thread, uint32_t stack, format::ClockPair at, int64_t time_ns, int64_t cpu_ns) {
  // What was sampled before a pause may be collected in it.
  record::ThreadLog* log = record::ThreadLog::current();
  if (log == nullptr) return;
  const uint64_t ticks = record::clock_kind == format::ClockKind::kTsc ? at.ticks : at.boot_ns;
  const std::array<int64_t, format::sampling::kStackFields.size()> values{time_ns, cpu_ns, stack, thread};
  log->span(event_type_of_samples(), record::kNoSite, ticks, ticks, values.data());
}

}  // namespace

uint32_t log_unsampled_stack(uintptr_t routine) {
  const std::array<uintptr_t, 2> frames{record::kUnsampledAddress, routine + 1};
  return record::stack_id({frames.data(), routine != 0 ? 2U : 1U});
}

void log_amount(uint32_t stack, format::ClockPair at, int64_t time_ns, int64_t cpu_ns) {
  if (stack == 0 || !record::keeps_details()) return;
  if (amounts_thread == 0) {
    amounts_thread = ++last_thread;
    record::define(format::Definition::kSampledThread, {amounts_thread, format::sampling::kNoThread},
                   {"between samples"});
  }
  log_span(amounts_thread, stack, at, time_ns, cpu_ns);
}

bool has_logged_samples() { return last_thread != 0; }

void log_sample(SampledThread& thread, uint32_t stack, format::ClockPair at, int64_t time_ns,
                int64_t cpu_ns) {
  if (stack == 0 || !record::keeps_details()) return;
  if (const ThreadName name = thread.name; thread.id == 0 || name != thread.logged_name) {
    if (thread.id == 0) thread.id = ++last_thread;
    thread.logged_name = name;
    record::define(format::Definition::kSampledThread, {thread.id, thread.tid},
                   {{name.data(), strnlen(name.data(), name.size())}});
  }
  log_span(thread.id, stack, at, time_ns, cpu_ns);
}

void log_ring(SampledThread& thread) {
  for (auto left = static_cast<int64_t>(thread.written_entries - thread.read_entries); left > 0; --left) {
    const RingEntry entry = thread.take(taken_frames);
    if (thread.is_duplicate()) continue;
    const int64_t queued_ns = thread.waiting.unrecorded_queued_ns / left;
    thread.waiting.unrecorded_queued_ns -= queued_ns;
    const uint32_t stack =
        record::stack_id({taken_frames.data(), entry.frames}, python::log_capture(entry.script));
    log_sample(thread, stack, entry.at, entry.cpu_ns + queued_ns, entry.cpu_ns);
    if (thread.read_entries == 1) note_first_sample(thread, stack, entry);
  }
}

void forget_stacks() { last_thread = amounts_thread = 0; }

}  // namespace strait::sampling
