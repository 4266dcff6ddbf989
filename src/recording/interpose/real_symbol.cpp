#include "recording/interpose/real_symbol.h"

#include "recording/interpose/libraries.h"
#include "recording/interpose/own_code.h"
#include "recording/interpose/symbol_tables.h"

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <string_view>

namespace strait::interpose {
namespace {

#if defined(__aarch64__)
constexpr const char* kFirstGlibc = "GLIBC_2.17";
#else
constexpr const char* kFirstGlibc = "GLIBC_2.2.5";
#endif

// The library that answered last time is asked first, since a probe wants many symbols from one library.
void* last_library = nullptr;

// The handle of the library that answers stays open, so that the address stays valid.
template <class IsCandidate>
void* search_libraries(IsCandidate is_candidate, const char* name, void** answered) {
  // One path per pass: dlopen inside the listing would take the loader's two locks in the wrong order.
  for (int tried = 0;; ++tried) {
    std::array<char, PATH_MAX> path{};
    int skipped = 0;
    find_library([&](const Library& library) {
      if (library.path[0] == '\0' || !is_candidate(library) || skipped++ < tried) return false;
      std::snprintf(path.data(), path.size(), "%s", library.path);
      return true;
    });
    if (path[0] == '\0') return nullptr;
    void* library = dlopen(path.data(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* symbol = dlsym(library, name);
    if (symbol != nullptr && !is_ours(symbol)) {
      if (answered != nullptr) __atomic_store_n(answered, library, __ATOMIC_RELEASE);
      return symbol;
    }
    dlclose(library);
  }
}

void* ask_last_library(const char* name) {
  void* library = __atomic_load_n(&last_library, __ATOMIC_ACQUIRE);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

void* definition_in(const Library& library, const char* name) {
  void* symbol = library.path[0] != '\0' ? SymbolTables(library).definition_of(name) : nullptr;
  return is_ours(symbol) ? nullptr : symbol;
}

void* find(void* first_scope, const char* name) {
  void* symbol = dlsym(first_scope, name);
  if (symbol != nullptr) pin_library_at(symbol);
  if (symbol == nullptr) symbol = ask_last_library(name);
  // Opening a library that is still being loaded would run its constructors early, so no other is opened.
  const auto defines_it = [&](const Library& library) { return definition_in(library, name) != nullptr; };
  if (symbol == nullptr) symbol = search_libraries(defines_it, name, &last_library);
  dlerror();  // a miss of ours is not the program's error
  return symbol;
}

}  // namespace

Dlsym* libc_dlsym() {
  static Dlsym* known = nullptr;
  if (__atomic_load_n(&known, __ATOMIC_RELAXED) == nullptr) {
    __atomic_store_n(&known, reinterpret_cast<Dlsym*>(dlvsym(RTLD_NEXT, "dlsym", kFirstGlibc)),
                     __ATOMIC_RELAXED);
  }
  return __atomic_load_n(&known, __ATOMIC_RELAXED);
}

void pin_library_at(const void* address) {
  Dl_info info;
  if (dladdr(address, &info) != 0) dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  dlerror();
}

void* foresee_real_function(const char* name) {
  void* symbol = dlsym(RTLD_NEXT, name);
  if (symbol == nullptr) symbol = ask_last_library(name);
  dlerror();
  if (symbol != nullptr) return symbol;
  find_library([&](const Library& library) {
    symbol = definition_in(library, name);
    return symbol != nullptr;
  });
  return symbol;
}

void* find_real_function(const char* name) { return find(RTLD_NEXT, name); }

void* find_variable(const char* name) { return find(RTLD_DEFAULT, name); }

void* find_beside(const void* address, const char* name) {
  Dl_info info;
  void* library = dladdr(address, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (library != nullptr) dlclose(library);
  dlerror();
  return symbol;
}

void* find_in_loaded(const char* prefix, const char* name) {
  const auto has_prefix = [&](const Library& library) {
    return std::string_view(file_name_of(library.path)).starts_with(prefix);
  };
  void* symbol = search_libraries(has_prefix, name, nullptr);
  dlerror();
  return symbol;
}

bool binds_deeply(const void* address) {
  const uintptr_t* slot = SymbolTables(library_at(address)).slot_of(kBindingWitness);
  return slot != nullptr && *slot != reinterpret_cast<uintptr_t>(libc_dlsym()(RTLD_DEFAULT, kBindingWitness));
}

const char* library_name_at(const void* address) {
  Dl_info info;
  if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) return "";
  return file_name_of(info.dli_fname);
}

}  // namespace strait::interpose
