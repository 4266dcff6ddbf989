#include "recording/probes/loader/probes.h"

#include <dlfcn.h>

#include <array>
#include <atomic>

#include "recording/interpose/real_symbol.h"
#include "recording/interpose/symbol_tables.h"
#include "recording/record/definitions.h"
#include "recording/record/messages.h"
#include "recording/record/thread_log.h"

// References, and no registration, because the constructors of the program's libraries run before the
// probes'.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] extern const strait::interpose::Wrappers strait_wrappers_pcontrol;
[[gnu::weak, gnu::visibility("default")]] extern const strait::interpose::Wrappers strait_wrappers_mpi;
[[gnu::weak, gnu::visibility("default")]] extern const strait::interpose::Wrappers strait_wrappers_gpu;
[[gnu::weak, gnu::visibility("default")]] extern const strait::interpose::Wrappers strait_wrappers_ucx;
[[gnu::weak, gnu::visibility("default")]] extern const strait::interpose::Wrappers strait_wrappers_shmem;
[[gnu::weak, gnu::visibility("default")]] extern const strait::interpose::Wrappers strait_wrappers_rtc;
}

namespace strait::loader {
namespace {

// Null for one that is not loaded.
constexpr std::array kProbes{&strait_wrappers_pcontrol, &strait_wrappers_mpi,   &strait_wrappers_gpu,
                             &strait_wrappers_ucx,      &strait_wrappers_shmem, &strait_wrappers_rtc};

// The library that the last notice named. A program asks for many functions of one.
std::atomic<uintptr_t> last_missed = 0;

void note_missed(const char* name, const void* found, const void* caller) {
  // Another tool's wrapper is looking for the real function, and Strait sees its calls from further out.
  if (interpose::SymbolTables(interpose::library_at(caller)).definition_of(name) != nullptr) return;
  const interpose::Library library = interpose::library_at(found);
  if (last_missed.exchange(library.base) == library.base || !record::open_process_log()) return;
  record::give_notice(
      "second-copy",
      "calls of %s and its kin in %s are not recorded, because another library of the process defines "
      "them too, and this one is reached through dlsym or RTLD_DEEPBIND. Use one library throughout.",
      name, library.path);
}

}  // namespace

Wrapper wrapper_named(const char* name) {
  for (const interpose::Wrappers* probe : kProbes) {
    if (void* address = probe != nullptr ? probe->named(name) : nullptr) return {probe, name, address};
  }
  return {};
}

bool comes_first(const Wrapper& wrapper) {
  // The loader's dlsym passes over an unlisted export.
  const void* first = interpose::libc_dlsym()(RTLD_DEFAULT, wrapper.name);
  return first == wrapper.address || first == wrapper.probe->next(wrapper.name);
}

void* substitute(const Wrapper& wrapper, void* found, const void* caller) {
  const bool leads_to_wrapper =
      found == wrapper.address ||
      (found == interpose::libc_dlsym()(RTLD_DEFAULT, wrapper.name) && !comes_first(wrapper));
  if (leads_to_wrapper) return found;
  if (void* chosen = wrapper.probe->substitute(wrapper.name, found, caller)) return chosen;
  note_missed(wrapper.name, found, caller);
  return found;
}

void forget_callers(interpose::Segment code) {
  record::forget_sites(code);
  record::ThreadLog::forget_slots(code);
  for (const interpose::Wrappers* probe : kProbes) {
    if (probe != nullptr && probe->forget_callers != nullptr) probe->forget_callers(code);
  }
}

}  // namespace strait::loader
