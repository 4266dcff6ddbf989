// The symbols that the probe exports. mpi_exports.inc lists them, and list_exports.cpp writes it from the
// table.
#include <utility>

#include "recording/probes/mpi/actions.h"
#include "recording/probes/mpi/completion.h"
#include "recording/probes/mpi/gate.h"
#include "recording/probes/mpi/point_to_point.h"

namespace strait::mpi {
namespace {

using format::mpi::Action;
using format::mpi::kFunctions;

[[gnu::noinline]] int act(Call& call) {
  switch (call.function.action) {
    case Action::kSend: return send(call);
    case Action::kReceive: return receive(call);
    case Action::kSendReceive: return send_and_receive(call);
    case Action::kComplete: return complete(call);
    case Action::kProbe: return probe(call);
    case Action::kMatchedReceive: return receive_matched(call);
    case Action::kStart: return start(call);
    case Action::kReleaseRequest: return release_request(call);
    case Action::kCollective: return collective(call);
    case Action::kInit: return initialise(call);
    case Action::kFinalize: return finalise(call);
    case Action::kCreate: return create_object(call);
    case Action::kFree: return free_object(call);
    case Action::kPut:
    case Action::kGet:
    case Action::kFetch: return access_window(call);
    case Action::kWrite:
    case Action::kRead: return access_file(call);
    default: return time_only(call);
  }
}

// What programs call in their innermost loops.
constexpr bool is_hot(Action action) {
  return action == Action::kSend || action == Action::kReceive || action == Action::kSendReceive ||
         action == Action::kComplete;
}

// Only those actions are compiled into each wrapper.
template <Action kAction>
[[gnu::always_inline]] inline int act_as(Call& call) {
  if constexpr (kAction == Action::kSend) {
    return send(call);
  } else if constexpr (kAction == Action::kReceive) {
    return receive(call);
  } else if constexpr (kAction == Action::kSendReceive) {
    return send_and_receive(call);
  } else if constexpr (kAction == Action::kComplete) {
    return complete(call);
  } else {
    return act(call);
  }
}

// Runs for nested and filtered calls too: a stale size would be wrong for every later message of that type.
int change_type(const Function& function, void* real, const Arguments& arguments) {
  const Word address = arguments[function.position(Param::kTypeOut)];
  const bool known = library_is_known && address != 0;
  const bool creates = function.position(Param::kTypeOut) != 0;
  if (known && !creates) forget_datatype(load_handle(address));
  const int result = forward(real, function.arity, arguments);
  if (known && creates && result == 0) forget_datatype(load_handle(address));
  return result;
}

[[gnu::always_inline]] inline void* load_pointer(void* const& pointer) {
  return __atomic_load_n(&pointer, __ATOMIC_ACQUIRE);
}

[[gnu::always_inline]] inline uintptr_t take_site(void* return_address) {
  if (this_thread.fortran_site == 0) return reinterpret_cast<uintptr_t>(return_address);
  return std::exchange(this_thread.fortran_site, 0);
}

[[gnu::always_inline]] inline void open_outermost(uintptr_t frame) {
  this_thread.open_frame = frame;
  this_thread.open_return = return_address_in(frame);
}

// Every case: first use, filtered, paused and nested calls, and processes that record nothing.
[[gnu::noinline]] int intercept_any(const Function& function, Entry entry, void* return_address,
                                    uintptr_t frame, const Arguments& arguments) {
  const size_t index = function.index();
  if (function.action == Action::kNoticeCaller) {
    return ask_if_initialised(index, entry, reinterpret_cast<int*>(arguments[0]));
  }
  Route& route = routes[index];
  Admission admission{load_pointer(route.real[static_cast<size_t>(entry)]), record::ThreadLog::existing()};
  if (admission.real == nullptr || admission.log == nullptr || this_thread.open_frame != 0) {
    const uintptr_t fortran_site = this_thread.fortran_site;
    admission = admit(index, entry,
                      fortran_site != 0 ? fortran_site : reinterpret_cast<uintptr_t>(return_address), frame);
  }
  if (function.action == Action::kChangeType) return change_type(function, admission.real, arguments);
  const uintptr_t site = take_site(return_address);
  const bool may_be_shmems = entry == Entry::kPmpi && shmem_is_loaded;
  if (admission.log == nullptr || !library_is_known || (may_be_shmems && is_in_shmem_library(site))) {
    return forward(admission.real, function.arity, arguments);
  }
  if (!route.skipped && !may_be_shmems) {
    __atomic_store_n(&route.traced[static_cast<size_t>(entry)], admission.real, __ATOMIC_RELEASE);
  }

  const uintptr_t outer_frame = this_thread.open_frame;
  if (outer_frame == 0) open_outermost(frame);
  record::ThreadLog* log = admission.log;
  const bool traced = !route.skipped && !record::is_paused();
  Call call{function, arguments, admission.real, traced ? log->contexts().site(site) : site, log, traced};
  const int result = act(call);
  this_thread.open_frame = outer_frame;
  return result;
}

// The common case, compiled for one function: a traced call from outside MPI.
template <size_t kIndex, class... Words>
[[gnu::always_inline]] inline int intercept(Entry entry, void* return_address, Words... words) {
  const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  void* real = load_pointer(routes[kIndex].traced[static_cast<size_t>(entry)]);
  record::ThreadLog* log = record::ThreadLog::existing();
  if (real == nullptr || log == nullptr || this_thread.open_frame != 0 || record::may_be_paused()) {
    [[unlikely]] { return intercept_any(kFunctions[kIndex], entry, return_address, frame, {words...}); }
  }
  open_outermost(frame);
  Call call{kFunctions[kIndex], {words...}, real, log->contexts().site(take_site(return_address)), log, true};
  const int result = act_as<kFunctions[kIndex].action>(call);
  this_thread.open_frame = 0;
  return result;
}

// It serves both of a function's names. The program's arguments come first so that they stay in their
// registers.
template <size_t kIndex, class... Words>
[[gnu::noinline]] int intercept_either(Words... words, Entry entry, void* return_address) {
  return intercept<kIndex>(entry, return_address, words...);
}

// A frame less is worth a second copy of the code in the functions of innermost loops.
template <size_t kIndex, Entry kEntry, class... Words>
[[gnu::always_inline]] inline int enter(void* return_address, Words... words) {
  if constexpr (kEntry == Entry::kMpi && is_hot(kFunctions[kIndex].action) && !kFunctions[kIndex].large &&
                !kFunctions[kIndex].persistent) {
    return intercept<kIndex>(kEntry, return_address, words...);
  } else {
    return intercept_either<kIndex, Words...>(words..., kEntry, return_address);
  }
}

}  // namespace
}  // namespace strait::mpi

using strait::mpi::Word;

#define STRAIT_EXPORT(index, name, entry, parameters, ...)                                                 \
  extern "C" [[gnu::visibility("default")]] int name parameters {                                          \
    return strait::mpi::enter<index, strait::mpi::Entry::entry>(__builtin_return_address(0) __VA_OPT__(, ) \
                                                                    __VA_ARGS__);                          \
  }
#define STRAIT_C_FUNCTION(index, name, ...) \
  STRAIT_EXPORT(index, name, kMpi, __VA_ARGS__) STRAIT_EXPORT(index, P##name, kPmpi, __VA_ARGS__)
#define STRAIT_FORTRAN_FUNCTION(...)

#include "mpi_exports.inc"
