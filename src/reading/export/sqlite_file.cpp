#include "reading/export/sqlite_file.h"

#include <unistd.h>

#include <cstring>

namespace strait::exports {

struct SqliteFile::Handle : sqlite3_file {
  SqliteFile* owner;

  static SqliteFile& owner_of(sqlite3_file* handle) { return *static_cast<Handle*>(handle)->owner; }

  static int read(sqlite3_file* handle, void* bytes, int count, sqlite3_int64 offset) {
    std::memset(bytes, 0, static_cast<size_t>(count));
    const ssize_t found = pread(owner_of(handle).file_.fd(), bytes, static_cast<size_t>(count), offset);
    return found == count ? SQLITE_OK : found < 0 ? SQLITE_IOERR_READ : SQLITE_IOERR_SHORT_READ;
  }

  static int write(sqlite3_file* handle, const void* bytes, int count, sqlite3_int64 offset) {
    try {
      owner_of(handle).file_.write_at(static_cast<uint64_t>(offset),
                                      {static_cast<const char*>(bytes), static_cast<size_t>(count)});
      return SQLITE_OK;
    } catch (...) {
      owner_of(handle).failure_ = std::current_exception();
      return SQLITE_IOERR_WRITE;
    }
  }

  static int truncate(sqlite3_file* handle, sqlite3_int64 bytes) {
    return ftruncate(owner_of(handle).file_.fd(), bytes) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
  }

  static int size(sqlite3_file* handle, sqlite3_int64* bytes) {
    *bytes = lseek(owner_of(handle).file_.fd(), 0, SEEK_END);
    return *bytes >= 0 ? SQLITE_OK : SQLITE_IOERR_FSTAT;
  }

  static int open(sqlite3_vfs* system, const char* /*name*/, sqlite3_file* handle, int flags,
                  int* /*granted*/) {
    static constexpr auto kNothing = [](auto... /*unused*/) { return 0; };
    static constexpr sqlite3_io_methods kMethods{
        .iVersion = 1,
        .xClose = kNothing,
        .xRead = read,
        .xWrite = write,
        .xTruncate = truncate,
        .xSync = kNothing,
        .xFileSize = size,
        .xLock = kNothing,
        .xUnlock = kNothing,
        .xCheckReservedLock = [](sqlite3_file*, int* is_locked) { return *is_locked = 0; },
        .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
        .xSectorSize = kNothing,
        .xDeviceCharacteristics = kNothing};
    const bool is_database = (flags & SQLITE_OPEN_MAIN_DB) != 0;
    *static_cast<Handle*>(handle) = {{is_database ? &kMethods : nullptr},
                                     static_cast<SqliteFile*>(system->pAppData)};
    return is_database ? SQLITE_OK : SQLITE_CANTOPEN;
  }
};

SqliteFile::SqliteFile(const File& file)
    : file_(file), name_("strait-" + std::to_string(file.fd())), system_(*sqlite3_vfs_find(nullptr)) {
  system_.zName = name_.c_str();
  system_.pAppData = this;
  system_.szOsFile = sizeof(Handle);
  system_.xOpen = Handle::open;
  system_.xAccess = [](sqlite3_vfs*, const char*, int, int* exists) { return *exists = 0; };
  system_.xFullPathname = [](sqlite3_vfs*, const char* name, int room, char* path) {
    sqlite3_snprintf(room, path, "%s", name);
    return SQLITE_OK;
  };
  sqlite3_vfs_register(&system_, 0);
}

SqliteFile::~SqliteFile() { sqlite3_vfs_unregister(&system_); }

int SqliteFile::open(sqlite3** connection) const {
  return sqlite3_open_v2(name_.c_str(), connection, SQLITE_OPEN_READWRITE, name_.c_str());
}

void SqliteFile::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace strait::exports
