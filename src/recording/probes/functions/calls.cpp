// The hooks run with the program's vector and x87 registers live. They reach code outside this file only
// through with_vectors_saved.
#include "recording/probes/functions/calls.h"

#include <cpuid.h>

#include <csignal>

#include "recording/probes/functions/stubs.h"
#include "recording/record/definitions.h"
#include "recording/record/detours.h"
#include "recording/record/messages.h"
#include "recording/record/thread_log.h"

namespace strait::functions {
namespace {

using record::ThreadLog;

constexpr format::EventType kFunction =
    format::make_event_type(format::kFirstFunctionEventType, "function", "function",
                            {format::Paradigm::kProgram, format::Operation::kFunction}, {},
                            format::kRegionEventType | format::kMangledEventType, "host");

std::span<Patched> patched;
bool has_xsave = false;
std::atomic<bool> said_too_deep = false;
std::atomic<bool> said_no_detour = false;

// Inside a hook, which a signal handler may interrupt, and whose calls of libc may reach the program's code.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool busy = false;

class Busy {
 public:
  [[gnu::always_inline]] Busy() {
    busy = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  [[gnu::always_inline]] ~Busy() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    busy = false;
  }
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
};

template <class Work>
[[gnu::noinline]] void with_vectors_saved(Work work) {
  // x87, SSE, AVX, AVX-512 and APX. The tiles of AMX are 8 KiB, and libc leaves them alone.
  constexpr uint32_t kComponents = 0x800e7;
  constexpr size_t kHeaderWord = 64;
  alignas(64) std::array<uint64_t, 2688 / 8> state;
  if (has_xsave) {
    for (size_t i = 0; i < 8; ++i) *static_cast<volatile uint64_t*>(&state[kHeaderWord + i]) = 0;
    asm volatile("xsave64 %0" : "+m"(state) : "a"(kComponents), "d"(0) : "memory");
    work();
    asm volatile("xrstor64 %0" : : "m"(state), "a"(kComponents), "d"(0) : "memory");
  } else {
    asm volatile("fxsave64 %0" : "=m"(state) : : "memory");
    work();
    asm volatile("fxrstor64 %0" : : "m"(state) : "memory");
  }
}

[[gnu::always_inline]] inline bool is_detour(uintptr_t address) {
  return address - reinterpret_cast<uintptr_t>(strait_detours) < STRAIT_DETOUR_COUNT * record::kDetourBytes;
}

// 0 when there is none left.
[[gnu::always_inline]] inline uintptr_t detour_for(uintptr_t return_address) {
  constexpr uint64_t kLongestSearch = 64;
  const uint64_t first = record::mix_bits(return_address) >> 40U;
  for (uint64_t i = first; i < first + kLongestSearch; ++i) {
    const uint64_t index = i % STRAIT_DETOUR_COUNT;
    const std::atomic_ref slot(strait_return_addresses[index]);
    uintptr_t found = slot.load(std::memory_order_relaxed);
    if (found == return_address ||
        (found == 0 && (slot.compare_exchange_strong(found, return_address) || found == return_address))) {
      return reinterpret_cast<uintptr_t>(strait_detours) + index * record::kDetourBytes;
    }
  }
  return 0;
}

[[gnu::always_inline]] inline bool can_write(const ThreadLog* log) {
  return !busy && !record::Locked::any_by_this_thread() && (log == nullptr || !log->is_being_written());
}

[[gnu::always_inline]] inline bool has_tsc() { return record::clock_kind == format::ClockKind::kTsc; }

// The depth that is left without the functions whose return address lay below `stack`. An exception or a
// longjmp has left those. A traced call stops the search: this may be a signal handler inside it.
[[gnu::always_inline]] inline uint32_t depth_above(const ThreadLog& log, uintptr_t stack) {
  uint32_t depth = log.depth();
  for (uint32_t i = depth; i-- > 0;) {
    const ThreadLog::Frame& frame = log.open_calls()[i];
    if (frame.event_type == &kFunction) {
      if (frame.stack >= stack) break;
      depth = i;
    } else if ((frame.event_type->flags & format::kRegionEventType) == 0) {
      break;
    }
  }
  return depth;
}

// The depth of the innermost function whose return address lies at `stack`, or 0.
[[gnu::always_inline]] inline uint32_t depth_at(const ThreadLog& log, uintptr_t stack) {
  for (uint32_t depth = log.depth(); depth > 0; --depth) {
    const ThreadLog::Frame& frame = log.open_calls()[depth - 1];
    if (frame.event_type == &kFunction && frame.stack == stack) return depth;
  }
  return 0;
}

bool is_on_signal_stack() {
  stack_t current{};
  return sigaltstack(nullptr, &current) == 0 && (current.ss_flags & SS_ONSTACK) != 0;
}

bool enter_slowly(Patched& function, uintptr_t stack, uintptr_t lowest_live) {
  const int programs_errno = errno;
  ThreadLog* log = record::is_paused() ? nullptr : ThreadLog::current();
  if (log == nullptr) return false;
  if (const uint32_t live = depth_above(*log, lowest_live); live != log->depth() && !is_on_signal_stack()) {
    log->unwind_to(live, record::now_ticks());
  }
  const bool has_room = log->depth() < record::kDeepestRegion;
  if (has_room) {
    const std::atomic_ref site(function.site);
    if (site.load() == record::kNoSite) site = record::name_site(kFunction, function.name);
    const int64_t no_values = 0;
    log->enter(kFunction, site, &no_values);
    log->set_stack_of_innermost(stack);
  } else if (!said_too_deep.exchange(true)) {
    record::give_notice(
        "deep-functions",
        "calls of functions more than %u deep are not recorded, and their time is their caller's",
        record::kDeepestRegion);
  }
  errno = programs_errno;
  return has_room;
}

// Its return will not be seen, so the call takes no time.
void count_without_detour(Patched& function, uintptr_t stack) {
  if (!enter_slowly(function, stack, stack + 1)) return;
  ThreadLog::existing()->leave(ThreadLog::existing()->start_ticks());
  if (said_no_detour.exchange(true)) return;
  record::give_notice(
      "detours",
      "instrumented functions are called from too many places. Calls from further ones are counted, but "
      "their time is their caller's. Instrument fewer functions.");
}

[[gnu::always_inline]] inline bool enter(ThreadLog* log, Patched& function, uintptr_t stack,
                                         bool is_tail_call, record::Pause pause) {
  // A function that jumps to another shares its return address, and the two end together.
  const uintptr_t lowest_live = is_tail_call ? stack : stack + 1;
  if (log != nullptr && depth_above(*log, lowest_live) == log->depth()) [[likely]] {
    if (log->depth() >= record::kDeepestRegion) {
      if (said_too_deep.load(std::memory_order_relaxed)) return false;
    } else if (const uintptr_t site = std::atomic_ref(function.site).load(std::memory_order_acquire);
               site != record::kNoSite && has_tsc() && pause == record::Pause::kNo &&
               log->try_enter(kFunction, site)) {
      log->set_stack_of_innermost(stack);
      return true;
    }
  }
  bool entered = false;
  with_vectors_saved([&] { entered = enter_slowly(function, stack, lowest_live); });
  return entered;
}

// The child's own fork handlers may be patched functions.
void forget_sites() {
  for (Patched& function : patched) {
    if (function.site != record::kNoSite) function.site = record::kNoSite;
  }
  said_too_deep = said_no_detour = false;
}

// A program that calls exit returns from none of its functions.
[[gnu::destructor]] void end_open_functions() {
  ThreadLog* log = ThreadLog::existing();
  if (log == nullptr || !can_write(log)) return;
  const Busy guard;
  log->end_functions();
}

}  // namespace

bool prepare_calls(std::span<Patched> by_number) {
  if (ThreadLog::current() == nullptr) return false;
  patched = by_number;
  unsigned unused = 0;
  unsigned features = 0;
  has_xsave = __get_cpuid(1, &unused, &unused, &features, &unused) != 0 && (features & bit_OSXSAVE) != 0;
  record::detours = {reinterpret_cast<uintptr_t>(strait_detours), STRAIT_DETOUR_COUNT,
                     strait_return_addresses};
  pthread_atfork(nullptr, nullptr, forget_sites);
  return true;
}

}  // namespace strait::functions

