// Which module holds an address, for code that may take no lock.
#pragma once

#include <atomic>
#include <cstdint>

namespace strait::record {

struct LoadedCode {
  uintptr_t start = 0;                 // 0 if no module holds the address
  const char* unwind_index = nullptr;  // its .eh_frame_hdr, if it has one
};

// Safe in a signal handler.
LoadedCode find_code(uintptr_t address);

// The lowest address of the module that holds this one, or 0.
inline uintptr_t module_start(uintptr_t address) { return find_code(address).start; }

// Before glibc 2.35, find_code knows only the modules that the last call of this found. It takes the loader's
// lock there, and does nothing elsewhere.
void list_loaded_code();

// Changes whenever what was worked out from an address may no longer hold.
extern std::atomic<uint32_t> code_generation;

// Safe in a signal handler.
bool is_readable(uintptr_t address);

}  // namespace strait::record
