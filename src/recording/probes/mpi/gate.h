// Decides, for each intercepted call, whether the probe handles it or only passes it on.
#pragma once

#include <array>
#include <cstdint>

#include "recording/format/mpi_functions.h"
#include "recording/record/thread_log.h"

namespace strait::mpi {

// Both names of every function are intercepted, because most Fortran bindings call only PMPI_*.
enum class Entry : uint8_t { kMpi, kPmpi };

struct Route {
  std::array<void*, 2> real;    // by Entry; null until first used
  std::array<void*, 2> traced;  // the same, once a call has shown that the function is recorded
  bool skipped;                 // by a filter
};

[[gnu::visibility("hidden")]] extern std::array<Route, format::mpi::kFunctions.size()> routes;

struct ThreadState {
  uintptr_t open_frame;   // the stack address of the outermost call being handled; 0 outside MPI
  uintptr_t open_return;  // the return address in that frame
  uintptr_t fortran_site;
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadState this_thread;

// On x86-64 and AArch64 it follows the saved frame pointer.
[[gnu::always_inline]] inline uintptr_t return_address_in(uintptr_t frame) {
  return reinterpret_cast<const uintptr_t*>(frame)[1];
}

// Set once the library is known to be one that the probe can read.
[[gnu::visibility("hidden")]] extern bool library_is_known;

// Open MPI's OpenSHMEM is built on PMPI_ calls, which are not the program's.
[[gnu::visibility("hidden")]] extern bool shmem_is_loaded;
bool is_in_shmem_library(uintptr_t site);
void forget_owners(interpose::Segment code);

struct Admission {
  void* real;
  record::ThreadLog* log;  // null: only pass the call on
};

// Everything but the common case: first use, nested calls, and processes that record nothing.
Admission admit(size_t function_index, Entry entry, uintptr_t site, uintptr_t frame);

// MPI_Initialized. Without an MPI library it answers no.
int ask_if_initialised(size_t function_index, Entry entry, int* flag);

// Ends the process with a message if there is none, as the loader would have.
void* find_fortran_function(const char* name);

}  // namespace strait::mpi
