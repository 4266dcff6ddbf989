// rocFFT's own cache, a SQLite file with the table cache_v1. Its key has no source in it, so its rows cannot
// become entries of ours; they can be merged, and kept off the shared filesystem while a job runs.
#pragma once

#include <cstdio>
#include <map>

#include "base/files.h"
#include "compiling/cache/lock_file.h"
#include "compiling/cache/options.h"

namespace strait::cache {

bool is_sqlite_file(const fs::path& path);

// Adds the rows that `into` lacks, and returns how many. It creates `into`, and never writes `from`.
// Throws Error.
int64_t merge_rocfft(const fs::path& from, const fs::path& into);

// The code object. Throws Error, with the compiler's log.
std::string compile_for_rocfft(const std::string& target, std::FILE* source);

// Gives one launcher's program files on this node in place of those that rocFFT's variables name. The first
// launcher of a node copies them there, and the last one brings the new rows back.
class RocfftStage {
 public:
  // Warns of a file that cannot be staged.
  explicit RocfftStage(const Options& options);

  [[nodiscard]] const std::map<std::string, std::string>& variables() const { return variables_; }
  [[nodiscard]] bool has_work_after() const { return !own_file_.empty(); }
  // Warns on failure; the rows then stay on the node for the next run.
  void finish();

 private:
  void stage_system(const fs::path& file, const Options& options);
  void stage_user(const Options& options);
  void write_back() const;

  std::map<std::string, std::string> variables_;
  fs::path user_file_;
  fs::path node_file_;
  fs::path own_file_;
  bool is_read_only_ = false;
  std::unique_ptr<LockFile> lock_file_;
  std::unique_ptr<LockFile::Lock> membership_;
};

}  // namespace strait::cache
