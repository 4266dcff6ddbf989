// The entries of a chunk of definitions. format/layout.h says what their numbers and texts mean.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "recording/format/chunk_file.h"
#include "recording/format/varint.h"

namespace strait::trace {

struct DefinitionEntry {
  format::Definition kind;
  std::vector<int64_t> numbers;
  std::vector<std::string_view> texts;

  [[nodiscard]] int64_t number(size_t index) const { return index < numbers.size() ? numbers[index] : 0; }
  [[nodiscard]] std::string_view text(size_t index) const { return index < texts.size() ? texts[index] : ""; }
};

// `payload` is padded as read_payload leaves it. False if it is malformed, after visiting what came before.
template <class Visit>
bool for_each_definition(std::span<const uint8_t> payload, Visit visit) {
  using format::take_varint;
  const uint8_t* in = payload.data();
  const uint8_t* const end = in + payload.size() - format::kPayloadPadding;
  DefinitionEntry entry{};
  while (in < end) {
    entry.kind = static_cast<format::Definition>(take_varint(in));
    entry.numbers.clear();
    entry.texts.clear();
    for (uint64_t count = take_varint(in); count > 0 && in <= end; --count) {
      entry.numbers.push_back(format::unzigzag(take_varint(in)));
    }
    for (uint64_t count = take_varint(in); count > 0 && in <= end; --count) {
      const uint64_t length = take_varint(in);
      if (in > end || length > static_cast<uint64_t>(end - in)) return false;
      entry.texts.emplace_back(reinterpret_cast<const char*>(in), length);
      in += length;
    }
    if (in > end) return false;
    visit(entry);
  }
  return true;
}

}  // namespace strait::trace
