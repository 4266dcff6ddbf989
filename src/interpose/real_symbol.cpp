#include "interpose/real_symbol.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>

namespace strait::interpose {
namespace {

struct NthLibrary {
  int remaining;
  std::array<char, PATH_MAX> path;
};

int copy_nth_path(dl_phdr_info* info, size_t /*size*/, void* data) {
  auto& wanted = *static_cast<NthLibrary*>(data);
  if (wanted.remaining-- > 0) return 0;
  std::snprintf(wanted.path.data(), wanted.path.size(), "%s", info->dlpi_name);
  return 1;
}

bool is_ours(const void* address) {
  Dl_info theirs;
  Dl_info ours;
  return dladdr(address, &theirs) != 0 && dladdr(reinterpret_cast<const void*>(&is_ours), &ours) != 0 &&
         theirs.dli_fbase == ours.dli_fbase;
}

// The library that answered last time is asked first, since a probe wants many symbols from one library.
void* last_library = nullptr;

void* search_loaded_libraries(const char* name) {
  if (void* library = __atomic_load_n(&last_library, __ATOMIC_ACQUIRE)) {
    if (void* symbol = dlsym(library, name)) return symbol;
  }
  // One path per pass: dlopen inside the callback would take the loader's two locks in the wrong order.
  for (int index = 1;; ++index) {
    NthLibrary nth{index, {}};
    if (dl_iterate_phdr(copy_nth_path, &nth) == 0) return nullptr;
    void* library = nth.path[0] != '\0' ? dlopen(nth.path.data(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (library == nullptr) continue;
    void* symbol = dlsym(library, name);
    if (symbol != nullptr && !is_ours(symbol)) {
      // The handle stays open, so that the address stays valid.
      __atomic_store_n(&last_library, library, __ATOMIC_RELEASE);
      return symbol;
    }
    dlclose(library);
  }
}

void* find(void* first_scope, const char* name) {
  void* symbol = dlsym(first_scope, name);
  if (symbol == nullptr) symbol = search_loaded_libraries(name);
  dlerror();  // a miss of ours is not the program's error
  return symbol;
}

}  // namespace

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

const char* library_name_at(const void* address) {
  Dl_info info;
  if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) return "";
  const char* slash = std::strrchr(info.dli_fname, '/');
  return slash != nullptr ? slash + 1 : info.dli_fname;
}

}  // namespace strait::interpose
