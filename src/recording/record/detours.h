// An instrumented function returns through a detour, so the stack holds the detour's address in place of its
// caller's. Each detour stands for one return address, for the life of the process.
#pragma once

#include <cstdint>

namespace strait::record {

inline constexpr uintptr_t kDetourBytes = 16;

struct Detours {
  uintptr_t first;
  uintptr_t count;  // 0 when nothing is instrumented
  const uintptr_t* originals;
};

extern Detours detours;

// Any other address comes back as it is. Safe in a signal handler.
[[gnu::always_inline]] inline uintptr_t original_return_address(uintptr_t address) {
  const uintptr_t index = (address - detours.first) / kDetourBytes;
  return index < detours.count ? detours.originals[index] : address;
}

}  // namespace strait::record
