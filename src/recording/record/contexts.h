// The calling contexts of one thread's calls. A context is unwound once, and afterwards only recognised.
//
// An unwind is a function of the frame that it starts from and of the words that it reads from the stack:
// return addresses, and the saved frame pointers that it follows. So a later call from that frame has the
// same context if those words are the same. They are compared in the order in which they were read, so each
// lies where an unwind would look now, and reading it is as safe as returning through it.
//
// Contexts that start alike form a tree. Where a word differs from a path's, its value chooses the path that
// goes on from there. A call thus costs one comparison for each word, however many contexts there are.
#pragma once

#include <array>
#include <cstdint>

#include "recording/python/python.h"
#include "recording/record/loaded_code.h"
#include "recording/record/unwinder.h"
#include "recording/record/word_map.h"

namespace strait::record {

// Zeroed pages are valid, and know no context yet.
class Contexts {
 public:
  // Whether code lies between the program and the callback that announces its call.
  using IsVendors = bool(uintptr_t address);

  // The site for a call, which is `plain_site` itself when its context cannot be had. That is the return
  // address of the wrapper that the thread is in. With `is_vendors` it is kNoSite or the result of name_site,
  // and the context begins outside the vendor's code.
  [[gnu::always_inline]] uintptr_t site(uintptr_t plain_site, IsVendors* is_vendors = nullptr) {
    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    script_frame_ = python::current_stack();
    const Path* path = buckets_[bucket_of({frame, plain_site})];
    const StackWord* word = nullptr;
    if (path != nullptr && path->key == Key{frame, plain_site} && is_current()) [[likely]] {
      word = first_difference(*path);
      if (word->at == &end_) [[likely]] {
        return word->value;
      }
    }
    const uintptr_t found = search(word, frame, plain_site, is_vendors);
    asm volatile("");  // a tail call would give up the frame
    return found;
  }

  // For a result of name_site. Its context is the Python stack alone.
  [[gnu::always_inline]] uintptr_t script_site(uintptr_t name) {
    const uint32_t script_frame = python::current_stack();
    if (script_frame == 0) return name;
    const Path* path = is_current() ? find({name, script_frame}) : nullptr;
    return path != nullptr ? path->words()->value : learn_script(name, script_frame);
  }

  // When the thread has ended.
  void release();

 private:
  // A frame and a plain site for the first path of a tree. For a branch, the word that differs and its value.
  struct Key {
    uintptr_t from;
    uintptr_t value;

    bool operator==(const Key&) const = default;
  };

  // Its words follow it. The last never matches: it points at end_, and its value is the site.
  struct Path {
    Key key;
    const Path* next;  // in its bucket

    [[nodiscard]] const StackWord* words() const { return reinterpret_cast<const StackWord*>(this + 1); }
  };

  struct Workshop;

  static constexpr unsigned kBucketBits = 12;

  static constexpr size_t bucket_of(Key key) { return mix_bits(key.from ^ key.value) >> (64 - kBucketBits); }

  [[gnu::always_inline]] static const StackWord* first_difference(const Path& path) {
    const StackWord* word = path.words();
    while (*word->at == word->value) ++word;
    return word;
  }

  [[nodiscard, gnu::always_inline]] bool is_current() const {
    return generation_ == code_generation.load(std::memory_order_relaxed);
  }

  [[nodiscard, gnu::always_inline]] const Path* find(Key key) const {
    const Path* path = buckets_[bucket_of(key)];
    while (path != nullptr && path->key != key) path = path->next;
    return path;
  }

  // Goes on from a word that differs, or without one from the start.
  uintptr_t search(const StackWord* word, uintptr_t frame, uintptr_t plain_site, IsVendors* is_vendors);
  uintptr_t learn(uintptr_t frame, uintptr_t plain_site, IsVendors* is_vendors);
  uintptr_t learn_script(uintptr_t name, uint32_t script_frame);
  bool start_learning(uintptr_t plain_site);
  bool make_room(uint32_t generation);
  void add_path(Key key, std::span<const StackWord> words, uintptr_t site);
  void add_to_tree(Key root, std::span<const StackWord> words, uintptr_t site);

  uintptr_t end_;           // always 0, which no site is
  uintptr_t script_frame_;  // of the call at hand, so that it can be compared like a word of the stack
  uint32_t generation_;
  bool is_learning_;  // a signal handler must then leave the paths alone
  Workshop* workshop_;
  std::array<const Path*, size_t{1} << kBucketBits> buckets_;
};

// In the child of a fork.
void abandon_contexts();

}  // namespace strait::record
