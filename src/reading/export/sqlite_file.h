#pragma once

#include <sqlite3.h>

#include <exception>
#include <string>

#include "base/files.h"

namespace strait::exports {

// Lets SQLite use a file that is open already, and may have no name. Nobody else knows the file, so there are
// no locks, and the database must do without a journal.
class SqliteFile {
 public:
  explicit SqliteFile(const File& file);
  ~SqliteFile();
  SqliteFile(const SqliteFile&) = delete;
  SqliteFile& operator=(const SqliteFile&) = delete;

  // As sqlite3_open. The connection must be closed before this is destroyed.
  int open(sqlite3** connection) const;
  // Throws what a write failed with, if one did. SQLite itself does not keep the cause.
  void rethrow_failure() const;

 private:
  struct Handle;

  const File& file_;
  std::string name_;
  sqlite3_vfs system_;
  std::exception_ptr failure_;
};

}  // namespace strait::exports
