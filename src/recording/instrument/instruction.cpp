#include "recording/instrument/instruction.h"

#include <Zydis/Zydis.h>

namespace strait::instrument {
namespace {

// Without operands, which would take three times as long.
const ZydisDecoder& decoder() {
  static const ZydisDecoder kDecoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&made, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return made;
  }();
  return kDecoder;
}

Flow flow_of(const ZydisDecodedInstruction& decoded) {
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_CALL: return Flow::kCall;
    case ZYDIS_MNEMONIC_JMP: return Flow::kJump;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2: return Flow::kStop;
    default: break;
  }
  if (decoded.raw.imm[0].is_relative == 0) return Flow::kOn;
  const unsigned row = decoded.opcode & 0xf0U;
  const bool is_jcc = row == (decoded.opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80U : 0x70U);
  return is_jcc ? Flow::kConditionalJump : Flow::kOtherBranch;
}

void read_memory_operand(const ZydisDecodedInstruction& decoded, Instruction& instruction) {
  constexpr unsigned kStackOrSib = 4;
  constexpr unsigned kFrameOrNone = 5;
  const auto& raw = decoded.raw;
  const unsigned base = raw.modrm.rm == kStackOrSib ? raw.sib.base : raw.modrm.rm;
  instruction.loads_address = decoded.mnemonic == ZYDIS_MNEMONIC_LEA;
  if (raw.modrm.mod == 0 && raw.modrm.rm == kFrameOrNone) {
    instruction.distance_at = raw.disp.offset;
    instruction.operand = instruction.end() + raw.disp.value;
  } else if (raw.modrm.mod == 0 && base == kFrameOrNone) {
    instruction.operand = raw.disp.value;
  } else if (decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && raw.rex.B == 0 && raw.rex.X == 0 &&
             !instruction.loads_address && decoded.mnemonic != ZYDIS_MNEMONIC_NOP &&
             (raw.modrm.rm != kStackOrSib || raw.sib.index == kStackOrSib)) {
    if (base == kStackOrSib) instruction.stack_operand = {ReturnSlot::kStackPointer, raw.disp.value};
    if (base == kFrameOrNone) instruction.stack_operand = {ReturnSlot::kFramePointer, raw.disp.value};
  }
}

}  // namespace

std::optional<Instruction> decode(std::string_view bytes, uint64_t address) {
  constexpr unsigned kRegisterOperand = 3;
  ZydisDecodedInstruction decoded;
  if (!ZYAN_SUCCESS(
          ZydisDecoderDecodeInstruction(&decoder(), nullptr, bytes.data(), bytes.size(), &decoded))) {
    return std::nullopt;
  }
  Instruction instruction{.address = address,
                          .length = decoded.length,
                          .flow = flow_of(decoded),
                          .condition = static_cast<uint8_t>(decoded.opcode & 0xfU),
                          .is_landing = decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64};
  const auto& constant = decoded.raw.imm[0];
  if (constant.is_relative != 0) {
    instruction.target = instruction.end() + constant.value.s;
  } else if ((decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 &&
             decoded.raw.modrm.mod != kRegisterOperand) {
    read_memory_operand(decoded, instruction);
  } else if (decoded.mnemonic == ZYDIS_MNEMONIC_MOV && constant.size >= 32) {
    instruction.loads_address = true;
    instruction.operand = constant.value.u;
  } else if (decoded.mnemonic == ZYDIS_MNEMONIC_POP) {
    instruction.stack_operand = {ReturnSlot::kStackPointer, 0};
  }
  return instruction;
}

}  // namespace strait::instrument
