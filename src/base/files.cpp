#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

#include "base/bounded_file.h"
#include "base/partial_name.h"
#include "base/write_error.h"

namespace strait {

File File::try_open(const fs::path& path, int flags) {
  File file;
  file.path_ = path;
  file.fd_ = open(path.c_str(), flags | O_CLOEXEC, 0666);
  // sshfs reports every failure to create a file as EPERM.
  if (!file && (flags & O_EXCL) != 0 && errno == EPERM) errno = path_exists(path) ? EEXIST : EPERM;
  return file;
}

File::File(const fs::path& path, int flags) : File(try_open(path, flags)) {
  if (fd_ < 0) throw_errno((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path_);
}

File& File::operator=(File&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  const int saved_errno = errno;
  if (fd_ >= 0) ::close(fd_);
  errno = saved_errno;
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw WriteError(path_);
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
}

void File::write_at(uint64_t offset, std::string_view bytes) const {
  if (lseek(fd_, static_cast<off_t>(offset), SEEK_SET) < 0) throw WriteError(path_);
  write(bytes);
}

void File::close() {
  if (::close(std::exchange(fd_, -1)) != 0) throw WriteError(path_);
}

fs::path partial_name(const fs::path& path) {
  // Random, because process ids repeat across the hosts that share a folder.
  return path.parent_path() / fmt::format(".partial-{:08x}{:x}", std::random_device()(), getpid());
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  std::error_code ignored;
  if (fs::is_other(fs::status(path_, ignored))) {
    file_ = File(path_, O_WRONLY);
    return;
  }
  // Renaming onto a link, such as /dev/stdout, would replace the link.
  if (fs::is_symlink(path_, ignored) && path_exists(path_)) path_ = fs::canonical(path_);
  temporary_ = partial_name(path_);
  file_ = File::try_open(temporary_, O_RDWR | O_CREAT | O_EXCL);
  if (!file_) throw_errno("write", path_);
  file_.report_errors_as(path_);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::commit() {
  file_.close();
  if (!temporary_.empty() && rename(temporary_.c_str(), path_.c_str()) != 0) throw_errno("write", path_);
  temporary_.clear();
}

bool AtomicFile::commit_if_absent() {
  file_.close();
  if (link(temporary_.c_str(), path_.c_str()) == 0) return true;
  if (errno == EEXIST) return false;
  // A filesystem without hard links: reserve the name, then fill it.
  if (!File::try_open(path_, O_WRONLY | O_CREAT | O_EXCL)) {
    if (errno == EEXIST) return false;
    throw_errno("write", path_);
  }
  if (rename(temporary_.c_str(), path_.c_str()) != 0) throw_errno("write", path_);
  return true;
}

std::optional<std::string> read_bounded_file(const fs::path& path, size_t max_bytes) {
  const File file = File::try_open(path, O_RDONLY);
  if (!file) return std::nullopt;
  std::string contents;
  std::array<char, 16384> buffer;
  while (contents.size() <= max_bytes) {
    const ssize_t length = read(file.fd(), buffer.data(), buffer.size());
    if (length == 0) return contents;
    if (length < 0 && errno != EINTR) return std::nullopt;
    contents.append(buffer.data(), static_cast<size_t>(std::max<ssize_t>(length, 0)));
  }
  errno = EFBIG;
  return std::nullopt;
}

std::optional<std::string> read_file(const fs::path& path) { return read_bounded_file(path, SIZE_MAX); }

void write_file(const fs::path& path, std::string_view contents) {
  AtomicFile out(path);
  out.file().write(contents);
  out.commit();
}

bool create_file_if_absent(const fs::path& path, std::string_view contents) {
  AtomicFile out(path);
  out.file().write(contents);
  return out.commit_if_absent();
}

void make_folders(const fs::path& path) {
  if (path.empty()) return;
  std::error_code error;
  // On sshfs, losing the race for one of the folders is a failure like any other.
  for (auto races = std::distance(path.begin(), path.end()); races >= 0; --races) {
    fs::create_directories(path, error);
    if (error != std::errc::operation_not_permitted) break;
  }
  if (error) throw_errno("create the folder", path, error.value());
}

bool path_exists(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    entries.push_back(it->path());
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

uint64_t disk_usage_bytes(const fs::path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return 0;
  uint64_t bytes = static_cast<uint64_t>(status.st_blocks) * 512;
  if (!S_ISDIR(status.st_mode)) return bytes;
  for (const fs::path& entry : list_folder(path)) bytes += disk_usage_bytes(entry);
  return bytes;
}

std::string display_path(const fs::path& path) {
  std::error_code error;
  const fs::path relative = path.lexically_relative(fs::current_path(error));
  return relative.empty() || *relative.begin() == ".." ? path : relative;
}

}  // namespace strait
