// Reads through pointers that may be stale or garbage, without a fault.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace strait::python {

// It remembers pages, and so serves one look at one stack.
class Memory {
 public:
  Memory() = default;
  // That thread may unmap its memory at any moment, so the kernel copies it, which is slower.
  explicit Memory(pid_t other_thread) : other_thread_(other_thread) {}

  bool is_readable(uintptr_t address, size_t bytes);
  bool copy(uintptr_t address, void* into, size_t bytes);

  // 0 if it cannot be read.
  template <class Value = uintptr_t>
  Value read(uintptr_t address) {
    Value value{};
    return copy(address, &value, sizeof value) ? value : Value{};
  }

 private:
  pid_t other_thread_ = 0;
  std::array<uintptr_t, 8> readable_pages_{};
};

}  // namespace strait::python
