#include "kernels/read/csv.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/error.h"
#include "base/text.h"

namespace strait::counters {
namespace {

constexpr size_t kChunkBytes = 64;
constexpr size_t kBlockBytes = size_t{128} << 10;  // stays in the core's cache between the read and the scan
constexpr size_t kLongestRowBytes = size_t{32} << 20;
constexpr size_t kMostColumns = 1'000'000;

uint64_t positions(const char* chunk, char wanted) {
  uint64_t bits = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
  for (size_t offset = 0; offset < kChunkBytes; offset += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(chunk + offset));
    bits |= static_cast<uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)))) << offset;
  }
#else
  for (size_t offset = 0; offset < kChunkBytes; ++offset) bits |= uint64_t{chunk[offset] == wanted} << offset;
#endif
  return bits;
}

// Bit i is set if an odd number of quotes lie at or before it.
uint64_t after_odd_quotes(uint64_t quotes) {
  for (size_t shift = 1; shift < kChunkBytes; shift *= 2) quotes ^= quotes << shift;
  return quotes;
}

bool has_field(std::string_view line, std::string_view name) {
  const std::vector<std::string> fields = split(to_lower(line), ",;\t\"");
  return fields.size() > 1 && std::ranges::find(fields, to_lower(name)) != fields.end();
}

}  // namespace

Csv::Csv(fs::path path, std::string_view marker)
    : path_(std::move(path)),
      file_(gzopen(path_.c_str(), "rbe"), gzclose),
      buffer_(kBlockBytes + kChunkBytes) {
  if (!file_) throw_errno("read", display_path(path_));
  fill();
  const std::string_view start(buffer_.data(), end_);
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    fail("this is UTF-16; save it as UTF-8");
  }
  if (start.starts_with("\xEF\xBB\xBF")) begin_ = 3;
  if (!find_header(marker) || !read_row()) return;
  if (row_.find('\0') != std::string_view::npos) fail("this is not a text file");
  if (trim(row_).find('\r') != std::string_view::npos) {
    fail("lines end in a bare CR; save it with LF or CRLF");
  }
  if (fields_ > kMostColumns) fail("the header has more than " + std::to_string(kMostColumns) + " columns");
  for (size_t column = 0; column < fields_; ++column) {
    header_.push_back(text(column));
    columns_.try_emplace(to_upper(header_.back()), column);
  }
}

// Lines before the header are a program's output, in which a quote means nothing.
bool Csv::find_header(std::string_view marker) {
  for (;;) {
    const std::string_view rest(buffer_.data() + begin_, end_ - begin_);
    const size_t length = rest.find('\n');
    if (length == std::string_view::npos) {
      if (!fill()) return false;
      continue;
    }
    const std::string_view line = trim(rest.substr(0, length));
    const bool is_hint = line.starts_with("sep=");
    if (!line.empty() && !is_hint && (marker.empty() || has_field(line, marker))) {
      for (const char other : {';', '\t'}) {
        if (std::ranges::count(line, other) > std::ranges::count(line, separator_)) separator_ = other;
      }
      return true;
    }
    begin_ += length + 1;
    line_ = ++next_line_;
  }
}

// The last line always gets an end, so that no other code has that case.
bool Csv::fill() {
  if (at_end_) return false;
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (end_ > kLongestRowBytes) fail("the row does not end; a quote is not closed, or this is not a CSV file");
  if (end_ > buffer_.size() / 2) buffer_.resize(2 * buffer_.size());
  const int bytes =
      gzread(file_.get(), buffer_.data() + end_, static_cast<unsigned>(buffer_.size() - kChunkBytes - end_));
  if (bytes > 0) {
    end_ += bytes;
    return true;
  }
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) throw_errno("read", display_path(path_));
  if (error != Z_OK) fail("the compressed data is damaged or cut short");
  buffer_[end_++] = '\n';
  at_end_ = true;
  return true;
}

