// Every distinct function and stack that has been seen, by name and line, so that they outlive their code
// objects. A signal handler can add to it, and log_capture writes a part when the log first needs it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "recording/python/python.h"

namespace strait::python {

// A deeper stack loses its outermost frames.
inline constexpr size_t kMostFrames = 512;
inline constexpr unsigned kStackIdBits = 20;

struct Frame {
  uint32_t function;
  uint32_t line : 31;
  bool is_entry : 1;  // native code called it
};

// These two need the CodeLock, and give 0 when there is no room. The frames are innermost first.
uint32_t intern_function(std::string_view file, std::string_view name);
Capture intern_stack(std::span<const Frame> frames, bool is_traced_call);

// Relative paths are looked for there first.
void note_starting_folder();

// In the child of a fork.
void forget_frame_tree();

}  // namespace strait::python
