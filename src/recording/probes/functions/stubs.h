// The path of one call of a patched function, all of whose registers reach it unchanged:
//
//   the function    jmp to its stub
//   its stub        push the function's number, jmp strait_enter_stub
//   enter stub      strait_enter_function records the entry; jmp to the detour for this return address
//   the detour      drops the return address, and calls the moved instructions, which jump back
//   the function    runs on the very stack that it would have had, and returns to the detour
//   the detour      pushes the return address, jmp strait_leave_stub
//   leave stub      strait_leave_function records the end; ret
//
// A detour stands for one return address for good, so returning needs no state. Whatever a program does to
// its stacks (longjmp, vfork, coroutines, moving them between threads), it goes where it would have gone. The
// detours have unwind rules, which exceptions, cancellation, backtrace and debuggers follow without our help.
// Calls and returns stay paired, which keeps the processor's prediction of returns right.
#pragma once

#include <cstdint>

// NOLINTNEXTLINE(bugprone-macro-parentheses): the assembler reads it too
#define STRAIT_DETOUR_COUNT 32768

namespace strait::functions {

// The top of the stack, as the enter stub leaves it.
struct Entry {
  uintptr_t next;  // out: where to go, which is the detour if the hook returns true
  uintptr_t body;  // in: the function's number; out: its moved instructions
  uintptr_t return_address;
};

}  // namespace strait::functions

#pragma GCC visibility push(hidden)
extern "C" {
extern const char strait_enter_stub[];
extern const char strait_detours[];
extern uintptr_t strait_return_addresses[STRAIT_DETOUR_COUNT];  // by detour; 0 for a free one

// False for a call that is not recorded.
bool strait_enter_function(strait::functions::Entry* entry);
// `stack` is where the return address lies.
void strait_leave_function(uintptr_t stack);
}
#pragma GCC visibility pop
