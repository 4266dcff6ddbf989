// Which functions to patch, and with what. src/recording/instrument/ writes a plan, and the probe applies it.
//
//   file   a copy of the program, or nothing | plan | Trailer
//   plan   Header | Module ... | Function ... | texts
//
// Users keep the instrumented copies of their programs, so this layout is released. The plan starts at a
// multiple of 8, and its first module is the program itself.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "recording/format/checksum.h"

namespace strait::format::function_plan {

inline constexpr uint32_t kVersion = 1;
inline constexpr uint64_t kMagic = 0x4e46'5449'4152'5453;  // "STRAITFN"

// The path of a plan for this run. Empty asks only for the plans that programs carry.
inline constexpr const char* kPathVariable = "_STRAIT_FUNCTION_PLAN";

inline constexpr size_t kJumpBytes = 5;  // what is written over a function's first instructions

struct Trailer {
  uint64_t plan_bytes;
  uint64_t checksum;  // of the plan
  uint64_t version;
  uint64_t magic;
};

struct Text {
  uint32_t offset;  // from the start of the texts
  uint32_t bytes;
};

struct Header {
  uint32_t module_count;
  uint32_t function_count;
  Text environment;  // NAME=VALUE, each ended by a zero byte: defaults for the program's runs
};

struct Module {
  Text name;               // of its file, without the folder
  Text build_id;           // raw bytes
  uint64_t code_checksum;  // only without a build id: of the executable segments, each the next one's seed
  uint32_t first_function;
  uint32_t function_count;  // in order of address
};

struct Function {
  uint64_t address;  // of the first replaced byte, within the module
  Text name;         // the linker's symbol
  uint8_t replaced_bytes;
  uint8_t code_bytes;
  uint8_t fixup_count;
  uint8_t reserved;
  // Where `code` has a 32-bit distance, which is right for code that lies at `address`.
  std::array<uint8_t, 8> fixups;
  std::array<uint8_t, 20> replaced;
  // x86-64 that does what the replaced instructions did, and then jumps behind them.
  std::array<uint8_t, 48> code;
};
static_assert(sizeof(Trailer) == 32 && sizeof(Header) == 16 && sizeof(Module) == 32 &&
              sizeof(Function) == 96);

enum class Status : uint8_t { kAbsent, kGood, kDamaged, kNewer };

struct Plan {
  Status status = Status::kAbsent;
  size_t program_bytes = 0;  // before the plan
  std::span<const Module> modules;
  std::span<const Function> functions;
  std::string_view texts;
  Text environment{};

  [[nodiscard]] std::string_view text(Text which) const {
    if (uint64_t{which.offset} + which.bytes > texts.size()) return {};
    return {texts.data() + which.offset, which.bytes};
  }
};

// `file` starts at a multiple of 8 in memory, and the result points into it.
inline Plan find_plan(std::string_view file) {
  Trailer trailer{};
  if (file.size() < sizeof trailer) return {};
  const size_t end = file.size() - sizeof trailer;
  std::memcpy(&trailer, file.data() + end, sizeof trailer);
  if (trailer.magic != kMagic) return {};
  if (trailer.version > kVersion) return {Status::kNewer};
  const size_t start = end - trailer.plan_bytes;
  if (trailer.plan_bytes > end || trailer.plan_bytes < sizeof(Header) || start % 8 != 0 ||
      hash_bytes(file.data() + start, trailer.plan_bytes) != trailer.checksum) {
    return {Status::kDamaged};
  }
  const auto* header = reinterpret_cast<const Header*>(file.data() + start);
  const size_t functions = start + sizeof(Header) + header->module_count * sizeof(Module);
  const size_t texts = functions + header->function_count * sizeof(Function);
  if (header->module_count == 0 || texts > end) return {Status::kDamaged};
  return {Status::kGood,
          start,
          {reinterpret_cast<const Module*>(header + 1), header->module_count},
          {reinterpret_cast<const Function*>(file.data() + functions), header->function_count},
          {file.data() + texts, end - texts},
          header->environment};
}

}  // namespace strait::format::function_plan
