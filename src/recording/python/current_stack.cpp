// The hot path. A thread inside a native call cannot change its frames, and they keep their code alive, so
// they are read without a check. Their instructions are hashed, and the hash finds the id of a known stack.
#include <array>
#include <bit>

#include "recording/python/capture.h"
#include "recording/python/code.h"
#include "recording/python/frame_tree.h"
#include "recording/python/interpreter.h"
#include "recording/record/system.h"
#include "recording/record/word_map.h"

namespace strait::python {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr unsigned kIndexBits = 16;
constexpr uint64_t kWays = 4;
constexpr uint64_t kIdMask = (uint64_t{1} << kStackIdBits) - 1;

// The hash is a sum of products with these, so no frame waits for the one before it.
constexpr auto kFactors = [] {
  std::array<uint64_t, kMostFrames + 1> factors{};
  uint64_t count = 0;
  for (uint64_t& factor : factors) {
    factor = ++count;
    for (int round = 0; round < 3; ++round) factor = record::mix_bits(factor ^ factor >> 29U);
    factor = (factor ^ factor >> 32U) | 1U;
  }
  return factors;
}();

// Following a list costs the latency of a load for each frame. But the outer frames lie where they lay at the
// last call, so the processor can read them side by side, and only has to confirm each link. These are
// guesses, which may be stale or another thread's.
struct Guesses {
  std::array<std::atomic<uintptr_t>, kMostFrames + 1> frame_at_depth;  // the outermost has depth 1
  std::array<std::atomic<uint16_t>, 1024> depths;

  std::atomic<uint16_t>& depth_of(uintptr_t frame) { return depths[record::mix_bits(frame) >> 54U]; }
};

std::array<Guesses, 16> guesses_by_thread;
// The top bits of a hash are the index, and the next 44 stand above the id.
std::array<std::atomic<uint64_t>, size_t{1} << kIndexBits> known_stacks;

template <int kMinor>
[[gnu::always_inline]] inline uint64_t word_of(uintptr_t frame) {
  constexpr auto kFrame = layout_of(kMinor)->frame;
  if constexpr (kMinor < 11) {
    return load(frame + kFrame.code) + record::mix_bits(load<uint32_t>(frame + kFrame.instruction));
  } else if constexpr (kMinor == 11) {
    return load(frame + kFrame.instruction) + load<uint8_t>(frame + kFrame.entry);
  } else {
    return load(frame + kFrame.instruction);
  }
}

template <int kMinor>
[[gnu::always_inline]] inline uint64_t hash_frames(const uintptr_t innermost, Guesses& guesses) {
  constexpr size_t kPrevious = layout_of(kMinor)->frame.previous;
  uint64_t hash = (code_generation.load(kRelaxed) + 1) * kFactors.back();
  size_t count = 0;
  size_t unguessed = 0;  // the guesses were right for the frames beyond these
  uintptr_t frame = innermost;
  while (frame != 0 && count < kMostFrames) {
    size_t depth = guesses.depth_of(frame).load(kRelaxed);
    if (guesses.frame_at_depth[depth].load(kRelaxed) != frame || count + depth > kMostFrames) depth = 0;
    hash += word_of<kMinor>(frame) * kFactors[count++];
    frame = load(frame + kPrevious);
#pragma GCC unroll 2
    for (; depth > 1; --depth) {
      uintptr_t guess = guesses.frame_at_depth[depth - 1].load(kRelaxed);
      const bool is_right = guess == frame;
      // The compiler would otherwise go on from the link that it loaded.
      asm("" : "+r"(guess));
      if (!is_right || guess == 0) [[unlikely]] {
        break;
      }
      hash += word_of<kMinor>(guess) * kFactors[count++];
      frame = load(guess + kPrevious);
    }
    if (depth != 1 || frame != 0) unguessed = count;
  }
  frame = innermost;
  for (size_t depth = count; depth > count - unguessed; --depth, frame = load(frame + kPrevious)) {
    guesses.frame_at_depth[depth].store(frame, kRelaxed);
    guesses.depth_of(frame).store(static_cast<uint16_t>(depth), kRelaxed);
  }
  return hash;
}

constexpr uint64_t index_of(uint64_t hash) { return hash >> (64 - kIndexBits); }
constexpr uint64_t tag_of(uint64_t hash) { return hash << kIndexBits & ~kIdMask; }

[[gnu::noinline]] uint32_t learn_stack(uint64_t hash) {
  static std::atomic<uint64_t> evictions = 0;
  const record::Undisturbed undisturbed;
  const uint32_t id = log_capture(capture_traced_call());
  uint64_t way = 0;
  while (way < kWays && known_stacks[index_of(hash) ^ way] != 0) ++way;
  if (way == kWays) way = record::mix_bits(++evictions) >> (64 - std::countr_zero(kWays));
  known_stacks[index_of(hash) ^ way] = tag_of(hash) | id;
  return id;
}

template <int kMinor>
uint32_t find_stack() {
  constexpr Layout kLayout = *layout_of(kMinor);
  const uintptr_t thread = interpreter.own_thread_state();
  if (thread == 0 || interpreter.is_finalizing() != 0) return 0;
  uintptr_t frame = load(thread + kLayout.thread.frame);
  // A daemon thread's state may have been freed meanwhile. Its frames never are.
  std::atomic_thread_fence(std::memory_order_acquire);
  if (interpreter.is_finalizing() != 0) return 0;
  if (kLayout.has_frame_record()) frame = load(frame + kLayout.frame_in_record);
  if (frame == 0) return 0;

  const uint64_t hash = hash_frames<kMinor>(frame, guesses_by_thread[record::mix_bits(thread) >> 60U]);
  for (uint64_t way = 0; way < kWays; ++way) {
    const uint64_t id = known_stacks[index_of(hash) ^ way].load(std::memory_order_acquire) ^ tag_of(hash);
    if (id <= kIdMask) [[likely]] {
      return static_cast<uint32_t>(id);
    }
  }
  return learn_stack(hash);
}

constexpr std::array kFinders{find_stack<9>,  find_stack<10>, find_stack<11>,
                              find_stack<12>, find_stack<13>, find_stack<14>};
static_assert(kFinders.size() == kLayouts.size());

}  // namespace

uint32_t find_current_stack() {
  const Layout* layout = interpreter.layout;
  if (layout != nullptr) return kFinders[static_cast<size_t>(layout->minor - kLayouts[0].minor)]();
  const record::Undisturbed undisturbed;
  note_unknown_build();
  return 0;
}

}  // namespace strait::python
