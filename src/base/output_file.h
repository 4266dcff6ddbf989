// The files that Strait writes for the user, at paths that the user chose. A command first asks whether it
// may replace what is there, before it does the work, and then writes through an OutputFile.
#pragma once

#include "base/files.h"
#include "base/scratch_guard.h"

namespace strait {

struct OutputKind {
  std::string_view name;  // "a Perfetto trace"
  // Whether any version of Strait wrote this regular file as an output of this kind.
  bool (*is_own)(const fs::path& file);
};

// Enough of a file to tell its kind. Empty if it cannot be read.
std::string read_start(const fs::path& file);
// `pattern` is an extended regular expression.
bool starts_like(const fs::path& file, const std::string& pattern);

// True where nothing is lost: for no file, an empty one, a stream, or an earlier output of that kind.
bool may_replace(const fs::path& path, const OutputKind& kind);
// Throws an Error that offers --force, unless that was given or may_replace.
void check_replaceable(const fs::path& path, const OutputKind& kind, bool force);

// For /dev/stdout and its other names.
bool is_standard_output(const fs::path& path);

// Gives `replacement` the mode, the access list and, where that is allowed, the owners of `earlier`, if it
// exists.
void keep_permissions(const fs::path& earlier, const fs::path& replacement);

// It appears whole or not at all, with the permissions of the file that it replaces, and leaves nothing
// behind however the process ends. A pipe, a device or a log is written as a stream.
class OutputFile {
 public:
  explicit OutputFile(const fs::path& path);

  [[nodiscard]] const File& file() const { return named_ ? named_->file() : file_; }
  // Otherwise the file starts empty, and can also be read and written at any offset.
  [[nodiscard]] bool is_stream() const { return target_.empty(); }
  void commit();

 private:
  fs::path target_;  // where the path's links lead
  File file_;        // a stream, or a file without a name
  // These two serve on filesystems that have no such files, as NFS.
  std::optional<AtomicFile> named_;
  std::optional<ScratchGuard> guard_;
};

void write_output(const fs::path& path, std::string_view contents);
// To standard output. Throws Error if that could not be written.
void print(std::string_view text);

}  // namespace strait
