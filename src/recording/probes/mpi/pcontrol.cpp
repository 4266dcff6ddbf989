// MPI_Pcontrol, in a library of its own that is loaded only when the user asks for it.
#include <cstdint>

#include "recording/interpose/real_symbol.h"
#include "recording/interpose/wrappers.h"
#include "recording/record/pause.h"
#include "recording/record/system.h"

namespace {

using Word = uintptr_t;

// The standard gives levels above 1 to flushing and to the tool, and some tools take a name after the level.
int control(void*& known_real, const char* name, int level, Word first, Word second, Word third) {
  void* real = __atomic_load_n(&known_real, __ATOMIC_ACQUIRE);
  if (real == nullptr) {
    const strait::record::Undisturbed undisturbed;
    real = strait::interpose::find_real_function(name);
    __atomic_store_n(&known_real, real, __ATOMIC_RELEASE);
  }
  if (level == 0 || level == 1) strait::record::set_paused(level == 0);
  return real != nullptr ? reinterpret_cast<int (*)(int, ...)>(real)(level, first, second, third) : 0;
}

}  // namespace

STRAIT_WRAPPERS(pcontrol){};

extern "C" [[gnu::visibility("default")]] int MPI_Pcontrol(int level, Word first, Word second, Word third) {
  static void* real;
  return control(real, "MPI_Pcontrol", level, first, second, third);
}

// Most Fortran bindings call only this one.
extern "C" [[gnu::visibility("default")]] int PMPI_Pcontrol(int level, Word first, Word second, Word third) {
  static void* real;
  return control(real, "PMPI_Pcontrol", level, first, second, third);
}
