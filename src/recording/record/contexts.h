// The calling contexts of one thread's calls. A context is unwound once, and afterwards only recognised.
//
// An unwind is a function of the frame that it starts from and of the words that it reads from the stack:
// return addresses, and the saved frame pointers that it follows. So a later call from that frame has the
// same context if those words are the same. They are compared in the order in which they were read, so each
// lies where an unwind would look now, and reading it is as safe as returning through it.
//
// Contexts that start alike form a tree. Where a word differs from a path's, its value chooses the path that
// goes on from there. A call thus costs one comparison for each word, however many contexts there are.
//
// The tree has only native frames. One native context serves many Python stacks, so a second step pairs them.
#pragma once

#include <array>
#include <cstdint>

#include "recording/python/python.h"
#include "recording/record/loaded_code.h"
#include "recording/record/unwinder.h"
#include "recording/record/word_map.h"

namespace strait::record {

// The site that has a Python stack as well as the frames of `native_site`, which is a context of `plain_site`
// or else that itself.
uintptr_t add_script(uintptr_t native_site, uintptr_t plain_site, uint32_t script_frame);

// Zeroed pages are valid, and know no context yet.
class Contexts {
 public:
  // Whether code lies between the program and the callback that announces its call.
  using IsVendors = bool(uintptr_t address);
  // Which native frames a context has.
  struct Bounds {
    IsVendors* is_vendors = nullptr;
    bool ends_at_script = false;  // only those that the innermost Python frame called
  };

  // The site for a call, which is `plain_site` itself when its context cannot be had. That is the return
  // address of the wrapper that the thread is in. With `is_vendors` it is kNoSite or the result of name_site,
  // and the context begins outside the vendor's code.
  [[gnu::always_inline]] uintptr_t site(uintptr_t plain_site, IsVendors* is_vendors = nullptr) {
    // The Python stack comes first, so that the native words are compared while its loads are under way.
    return site(plain_site, {is_vendors}, python::current_stack());
  }

  // With the Python stack given.
  [[gnu::always_inline]] uintptr_t site(uintptr_t plain_site, Bounds bounds, uint32_t script_frame) {
    const uintptr_t native =
        native_site(plain_site, bounds.is_vendors, bounds.ends_at_script && script_frame != 0);
    if (script_frame == 0) [[likely]] {
      return native;
    }
    return add_script(native, plain_site, script_frame);
  }

  // For a result of name_site. Its context is the Python stack alone.
  [[gnu::always_inline]] static uintptr_t script_site(uintptr_t name) {
    const uint32_t script_frame = python::current_stack();
    return script_frame != 0 ? add_script(name, name, script_frame) : name;
  }

  // When the thread has ended.
  void release();

 private:
  // Paths of another generation of the code never match, nor those that end elsewhere.
  struct State {
    uint64_t bits;

    [[nodiscard]] uint32_t generation() const { return static_cast<uint32_t>(bits); }
    [[nodiscard]] bool ends_at_script() const { return bits >> 32U != 0; }
  };

  // A frame and a plain site for the first path of a tree. For a branch, the word that differs and its value.
  struct Key {
    uintptr_t from;
    uintptr_t value;
    State state;
  };

  // Its words follow it. The last never matches: it points at end_, and its value is the site.
  struct Path {
    Key key;
    const Path* next;  // in its bucket

    [[nodiscard]] const StackWord* words() const { return reinterpret_cast<const StackWord*>(this + 1); }
  };

  struct Workshop;

  static constexpr unsigned kBucketBits = 12;

  static constexpr size_t bucket_of(const Key& key) {
    return mix_bits(key.from ^ (key.value << 16U)) >> (64 - kBucketBits);
  }

  [[gnu::always_inline]] static bool has_key(const Path& path, const Key& key) {
    return path.key.from == key.from && path.key.value == key.value && path.key.state.bits == key.state.bits;
  }

  // Four at a time, so that few jumps are taken.
  [[gnu::always_inline]] static const StackWord* first_difference(const Path& path) {
    for (const StackWord* word = path.words();; word += 4) {
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) {
        if (*word[i].at != word[i].value) [[unlikely]] {
          return word + i;
        }
      }
    }
  }

  [[nodiscard, gnu::always_inline]] const Path* find(const Key& key) const {
    const Path* path = buckets_[bucket_of(key)];
    while (path != nullptr && !has_key(*path, key)) path = path->next;
    return path;
  }

  [[gnu::always_inline]] uintptr_t native_site(uintptr_t plain_site, IsVendors* is_vendors,
                                               bool ends_at_script) {
    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    const State state{(ends_at_script ? uint64_t{1} << 32U : 0) |
                      code_generation.load(std::memory_order_relaxed)};
    const Key root{frame, plain_site, state};
    const Path* path = buckets_[bucket_of(root)];
    const StackWord* word = nullptr;
    if (path != nullptr && has_key(*path, root)) [[likely]] {
      word = first_difference(*path);
      if (word->at == &end_) [[likely]] {
        return word->value;
      }
    }
    const uintptr_t found = search(word, frame, plain_site, state, is_vendors);
    asm volatile("");  // a tail call would give up the frame
    return found;
  }

  // Goes on from a word that differs, or without one from the start.
  uintptr_t search(const StackWord* word, uintptr_t frame, uintptr_t plain_site, State state,
                   IsVendors* is_vendors);
  uintptr_t learn(const Key& root, IsVendors* is_vendors);
  bool start_learning(uintptr_t plain_site);
  bool make_room(uint32_t generation);
  void add_path(const Key& key, std::span<const StackWord> words, uintptr_t site);
  void add_to_tree(Key key, std::span<const StackWord> words, uintptr_t site);

  uintptr_t end_;        // always 0, which no site is
  uint32_t generation_;  // of the code, for all the paths
  bool is_learning_;     // a signal handler must then leave the paths alone
  Workshop* workshop_;
  std::array<const Path*, size_t{1} << kBucketBits> buckets_;
};

// In the child of a fork.
void abandon_contexts();

}  // namespace strait::record
