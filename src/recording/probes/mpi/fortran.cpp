// Fortran calls are recorded in the C functions that the bindings go on to call, where MPI_IN_PLACE and the
// handles have been converted. These entry points only note where the program called from, since the C
// function's return address lies in the binding. They never look at an argument.
//
// Bindings differ in their hidden parameters, so an entry point may declare a few words that its caller did
// not pass. Copying those is harmless, but a tail call would overwrite them: this file is built without tail
// calls.
#include "recording/probes/mpi/gate.h"
#include "recording/probes/mpi/library.h"

namespace strait::mpi {
namespace {

template <class... Words>
[[gnu::noinline]] Word pass_on(void*& known_real, const char* name, void* return_address, Words... words) {
  void* real = __atomic_load_n(&known_real, __ATOMIC_ACQUIRE);
  if (real == nullptr) [[unlikely]] {
    real = find_fortran_function(name);
    __atomic_store_n(&known_real, real, __ATOMIC_RELEASE);
  }
  // One binding may be built on another, and the outer one has the program's address.
  if (this_thread.fortran_site == 0) this_thread.fortran_site = reinterpret_cast<uintptr_t>(return_address);
  const Word result = reinterpret_cast<Word (*)(Words...)>(real)(words...);
  this_thread.fortran_site = 0;
  return result;
}

}  // namespace
}  // namespace strait::mpi

using strait::mpi::Word;

#define STRAIT_C_FUNCTION(...)
#define STRAIT_FORTRAN_FUNCTION(name, parameters, ...)                                  \
  extern "C" [[gnu::visibility("default")]] Word name parameters {                      \
    static void* real;                                                                  \
    return strait::mpi::pass_on(real, #name, __builtin_return_address(0), __VA_ARGS__); \
  }

#include "mpi_exports.inc"
