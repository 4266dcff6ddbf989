#include "recording/record/contexts.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "recording/python/frame_tree.h"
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

WordMap native_stacks;  // by site
WordMap mixed_sites;    // by the id of a native site, above that of a Python stack
// By Python stack: the id of the first native site that it was seen with, above that of their mixed site.
// Stacks get their ids in the order in which a step first uses them, so later steps read this in order too.
using FirstSites = std::array<std::atomic<uint64_t>, size_t{1} << python::kStackIdBits>;
std::atomic<FirstSites*> first_sites = nullptr;
WordMap frames_by_site;
std::atomic<uint64_t> frames_for_all_sites = 0;
std::atomic<bool> has_given_notice = false;

bool may_define(uintptr_t plain_site) {
  if (!kCanUnwind || !keeps_details() || Locked::any_by_this_thread()) return false;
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

// Counts the definitions that it adds against the limits.
template <class Define>
uint32_t define_stack(uintptr_t plain_site, Define define) {
  const uint32_t known_frames = stack_count();
  const uint32_t stack = define();
  if (const uint32_t added = stack_count() - known_frames; added != 0) {
    frames_for_all_sites += added;
    frames_by_site.set(plain_site, frames_by_site.get(plain_site) + added);
  }
  return stack;
}

uintptr_t define_native_site(uintptr_t plain_site, Frames frames) {
  const uint32_t stack = define_stack(plain_site, [&] { return stack_id(frames); });
  const uintptr_t site = stack != 0 ? context_site(stack, plain_site) : plain_site;
  if (site != plain_site) native_stacks.set(site, stack);
  return site;
}

constexpr uint64_t mixed_key(uintptr_t native_site, uint32_t script_frame) {
  return native_site << 32U | script_frame;
}

void keep_if_first(uint32_t script_frame, uintptr_t native_site, uintptr_t site) {
  if (first_sites == nullptr) first_sites = static_cast<FirstSites*>(allocate_pages(sizeof(FirstSites)));
  FirstSites* const sites = first_sites;
  if (sites == nullptr || (*sites)[script_frame] != 0) return;
  (*sites)[script_frame] = native_site << 32U | static_cast<uint32_t>(site);
}

// 0 unless keep_if_first has it.
uintptr_t find_first(uint32_t script_frame, uintptr_t native_site) {
  constexpr uintptr_t kLineBytes = 64;
  const FirstSites* const sites = first_sites.load(std::memory_order_acquire);
  if (sites == nullptr) return 0;
  const std::atomic<uint64_t>& entry = (*sites)[script_frame];
#pragma GCC unroll 3
  for (uintptr_t ahead = kLineBytes; ahead <= 3 * kLineBytes; ahead += kLineBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(&entry) + ahead));
  }
  const uint64_t id = entry.load(std::memory_order_acquire) ^ native_site << 32U;
  return id != 0 && id <= UINT32_MAX ? kDefinedSite | id : 0;
}

[[gnu::noinline]] uintptr_t define_mixed_site(uintptr_t native_site, uintptr_t plain_site,
                                              uint32_t script_frame) {
  if (!may_define(plain_site)) return plain_site;
  const Undisturbed undisturbed;
  const auto native = static_cast<uint32_t>(native_stacks.get(native_site));
  const uint32_t stack = define_stack(plain_site, [&] { return mixed_stack_id(native, script_frame); });
  const uintptr_t site = stack != 0 ? context_site(stack, plain_site) : plain_site;
  mixed_sites.set(mixed_key(native_site, script_frame), site);
  if (site != plain_site) keep_if_first(script_frame, native_site, site);
  return site;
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

uintptr_t add_script(uintptr_t native_site, uintptr_t plain_site, uint32_t script_frame) {
  if (native_site == plain_site && (is_return_address(plain_site) || !keeps_details())) return plain_site;
  if (const uintptr_t first = find_first(script_frame, native_site)) return first;
  const uintptr_t known = mixed_sites.get(mixed_key(native_site, script_frame));
  return known != 0 ? known : define_mixed_site(native_site, plain_site, script_frame);
}

// What only learning needs. A thread gets it at its first call.
struct Contexts::Workshop {
  std::array<std::byte*, kMostBlocks> blocks;
  size_t used_blocks;
  std::span<std::byte> room;  // in the last of those
  Unwinder unwinder;
  std::array<StackWord, kMostWords> words;
};

void Contexts::release() {
  if (workshop_ == nullptr) return;
  for (std::byte* block : workshop_->blocks) {
    if (block != nullptr) munmap(block, kBlockBytes);
  }
  munmap(workshop_, sizeof *workshop_);
}

uintptr_t Contexts::search(const StackWord* word, uintptr_t frame, uintptr_t plain_site, State state,
                           IsVendors* is_vendors) {
  const Key root{frame, plain_site, state};
  for (;;) {
    const Path* path =
        find(word != nullptr ? Key{reinterpret_cast<uintptr_t>(word), *word->at, state} : root);
    if (path == nullptr) return learn(root, is_vendors);
    word = first_difference(*path);
    if (word->at == &end_) return word->value;
  }
}

bool Contexts::start_learning(uintptr_t plain_site) {
  if (is_learning_ || !may_define(plain_site)) return false;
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

[[gnu::noinline]] uintptr_t Contexts::learn(const Key& root, IsVendors* is_vendors) {
  const uintptr_t plain_site = root.value;
  if (!start_learning(plain_site)) return plain_site;
  const Undisturbed undisturbed;
  list_loaded_code();
  Unwinder::Exact walk = workshop_->unwinder.walk_exactly(root.from, workshop_->words);
  if (root.state.ends_at_script()) end_at_interpreter(walk, workshop_->words);

  const uintptr_t return_address = original_return_address(plain_site);
  Frames frames(is_vendors != nullptr ? std::ranges::find_if_not(walk.frames, is_vendors)
                                      : std::ranges::find(walk.frames, return_address),
                walk.frames.end());
  if (frames.empty() && is_vendors == nullptr) frames = {&return_address, 1};
  const uintptr_t site = define_native_site(plain_site, frames);

  // So a signal handler never disturbs the search that it interrupted.
  if (walk.is_repeatable && site != kNoSite && make_room(root.state.generation())) {
    add_to_tree(root, std::span(workshop_->words).first(walk.words), site);
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  is_learning_ = false;
  return site;
}

void abandon_contexts() {
  for (WordMap* map : {&native_stacks, &mixed_sites, &frames_by_site}) map->abandon();
  first_sites = nullptr;
  frames_for_all_sites = 0;
  has_given_notice = false;
}

}  // namespace strait::record
