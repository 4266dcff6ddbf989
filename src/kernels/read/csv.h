// Streams a CSV file, plain or gzip. A row has thousands of fields of which few are wanted, so reading one
// only marks where its separators are, 64 bytes at a time; a field is cut out when it is asked for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/files.h"

struct gzFile_s;

namespace strait::counters {

class Csv {
 public:
  // The header is the first line, or the first with the column `marker`. Without one there are no columns.
  explicit Csv(fs::path path, std::string_view marker = {});

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  // Letter case is ignored. Of two columns with one name, this is the first.
  [[nodiscard]] std::optional<size_t> find(std::string_view name) const;
  [[nodiscard]] size_t require(std::string_view name) const;
  // Gives columns that another tool spells differently their usual name, unless a column has that already.
  struct Spelling {
    std::string_view other;
    std::string_view usual;
  };
  void respell(std::span<const Spelling> spellings);

  // Moves to the next row that is not blank. False at the end.
  bool next();
  // Whether the row lacks a line end, so that its last field may be cut short.
  [[nodiscard]] bool is_unfinished() const { return at_end_; }

  // Without its outer quotes and spaces. Columns are quickest in ascending order.
  std::string_view field(size_t column);
  void text(size_t column, std::string& into);
  std::string text(size_t column);
  // kUnknown for an empty cell, or one that says that it has no value.
  double number(size_t column);
  int64_t integer(size_t column);

  [[nodiscard]] std::string place() const;  // "file:line"
  [[noreturn]] void fail(const std::string& cause) const;
  [[noreturn]] void fail_at(size_t column, const std::string& cause);

 private:
  struct Chunk {
    uint64_t separators;  // a bit for each byte
    size_t before;        // the row's separators in earlier chunks
  };

  bool fill();
  bool find_header(std::string_view marker);
  bool scan_row();
  bool read_row();
  size_t separator_offset(size_t separator);
  double unusual_number(size_t column);
  char decimal_mark(size_t column);

  fs::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  size_t begin_ = 0;  // of what is not yet read
  size_t end_ = 0;
  bool at_end_ = false;
  char separator_ = ',';
  char decimal_mark_ = 0;  // once a row has shown it
  std::vector<std::string> header_;
  std::unordered_map<std::string, size_t> columns_;
  std::string_view row_;
  std::vector<Chunk> chunks_;
  size_t cursor_ = 0;  // the chunk of the last field
  size_t fields_ = 0;
  uint64_t line_ = 1;
  uint64_t next_line_ = 1;
};

}  // namespace strait::counters
