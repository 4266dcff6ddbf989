// Turns a place in a code object into a function and a line.
//
// Code objects are freed, and others take their addresses. So Strait replaces the deallocator of their type
// with one that first forgets the address, under a lock that also keeps an object whole while it is read.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "recording/python/memory.h"

namespace strait::python {

// Its holder never waits for the program, so a signal handler may take it.
class CodeLock {
 public:
  CodeLock();
  // For a handler that has blocked the program's signals, and so must not wait for a thread that one stopped.
  explicit CodeLock(long patience_ns);
  ~CodeLock();
  CodeLock(const CodeLock&) = delete;
  CodeLock& operator=(const CodeLock&) = delete;

  // False when patience ran out, and in a signal handler that interrupted the holder.
  [[nodiscard]] bool is_held() const { return is_held_; }

 private:
  bool is_held_ = false;
};

// Changes when a code object is freed that was in the stack of a traced call.
extern std::atomic<uint64_t> code_generation;

// The rest needs the lock.
void watch_code_objects();
void forget_code_objects();

struct Place {
  uint32_t function;  // of the frame tree
  uint32_t line : 31;
  bool has_started : 1;  // Python's own tracebacks leave out a frame that has not
};

// Nothing if there is no code object at that address, no instruction at that offset or no room for its name.
std::optional<Place> find_place(Memory& memory, uintptr_t code, int64_t offset_bytes, bool is_traced_call);

}  // namespace strait::python
