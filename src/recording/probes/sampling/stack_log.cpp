#include "recording/probes/sampling/stack_log.h"

#include <cstdio>
#include <cstring>

#include "recording/format/checksum.h"
#include "recording/format/sampling.h"
#include "recording/probes/sampling/options.h"
#include "recording/probes/sampling/unsampled.h"
#include "recording/record/definitions.h"
#include "recording/record/module_definition.h"
#include "recording/record/thread_log.h"
#include "recording/record/word_map.h"

namespace strait::sampling {
namespace {

constexpr unsigned kPageBits = 12;
constexpr unsigned kPageNumberBits = 36;

// No code is at this return address.
constexpr uintptr_t kUnsampledAddress = 2;

record::WordMap stacks;   // by caller and address
record::WordMap modules;  // by start; the id, above the page at which it is loaded
uint32_t last_stack = 0;
uint32_t last_thread = 0;
uint64_t last_module = 0;
uint32_t amounts_thread = 0;
std::array<uintptr_t, kMostFrames> taken_frames;

// Another library may take the place of one that was unloaded, so the recorder's sites will not do.
uint64_t key_of(uint32_t caller, uintptr_t address) {
  const std::array<uint64_t, 2> words{uint64_t{code_generation} << 32U | caller, address};
  return format::hash_bytes(words.data(), sizeof words) | 1U;
}

uint64_t log_module(uintptr_t address) {
  const uintptr_t start = module_start(address);
  const uint64_t key = key_of(0, start != 0 ? start : address);
  if (const uint64_t known = modules.get(key)) return known;
  record::Module module = record::find_module(address);
  if (address == kUnsampledAddress - 1) {
    std::snprintf(module.path.data(), module.path.size(), "%s", format::sampling::kNotSampled);
  }
  record::define_module(-static_cast<int64_t>(++last_module), module, record::stamp_module(module, address));
  const uint64_t value = last_module << kPageNumberBits | module.base >> kPageBits;
  // An address between a library's segments says nothing about the library.
  if (start == 0 || module.path[0] != '\0') modules.set(key, value);
  return value;
}

uint32_t log_frame(uint32_t caller, uintptr_t address) {
  const uint64_t key = key_of(caller, address);
  if (const uint64_t known = stacks.get(key)) return static_cast<uint32_t>(known);
  const uint64_t module = log_module(address - 1);
  const uintptr_t base = module % (uint64_t{1} << kPageNumberBits) << kPageBits;
  record::define(format::Definition::kStack,
                 {++last_stack, caller, -static_cast<int64_t>(module >> kPageNumberBits),
                  static_cast<int64_t>(address - base)});
  stacks.set(key, last_stack);
  return last_stack;
}

void log_span(uint32_t thread, uint32_t stack, format::ClockPair at, int64_t time_ns, int64_t cpu_ns) {
  // What was sampled before a pause may be collected in it.
  record::ThreadLog* log = record::ThreadLog::current();
  if (log == nullptr) return;
  const uint64_t ticks = record::clock_kind == format::ClockKind::kTsc ? at.ticks : at.boot_ns;
  const std::array<int64_t, format::sampling::kStackFields.size()> values{time_ns, cpu_ns, stack, thread};
  log->span(options.real_time ? format::sampling::kRealTimeSample : format::sampling::kCpuTimeSample,
            record::kNoSite, ticks, ticks, values.data());
}

}  // namespace

uint32_t log_stack(Frames frames) {
  if (!record::open_process_log() || !record::keeps_details()) return 0;
  uint32_t stack = 0;
  for (size_t left = frames.size(); left > 0; --left) stack = log_frame(stack, frames[left - 1]);
  return stack;
}

uint32_t log_unsampled_stack(uintptr_t routine) {
  const std::array<uintptr_t, 2> frames{kUnsampledAddress, routine + 1};
  return log_stack({frames.data(), routine != 0 ? 2U : 1U});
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
    const uint32_t stack = log_stack({taken_frames.data(), entry.frames});
    log_sample(thread, stack, entry.at, entry.cpu_ns + queued_ns, entry.cpu_ns);
    if (thread.read_entries == 1) note_first_sample(thread, stack, entry);
  }
}

void forget_stacks() {
  stacks.abandon();
  modules.abandon();
  last_module = 0;
  last_stack = last_thread = amounts_thread = 0;
}

}  // namespace strait::sampling
