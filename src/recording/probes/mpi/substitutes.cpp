// Which wrapper stands in for a function that the program found by dlsym or under RTLD_DEEPBIND.
#include <array>
#include <cstdio>

#include "recording/interpose/real_symbol.h"
#include "recording/interpose/wrappers.h"
#include "recording/probes/mpi/gate.h"
#include "recording/probes/mpi/library.h"

namespace strait::mpi {
namespace {

void* substitute(const char* name, void* real, const void* caller) {
  // A serial program's stubs have no profiling names.
  const void* library = interpose::find_beside(real, "PMPI_Init");
  if (library == nullptr) return real;
  // A library that translates between ABIs opens a second MPI inside a call, and passes on what we have seen.
  if (library != served_library()) return this_thread.open_frame != 0 ? real : nullptr;
  if (void* wrapper = interpose::substitute_export(name, real, caller)) return wrapper;
  // Either it is another tool's wrapper or a Fortran binding, whose PMPI_ calls are recorded, or our wrapper
  // would lead to such a tool. The profiling name goes round that, as the program would have.
  if (name[0] == 'P') return nullptr;
  std::array<char, 64> profiling_name{};
  std::snprintf(profiling_name.data(), profiling_name.size(), "P%s", name);
  void* profiling = interpose::find_beside(library, profiling_name.data());
  if (profiling == nullptr || interpose::library_name_at(profiling) != interpose::library_name_at(real)) {
    return real;
  }
  return interpose::substitute_export(profiling_name.data(), profiling, caller);
}

}  // namespace

STRAIT_WRAPPERS(mpi){.substitute = substitute, .forget_callers = forget_owners};

}  // namespace strait::mpi
