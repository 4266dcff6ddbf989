#include "recording/python/line_table.h"

#include <algorithm>

#include "recording/python/layouts.h"

namespace strait::python {
namespace {

using Table = std::span<const uint8_t>;

// 3.9: each pair says how many bytes further the line changes, and by how much.
int64_t search_changes(Table table, int64_t line, int64_t offset_bytes) {
  for (size_t at = 0; at + 1 < table.size(); at += 2) {
    offset_bytes -= table[at];
    if (offset_bytes < 0) break;
    line += static_cast<int8_t>(table[at + 1]);
  }
  return line;
}

// 3.10: each pair is the length of a range, and the change that gives its line.
int64_t search_ranges(Table table, int64_t line, int64_t offset_bytes) {
  constexpr int8_t kNoLine = -128;
  for (size_t at = 0; at + 1 < table.size(); at += 2) {
    const auto change = static_cast<int8_t>(table[at + 1]);
    if (change != kNoLine) line += change;
    offset_bytes -= table[at];
    if (offset_bytes < 0) return change != kNoLine ? line : 0;
  }
  return 0;
}

// Six bits at a time, the lowest first, of which the very first is the sign.
int64_t read_signed(Table bytes) {
  constexpr size_t kMostBytes = 6;
  uint64_t value = 0;
  for (size_t i = 0; i < std::min(bytes.size(), kMostBytes); ++i) {
    value |= uint64_t{bytes[i] & 0x3fU} << 6 * i;
    if ((bytes[i] & 0x40U) == 0) break;
  }
  const auto size = static_cast<int64_t>(value >> 1U);
  return (value & 1U) != 0 ? -size : size;
}

// From 3.11: only the first byte of an entry has the top bit, then its form, and its length in instructions.
int64_t search_locations(Table table, int64_t line, int64_t offset_bytes) {
  constexpr unsigned kSameLine = 10;    // and the next two forms move on by 1 and 2 lines
  constexpr unsigned kStatedLine = 13;  // and the next form, which has columns too
  constexpr unsigned kNoLine = 15;
  for (size_t at = 0; at < table.size(); ++at) {
    if ((table[at] & 0x80U) == 0) continue;
    const unsigned form = table[at] >> 3U & 15U;
    if (form > kSameLine && form < kStatedLine) line += form - kSameLine;
    if (form >= kStatedLine && form < kNoLine) line += read_signed(table.subspan(at + 1));
    offset_bytes -= ((table[at] & 7U) + 1) * kInstructionBytes;
    if (offset_bytes < 0) return form != kNoLine ? line : 0;
  }
  return 0;
}

}  // namespace

uint32_t line_at(Table table, int minor, int64_t first_line, int64_t offset_bytes) {
  const auto search = minor == 9 ? search_changes : minor == 10 ? search_ranges : search_locations;
  const int64_t line = offset_bytes < 0 ? first_line : search(table, first_line, offset_bytes);
  return line > 0 && line <= INT32_MAX ? static_cast<uint32_t>(line) : 0;
}

}  // namespace strait::python
