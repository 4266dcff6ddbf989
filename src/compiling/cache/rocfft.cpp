#include "compiling/cache/rocfft.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>

#include "base/error.h"
#include "base/text.h"
#include "compiling/cache/stores.h"

namespace strait::cache {
namespace {

constexpr const char* kUserVariable = "ROCFFT_RTC_CACHE_PATH";
constexpr const char* kSystemVariable = "ROCFFT_RTC_SYS_CACHE_PATH";
constexpr const char* kNodeFile = "node.db";
constexpr std::string_view kOwnPrefix = "own-";
constexpr int kBusyTimeoutMs = 60'000;

constexpr const char* kCreateTable =
    "CREATE TABLE IF NOT EXISTS cache_v1 (kernel_name TEXT NOT NULL, arch TEXT NOT NULL, "
    "hip_version INTEGER NOT NULL, generator_sum BLOB NOT NULL, code BLOB NOT NULL, timestamp INTEGER NOT "
    "NULL, "
    "PRIMARY KEY (kernel_name, arch, hip_version, generator_sum))";

class Database {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  Database(const fs::path& path, int flags) : path_(path) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(fs::absolute(path).c_str(), &opened, flags, nullptr);
    handle_.reset(opened);
    check(status);
    sqlite3_busy_timeout(opened, kBusyTimeoutMs);
  }

  Statement prepare(const char* text) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), text, -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
  }
  // Whether there is a row.
  bool step(const Statement& statement) { return check(sqlite3_step(statement.get())) == SQLITE_ROW; }
  bool run(const char* text) { return step(prepare(text)); }
  [[nodiscard]] int64_t changes() const { return sqlite3_total_changes(handle_.get()); }

 private:
  int check(int status) {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
    throw Error("cannot use " + path_.string() + " as rocFFT's cache: " + sqlite3_errmsg(handle_.get()));
  }

  fs::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

// The copy is private, and appears whole.
void copy_whole(const fs::path& from, const fs::path& to, fs::perms permissions = fs::perms(0600)) {
  AtomicFile out(to);
  fs::permissions(out.temporary_path(), permissions);
  const File in(from, O_RDONLY);
  std::string block(size_t{1} << 20U, '\0');
  for (ssize_t count = 0; (count = read(in.fd(), block.data(), block.size())) != 0;) {
    if (count < 0) throw_errno("read", from);
    out.file().write({block.data(), static_cast<size_t>(count)});
  }
  out.commit();
}

// The node's folder for one of the user's files.
Folder stage_for(const fs::path& file, const Options& options) {
  const std::optional<Folder> store = find_places(options).local;
  const std::string part = "rocfft-" + compiler::short_hex(compiler::Hasher().add(file.string()).finish());
  std::string problem = "there is no node-local store";
  const std::optional<Folder> folder =
      store ? open_part(*store, part.c_str(), Access::kCreate, problem) : std::nullopt;
  if (!folder) throw Error(problem);
  return *folder;
}

// Runs `copy` unless someone has since the launchers that are running now began to.
void once_a_session(LockFile& lock_file, const Folder& folder, const std::function<void()>& copy) {
  LockFile::Lock lock(lock_file, Topic::kWriting);
  if (!lock.take()) throw_errno("lock", folder.path);
  const std::string session = std::to_string(lock_file.counts().sessions);
  if (folder.read("session") == session) return;
  copy();
  if (!folder.replace("session", session)) throw_errno("write", folder.path);
}

}  // namespace

bool is_sqlite_file(const fs::path& path) {
  constexpr std::string_view kMagic = "SQLite format 3";
  std::string start(kMagic.size(), '\0');
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK))
             .read_at(0, start.data(), start.size()) &&
         start == kMagic;
}

