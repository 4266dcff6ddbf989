// Walks a thread's frames, and trusts no pointer: a signal can arrive while a frame is half linked, and a
// sleeper can wake. A stack with any frame that makes no sense is dropped whole.
#include "recording/python/capture.h"

#include <array>

#include "recording/format/script.h"
#include "recording/python/code.h"
#include "recording/python/frame_tree.h"
#include "recording/python/interpreter.h"

namespace strait::python {
namespace {

constexpr long kHandlersPatienceNs = 20'000'000;

// Under the CodeLock.
std::array<Frame, kMostFrames> frames;
uintptr_t collecting_offset = 0;

// Finalisation frees code objects long before the interpreter, and so cannot get that far under the lock.
bool can_read(const CodeLock& lock) {
  return lock.is_held() && interpreter.layout != nullptr && interpreter.is_finalizing() == 0;
}

uintptr_t innermost_frame(Memory& memory, uintptr_t thread) {
  const Layout& layout = *interpreter.layout;
  const uintptr_t frame = memory.read(thread + layout.thread.frame);
  return layout.has_frame_record() ? memory.read(frame + layout.frame_in_record) : frame;
}

// The first `count` of the frames are already there.
Capture walk(Memory& memory, uintptr_t thread, size_t count, bool is_traced_call) {
  const Layout& layout = *interpreter.layout;
  const size_t given = count;
  std::array<uint8_t, 112> bytes{};
  const auto copy = reinterpret_cast<uintptr_t>(bytes.data());
  const size_t frame_bytes =
      layout.minor < 11 ? layout.frame.instruction + sizeof(int32_t) : layout.frame.entry + 1;
  uintptr_t frame = innermost_frame(memory, thread);
  for (size_t seen = count; frame != 0 && seen < kMostFrames;
       ++seen, frame = load(copy + layout.frame.previous)) {
    if (!memory.copy(frame, bytes.data(), frame_bytes)) return 0;
    if (layout.has_shims() && bytes[layout.frame.entry] >= kFirstShimOwner) {
      if (count > given) frames[count - 1].is_entry = true;
      continue;
    }
    // 3.14 keeps a mark in the lowest bit.
    const uintptr_t code = load(copy + layout.frame.code) & ~uintptr_t{1};
    const uintptr_t instruction = copy + layout.frame.instruction;
    const int64_t offset_bytes =
        layout.minor >= 11 ? static_cast<int64_t>(load(instruction) - code - layout.code.bytes)
                           : load<int32_t>(instruction) * (layout.minor == 10 ? kInstructionBytes : 1);
    const std::optional<Place> place = find_place(memory, code, offset_bytes, is_traced_call);
    if (!place) return 0;
    const bool is_entry = layout.minor < 11 || (layout.minor == 11 && bytes[layout.frame.entry] != 0);
    if (place->has_started || is_entry || count == given) {
      frames[count++] = {place->function, place->line, is_entry};
    }
  }
  return intern_stack({frames.data(), count}, is_traced_call);
}

// Where an interpreter says that it is collecting garbage, or 0. Patch releases move it.
uintptr_t find_collecting_offset(Memory& memory, uintptr_t state) {
  if (const auto& published = interpreter.layout->published; published.gc != 0) {
    return memory.read(interpreter.runtime + published.gc) +
           memory.read(interpreter.runtime + published.collecting);
  }
  // Three generations are followed by a pointer to the first, a fourth, three sets of counts, and the flag.
  constexpr uintptr_t kGenerationBytes = 24;
  constexpr uintptr_t kMostOffset = 2048;
  for (uintptr_t offset = 0; offset < kMostOffset; offset += sizeof(uintptr_t)) {
    if (memory.read(state + offset) == state + offset - 3 * kGenerationBytes) {
      return offset + sizeof(uintptr_t) + 4 * kGenerationBytes;
    }
  }
  return 0;
}

bool is_collecting_garbage(Memory& memory, uintptr_t thread) {
  const uintptr_t state = memory.read(thread + kThreadInterpreter);
  if (collecting_offset == 0) collecting_offset = find_collecting_offset(memory, state);
  if (collecting_offset == 0 || memory.read<int32_t>(state + collecting_offset) != 1) return false;
  if (interpreter.gil_holder != nullptr) return interpreter.gil_holder() == thread;
  return (memory.read<uint32_t>(thread + interpreter.layout->thread.status) & kHoldsGilStatus) != 0;
}

// Only later versions keep the kernel's id of a thread, and not all of them renew it after a fork.
uintptr_t find_thread_state(Memory& memory, pid_t tid) {
  constexpr uintptr_t kTidInPthread = 720;  // in every glibc for x86-64
  constexpr int kMostThreads = 4096;
  const uintptr_t state = interpreter.main_interpreter();
  uintptr_t thread = state != 0 ? interpreter.first_thread_state(state) : 0;
  for (int seen = 0; thread != 0 && seen < kMostThreads; ++seen, thread = memory.read(thread + kThreadNext)) {
    const uintptr_t pthread = memory.read(thread + interpreter.layout->thread.pthread);
    // A new thread's state has its creator's id at first, and no frames.
    if (memory.read<pid_t>(pthread + kTidInPthread) == tid && innermost_frame(memory, thread) != 0) {
      return thread;
    }
  }
  return 0;
}

}  // namespace

Capture capture_traced_call() {
  const CodeLock lock;
  Memory memory;
  return can_read(lock) ? walk(memory, interpreter.own_thread_state(), 0, true) : 0;
}

Capture capture_own_thread() {
  if (!is_loaded) return 0;
  const CodeLock lock(kHandlersPatienceNs);
  const uintptr_t thread = can_read(lock) ? interpreter.own_thread_state() : 0;
  if (thread == 0) return 0;
  Memory memory;
  const uint32_t collector =
      is_collecting_garbage(memory, thread) ? intern_function("", format::kGarbageCollection) : 0;
  frames[0] = {collector, 0, false};
  return walk(memory, thread, collector != 0 ? 1 : 0, false);
}

Capture capture_other_thread(pid_t tid) {
  if (!is_loaded) return 0;
  const CodeLock lock;
  Memory memory(tid);
  const uintptr_t thread = can_read(lock) ? find_thread_state(memory, tid) : 0;
  return thread != 0 ? walk(memory, thread, 0, false) : 0;
}

}  // namespace strait::python
