#include "reading/export/sqlite_pages.h"

#include <unistd.h>

#include <algorithm>

namespace strait::exports {
namespace {

constexpr uint8_t kInteriorPage = 0x05;
constexpr uint8_t kLeafPage = 0x0d;
constexpr size_t kLeafHeaderBytes = 8;
constexpr size_t kInteriorHeaderBytes = 12;
constexpr uint64_t kPageCountOffset = 28;
// SQLite locks bytes at 1 GiB, and keeps the page that holds them empty.
constexpr uint32_t kLockPage = (1U << 30U) / kSqlitePageBytes + 1;
// A child takes a pointer, a page number and a key of at most 8 bytes.
constexpr size_t kMostChildren = (kSqlitePageBytes - kInteriorHeaderBytes) / 14;

void put_big_endian(uint8_t* at, uint64_t value, size_t bytes) {
  for (; bytes > 0; value >>= 8U) at[--bytes] = static_cast<uint8_t>(value);
}

// For values below 2^56.
size_t varint_bytes(uint64_t value) { return (static_cast<size_t>(std::bit_width(value | 1U)) + 6) / 7; }

uint8_t* put_varint(uint8_t* at, uint64_t value) {
  for (size_t rest = varint_bytes(value) - 1; rest > 0; --rest) {
    *at++ = static_cast<uint8_t>(0x80U | value >> 7 * rest);
  }
  *at = value & 0x7fU;
  return at + 1;
}

}  // namespace

SqlitePages::SqlitePages(const File& file)
    : file_(file),
      page_count_(
          static_cast<uint32_t>(static_cast<size_t>(lseek(file.fd(), 0, SEEK_END)) / kSqlitePageBytes)) {}

uint32_t SqlitePages::append(std::string_view page) {
  if (page_count_ + 1 == kLockPage) {
    pending_.append(kSqlitePageBytes, '\0');
    ++page_count_;
  }
  pending_ += page;
  ++page_count_;
  if (pending_.size() >= 32 * kSqlitePageBytes) flush();
  return page_count_;
}

void SqlitePages::flush() {
  file_.write_at(page_count_ * kSqlitePageBytes - pending_.size(), pending_);
  pending_.clear();
}

void SqlitePages::overwrite(uint32_t number, std::string_view page) const {
  file_.write_at((number - 1) * kSqlitePageBytes, page);
}

void SqlitePages::finish() {
  flush();
  file_.write_at(kPageCountOffset, bytes_of(__builtin_bswap32(page_count_)));
}

std::string_view SqliteRow::cut(std::string_view value) {
  size_t length = kMaxTextBytes;
  while (length > 0 && (static_cast<uint8_t>(value[length]) & 0xc0U) == 0x80) --length;
  return value.substr(0, length);
}

// Cells fill a page from its end, and their offsets follow its header.
uint8_t* SqliteTable::add_cell(size_t header_bytes, size_t cell_bytes) {
  content_start_ -= cell_bytes;
  put_big_endian(&page_[header_bytes + 2 * cell_count_++], content_start_, 2);
  return &page_[content_start_];
}

std::string_view SqliteTable::close_page(uint8_t kind) {
  put_big_endian(page_.data(), uint64_t{kind} << 56U | cell_count_ << 24U | content_start_ << 8U,
                 kLeafHeaderBytes);
  cell_count_ = 0;
  content_start_ = kSqlitePageBytes;
  return {reinterpret_cast<const char*>(page_.data()), page_.size()};
}

int64_t SqliteTable::insert() {
  const auto type_bytes = static_cast<size_t>(row_.type_ - row_.types_.data());
  const auto body_bytes = static_cast<size_t>(row_.body_ - row_.bytes_.data());
  const size_t record_bytes = 1 + type_bytes + body_bytes;
  const auto id = static_cast<uint64_t>(last_id_ + 1);
  const size_t cell_bytes = varint_bytes(record_bytes) + varint_bytes(id) + record_bytes;
  if (kLeafHeaderBytes + 2 * (cell_count_ + 1) + cell_bytes > content_start_) {
    leaves_.push_back({pages_.append(close_page(kLeafPage)), last_id_});
  }
  uint8_t* at = put_varint(put_varint(add_cell(kLeafHeaderBytes, cell_bytes), record_bytes), id);
  *at++ = static_cast<uint8_t>(1 + type_bytes);
  std::memcpy(at, row_.types_.data(), type_bytes);
  std::memcpy(at + type_bytes, row_.bytes_.data(), body_bytes);
  return ++last_id_;
}

void SqliteTable::finish() {
  if (leaves_.empty()) {
    pages_.overwrite(root_page_, close_page(kLeafPage));
    return;
  }
  std::vector<Child> level = std::move(leaves_);
  level.push_back({pages_.append(close_page(kLeafPage)), last_id_});
  while (true) {
    // Children are shared out evenly, because a page with a single child is not allowed.
    const size_t page_count = (level.size() + kMostChildren - 1) / kMostChildren;
    std::vector<Child> parents;
    for (size_t page = 0; page < page_count; ++page) {
      const size_t last = level.size() * (page + 1) / page_count - 1;
      for (size_t i = level.size() * page / page_count; i < last; ++i) {
        const auto key = static_cast<uint64_t>(level[i].last_id);
        uint8_t* cell = add_cell(kInteriorHeaderBytes, 4 + varint_bytes(key));
        put_big_endian(cell, level[i].page, 4);
        put_varint(cell + 4, key);
      }
      put_big_endian(&page_[kLeafHeaderBytes], level[last].page, 4);
      if (page_count == 1) {
        pages_.overwrite(root_page_, close_page(kInteriorPage));
        return;
      }
      parents.push_back({pages_.append(close_page(kInteriorPage)), level[last].last_id});
    }
    level = std::move(parents);
  }
}

}  // namespace strait::exports
