// Creates an empty rocpd database of schema 3, and fills its small tables through SQLite.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "reading/export/sqlite_file.h"

namespace strait::exports {

class RocpdDatabase {
 public:
  using Value = std::variant<int64_t, std::string>;

  // `file` is empty. Errors name `shown_as`.
  RocpdDatabase(const File& file, fs::path shown_as, std::string guid);

  // `table` is without "rocpd_" and the suffix; `columns` are separated by commas.
  void insert(std::string_view table, std::string_view columns, const std::vector<Value>& values);
  [[nodiscard]] uint32_t root_page(std::string_view table) const { return root_pages_.at(table); }
  void close();
  // After close, once the large tables have been filled.
  void reopen();

 private:
  // Returns the first column of the first row, or 0.
  int64_t run(const std::string& sql, const std::vector<Value>& values = {});
  [[nodiscard]] std::string full_name(std::string_view table) const;
  [[noreturn]] void fail() const;

  SqliteFile file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> last_statement_;
  fs::path shown_as_;
  std::string guid_;
  std::string suffix_;
  std::map<std::string_view, uint32_t> root_pages_;
};

}  // namespace strait::exports
