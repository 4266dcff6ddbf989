// `catch` needs the C++ runtime. The unwinder only needs a frame whose personality routine claims the
// exception, and by the time that it asks again, it has run the destructors of the frames below.
#include "recording/probes/telemetry/exceptions.h"

#include <unwind.h>

#include <csetjmp>

namespace strait::telemetry {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local std::jmp_buf* catcher = nullptr;

[[gnu::noinline]] void run_in_claiming_frame(void (*task)(void*), void* argument) {
  // 0x1b: the address is four bytes, relative to their own place.
  asm volatile(".cfi_personality 0x1b, strait_claim_exception");
  task(argument);
  asm volatile("");  // keeps this frame on the stack
}

}  // namespace

extern "C" [[gnu::used]] _Unwind_Reason_Code strait_claim_exception(int /*version*/, _Unwind_Action actions) {
  if ((actions & _UA_FORCE_UNWIND) != 0) return _URC_CONTINUE_UNWIND;
  if ((actions & _UA_SEARCH_PHASE) != 0) return _URC_HANDLER_FOUND;
  std::longjmp(*catcher, 1);
}

bool run_catching(void (*task)(void*), void* argument) {
  std::jmp_buf here;
  std::jmp_buf* const outer = catcher;
  catcher = &here;
  if (setjmp(here) != 0) {
    catcher = outer;
    return false;
  }
  run_in_claiming_frame(task, argument);
  catcher = outer;
  return true;
}

}  // namespace strait::telemetry
