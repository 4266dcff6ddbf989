#include "compiling/library/logic/plain_rows.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace strait::logic {
namespace {

// No file has such a solution.
constexpr std::string_view kStandInText = "  - - [0, 0, 0, 0]\n    - [4294967295, -1]\n";
constexpr Row kStandIn{.solution = UINT32_MAX, .speed = -1};

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

bool take_count(std::string_view& text, uint32_t& count) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  text.remove_prefix(end - text.data());
  return error == std::errc();
}

bool take_line_end(std::string_view& text) { return take(text, "\n") || take(text, "\r\n"); }

// A long list is wrapped.
bool take_comma(std::string_view& text) {
  return take(text, ", ") || (take(text, ",") && take_line_end(text) && take(text, "      "));
}

// `text` moves on even if there is no row.
std::optional<Row> take_row(std::string_view& text) {
  Row row;
  if (!take(text, "  - - [") || !take_count(text, row.sizes[0])) return {};
  for (size_t index = 1; index < row.sizes.size() || !take(text, "]"); ++index) {
    uint32_t unused = 0;
    if (!take_comma(text) || !take_count(text, index < row.sizes.size() ? row.sizes[index] : unused)) {
      return {};
    }
  }
  if (!take_line_end(text) || !take(text, "    - [") || !take_count(text, row.solution) ||
      !take(text, ", ")) {
    return {};
  }
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789.e+-"));
  const std::optional<double> speed = parse_number(number);
  if (!speed || !take(text, number) || !take(text, "]") || !take_line_end(text)) return {};
  row.speed = *speed;
  return row;
}

}  // namespace

PlainRows find_plain_rows(const ReadAt& read_at) {
  constexpr std::string_view kStart = "\n  - - [";
  std::array<char, 65536> block;
  const auto text_at = [&](uint64_t offset) {
    return std::string_view(block.data(), offset < kMaxFileBytes ? read_at(offset, block) : 0);
  };
  PlainRows plain;
  for (size_t found = std::string_view::npos; found == std::string_view::npos;) {
    const std::string_view text = text_at(plain.begin_bytes);
    if (text.size() <= kStart.size()) return {};
    found = text.find(kStart);
    plain.begin_bytes += found == std::string_view::npos ? text.size() - kStart.size() : found + 1;
  }
  plain.end_bytes = plain.begin_bytes;
  for (uint64_t offset = 0; offset != plain.end_bytes && plain.rows.size() <= kMaxRows;) {
    offset = plain.end_bytes;
    std::string_view text = text_at(offset);
    while (const std::optional<Row> row = take_row(text)) {
      plain.rows.push_back(*row);
      plain.end_bytes = offset + (text.data() - block.data());
    }
  }
  return plain;
}

ReadAt without_rows(const ReadAt& read_at, const PlainRows& plain) {
  return
      [&read_at, begin = plain.begin_bytes, end = plain.end_bytes](uint64_t offset, std::span<char> buffer) {
        if (offset < begin) {
          return read_at(offset, buffer.first(std::min<uint64_t>(buffer.size(), begin - offset)));
        }
        offset -= begin;
        if (offset < kStandInText.size()) return kStandInText.copy(buffer.data(), buffer.size(), offset);
        return read_at(end + offset - kStandInText.size(), buffer);
      };
}

bool put_back(std::vector<Row> rows, std::vector<Row>& table) {
  const auto stand_in = std::ranges::find(table, kStandIn);
  if (stand_in == table.end()) return false;
  rows.insert(rows.begin(), table.begin(), stand_in);
  rows.insert(rows.end(), stand_in + 1, table.end());
  table = std::move(rows);
  return true;
}

}  // namespace strait::logic
