#include "recording/record/unwind_rule.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "recording/format/unwind_index.h"
#include "recording/record/loaded_code.h"

namespace strait::record {
namespace {

using Kind = UnwindRule::Kind;
using Place = UnwindRule::Saved::Place;

// Past its end it reads zeros.
struct Cursor {
  const uint8_t* at;
  const uint8_t* end;

  [[nodiscard]] bool is_empty() const { return at >= end; }

  Cursor take(uint64_t bytes) {
    const uint8_t* start = at;
    at += std::min<uint64_t>(bytes, end - at);
    return {start, at};
  }

  template <class Value>
  Value fixed() {
    Value value{};
    const auto left = static_cast<size_t>(end - at);
    if (left >= sizeof value) std::memcpy(&value, at, sizeof value);
    take(sizeof value);
    return value;
  }
  uint8_t byte() { return fixed<uint8_t>(); }

  int64_t number(bool is_signed = false) {
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t last = 0x80;
    for (; (last & 0x80U) != 0 && shift < 64; shift += 7) {
      last = byte();
      value |= uint64_t{last & 0x7fU} << shift;
    }
    if (is_signed && shift < 64 && (last & 0x40U) != 0) value |= ~uint64_t{0} << shift;
    return static_cast<int64_t>(value);
  }
  int64_t signed_number() { return number(true); }

  // Without the base that the encoding may name.
  int64_t encoded(uint8_t encoding) {
    switch (encoding & 7U) {
      case DW_EH_PE_uleb128: return number();
      case DW_EH_PE_udata2: return fixed<uint16_t>();
      case DW_EH_PE_udata4: return fixed<uint32_t>();
      default: return fixed<int64_t>();
    }
  }
};

Cursor entry_at(const uint8_t* start) {
  const auto length = Cursor{start, start + 4}.fixed<uint32_t>();
  return {start + 4, start + 4 + (length != UINT32_MAX ? length : 0)};
}

// What the descriptions of many functions share: DWARF's CIE.
struct Common {
  int64_t code_factor = 0;
  int64_t data_factor = 0;
  uint8_t encoding = DW_EH_PE_absptr;
  bool has_extras = false;
  bool is_signal = false;
  Cursor instructions{};
};

Common read_common(Cursor in) {
  in.take(5);  // its id and version
  const std::string_view letters(reinterpret_cast<const char*>(in.at));
  in.take(letters.size() + 1);
  Common common{.code_factor = in.number(), .data_factor = in.signed_number()};
  in.byte();  // the return address's column
  common.has_extras = letters.starts_with('z');
  Cursor extras = in.take(common.has_extras ? in.number() : 0);
  for (const char letter : letters) {
    if (letter == 'R') common.encoding = extras.byte();
    if (letter == 'P') extras.encoded(extras.byte());
    if (letter == 'L') extras.byte();
    common.is_signal |= letter == 'S';
  }
  common.instructions = in;
  return common;
}

class Interpreter {
 public:
  Interpreter(const Common& common, uintptr_t address, uint64_t bytes_into_function)
      : common_(common), address_(address), remaining_(static_cast<int64_t>(bytes_into_function)) {}

  UnwindRule run(Cursor instructions) {
    follow(common_.instructions);
    follow(instructions);
    if (row_.return_address != Place::kAtBase) {
      row_.rule.kind = row_.return_address == Place::kLost ? Kind::kOutermost : Kind::kUnknown;
    }
    return row_.rule;
  }

 private:
  struct Row {
    UnwindRule rule;
    Place return_address;
  };

  void save(int64_t number, Place place, int64_t offset = 0) {
    if (number == kPc) row_.return_address = place;
    if (offset != static_cast<int16_t>(offset)) place = Place::kLost;
    for (size_t i = 0; i < kKeptRegisters.size(); ++i) {
      if (number == kKeptRegisters[i]) row_.rule.saved[i] = {place, static_cast<int16_t>(offset)};
    }
  }

  void restore(int64_t number) { save(number, number == kPc ? Place::kAtBase : Place::kUnchanged); }

  void set_base(int64_t number, int64_t offset) {
    row_.rule.kind = number >= 0 && number < kPc ? Kind::kOffset : Kind::kUnknown;
    row_.rule.base_register = static_cast<uint8_t>(number);
    row_.rule.offset = static_cast<int32_t>(offset);
  }

  // Compilers write two expressions: for a function that realigns its stack, and for a procedure linkage
  // table.
  void set_base(Cursor expression) {
    const int64_t number = expression.byte() - DW_OP_breg0;
    set_base(number, expression.signed_number());
    if (expression.is_empty() || row_.rule.kind == Kind::kUnknown) return;
    const uint8_t operation = expression.byte();
    row_.rule.kind = Kind::kUnknown;
    if (operation == DW_OP_deref && (expression.is_empty() || expression.byte() == DW_OP_plus_uconst)) {
      row_.rule.kind = Kind::kLoaded;
      row_.rule.added = static_cast<int16_t>(expression.number());
    } else if (operation == DW_OP_breg16) {
      expression.take(3);
      const int pushed_from = expression.byte() - DW_OP_lit0;
      set_base(number, row_.rule.offset + (static_cast<int>(address_ % 16) >= pushed_from ? 8 : 0));
    }
  }

