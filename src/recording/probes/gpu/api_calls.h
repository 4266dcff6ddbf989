// Records the calls that a vendor announces through a callback at their entry and at their exit.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "recording/probes/gpu/launches.h"
#include "recording/probes/gpu/names.h"
#include "recording/probes/pytorch/autograd.h"
#include "recording/record/definitions.h"
#include "recording/record/thread_log.h"

namespace strait::gpu {

// Whether launches have to be seen even if no call is recorded, to tie GPU work to them.
bool follows_launches();

// A vendor's function gets its name in the log when it is first recorded.
struct FunctionName {
  std::string_view text;
  std::atomic<uintptr_t> known_site;

  [[gnu::always_inline]] uintptr_t site(const format::EventType& event_type) {
    uintptr_t found = known_site.load(std::memory_order_acquire);
    if (found == record::kNoSite) known_site = found = record::name_site(event_type, text, meaning_of_call);
    return found;
  }

  // In the child of a fork. Writing to every entry of a table would copy pages that were never used.
  void forget() {
    if (known_site != record::kNoSite) known_site = record::kNoSite;
  }
};

// How much of its calling context a call gets.
enum class Context : uint8_t {
  kNone,  // it only asks or describes
  // Under Python the Python stack, because launches are many and lie deep in a framework. PyTorch's also get
  // the native frames below that, which name the operator.
  kLaunch,
  kWhole,
};

Context context_of_call(std::string_view name, CallKind kind);

// Strait, and the vendor's libraries through which a call reaches its callback.
bool is_vendors_code(uintptr_t address);

[[gnu::always_inline]] inline uintptr_t site_of_call(record::ThreadLog& log, uintptr_t name,
                                                     Context context) {
  if (context == Context::kNone) return name;
  if (context == Context::kLaunch && python::is_loaded.load(std::memory_order_relaxed)) {
    if (!pytorch::is_loaded) return record::Contexts::script_site(name);
    return log.contexts().site(name, {is_vendors_code, true},
                               pytorch::stack_of_launch(python::current_stack()));
  }
  return log.contexts().site(name, is_vendors_code);
}

struct ApiCall {
  // With one field, the correlation. Null to follow a launch without recording it.
  const format::EventType* event_type;
  uintptr_t name;  // from FunctionName::site
  Context context;
  uint64_t correlation;
  bool launches;
  bool even_inside = false;
};

struct ThreadCalls {
  struct Open {
    uint64_t correlation;
    uint32_t log_depth;  // 0 when it is not recorded
    bool launches;
  };

  uint32_t depth;  // may exceed what `open` holds
  uint32_t own;
  std::array<Open, 4> open;
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadCalls thread_calls;

// Readers may move a call a nanosecond later, to nest it.
inline constexpr uint64_t kNestingTicks = 16;

// Every begin_call has its end_call, on the same thread. A call inside one with the same correlation is the
// runtime's own use of the driver, and is left out unless `even_inside`.
//
// Both are inline. The driver's code leaves the caches cold between two calls, so each line of ours is a
// miss.
[[gnu::always_inline]] inline void begin_call(const ApiCall& call) {
  const uint32_t depth = thread_calls.depth++;
  if (depth >= thread_calls.open.size()) return;
  const bool inside = depth != 0 && thread_calls.open[depth - 1].correlation == call.correlation;
  const bool is_launch = call.launches && !(inside && thread_calls.open[depth - 1].launches);
  ThreadCalls::Open& open = thread_calls.open[depth];
  open = {call.correlation, 0, call.launches};
  const bool wanted = (!inside || call.even_inside) && call.event_type != nullptr && thread_calls.own == 0;
  if (record::ThreadLog* log = wanted ? record::usable_log() : nullptr) {
    const int64_t correlation = is_launch ? static_cast<int64_t>(call.correlation) : 0;
    log->enter(*call.event_type, site_of_call(*log, call.name, call.context), &correlation);
    open.log_depth = log->depth();
    if (is_launch) note_launch(call.correlation, log->start_ticks() + kNestingTicks);
  } else if (is_launch) {
    note_launch(call.correlation, record::now_ticks());
  }
}

// What begin_call does for a recorded launch that is inside no other call, without a jump: the branch
// predictor is as cold as the caches. In any other case it does nothing, and returns false.
[[gnu::always_inline]] inline bool try_begin_launch(const format::EventType& event_type, uintptr_t name,
                                                    uint32_t correlation) {
  record::ThreadLog* log = record::ThreadLog::existing();
  if (thread_calls.depth != 0 || thread_calls.own != 0 || name == record::kNoSite ||
      record::Locked::any_by_this_thread() || record::may_be_paused() || log == nullptr ||
      !log->has_room_to_nest()) [[unlikely]] {
    return false;
  }
  thread_calls.depth = 1;
  thread_calls.open[0] = {correlation, log->depth() + 1, true};
  const int64_t value = correlation;
  log->enter(event_type, site_of_call(*log, name, Context::kLaunch), &value);
  note_launch(correlation, log->start_ticks() + kNestingTicks);
  return true;
}

[[gnu::always_inline]] inline void end_call(int error) {
  // Tracing may have started inside the call.
  if (thread_calls.depth == 0 || --thread_calls.depth >= thread_calls.open.size()) [[unlikely]] {
    return;
  }
  const uint32_t log_depth = thread_calls.open[thread_calls.depth].log_depth;
  record::ThreadLog* log = record::ThreadLog::existing();
  if (log_depth != 0 && log != nullptr) [[likely]] {
    log->leave_at(log_depth, record::now_ticks(), error);
  }
}

// While one exists, the thread's calls are Strait's own and are not recorded.
class OwnCalls {
 public:
  OwnCalls() { ++thread_calls.own; }
  ~OwnCalls() { --thread_calls.own; }
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;

  static bool are_being_made() { return thread_calls.own != 0; }
};

}  // namespace strait::gpu
