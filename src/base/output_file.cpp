#include "base/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <regex.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/partial_name.h"
#include "base/write_error.h"

namespace strait {
namespace {

fs::path path_of_descriptor(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

bool names_descriptor(const fs::path& path, int fd) {
  struct stat named {};
  struct stat opened {};
  std::error_code ignored;
  return (path.native().starts_with("/dev/") || path.native().starts_with("/proc/")) &&
         fs::is_symlink(path, ignored) && stat(path.c_str(), &named) == 0 && fstat(fd, &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

bool has_contents(const fs::path& path) {
  std::error_code error;
  const uintmax_t bytes = fs::file_size(path, error);
  return !error && bytes != 0;
}

// Standard output may be a file that others have written to already, such as a batch job's log.
std::optional<int> log_named_by(const fs::path& path) {
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (names_descriptor(path, fd) && has_contents(path)) return fd;
  }
  return std::nullopt;
}

// Unlike fs::canonical, this also follows a link to a file that is yet to be made.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; fs::is_symlink(path, ignored); ++links) {
    if (links == kMostLinks) throw WriteError(path, ELOOP);
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

// A new file may have inherited a list from its folder, which the earlier one did without.
void copy_access_list(const fs::path& from, const fs::path& to) {
  constexpr const char* kName = "system.posix_acl_access";
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t bytes = getxattr(from.c_str(), kName, list.data(), list.size());
  if (bytes <= 0) {
    removexattr(to.c_str(), kName);
  } else if (setxattr(to.c_str(), kName, list.data(), static_cast<size_t>(bytes), 0) != 0) {
    throw_errno("keep the access list of", from);
  }
}

}  // namespace

std::string read_start(const fs::path& file) {
  std::string start(size_t{1} << 20U, '\0');
  const ssize_t bytes = read(File::try_open(file, O_RDONLY).fd(), start.data(), start.size());
  start.resize(static_cast<size_t>(std::max<ssize_t>(bytes, 0)));
  return start;
}

bool starts_like(const fs::path& file, const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, ("^" + pattern).c_str(), REG_EXTENDED | REG_NOSUB) != 0) return false;
  const bool matches = regexec(&compiled, read_start(file).c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return matches;
}

bool may_replace(const fs::path& path, const OutputKind& kind) {
  return !has_contents(path) || log_named_by(path) || kind.is_own(path);
}

void check_replaceable(const fs::path& path, const OutputKind& kind, bool force) {
  if (force || may_replace(path, kind)) return;
  throw Error(
      fmt::format("{} exists, and is not {} that Strait wrote. Name another file, or add --force to "
                  "replace it.",
                  display_path(path), kind.name));
}

bool is_standard_output(const fs::path& path) { return names_descriptor(path, STDOUT_FILENO); }

void keep_permissions(const fs::path& earlier, const fs::path& replacement) {
  struct stat before {};
  if (stat(earlier.c_str(), &before) != 0) return;
  mode_t mode = before.st_mode & (S_ISDIR(before.st_mode) ? ALLPERMS : ACCESSPERMS);
  if (chown(replacement.c_str(), before.st_uid, before.st_gid) != 0 &&
      chown(replacement.c_str(), static_cast<uid_t>(-1), before.st_gid) != 0) {
    // What was granted to one group must not pass to another.
    mode &= ~mode_t{S_IRWXG} | (mode & S_IRWXO) << 3U;
  }
  copy_access_list(earlier, replacement);
  // A filesystem without modes refuses, and gives every file the same.
  if (chmod(replacement.c_str(), mode) != 0 &&
      fs::status(replacement).permissions() != fs::status(earlier).permissions()) {
    throw_errno("keep the mode of", earlier);
  }
}

OutputFile::OutputFile(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw WriteError(path, EISDIR);
  const std::optional<int> log = log_named_by(path);
  if (log || fs::is_other(path, ignored)) {
    file_ = File(path, O_WRONLY);
    // Opened anew, the log has an offset of its own, and its other writers would overwrite this.
    if (log && dup3(*log, file_.fd(), O_CLOEXEC) < 0) throw WriteError(path);
    return;
  }
  target_ = follow_links(path);
  file_ = File::try_open(target_.parent_path() / ".", O_RDWR | O_TMPFILE);
  file_.report_errors_as(path);
  if (!file_) guard_.emplace(named_.emplace(target_).temporary_path());
  keep_permissions(target_, named_ ? named_->temporary_path() : path_of_descriptor(file_.fd()));
}

void OutputFile::commit() {
  if (named_) return named_->commit();
  if (is_stream()) return file_.close();
  // Closing reports a failed write, and the file must stay open until it has a name.
  if (close(dup(file_.fd())) != 0) throw WriteError(target_);
  // A link cannot replace a file.
  const fs::path partial = partial_name(target_);
  if (linkat(AT_FDCWD, path_of_descriptor(file_.fd()).c_str(), AT_FDCWD, partial.c_str(),
             AT_SYMLINK_FOLLOW) == 0 &&
      rename(partial.c_str(), target_.c_str()) == 0) {
    return;
  }
  const int cause = errno;
  unlink(partial.c_str());
  throw WriteError(target_, cause);
}

void write_output(const fs::path& path, std::string_view contents) {
  OutputFile out(path);
  out.file().write(contents);
  out.commit();
}

void print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw_errno("write", "standard output");
}

}  // namespace strait
