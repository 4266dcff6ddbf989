// The hot path. A thread inside a native call cannot change its frames, and they keep their code alive, so
// they are read without a check. Their instructions are hashed, and the hash finds the id of a known stack.
#include <array>

#include "recording/python/capture.h"
#include "recording/python/code.h"
#include "recording/python/frame_tree.h"
#include "recording/python/interpreter.h"
#include "recording/record/system.h"
#include "recording/record/word_map.h"

namespace strait::python {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr auto kAcquire = std::memory_order_acquire;
constexpr auto kRelease = std::memory_order_release;
constexpr unsigned kIndexBits = 16;
constexpr uint32_t kWays = 4;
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
  std::atomic<uint32_t> last_stack;                                    // its place among the known ones
  std::array<std::atomic<uintptr_t>, kMostFrames + 1> frame_at_depth;  // from 1; zeros come only at the end
  std::array<std::atomic<uint16_t>, 1024> depths;

  std::atomic<uint16_t>& depth_of(uintptr_t frame) { return depths[record::mix_bits(frame) >> 54U]; }
};

struct KnownStack {
  std::atomic<uint64_t> tag_and_id;
  // The place of the one that followed it last time. Steps repeat, so that one is fetched while Python runs.
  std::atomic<uint32_t> next;
};

std::array<Guesses, 16> guesses_by_thread;
// The top bits of a hash choose a cache line, and the next 44 are the tag.
alignas(64) std::array<KnownStack, size_t{1} << kIndexBits> known_stacks;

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

// For the innermost `count` frames of a stack that is `depth` deep.
void correct_guesses(Guesses& guesses, uintptr_t frame, size_t previous_offset, size_t depth, size_t count) {
  if (guesses.frame_at_depth[depth].load(kAcquire) == 0) {
    for (size_t below = 1; below <= depth; ++below) guesses.frame_at_depth[below].store(frame, kRelease);
  }
  for (; count > 0; --count, --depth, frame = load(frame + previous_offset)) {
    guesses.frame_at_depth[depth].store(frame, kRelease);
    guesses.depth_of(frame).store(static_cast<uint16_t>(depth), kRelaxed);
  }
}

template <int kMinor>
[[gnu::always_inline]] inline uint64_t hash_frames(const uintptr_t innermost, Guesses& guesses) {
  constexpr size_t kPrevious = layout_of(kMinor)->frame.previous;
  // Earlier frames are objects, whose addresses change places from one call to the next.
  constexpr bool kStaysInPlace = kMinor >= 11;
  uint64_t hash = (code_generation.load(kRelaxed) + 1) * kFactors[0];
  size_t room = kMostFrames;
  size_t unguessed = 0;  // the guesses were right for the frames beyond these
  for (uintptr_t frame = innermost; frame != 0 && room != 0;) {
    size_t depth = kStaysInPlace ? guesses.depth_of(frame).load(kRelaxed) : 0;
    if (depth == 0 || depth > room || guesses.frame_at_depth[depth].load(kAcquire) != frame) {
      hash += word_of<kMinor>(frame) * kFactors[room--];
      frame = load(frame + kPrevious);
      unguessed = kMostFrames - room;
      continue;
    }
    const size_t spare = room - depth;
    const uint64_t* factors = &kFactors[spare];
    hash += word_of<kMinor>(frame) * factors[depth];
    frame = load(frame + kPrevious);
#pragma GCC unroll 4
    for (--depth; depth != 0; --depth) {
      uintptr_t guess = guesses.frame_at_depth[depth].load(kRelaxed);
      const bool is_right = guess == frame;
      // The compiler would otherwise go on from the link that it loaded.
      asm volatile("" : "+r"(guess));
      if (!is_right) break;
      hash += word_of<kMinor>(guess) * factors[depth];
      frame = load(guess + kPrevious);
    }
    room = spare + depth;
    if (depth != 0 || frame != 0) unguessed = kMostFrames - room;
  }
  if (kStaysInPlace && unguessed != 0) {
    correct_guesses(guesses, innermost, kPrevious, kMostFrames - room, unguessed);
  }
  return hash;
}

constexpr uint32_t place_of(uint64_t hash, uint32_t way) {
  return static_cast<uint32_t>(hash >> (64 - kIndexBits)) ^ way;
}
constexpr uint64_t tag_of(uint64_t hash) { return hash << kIndexBits & ~kIdMask; }

[[gnu::noinline]] uint32_t learn_stack(uint64_t hash) {
  static std::atomic<uint64_t> evictions = 0;
  const record::Undisturbed undisturbed;
  const uint32_t id = log_capture(capture_traced_call());
  uint32_t way = 0;
  while (way < kWays && known_stacks[place_of(hash, way)].tag_and_id != 0) ++way;
  if (way == kWays) way = (record::mix_bits(++evictions) >> 32U) % kWays;
  known_stacks[place_of(hash, way)].tag_and_id = tag_of(hash) | id;
  return id;
}

[[gnu::always_inline]] inline uint32_t id_of(uint64_t hash, Guesses& guesses) {
  // In a loop the id is at hand before the hash, which only has to confirm it.
  const uint32_t last = guesses.last_stack.load(kRelaxed);
  const uint64_t last_known = known_stacks[last].tag_and_id.load(kAcquire);
  if ((place_of(hash, 0) ^ last) < kWays && (last_known & ~kIdMask) == tag_of(hash))
    return last_known & kIdMask;
  for (uint32_t way = 0; way < kWays; ++way) {
    const uint32_t place = place_of(hash, way);
    const uint64_t id = known_stacks[place].tag_and_id.load(kAcquire) ^ tag_of(hash);
    if (id > kIdMask) [[unlikely]] {
      continue;
    }
    if (known_stacks[last].next.load(kRelaxed) != place) known_stacks[last].next.store(place, kRelaxed);
    guesses.last_stack.store(place, kRelaxed);
    __builtin_prefetch(&known_stacks[known_stacks[place].next.load(kRelaxed)]);
    return static_cast<uint32_t>(id);
  }
  return learn_stack(hash);
}

template <int kMinor>
[[gnu::noinline]] uint32_t find_stack() {
  constexpr Layout kLayout = *layout_of(kMinor);
  const uintptr_t thread = interpreter.own_thread_state();
  if (thread == 0 || interpreter.is_finalizing() != 0) return 0;
  uintptr_t frame = load(thread + kLayout.thread.frame);
  // A daemon thread's state may have been freed meanwhile. Its frames never are.
  std::atomic_thread_fence(kAcquire);
  if (interpreter.is_finalizing() != 0) return 0;
  if (kLayout.has_frame_record()) frame = load(frame + kLayout.frame_in_record);
  if (frame == 0) return 0;

  Guesses& guesses = guesses_by_thread[record::mix_bits(thread) >> 60U];
  return id_of(hash_frames<kMinor>(frame, guesses), guesses);
}

// A few comparisons cost less than a jump through a table.
template <int kMinor = kLayouts.back().minor>
[[gnu::always_inline]] inline uint32_t find_stack_of(int minor) {
  if constexpr (kMinor > kLayouts.front().minor) {
    if (minor < kMinor) return find_stack_of<kMinor - 1>(minor);
  }
  return find_stack<kMinor>();
}

[[gnu::noinline]] uint32_t decline_stack() {
  const record::Undisturbed undisturbed;
  note_unknown_build();
  return 0;
}

}  // namespace

uint32_t find_current_stack() {
  const Layout* layout = interpreter.layout;
  return layout != nullptr ? find_stack_of(layout->minor) : decline_stack();
}

}  // namespace strait::python
