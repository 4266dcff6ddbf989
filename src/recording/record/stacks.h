// The process's table of call stacks, which samples and the contexts of calls share.
#pragma once

#include <cstdint>

#include "recording/record/unwinder.h"

namespace strait::record {

// No code is at this return address. It is the innermost frame of time that no sample saw.
inline constexpr uintptr_t kUnsampledAddress = 2;

// The id of the stack's definition, which is written if it is new. `script_frame` is the innermost frame of
// the thread's Python stack, or 0. The result is 0 when nothing is being recorded or there is no room left.
// Any thread may call it, but no signal handler.
uint32_t stack_id(Frames native, uint32_t script_frame = 0);

// The same, for native frames that have an id already, or 0 for none.
uint32_t mixed_stack_id(uint32_t native, uint32_t script_frame);

// How many definitions the table holds.
uint32_t stack_count();

// In the child of a fork.
void abandon_stacks();

}  // namespace strait::record
