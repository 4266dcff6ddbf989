// How to find a frame's caller on x86-64, from the .eh_frame that every module has for exceptions.
//
// The unwinders of libgcc and libunwind take the loader's lock or trust the stack, and neither can start from
// another thread's stack pointer. This one takes no lock and allocates nothing.
#pragma once

#include <array>
#include <cstdint>

namespace strait::record {

// In DWARF's numbering.
enum Register : uint8_t { kRbx = 3, kRbp = 6, kRsp = 7, kPc = 16 };
// Besides the stack pointer, a function that calls others finds its frame through one of these.
inline constexpr std::array kKeptRegisters{kRbp, kRbx};

// A frame's base is the stack pointer from before the call. The return address lies just below it.
struct UnwindRule {
  enum class Kind : uint8_t {
    kUnknown,
    kOffset,  // the base is the register plus the offset
    kLoaded,  // the base is the word there, plus `added`
    kSignal,  // the stack pointer is at a ucontext_t
    kOutermost,
  };
  struct Saved {
    enum class Place : uint8_t { kUnchanged, kAtBase, kAtRbp, kLost };
    Place place;
    int16_t offset;
  };

  Kind kind;
  uint8_t base_register;
  int16_t added;
  int32_t offset;
  uint32_t bytes_into_function;
  std::array<Saved, kKeptRegisters.size()> saved;
};

UnwindRule find_rule(uintptr_t address);

}  // namespace strait::record
