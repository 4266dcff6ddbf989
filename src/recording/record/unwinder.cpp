#include "recording/record/unwinder.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "recording/record/detours.h"
#include "recording/record/loaded_code.h"
#include "recording/record/word_map.h"

namespace strait::record {
namespace {

using Kind = UnwindRule::Kind;
using Place = UnwindRule::Saved::Place;

constexpr uintptr_t kPageBytes = 4096;
constexpr uintptr_t kWordBytes = sizeof(uintptr_t);
// Where an mcontext_t has each of DWARF's registers.
constexpr std::array kContextIndexes{13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
// For code that has no tables, such as a JIT compiler's.
constexpr UnwindRule kFramePointerRule{.kind = Kind::kOffset,
                                       .base_register = kRbp,
                                       .offset = 16,
                                       .saved = {{{Place::kAtBase, -16}, {Place::kLost, 0}}}};

bool copy_from(pid_t tid, uintptr_t address, std::span<uint8_t> into) {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  return process_vm_readv(tid, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(into.size());
}

}  // namespace

class Unwinder::Walk {
 public:
  // `tid` is 0 for the calling thread.
  Walk(Unwinder& unwinder, pid_t tid) : unwinder_(unwinder), tid_(tid) {
    if (const uint32_t generation = code_generation; generation != unwinder_.generation_) {
      unwinder_.generation_ = generation;
      for (Cached& cached : unwinder_.cache_) cached.address = 0;
    }
  }

  // A register that is not known is 0.
  std::array<uintptr_t, kContextIndexes.size()> registers{};

  Frames run() {
    size_t count = 0;
    // Another thread's is already past its system call.
    if (tid_ == 0) ++registers[kPc];
    for (bool guessed = false; count < kMostFrames && registers[kPc] > 1;) {
      const UnwindRule rule = unwinder_.rule_at(registers[kPc] - 1);
      const bool is_known = rule.kind != Kind::kUnknown;
      const bool was_guessed = std::exchange(guessed, !is_known);
      if (was_guessed && !is_known && module_start(registers[kPc]) != 0) break;
      if (rule.kind != Kind::kSignal || count == 0) unwinder_.frames_[count++] = registers[kPc];
      if (rule.kind == Kind::kOutermost) break;
      if (!(rule.kind == Kind::kSignal ? leave_signal() : leave(is_known ? rule : kFramePointerRule))) {
        // What a guess led to, and leads nowhere, was not a frame.
        if (was_guessed && !is_known) --count;
        break;
      }
    }
    return {unwinder_.frames_.data(), count};
  }

  Exact run_exactly(uintptr_t frame, std::span<StackWord> words) {
    words_ = words;
    registers[kRbp] = frame;
    size_t count = 0;
    // The words that led to no frame are left out. They may lie beyond the end of a coroutine's stack.
    std::array<size_t, 3> words_to{};  // the last frame, and the two before it
    bool is_whole = false;
    for (bool goes_on = leave(kFramePointerRule); goes_on && count < kMostFrames;) {
      const UnwindRule rule = unwinder_.rule_at(registers[kPc] - 1);
      if (rule.kind == Kind::kUnknown && module_start(registers[kPc]) == 0) break;
      if (rule.kind != Kind::kSignal) unwinder_.frames_[count++] = registers[kPc];
      words_to = {relied_words_, words_to[0], words_to[1]};
      is_whole = rule.kind == Kind::kOutermost;
      if (rule.kind == Kind::kUnknown || is_whole) break;
      goes_on = rule.kind == Kind::kSignal ? leave_signal() : leave(rule);
    }
    // The C library starts a thread with two frames that stay for its life.
    const bool ends_in_libc = is_whole && count > 2 &&
                              module_start(unwinder_.frames_[count - 2]) ==
                                  module_start(reinterpret_cast<uintptr_t>(&process_vm_readv));
    const size_t deciding_words = words_to[ends_in_libc ? 2 : 0];
    const bool has_all_words = deciding_words <= words.size();
    return {{unwinder_.frames_.data(), count}, deciding_words, signals_ == 0 && has_all_words};
  }

 private:
  uintptr_t rely_on(uintptr_t address, uintptr_t value) {
    if (relied_words_ < words_.size()) words_[relied_words_] = {reinterpret_cast<uintptr_t*>(address), value};
    ++relied_words_;
    return value;
  }

  // Most functions use a saved register for their own data, so its word counts only once it finds a frame.
  uintptr_t use(uint8_t number) {
    for (size_t i = 0; i < kKeptRegisters.size(); ++i) {
      if (number != kKeptRegisters[i] || saved_at_[i] == 0) continue;
      rely_on(std::exchange(saved_at_[i], 0), registers[number]);
    }
    return registers[number];
  }

  // 0 if it cannot be read.
  uintptr_t read(uintptr_t address) {
    const uintptr_t page = address & -kPageBytes;
    if (address % kWordBytes != 0 || page == 0) return 0;
    if (page != page_) {
      page_ = (tid_ == 0 ? is_readable(page) : copy_from(tid_, page, unwinder_.page_)) ? page : 0;
      if (page_ == 0) return 0;
    }
    const auto* bytes = tid_ == 0 ? reinterpret_cast<const uint8_t*>(page) : unwinder_.page_.data();
    uintptr_t word = 0;
    std::memcpy(&word, bytes + (address - page), sizeof word);
    return word;
  }

  // The recorder gives the higher bits meanings of its own.
  [[nodiscard]] bool has_plausible_pc() const {
    return registers[kPc] > kPageBytes && registers[kPc] >> 47U == 0;
  }

  bool leave_signal() {
    const uintptr_t saved = registers[kRsp] + offsetof(ucontext_t, uc_mcontext);
    for (size_t i = 0; i < registers.size(); ++i) {
      registers[i] = read(saved + kContextIndexes[i] * kWordBytes);
    }
    ++registers[kPc];
    return ++signals_ < kMostFrames && has_plausible_pc();
  }

  // How far the function's first instructions lower the stack pointer for its variables.
  [[nodiscard]] uintptr_t bytes_of_variables(const UnwindRule& rule) const {
    std::array<uint8_t, 48> code{};
    if (!copy_from(tid_, registers[kPc] - 1 - rule.bytes_into_function, code)) return 0;
    for (size_t at = 0; at + 7 <= code.size() && at < rule.bytes_into_function; ++at) {
      if (code[at] != 0x48 || code[at + 2] != 0xec) continue;  // sub $n, %rsp
      uint32_t wide = 0;
      std::memcpy(&wide, &code[at + 3], sizeof wide);
      if (code[at + 1] == 0x83) return code[at + 3];
      if (code[at + 1] == 0x81) return wide;
    }
    return 0;
  }

  [[nodiscard]] bool follows_call(uintptr_t address) const {
    std::array<uint8_t, 7> code{};
    if (module_start(address) == 0 || unwinder_.rule_at(address - 1).kind == Kind::kUnknown ||
        !copy_from(tid_, address - code.size(), code)) {
      return false;
    }
    bool found = code[2] == 0xe8;
    for (const size_t at : {0, 1, 3, 4, 5}) found |= code[at] == 0xff && (code[at + 1] & 0x38U) == 0x10;
    return found;
  }

  // Of a waiting thread the kernel tells only the stack pointer, so the first frame that needs the frame
  // pointer may lack it. Its return address is then the first one above its variables.
  uintptr_t search_for_base(const UnwindRule& rule) {
    constexpr uintptr_t kFarthestBytes = 16384;
    const uintptr_t start = registers[kRsp] + bytes_of_variables(rule);
    for (uintptr_t at = start; at < start + kFarthestBytes; at += kWordBytes) {
      if (follows_call(original_return_address(read(at)))) return at + kWordBytes;
      if (page_ == 0) break;
    }
    return 0;
  }

  uintptr_t base_of(const UnwindRule& rule) {
    const uintptr_t from = use(rule.base_register);
    if (from == 0) return tid_ != 0 && rule.bytes_into_function != 0 ? search_for_base(rule) : 0;
    const uintptr_t sum = from + rule.offset;
    return rule.kind == Kind::kLoaded ? rely_on(sum, read(sum)) + rule.added : sum;
  }

  bool leave(const UnwindRule& rule) {
    const uintptr_t base = base_of(rule);
    if (base <= registers[kRsp]) return false;
    std::array<uintptr_t, kKeptRegisters.size()> kept{};
    const bool needs_rbp = std::ranges::count(rule.saved, Place::kAtRbp, &UnwindRule::Saved::place) != 0;
    const uintptr_t rbp = needs_rbp ? use(kRbp) : 0;
    for (size_t i = 0; i < kept.size(); ++i) {
      const auto [place, offset] = rule.saved[i];
      if (place == Place::kUnchanged) {
        kept[i] = registers[kKeptRegisters[i]];
      } else {
        saved_at_[i] = place == Place::kLost ? 0 : (place == Place::kAtBase ? base : rbp) + offset;
        kept[i] = read(saved_at_[i]);
      }
    }
    registers = {};
    for (size_t i = 0; i < kept.size(); ++i) registers[kKeptRegisters[i]] = kept[i];
    registers[kRsp] = base;
    registers[kPc] = original_return_address(rely_on(base - kWordBytes, read(base - kWordBytes)));
    return has_plausible_pc();
  }

  Unwinder& unwinder_;
  pid_t tid_;
  uintptr_t page_ = 0;  // the one that was last read
  size_t signals_ = 0;
  std::array<uintptr_t, kKeptRegisters.size()> saved_at_{};  // of the registers that are not relied on yet
  std::span<StackWord> words_;
  size_t relied_words_ = 0;
};

const UnwindRule& Unwinder::rule_at(uintptr_t address) {
  Cached& cached = cache_[(mix_bits(address) >> 32U) % cache_.size()];
  if (cached.address != address) cached = {address, find_rule(address)};
  return cached.rule;
}

Frames Unwinder::walk_own(const ucontext_t& context) {
  Walk walk(*this, 0);
  for (size_t i = 0; i < kContextIndexes.size(); ++i) {
    walk.registers[i] = reinterpret_cast<const uintptr_t*>(&context.uc_mcontext)[kContextIndexes[i]];
  }
  return walk.run();
}

Unwinder::Exact Unwinder::walk_exactly(uintptr_t frame, std::span<StackWord, kMostWords> words) {
  return Walk(*this, 0).run_exactly(frame, words);
}

Frames Unwinder::walk_other(pid_t tid, uintptr_t stack_pointer, uintptr_t pc) {
  Walk walk(*this, tid);
  walk.registers[kRsp] = stack_pointer;
  walk.registers[kPc] = pc;
  return walk.run();
}

}  // namespace strait::record
