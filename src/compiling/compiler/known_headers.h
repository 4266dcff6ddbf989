// The latest search for headers. A framework's kernels include the same thousand files, and reading those
// takes as long as a compile does, so a search that starts alike only checks that nothing has changed.
#pragma once

#include <sys/stat.h>

#include <array>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiling/compiler/digest.h"
#include "compiling/compiler/macros.h"

namespace strait::compiler {

struct FileStatus {
  mode_t mode;
  dev_t device;
  ino_t inode;
  off_t bytes;
  std::array<int64_t, 2> changed;  // seconds and nanoseconds; unlike the time of writing, nobody can set it

  bool operator==(const FileStatus&) const = default;
};

FileStatus status_from(const struct stat& status);

// Of a look at a path that failed: whether the compiler would find nothing there either.
bool means_absent(int error);

struct KnownHeaders {
  Digest start;                 // of all that the search depends on, but for the files
  std::set<std::string> names;  // looked for beside the program too, and not found there
  std::set<std::string> words;  // of which the names of headers were made
  Macros macros;                // the program's own definitions of those
  std::vector<std::pair<std::string, std::optional<FileStatus>>> seen;
  std::string hashed;
};

// Null unless the search started alike and every path is as it was. The caller has it alone until it keeps
// it.
std::unique_ptr<KnownHeaders> take_known_headers(const Digest& start);
void keep_known_headers(std::unique_ptr<KnownHeaders> known);

// Whether any later change of these files would show in their status. The search began at `start_s`.
bool would_show_changes(const KnownHeaders& known, time_t start_s);

}  // namespace strait::compiler