  void save_by_expression(int64_t number, Cursor expression) {
    const bool at_rbp = expression.byte() == DW_OP_breg6;
    const int64_t offset = expression.signed_number();
    save(number, at_rbp && expression.is_empty() ? Place::kAtRbp : Place::kLost, offset);
  }

  // The instructions whose first operand is a register.
  void follow_register(uint8_t code, int64_t number, Cursor& in) {
    const int64_t factor = common_.data_factor;
    switch (code) {
      case DW_CFA_offset_extended: return save(number, Place::kAtBase, in.number() * factor);
      case DW_CFA_offset_extended_sf: return save(number, Place::kAtBase, in.signed_number() * factor);
      case DW_CFA_restore_extended: return restore(number);
      case DW_CFA_same_value: return save(number, Place::kUnchanged);
      case DW_CFA_def_cfa: return set_base(number, in.number());
      case DW_CFA_def_cfa_sf: return set_base(number, in.signed_number() * factor);
      case DW_CFA_def_cfa_register: return set_base(number, row_.rule.offset);
      case DW_CFA_expression: return save_by_expression(number, in.take(in.number()));
      case DW_CFA_val_expression: in.take(in.number()); break;
      case DW_CFA_register:
      case DW_CFA_val_offset:
      case DW_CFA_val_offset_sf: in.number(); break;
      default: break;
    }
    save(number, Place::kLost);
  }

  void follow(Cursor in) {
    while (!in.is_empty() && remaining_ >= 0) {
      const uint8_t code = in.byte();
      const uint8_t low_bits = code & 0x3fU;
      switch (code != low_bits ? code - low_bits : code) {
        case DW_CFA_advance_loc: remaining_ -= low_bits * common_.code_factor; break;
        case DW_CFA_advance_loc1: remaining_ -= in.byte() * common_.code_factor; break;
        case DW_CFA_advance_loc2: remaining_ -= in.fixed<uint16_t>() * common_.code_factor; break;
        case DW_CFA_advance_loc4: remaining_ -= in.fixed<uint32_t>() * common_.code_factor; break;
        case DW_CFA_offset: follow_register(DW_CFA_offset_extended, low_bits, in); break;
        case DW_CFA_restore: restore(low_bits); break;
        case DW_CFA_remember_state: remembered_[depth_++ % remembered_.size()] = row_; break;
        case DW_CFA_restore_state: row_ = remembered_[--depth_ % remembered_.size()]; break;
        case DW_CFA_def_cfa_offset: row_.rule.offset = static_cast<int32_t>(in.number()); break;
        case DW_CFA_def_cfa_offset_sf:
          row_.rule.offset = static_cast<int32_t>(in.signed_number() * common_.data_factor);
          break;
        case DW_CFA_def_cfa_expression: set_base(in.take(in.number())); break;
        case DW_CFA_GNU_args_size: in.number(); break;
        case DW_CFA_nop: break;
        case DW_CFA_set_loc: row_ = {}; return;
        default: follow_register(code, in.number(), in);
      }
    }
  }

  const Common& common_;
  uintptr_t address_;
  int64_t remaining_;
  Row row_{};
  std::array<Row, 4> remembered_{};
  size_t depth_ = 0;
};

}  // namespace

UnwindRule find_rule(uintptr_t address) {
  const LoadedCode module = find_code(address);
  if (module.unwind_index == nullptr) return {};
  const auto index = reinterpret_cast<uintptr_t>(module.unwind_index);
  const format::UnwindEntry* entry =
      format::find_unwind_entry(module.unwind_index, SIZE_MAX, static_cast<int64_t>(address - index));
  if (entry == nullptr) return {};

  Cursor in = entry_at(reinterpret_cast<const uint8_t*>(index + entry->description));
  const uint8_t* const from = in.at;
  const auto bytes_back = in.fixed<uint32_t>();
  if (bytes_back == 0) return {};
  const Common common = read_common(entry_at(from - bytes_back));
  in.encoded(common.encoding);  // the function's start, which the index has too
  const uint64_t bytes_into_function = address - (index + entry->function);
  if (bytes_into_function >= static_cast<uint64_t>(in.encoded(common.encoding))) return {};
  if (common.is_signal) return {.kind = Kind::kSignal};
  if (common.has_extras) in.take(in.number());
  UnwindRule rule = Interpreter(common, address, bytes_into_function).run(in);
  rule.bytes_into_function = static_cast<uint32_t>(bytes_into_function);
  return rule;  // NOLINT(clang-analyzer-core.StackAddressEscape): a rule holds only numbers
}

}  // namespace strait::record
