#include "recording/probes/loader/loads.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdio>

#include "recording/interpose/own_code.h"
#include "recording/interpose/real_symbol.h"
#include "recording/interpose/symbol_tables.h"
#include "recording/probes/loader/probes.h"
#include "recording/probes/loader/references.h"
#include "recording/python/python.h"
#include "recording/record/loaded_code.h"
#include "recording/record/system.h"

namespace strait::loader {
namespace {

using interpose::Library;
using Finalize = void(void* library);

std::atomic<bool> has_started = false;
std::atomic<uint64_t> loads_seen = 0;
std::atomic<Finalize*> known_finalize = nullptr;

Finalize* next_finalize() {
  if (known_finalize == nullptr) {
    known_finalize =
        reinterpret_cast<Finalize*>(interpose::libc_dlsym()(RTLD_NEXT, interpose::kBindingWitness));
  }
  return known_finalize;
}

bool has_unloaded_any() {
  const auto ask = [](dl_phdr_info* info, size_t /*size*/, void* /*data*/) {
    return info->dlpi_subs != 0 ? 1 : -1;
  };
  return interpose::for_each_library(ask, nullptr) > 0;
}

void meet(const Library& library) {
  record::list_loaded_code();
  if (has_unloaded_any()) forget_callers(library.extent());
  correct_references(library);
  python::meet_library(library);
  dlerror();
}

bool announces_itself(const Library& library) {
  const uintptr_t* slot = interpose::SymbolTables(library).slot_of("__gmon_start__");
  return slot != nullptr && interpose::is_ours(reinterpret_cast<const void*>(*slot));
}

// The next library from the place `index` in the loader's list that does not announce itself.
Library next_silent(uint64_t& index, std::span<char> path) {
  uint64_t at = 0;
  return interpose::find_library([&](const Library& library) {
    if (at++ < index || announces_itself(library)) return false;
    index = at;
    std::snprintf(path.data(), path.size(), "%s", library.path);
    return true;
  });
}

// Opening it waits for a thread that is still loading it, and keeps it loaded meanwhile.
void meet_by_path(const char* path) {
  void* handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return;
  const link_map* loaded = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0) {
    const Library library = interpose::library_at(loaded->l_ld);
    if (!announces_itself(library)) meet(library);
  }
  dlclose(handle);
}

[[gnu::constructor]] void start() {
  const record::Undisturbed undisturbed;
  has_started = true;
  next_finalize();
  loads_seen = interpose::count_loads();
  std::array<char, PATH_MAX> path{};
  for (uint64_t index = 0;;) {
    const Library library = next_silent(index, path);
    if (library.segments.empty()) break;
    meet(library);
  }
}

}  // namespace

void meet_remaining_libraries() {
  if (!has_started) return;
  const record::Undisturbed undisturbed;
  const uint64_t loads = interpose::count_loads();
  uint64_t seen = loads_seen;
  if (loads <= seen || !loads_seen.compare_exchange_strong(seen, loads)) return;
  // New libraries are at the end of the list.
  uint64_t listed = 0;
  interpose::find_library([&](const Library& /*library*/) {
    ++listed;
    return false;
  });
  std::array<char, PATH_MAX> path{};
  for (uint64_t index = listed - std::min(listed, loads - seen);
       !next_silent(index, path).segments.empty();) {
    meet_by_path(path.data());
  }
}

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  // The probe that patches functions starts before libc does.
  if (!has_started && environ == nullptr) return;
  const record::Undisturbed undisturbed;
  meet(interpose::library_at(__builtin_return_address(0)));
}

// See interpose::kBindingWitness.
extern "C" [[gnu::visibility("default")]] void __cxa_finalize(void* library) {
  python::leave_library(library);
  next_finalize()(library);
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace strait::loader
