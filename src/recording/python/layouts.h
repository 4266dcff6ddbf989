// Where CPython keeps what Strait reads, as offsets in the 64-bit release builds that have a GIL.
// layout_check.cpp compares them with Python's headers.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace strait::python {

// What a version does not have is 0.
struct Layout {
  int minor;
  struct {
    uint16_t frame;   // in 3.11 and 3.12, a record on the native stack that points to the frame
    uint16_t status;  // bits
    uint16_t pthread;
  } thread;
  uint16_t frame_in_record;
  struct {
    uint16_t code;
    uint16_t previous;
    uint16_t instruction;  // an index before 3.11, and then a pointer into the code object
    uint16_t entry;        // a byte: a flag in 3.11, and then the frame's owner
  } frame;
  struct {
    uint16_t first_line;
    uint16_t file;
    uint16_t name;
    uint16_t line_table;
    uint16_t first_traceable;
    uint16_t bytes;  // from 3.11, the instructions follow
  } code;
  struct {
    uint16_t ascii;
    uint16_t other;
  } characters;
  // In the table of offsets at the start of _PyRuntime.
  struct {
    uint16_t gc;
    uint16_t collecting;
  } published;

  [[nodiscard]] constexpr bool has_frame_record() const { return minor == 11 || minor == 12; }
  // Each native call of the evaluator then pushes a frame that runs no code of the program's.
  [[nodiscard]] constexpr bool has_shims() const { return minor >= 12; }
};

inline constexpr std::array<Layout, 6> kLayouts{{
    {9, {24, 0, 176}, 0, {32, 24, 104, 0}, {40, 104, 112, 120, 0, 176}, {48, 72}, {}},
    {10, {24, 0, 176}, 0, {32, 24, 96, 0}, {40, 104, 112, 120, 0, 176}, {48, 72}, {}},
    {11, {56, 0, 152}, 8, {32, 48, 56, 68}, {72, 112, 128, 136, 168, 184}, {48, 72}, {}},
    {12, {56, 24, 136}, 0, {0, 8, 56, 70}, {68, 112, 128, 136, 176, 192}, {40, 56}, {}},
    {13, {72, 32, 152}, 0, {0, 8, 56, 70}, {68, 112, 128, 136, 184, 200}, {40, 56}, {80, 576}},
    {14, {72, 32, 152}, 0, {0, 8, 56, 74}, {68, 112, 128, 136, 192, 208}, {40, 56}, {88, 656}},
}};

// Null for another version.
constexpr const Layout* layout_of(int minor) {
  const auto index = static_cast<size_t>(minor - kLayouts[0].minor);
  return index < kLayouts.size() ? &kLayouts[index] : nullptr;
}

// These are the same in every version.
inline constexpr size_t kObjectType = 8;
inline constexpr size_t kObjectLength = 16;
inline constexpr size_t kTypeObjectBytes = 32;
inline constexpr size_t kTypeDeallocate = 48;
inline constexpr size_t kBytesData = 32;
inline constexpr size_t kStringState = 32;
inline constexpr size_t kThreadNext = 8;
inline constexpr size_t kThreadInterpreter = 16;
inline constexpr uint8_t kFirstShimOwner = 3;
inline constexpr uint32_t kHoldsGilStatus = 1U << 4U;
inline constexpr int64_t kInstructionBytes = 2;

template <class Value = uintptr_t>
[[gnu::always_inline]] inline Value load(uintptr_t address) {
  Value value;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

}  // namespace strait::python
