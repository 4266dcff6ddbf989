#include "recording/interpose/wrappers.h"

#include <dlfcn.h>

#include "recording/interpose/own_code.h"
#include "recording/interpose/real_symbol.h"
#include "recording/interpose/symbol_tables.h"

// A probe asks for the real functions, so it must not reach Strait's public dlsym, nor another tool's, from
// where RTLD_NEXT would mean something else. Its exports.map keeps this one private.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void* dlsym(void* handle, const char* name) noexcept { return strait::interpose::libc_dlsym()(handle, name); }

namespace strait::interpose {

void* own_export(const char* name) {
  void* found = SymbolTables(own_library()).definition_of(name);
  return is_ours(found) ? found : nullptr;
}

void* next_definition(const char* name) { return dlsym(RTLD_NEXT, name); }

void* substitute_export(const char* name, void* real, const void* /*caller*/) {
  return foresee_real_function(name) == real ? own_export(name) : nullptr;
}

}  // namespace strait::interpose
