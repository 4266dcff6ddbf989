#include "recording/probes/mpi/gate.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/format/probe_environment.h"
#include "recording/interpose/libraries.h"
#include "recording/interpose/real_symbol.h"
#include "recording/probes/mpi/call.h"
#include "recording/record/configuration.h"
#include "recording/record/detours.h"
#include "recording/record/messages.h"

namespace strait::mpi {

std::array<Route, format::mpi::kFunctions.size()> routes;
constinit thread_local ThreadState this_thread{};
bool library_is_known = false;
bool shmem_is_loaded = false;

namespace {

pthread_once_t filters_read = PTHREAD_ONCE_INIT;
pthread_once_t library_detected = PTHREAD_ONCE_INIT;
enum class Owner : uint8_t { kProgram = 1, kMpi, kShmem };
record::WordMap site_owners;
// By Entry: the count of loads when a search last found no MPI_Initialized.
std::array<std::atomic<uint64_t>, 2> loads_without_mpi{};

void read_filters() {
  const char* skipped = std::getenv(format::probe_environment::kSkippedMpi);
  if (skipped == nullptr || std::strlen(skipped) != routes.size()) return;
  for (size_t i = 0; i < routes.size(); ++i) routes[i].skipped = skipped[i] == '1';
}

void forget_parent() { site_owners.abandon(); }

[[gnu::constructor]] void prepare() {
  pthread_once(&filters_read, read_filters);
  pthread_atfork(nullptr, nullptr, forget_parent);
}

void detect() {
  pthread_once(&filters_read, read_filters);
  if (record::configuration().log_folder[0] == '\0') return;
  shmem_is_loaded = interpose::find_in_loaded("liboshmem", "pshmem_init") != nullptr;
  library_is_known = detect_library();
  if (library_is_known) return;
  record::give_notice(
      "abi",
      "the MPI library %s has an unknown ABI, so its calls pass through unrecorded. Strait knows "
      "the ABIs of Open MPI, MPICH and MPI 5.",
      interpose::library_name_at(interpose::find_real_function("MPI_Init")));
}

// For a program that was built against a newer library, and that the loader would have ended.
int missing_function() {
  constexpr int kAnyError = 16;
  return kAnyError;
}

void* find_real(const Function& function, Entry entry) {
  std::array<char, 64> name{};
  std::snprintf(name.data(), name.size(), "%s%s", entry == Entry::kPmpi ? "P" : "",
                function.event_type.name.data());
  if (void* real = interpose::find_real_function(name.data())) return real;
  record::say_once(record::Severity::kError, name.data(),
                   "the program called %s, which its MPI library does not have. The call returns an error.",
                   name.data());
  return nullptr;
}

Owner owner_of(uintptr_t site) {
  if (const uint64_t known = site_owners.get(site)) return static_cast<Owner>(known);
  const record::Undisturbed undisturbed;
  const std::string_view library =
      interpose::library_name_at(reinterpret_cast<const void*>(record::original_return_address(site)));
  Owner owner = Owner::kProgram;
  for (const std::string_view prefix : {"libmpi", "mca_", "libmca_", "libromio", "libompi", "libstrait"}) {
    if (library.starts_with(prefix)) owner = Owner::kMpi;
  }
  // OpenSHMEM's plug-ins reach MPI through tail calls.
  if (library.starts_with("liboshmem") || library.starts_with("mca_spml_")) owner = Owner::kShmem;
  site_owners.set(site, static_cast<uint64_t>(owner));
  return owner;
}

// Libraries build some calls from others, and those are not the program's. Callbacks that MPI runs, such as
// an attribute's destructor inside MPI_Finalize, are.
bool is_programs_callback(Entry entry, uintptr_t site) {
  return (entry == Entry::kMpi || this_thread.fortran_site != 0) && owner_of(site) == Owner::kProgram;
}

// An exception or a longjmp left the open call if this one is no deeper in the stack, which grows down, or if
// later calls have written over its frame.
bool open_call_was_abandoned(uintptr_t frame) {
  return frame >= this_thread.open_frame ||
         return_address_in(this_thread.open_frame) != this_thread.open_return;
}

// The program's functions and ranges around it stay open.
void end_abandoned_call(record::ThreadLog& log) {
  uint32_t depth = 0;
  while (depth < log.depth() && log.open_calls()[depth].event_type->id >= format::kFirstGpuEventType) ++depth;
  Call::recover_depth(log, depth);
}

}  // namespace

bool is_in_shmem_library(uintptr_t site) {
  return !record::Locked::any_by_this_thread() && owner_of(site) == Owner::kShmem;
}

void forget_owners(interpose::Segment code) {
  site_owners.clear_where([&](uint64_t site) { return code.holds(record::original_return_address(site)); });
}

Admission admit(size_t function_index, Entry entry, uintptr_t site, uintptr_t frame) {
  void*& known_real = routes[function_index].real[static_cast<size_t>(entry)];
  void* real = std::atomic_ref(known_real).load(std::memory_order_acquire);
  const record::Undisturbed undisturbed;
  if (real == nullptr) real = find_real(format::mpi::kFunctions[function_index], entry);
  if (real == nullptr) return {reinterpret_cast<void*>(&missing_function), nullptr};
  pthread_once(&library_detected, detect);
  std::atomic_ref(known_real).store(real, std::memory_order_release);
  if (!library_is_known || record::Locked::any_by_this_thread()) return {real, nullptr};

  const bool abandoned = this_thread.open_frame != 0 && open_call_was_abandoned(frame);
  if (this_thread.open_frame != 0 && !abandoned && !is_programs_callback(entry, site)) return {real, nullptr};
  record::ThreadLog* log = record::ThreadLog::current();
  if (log != nullptr && abandoned) {
    end_abandoned_call(*log);
    this_thread.open_frame = 0;
  }
  return {real, log != nullptr && log->has_room_to_nest() ? log : nullptr};
}

int ask_if_initialised(size_t function_index, Entry entry, int* flag) {
  const std::atomic_ref known_real(routes[function_index].real[static_cast<size_t>(entry)]);
  std::atomic<uint64_t>& searched_loads = loads_without_mpi[static_cast<size_t>(entry)];
  if (const uint64_t loads = known_real.load() == nullptr ? interpose::count_loads() : 0;
      loads > searched_loads) {
    const record::Undisturbed undisturbed;
    if (void* real =
            interpose::find_real_function(entry == Entry::kPmpi ? "PMPI_Initialized" : "MPI_Initialized")) {
      known_real = real;
    } else {
      searched_loads = loads;
    }
  }
  if (void* real = known_real.load()) return reinterpret_cast<int (*)(int*)>(real)(flag);
  if (flag != nullptr) *flag = 0;
  return 0;
}

void* find_fortran_function(const char* name) {
  const record::Undisturbed undisturbed;
  if (void* real = interpose::find_real_function(name)) return real;
  dprintf(STDERR_FILENO, "strait: error: the program called %s, which none of its libraries has\n", name);
  _exit(127);
}

}  // namespace strait::mpi
