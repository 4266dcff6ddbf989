// Finds the definitions that a preloaded library hides.
#pragma once

namespace strait::interpose {

// The definition that the program would have reached without this library, or null. Unlike RTLD_NEXT alone,
// it also looks in libraries that were opened with RTLD_LOCAL, as Python opens its extension modules.
// Its library then stays loaded.
void* find_real_function(const char* name);

// What find_real_function would answer now. It opens no library, and keeps none loaded.
void* foresee_real_function(const char* name);

// A variable as the library itself sees it. If the executable refers to it, that is the executable's copy.
void* find_variable(const char* name);

// Looks only in the library that holds `address`, and in those that it depends on.
void* find_beside(const void* address, const char* name);

// A function of a library whose file name starts with `prefix`, if the process has loaded one. The library
// then stays loaded.
void* find_in_loaded(const char* prefix, const char* name);

// For an address that is kept, since the program may close the library.
void pin_library_at(const void* address);

// Every library with the compiler's start-up code refers to this function of libc, and Strait replaces
// it. So the definition that a library got shows whether it looks in the preloaded libraries first.
inline constexpr const char* kBindingWitness = "__cxa_finalize";

// Whether the library that holds `address` prefers its own dependencies, as under RTLD_DEEPBIND.
bool binds_deeply(const void* address);

// The loader's own, whichever libraries replace it.
using Dlsym = void*(void* handle, const char* name);
Dlsym* libc_dlsym();

// The file name, without its folder, of the library that holds `address`; empty when there is none.
const char* library_name_at(const void* address);

}  // namespace strait::interpose
