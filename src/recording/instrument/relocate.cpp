#include "recording/instrument/relocate.h"

#include <algorithm>
#include <string>
#include <vector>

#include "recording/instrument/instruction.h"

namespace strait::instrument {
namespace {

using namespace std::string_view_literals;

// Writes code as if it lay at `origin`.
struct Assembler {
  uint64_t origin;
  std::string code;
  std::vector<uint8_t> fixups;

  // `bytes` is one instruction, with a distance to `target` at the offset `at`.
  void add_relative(std::string_view bytes, size_t at, uint64_t target) {
    const size_t position = code.size() + at;
    code += bytes;
    const auto distance = static_cast<int32_t>(target - (origin + code.size()));
    code.replace(position, sizeof distance, bytes_of(distance));
    fixups.push_back(static_cast<uint8_t>(position));
  }

  void jump(uint64_t target) { add_relative("\xe9\0\0\0\0"sv, 1, target); }

  // The callee must find the return address that it would have had, since unwinders know no other.
  void push(uint64_t return_address) {
    code += "\x50\x50";                                         // push %rax, twice
    add_relative("\x48\x8d\x05\0\0\0\0"sv, 3, return_address);  // lea ..., %rax
    code += "\x48\x89\x44\x24\x08\x58";                         // mov %rax, 8(%rsp); pop %rax
  }

  bool move(const Instruction& instruction, std::string_view bytes) {
    const bool is_direct = instruction.target != 0;
    if (instruction.flow == Flow::kOtherBranch) return false;
    if (instruction.flow == Flow::kCall) {
      if (!is_direct && instruction.distance_at == 0) return false;
      push(instruction.end());
      if (!is_direct) add_relative("\xff\x25\0\0\0\0"sv, 2, instruction.operand);
      if (is_direct) jump(instruction.target);
    } else if (instruction.flow == Flow::kConditionalJump) {
      const std::string near{'\x0f', static_cast<char>(0x80U | instruction.condition), 0, 0, 0, 0};
      add_relative(near, 2, instruction.target);
    } else if (is_direct) {
      jump(instruction.target);
    } else if (instruction.distance_at != 0) {
      add_relative(bytes, instruction.distance_at, instruction.operand);
    } else {
      code += bytes;
    }
    return true;
  }
};

}  // namespace

Verdict relocate(std::string_view code, uint64_t address, format::function_plan::Function& patch) {
  // Indirect calls must still land on an endbr64.
  if (const auto first = decode(code, address); first && first->is_landing) {
    code.remove_prefix(first->length);
    address = first->end();
  }
  Assembler moved{address};
  size_t replaced = 0;
  while (replaced < format::function_plan::kJumpBytes) {
    const std::optional<Instruction> next = decode(code.substr(replaced), address + replaced);
    if (!next) return Verdict::kTooShort;
    if (!moved.move(*next, code.substr(replaced, next->length))) return Verdict::kUnmovable;
    replaced += next->length;
    // What follows these is reached in some other way, which may be one that we cannot see.
    const bool ends = next->flow == Flow::kJump || next->flow == Flow::kStop;
    if (ends && replaced < format::function_plan::kJumpBytes) return Verdict::kTooShort;
  }
  moved.jump(address + replaced);
  if (moved.code.size() > patch.code.size() || moved.fixups.size() > patch.fixups.size()) {
    return Verdict::kUnmovable;
  }
  patch = {.address = address,
           .replaced_bytes = static_cast<uint8_t>(replaced),
           .code_bytes = static_cast<uint8_t>(moved.code.size()),
           .fixup_count = static_cast<uint8_t>(moved.fixups.size())};
  std::copy(moved.fixups.begin(), moved.fixups.end(), patch.fixups.begin());
  std::copy_n(code.begin(), replaced, patch.replaced.begin());
  std::copy(moved.code.begin(), moved.code.end(), patch.code.begin());
  return Verdict::kPatched;
}

}  // namespace strait::instrument