namespace record = strait::record;
namespace functions = strait::functions;

bool strait_enter_function(functions::Entry* entry) {
  functions::Patched& function = functions::patched[entry->body];
  entry->body = function.body;
  record::ThreadLog* log = record::ThreadLog::existing();
  const record::Pause pause = record::glance_at_pause();
  if (pause == record::Pause::kYes || !functions::can_write(log)) return false;

  const functions::Busy guard;
  const auto stack = reinterpret_cast<uintptr_t>(&entry->return_address);
  if (functions::is_detour(entry->return_address)) {
    functions::enter(log, function, stack, true, pause);
    return false;
  }
  entry->next = functions::detour_for(entry->return_address);
  if (entry->next == 0) [[unlikely]] {
    functions::with_vectors_saved([&] { functions::count_without_detour(function, stack); });
    return false;
  }
  return functions::enter(log, function, stack, false, pause);
}

void strait_leave_function(uintptr_t stack) {
  record::ThreadLog* log = record::ThreadLog::existing();
  if (log == nullptr || !functions::can_write(log)) return;
  const functions::Busy guard;
  while (const uint32_t depth = functions::depth_at(*log, stack)) {
    if (depth != log->depth() || !functions::has_tsc() || !log->try_leave()) [[unlikely]] {
      functions::with_vectors_saved([&] { log->leave_at(depth, record::now_ticks(), 0); });
    }
    // Only a function that made a tail call can be open at the same place, and it is the next one out.
    if (depth == 1 || log->open_calls().back().stack != stack) return;
  }
}
