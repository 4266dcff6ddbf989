#include "recording/probes/storage/library.h"

#include <atomic>

#include "recording/interpose/real_symbol.h"
#include "recording/record/system.h"

namespace strait::storage {
namespace {

constinit ByLibrary<LoadedLibrary> libraries{};
ByLibrary<std::atomic<bool>> adopted;
record::Mutex adopting;

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] { adopting = {}; });
}

}  // namespace

const LoadedLibrary& adopt(Library library, const void* function) {
  if (adopted(library).load(std::memory_order_acquire)) return libraries(library);
  const record::Undisturbed undisturbed;
  // The searches take the loader's lock, so they must not run under ours.
  const bool forwards =
      library == Library::kHipFile && interpose::find_beside(function, "cuFileRead") != nullptr;
  const LoadedLibrary found{function, interpose::segment_at(function), forwards};
  const record::Locked lock(adopting);
  if (!adopted(library)) libraries(library) = found;
  adopted(library) = true;
  return libraries(library);
}

void* find_function(Library library, const char* name) {
  return adopted(library) ? interpose::find_beside(libraries(library).function, name) : nullptr;
}

}  // namespace strait::storage
