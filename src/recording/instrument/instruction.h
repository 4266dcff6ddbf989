// The little that patching has to know about an x86-64 instruction.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "recording/instrument/binary.h"

namespace strait::instrument {

enum class Flow : uint8_t {
  kOn,  // to the next instruction
  kCall,
  kJump,
  kConditionalJump,
  kOtherBranch,  // loop, jrcxz or xbegin
  kStop,         // ret, or a trap
};

struct Instruction {
  uint64_t address = 0;
  uint8_t length = 0;
  Flow flow = Flow::kOn;
  uint8_t condition = 0;       // of a conditional jump
  uint8_t distance_at = 0;     // the offset of a displacement from RIP; 0 when there is none
  bool is_landing = false;     // endbr64
  bool loads_address = false;  // lea, or a move of a constant: `operand` is the value, and is not read
  uint64_t target = 0;         // of a direct branch
  uint64_t operand = 0;        // an address that it names, from RIP or as a constant; 0 for none
  // The memory that it uses, if that is at a constant offset from the stack or the frame pointer.
  std::optional<ReturnSlot> stack_operand;

  [[nodiscard]] uint64_t end() const { return address + length; }
};

// Empty for bytes that are no instruction.
std::optional<Instruction> decode(std::string_view bytes, uint64_t address);

}  // namespace strait::instrument