// False if the row's end is not in the buffer yet.
bool Csv::scan_row() {
  const char* start = buffer_.data() + begin_;
  const size_t available = end_ - begin_;
  const char separator = separator_;
  chunks_.clear();
  size_t separators_before = 0;
  uint64_t quoted_lines = 0;
  uint64_t in_quotes = 0;  // all ones or none
  for (size_t offset = 0; offset < available; offset += kChunkBytes) {
    uint64_t separators = positions(start + offset, separator);
    uint64_t ends = positions(start + offset, '\n');
    if (const uint64_t quotes = positions(start + offset, '"'); (quotes | in_quotes) != 0) {
      const uint64_t quoted = after_odd_quotes(quotes) ^ in_quotes;
      in_quotes = 0 - (quoted >> (kChunkBytes - 1));
      const uint64_t real_ends = ends & ~quoted;
      quoted_lines += std::popcount(ends & quoted & (real_ends ^ (real_ends - 1)));
      separators &= ~quoted;
      ends = real_ends;
    }
    separators &= ends ^ (ends - 1);
    chunks_.push_back({separators, separators_before});
    separators_before += std::popcount(separators);
    if (ends == 0) continue;
    const size_t length = offset + std::countr_zero(ends);
    if (length >= available) return false;
    row_ = {start, length};
    fields_ = separators_before + 1;
    cursor_ = 0;
    begin_ += length + 1;
    next_line_ += quoted_lines + 1;
    return true;
  }
  return false;
}

bool Csv::read_row() {
  line_ = next_line_;
  while (!scan_row()) {
    if (fill()) continue;
    if (begin_ != end_) fail("a quote is not closed; the file may be cut short");
    return false;
  }
  return true;
}

bool Csv::next() {
  while (read_row()) {
    if (row_.find_first_not_of(",;\t\r \"") == std::string_view::npos) continue;
    if (fields_ == header_.size()) return true;
    if (row_.starts_with("==")) continue;  // a message of Nsight Compute
    fail("the row has " + std::to_string(fields_) + " fields and the header " +
         std::to_string(header_.size()) + (fields_ < header_.size() ? "; the file may be cut short" : ""));
  }
  return false;
}

size_t Csv::separator_offset(size_t separator) {
  if (chunks_[cursor_].before > separator) cursor_ = 0;
  while (cursor_ + 1 < chunks_.size() && chunks_[cursor_ + 1].before <= separator) ++cursor_;
  uint64_t bits = chunks_[cursor_].separators;
  for (size_t skipped = chunks_[cursor_].before; skipped < separator; ++skipped) bits &= bits - 1;
  return cursor_ * kChunkBytes + std::countr_zero(bits);
}

std::string_view Csv::field(size_t column) {
  const size_t begin = column == 0 ? 0 : separator_offset(column - 1) + 1;
  const size_t end = column + 1 == fields_ ? row_.size() : separator_offset(column);
  std::string_view cell = row_.substr(begin, end - begin);
  if (cell.empty() || (cell.front() > '"' && cell.back() > '"')) return cell;
  cell = trim(cell);
  return cell.size() >= 2 && cell.front() == '"' && cell.back() == '"' ? trim(cell.substr(1, cell.size() - 2))
                                                                       : cell;
}

void Csv::text(size_t column, std::string& into) {
  std::string_view rest = field(column);
  into.clear();
  for (size_t at = 0; (at = rest.find("\"\"")) != std::string_view::npos; rest.remove_prefix(at + 2)) {
    into += rest.substr(0, at + 1);
  }
  into += rest;
}

std::string Csv::text(size_t column) {
  std::string result;
  text(column, result);
  return result;
}

std::optional<size_t> Csv::find(std::string_view name) const {
  const auto place = columns_.find(to_upper(name));
  return place == columns_.end() ? std::nullopt : std::optional(place->second);
}

size_t Csv::require(std::string_view name) const {
  if (const std::optional<size_t> column = find(name)) return *column;
  fail(header_.empty() ? "the file is empty" : "the header has no column " + std::string(name));
}

void Csv::respell(std::span<const Spelling> spellings) {
  for (const auto& [other, usual] : spellings) {
    const std::optional<size_t> column = find(other);
    if (column && columns_.try_emplace(to_upper(usual), *column).second) header_[*column] = usual;
  }
}

std::string Csv::place() const {
  return display_path(path_) + ":" + std::to_string(header_.empty() ? 1 : line_);
}

void Csv::fail(const std::string& cause) const { throw Error(place() + ": " + cause); }

void Csv::fail_at(size_t column, const std::string& cause) {
  fail(printable(header_[column]) + " is \"" + printable(field(column).substr(0, 40)) + "\", " + cause);
}

}  // namespace strait::counters
