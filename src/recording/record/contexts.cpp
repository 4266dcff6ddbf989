#include "recording/record/contexts.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "recording/record/definitions.h"
#include "recording/record/detours.h"
#include "recording/record/messages.h"
#include "recording/record/stacks.h"

namespace strait::record {
namespace {

// A thread that has filled this much with paths forgets them, and learns again those that it still needs.
constexpr size_t kBlockBytes = size_t{64} << 10U;
constexpr size_t kMostBlocks = 64;

// A recursion can make new contexts without end, so there are limits on the frames that they define. The
// first keeps one such call from using up the room of all the others.
constexpr uint64_t kMostFramesForOneSite = 1U << 15U;
constexpr uint64_t kMostFramesForAllSites = 1U << 18U;

WordMap frames_by_site;
std::atomic<uint64_t> frames_for_all_sites = 0;
std::atomic<bool> has_given_notice = false;

bool may_define(uintptr_t plain_site) {
  if (!kCanUnwind || !keeps_details()) return false;
  if (frames_for_all_sites < kMostFramesForAllSites &&
      frames_by_site.get(plain_site) < kMostFramesForOneSite) {
    return true;
  }
  if (!has_given_notice && !has_given_notice.exchange(true)) {
    give_notice(
        "contexts",
        "some calls are recorded without their callers, because they are made from too many different "
        "call stacks, as in a recursion.");
  }
  return false;
}

uintptr_t define_site(uintptr_t plain_site, Frames native, uint32_t script_frame) {
  const uint32_t known_frames = stack_count();
  const uint32_t stack = stack_id(native, script_frame);
  if (const uint32_t added = stack_count() - known_frames; added != 0) {
    frames_for_all_sites += added;
    frames_by_site.set(plain_site, frames_by_site.get(plain_site) + added);
  }
  return stack != 0 ? context_site(stack, plain_site) : plain_site;
}

// The word that leads into the interpreter is the last that decides the frames.
void end_at_interpreter(Unwinder::Exact& walk, std::span<const StackWord> words) {
  const auto first = std::ranges::find_if(walk.frames, python::is_interpreters);
  if (first == walk.frames.end() || !walk.is_repeatable) return;
  const auto word = std::ranges::find(words.first(walk.words), *first, &StackWord::value);
  walk.words = std::min<size_t>(walk.words, word - words.begin() + 1);
  walk.frames = {walk.frames.begin(), first};
}

}  // namespace

// What only learning needs. A thread gets it at its first call.
struct Contexts::Workshop {
  std::array<std::byte*, kMostBlocks> blocks;
  size_t used_blocks;
  std::span<std::byte> room;  // in the last of those
  Unwinder unwinder;
  std::array<StackWord, kMostWords + 1> words;
};

void Contexts::release() {
  if (workshop_ == nullptr) return;
  for (std::byte* block : workshop_->blocks) {
    if (block != nullptr) munmap(block, kBlockBytes);
  }
  munmap(workshop_, sizeof *workshop_);
}

uintptr_t Contexts::search(const StackWord* word, uintptr_t frame, uintptr_t plain_site, State state,
                           Bounds bounds) {
  const Key root{frame, plain_site, state};
  for (;;) {
    const Path* path =
        find(word != nullptr ? Key{reinterpret_cast<uintptr_t>(word), *word->at, state} : root);
    if (path == nullptr) return learn(root, bounds);
    word = first_difference(*path);
    if (word->at == &end_) return word->value;
  }
}

bool Contexts::start_learning(uintptr_t plain_site) {
  if (is_learning_ || Locked::any_by_this_thread() || !may_define(plain_site)) {
    return false;
  }
  const Undisturbed undisturbed;
  if (workshop_ == nullptr) workshop_ = static_cast<Workshop*>(allocate_pages(sizeof *workshop_));
  is_learning_ = workshop_ != nullptr;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return is_learning_;
}

// For the longest path, of a context that was unwound in that generation of the code.
bool Contexts::make_room(uint32_t generation) {
  constexpr size_t kLongestBytes = sizeof(Path) + sizeof(Workshop::words) + sizeof(StackWord);
  static_assert(kLongestBytes <= kBlockBytes / 2);
  Workshop& shop = *workshop_;
  if (generation != generation_ || (shop.room.size() < kLongestBytes && shop.used_blocks == kMostBlocks)) {
    if (shop.used_blocks != 0) buckets_ = {};
    shop.used_blocks = 0;
    shop.room = {};
    generation_ = generation;
  }
  if (shop.room.size() >= kLongestBytes) return true;
  std::byte*& block = shop.blocks[shop.used_blocks];
  if (block == nullptr) block = static_cast<std::byte*>(allocate_pages(kBlockBytes));
  if (block == nullptr) return false;
  ++shop.used_blocks;
  shop.room = {block, kBlockBytes};
  return true;
}

void Contexts::add_path(const Key& key, std::span<const StackWord> words, uintptr_t site) {
  const Path*& bucket = buckets_[bucket_of(key)];
  auto* path = new (workshop_->room.data()) Path{key, bucket};
  *std::ranges::copy(words, reinterpret_cast<StackWord*>(path + 1)).out = {&end_, site};
  workshop_->room = workshop_->room.subspan(sizeof *path + words.size_bytes() + sizeof(StackWord));
  std::atomic_signal_fence(std::memory_order_seq_cst);
  bucket = path;
}

// The words that the tree has already are left out.
void Contexts::add_to_tree(Key key, std::span<const StackWord> words, uintptr_t site) {
  for (const Path* path = find(key); path != nullptr; path = find(key)) {
    const StackWord* word = path->words();
    for (; !words.empty() && words[0] == *word; ++word) words = words.subspan(1);
    if (word->at == &end_) return;
    key = {reinterpret_cast<uintptr_t>(word), *word->at, key.state};
    // An unwind leaves out the word at which it ended.
    if (!words.empty() && words[0].at == word->at) words = words.subspan(1);
  }
  add_path(key, words, site);
}

[[gnu::noinline]] uintptr_t Contexts::learn(const Key& root, Bounds bounds) {
  IsVendors* const is_vendors = bounds.is_vendors;
  const uintptr_t plain_site = root.value;
  if (!start_learning(plain_site)) return plain_site;
  const Undisturbed undisturbed;
  const auto script_frame = static_cast<uint32_t>(script_frame_);
  list_loaded_code();
  Unwinder::Exact walk =
      workshop_->unwinder.walk_exactly(root.from, std::span(workshop_->words).first<kMostWords>());
  if (bounds.ends_at_script && script_frame != 0) end_at_interpreter(walk, workshop_->words);

  const uintptr_t return_address = original_return_address(plain_site);
  Frames frames(is_vendors != nullptr ? std::ranges::find_if_not(walk.frames, is_vendors)
                                      : std::ranges::find(walk.frames, return_address),
                walk.frames.end());
  if (frames.empty() && is_vendors == nullptr) frames = {&return_address, 1};
  const uintptr_t site = define_site(plain_site, frames, script_frame);

  // So a signal handler never disturbs the search that it interrupted.
  if (walk.is_repeatable && site != kNoSite && make_room(root.state.generation())) {
    workshop_->words[walk.words] = {&script_frame_, script_frame};
    add_to_tree(root, std::span(workshop_->words).first(walk.words + (root.state.has_script() ? 1 : 0)),
                site);
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  is_learning_ = false;
  return site;
}

uintptr_t Contexts::learn_script(Key key) {
  if (!start_learning(key.value)) return key.value;
  const Undisturbed undisturbed;
  const uintptr_t site = define_site(key.value, {}, static_cast<uint32_t>(key.from));
  if (site != kNoSite && make_room(key.state.generation())) add_path(key, {}, site);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  is_learning_ = false;
  return site;
}

void abandon_contexts() {
  frames_by_site.abandon();
  frames_for_all_sites = 0;
  has_given_notice = false;
}

}  // namespace strait::record