int64_t merge_rocfft(const fs::path& from, const fs::path& into) {
  Database source(from, SQLITE_OPEN_READONLY);
  // An empty file is a database without tables.
  if (!source.run("SELECT 1 FROM sqlite_master")) return 0;
  const Database::Statement rows =
      source.prepare("SELECT kernel_name, arch, hip_version, generator_sum, code, timestamp FROM cache_v1");
  Database target(into, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  target.run("BEGIN IMMEDIATE");
  if (target.run("SELECT 1 FROM sqlite_master") &&
      !target.run("SELECT 1 FROM sqlite_master WHERE name = 'cache_v1'")) {
    throw Error("cannot use " + into.string() + " as rocFFT's cache: it is a database of something else");
  }
  target.run(kCreateTable);
  const Database::Statement insert = target.prepare(
      "INSERT OR IGNORE INTO cache_v1 (kernel_name, arch, hip_version, generator_sum, code, timestamp) "
      "VALUES (?, ?, ?, ?, ?, ?)");
  while (source.step(rows)) {
    for (int column = 0; column < sqlite3_column_count(rows.get()); ++column) {
      sqlite3_bind_value(insert.get(), column + 1, sqlite3_column_value(rows.get(), column));
    }
    target.step(insert);
    sqlite3_reset(insert.get());
  }
  target.run("COMMIT");
  return target.changes();
}

RocfftStage::RocfftStage(const Options& options) : is_read_only_(options.policy == Policy::kReadOnly) {
  if (options.policy == Policy::kOff) return;
  const auto attempt = [](const char* variable, const std::function<void(const fs::path&)>& stage) {
    const std::string path = environment(variable);
    try {
      if (!path.empty() && path != kMemory) stage(fs::absolute(path));
      return true;
    } catch (const std::exception& error) {
      warn(std::string(variable) + " is not staged: " + error.what());
      return false;
    }
  };
  attempt(kSystemVariable, [&](const fs::path& file) { stage_system(file, options); });
  const bool is_staged = attempt(kUserVariable, [&](const fs::path& file) {
    user_file_ = file;
    stage_user(options);
  });
  // Many processes on one file of a network filesystem corrupt it.
  if (!is_staged && !is_node_local(user_file_)) variables_[kUserVariable] = kMemory;
}

void RocfftStage::stage_system(const fs::path& file, const Options& options) {
  if (is_node_local(file)) return;
  const Folder folder = stage_for(file, options);
  const std::unique_ptr<LockFile> lock_file = open_lock_file(folder, options);
  LockFile::Lock lock(*lock_file, Topic::kWriting);
  struct stat status {};
  if (!lock.take() || stat(file.c_str(), &status) != 0) throw_errno("read", file);
  // It can have gigabytes, so a copy serves until the file changes.
  const std::string name =
      "system-" + std::to_string(status.st_size) + "-" + std::to_string(status.st_mtime) + ".db";
  if (!path_exists(folder.at(name))) {
    for (const std::string& old : folder.list()) {
      if (old.ends_with(".db")) folder.remove(old);
    }
    copy_whole(file, folder.at(name));
  }
  variables_[kSystemVariable] = folder.at(name);
}

void RocfftStage::stage_user(const Options& options) {
  const Folder folder = stage_for(user_file_, options);
  node_file_ = folder.at(kNodeFile);
  lock_file_ = open_lock_file(folder, options);
  membership_ = lock_file_->join_session();
  once_a_session(*lock_file_, folder, [&] {
    folder.remove(std::string(kNodeFile) + "-journal");
    if (!folder.replace(kNodeFile, "")) throw_errno("write", node_file_);
    if (path_exists(user_file_) && is_node_local(user_file_)) merge_rocfft(user_file_, node_file_);
    if (path_exists(user_file_) && !is_node_local(user_file_)) copy_whole(user_file_, node_file_);
    Database(node_file_, SQLITE_OPEN_READWRITE).run(kCreateTable);
    // What killed launchers left.
    for (const std::string& name : folder.list()) {
      if (!name.starts_with(kOwnPrefix) || !name.ends_with(".db")) continue;
      const fs::path left = folder.at(name + ".left");
      fs::rename(folder.at(name), left);
      folder.remove(name + "-journal");
      try {
        merge_rocfft(left, node_file_);
      } catch (const Error& error) {
        warn(error.what());
      }
      fs::remove(left);
    }
  });
  const fs::path own_file = folder.at(std::string(kOwnPrefix) + std::to_string(random_word()) + ".db");
  LockFile::Lock lock(*lock_file_, Topic::kWriting);
  if (!lock.take()) throw_errno("lock", folder.path);
  copy_whole(node_file_, own_file);
  variables_[kUserVariable] = own_file_ = own_file;
}

// SQLite needs locks, and nodes may share none. So a file on a network is only ever copied and replaced.
void RocfftStage::write_back() const {
  if (is_node_local(user_file_)) {
    merge_rocfft(node_file_, user_file_);
    return;
  }
  const AtomicFile scratch(node_file_);
  const fs::path& merged = scratch.temporary_path();
  const bool exists = path_exists(user_file_);
  if (exists) copy_whole(user_file_, merged);
  if (merge_rocfft(node_file_, merged) == 0) return;
  copy_whole(merged, user_file_, exists ? fs::status(user_file_).permissions() : fs::perms(0600));
}

void RocfftStage::finish() {
  if (own_file_.empty()) return;
  try {
    LockFile::Lock lock(*lock_file_, Topic::kWriting);
    if (!lock.take()) throw_errno("lock", node_file_);
    // A program that was killed may have left a journal, which only a writer can roll back.
    Database(own_file_, SQLITE_OPEN_READWRITE).run(kCreateTable);
    if (!is_read_only_) merge_rocfft(own_file_, node_file_);
    // The last one's file stays until its rows are safe, with those of all the others.
    if (lock_file_->leave_session(std::move(membership_)) && !is_read_only_) {
      copy_whole(node_file_, own_file_);
      write_back();
    }
    fs::remove(own_file_);
  } catch (const std::exception& error) {
    warn(std::string("rocFFT's new kernels stay on this node: ") + error.what());
  }
}

}  // namespace strait::cache
