// The symbols that the probe exports. mpi_exports.inc lists them, and list_exports.cpp writes it from the
// table.
#include "probes/mpi/actions.h"
#include "probes/mpi/completion.h"
#include "probes/mpi/gate.h"
#include "probes/mpi/point_to_point.h"

namespace strait::mpi {
namespace {

using format::mpi::Action;
using format::mpi::kFunctions;

template <Action kAction>
[[gnu::always_inline]] inline int act(Call& call) {
  if constexpr (kAction == Action::kSend) return send(call);
  if constexpr (kAction == Action::kReceive) return receive(call);
  if constexpr (kAction == Action::kSendReceive) return send_and_receive(call);
  if constexpr (kAction == Action::kComplete) return complete(call);
  if constexpr (kAction == Action::kProbe) return probe(call);
  if constexpr (kAction == Action::kMatchedReceive) return receive_matched(call);
  if constexpr (kAction == Action::kStart) return start(call);
  if constexpr (kAction == Action::kReleaseRequest) return release_request(call);
  if constexpr (kAction == Action::kCollective) return collective(call);
  if constexpr (kAction == Action::kInit) return initialise(call);
  if constexpr (kAction == Action::kFinalize) return finalise(call);
  if constexpr (kAction == Action::kCreate) return create_object(call);
  if constexpr (kAction == Action::kFree) return free_object(call);
  if constexpr (kAction == Action::kWrite || kAction == Action::kRead) return access_file(call);
  if constexpr (kAction == Action::kTime) return time_only(call);
  return access_window(call);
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

// One copy serves both of a function's names.
template <size_t kIndex, class... Words>
[[gnu::noinline]] int intercept(Entry entry, void* return_address, Words... words) {
  constexpr const Function& kFunction = kFunctions[kIndex];
  const Arguments arguments{words...};
  if constexpr (kFunction.action == Action::kNoticeCaller) {
    return ask_if_initialised(kIndex, entry, reinterpret_cast<int*>(arguments[0]));
  }
  ThreadState& thread = this_thread;
  const uintptr_t site =
      thread.fortran_site != 0 ? thread.fortran_site : reinterpret_cast<uintptr_t>(return_address);
  const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  Admission admission{__atomic_load_n(&routes[kIndex].real[static_cast<size_t>(entry)], __ATOMIC_ACQUIRE),
                      record::ThreadLog::existing()};
  if (admission.real == nullptr || admission.log == nullptr || thread.open_frame != 0 || !library_is_known)
      [[unlikely]] {
    admission = admit(kIndex, entry, site, frame);
  }
  if constexpr (kFunction.action == Action::kChangeType) {
    return change_type(kFunction, admission.real, arguments);
  } else {
    thread.fortran_site = 0;
    if (admission.log == nullptr) return forward(admission.real, kFunction.arity, arguments);
    const uintptr_t outer_frame = thread.open_frame;
    if (outer_frame == 0) [[likely]] {
      thread.open_frame = frame;
      thread.open_return = return_address_in(frame);
    }
    Call call{kFunction, arguments, admission.real, site, admission.log, !routes[kIndex].skipped};
    const int result = act<kFunction.action>(call);
    thread.open_frame = outer_frame;
    return result;
  }
}

}  // namespace
}  // namespace strait::mpi

using strait::mpi::Word;

#define STRAIT_EXPORT(index, name, entry, parameters, ...)                                        \
  extern "C" [[gnu::visibility("default")]] int name parameters {                                 \
    return strait::mpi::intercept<index>(strait::mpi::Entry::entry,                               \
                                         __builtin_return_address(0) __VA_OPT__(, ) __VA_ARGS__); \
  }
#define STRAIT_C_FUNCTION(index, name, ...) \
  STRAIT_EXPORT(index, name, kMpi, __VA_ARGS__) STRAIT_EXPORT(index, P##name, kPmpi, __VA_ARGS__)
#define STRAIT_FORTRAN_FUNCTION(...)

#include "mpi_exports.inc"
