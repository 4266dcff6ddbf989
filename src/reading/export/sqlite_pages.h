// Fills empty tables of an SQLite database by writing their pages directly.
//
// A call becomes about ten rows of rocpd, and SQLite inserts under two million such rows a second. These
// tables only grow at the end and have no index, so their b-trees are just full leaves in order, with a few
// interior pages added last. The format is SQLite's documented file format, and tests run its integrity check
// on the result.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace strait::exports {

inline constexpr size_t kSqlitePageBytes = 16384;

// The database must be closed, with kSqlitePageBytes pages and no auto-vacuum.
class SqlitePages {
 public:
  explicit SqlitePages(const File& file);

  // Returns the page's number.
  uint32_t append(std::string_view page);
  void overwrite(uint32_t number, std::string_view page) const;
  void finish();

 private:
  void flush();

  const File& file_;
  uint32_t page_count_;
  std::string pending_;
};

// The columns of a row, starting with its id. A row must fit in a page, so long text is cut.
class SqliteRow {
 public:
  static constexpr size_t kMaxTextBytes = 4096;

  SqliteRow& null() {
    *type_++ = 0;
    return *this;
  }

  SqliteRow& integer(int64_t value) {
    constexpr std::array<uint8_t, 9> kStoredBytes{0, 1, 2, 3, 4, 6, 6, 8, 8};
    constexpr std::array<uint8_t, 9> kTypes{8, 1, 2, 3, 4, 5, 5, 6, 6};
    const auto needed = value == 0 ? 0 : static_cast<size_t>(71 - __builtin_clrsbll(value)) / 8;
    *type_++ = kTypes[needed];
    if (needed != 0) put_big_endian(static_cast<uint64_t>(value), kStoredBytes[needed]);
    return *this;
  }

  SqliteRow& real(double value) {
    *type_++ = 7;
    put_big_endian(std::bit_cast<uint64_t>(value), sizeof value);
    return *this;
  }

  SqliteRow& text(std::string_view value) {
    if (value.size() > kMaxTextBytes) [[unlikely]] {
      value = cut(value);
    }
    const size_t type = 13 + 2 * value.size();
    if (type >= 0x80) *type_++ = static_cast<uint8_t>(0x80U | type >> 7U);
    *type_++ = type & 0x7fU;
    std::memcpy(body_, value.data(), value.size());
    body_ += value.size();
    return *this;
  }

 private:
  friend class SqliteTable;

  static std::string_view cut(std::string_view value);

  void put_big_endian(uint64_t value, size_t bytes) {
    const uint64_t stored = __builtin_bswap64(value << (64 - 8 * bytes));
    std::memcpy(body_, &stored, sizeof stored);
    body_ += bytes;
  }

  // Room for 40 columns, of which three may be long.
  std::array<uint8_t, 96> types_;
  std::array<uint8_t, 3 * kMaxTextBytes + 1024> bytes_;
  uint8_t* type_ = types_.data();
  uint8_t* body_ = bytes_.data();
};

class SqliteTable {
 public:
  SqliteTable(SqlitePages& pages, uint32_t root_page) : pages_(pages), root_page_(root_page) {}

  // Starts a row. Its first column, the id, is filled in.
  SqliteRow& row() {
    row_.type_ = row_.types_.data();
    row_.body_ = row_.bytes_.data();
    return row_.null();
  }
  // Adds the row and returns its id.
  int64_t insert();
  void finish();

 private:
  struct Child {
    uint32_t page;
    int64_t last_id;
  };

  std::string_view close_page(uint8_t kind);
  uint8_t* add_cell(size_t header_bytes, size_t cell_bytes);

  SqlitePages& pages_;
  uint32_t root_page_;
  SqliteRow row_;
  int64_t last_id_ = 0;
  std::vector<uint8_t> page_ = std::vector<uint8_t>(kSqlitePageBytes);
  size_t cell_count_ = 0;
  size_t content_start_ = kSqlitePageBytes;
  std::vector<Child> leaves_;
};

}  // namespace strait::exports
