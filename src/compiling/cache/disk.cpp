#include "compiling/cache/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <memory>

namespace strait::cache {
namespace {

constexpr std::string_view kTemporaryPrefix = ".partial-";

struct stat first_standard_error {};

// Before the other constructors, which may warn.
[[gnu::constructor(101)]] void note_standard_error() { fstat(STDERR_FILENO, &first_standard_error); }

// A program that has closed its standard error may have given the number to a file or a socket of its own.
// Notebooks put a pipe there on purpose.
bool has_standard_error() {
  struct stat now {};
  if (fstat(STDERR_FILENO, &now) != 0) return false;
  return S_ISFIFO(now.st_mode) || S_ISCHR(now.st_mode) ||
         (now.st_dev == first_standard_error.st_dev && now.st_ino == first_standard_error.st_ino);
}

bool is_anothers(const struct stat& status) { return status.st_uid != geteuid() && status.st_uid != 0; }

bool others_can_write(const struct stat& status) {
  return is_anothers(status) || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

std::string refusal_of(const std::string& path) {
  return path +
         " is refused, because someone else can write it and kernels are code. Make it yours alone "
         "(chmod go-w), or name the store in STRAIT_CACHE_TRUSTED_DIRS";
}

// Empty on failure.
std::string write_temporary(const Folder& folder, std::string_view bytes) {
  std::string name = std::string(kTemporaryPrefix) + std::to_string(random_word());
  Descriptor file = folder.open(name, O_WRONLY | O_CREAT | O_EXCL);
  if (!file) return {};
  if (file.write_at(0, bytes) && file.close()) return name;
  folder.remove(name);
  return {};
}

bool rename_or_remove(const Folder& folder, const std::string& temporary, std::string_view name) {
  if (rename(folder.at(temporary).c_str(), folder.at(name).c_str()) == 0) return true;
  folder.remove(temporary);
  return false;
}

bool make_folders(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0) return mode == 0700 || chmod(path.c_str(), mode) == 0;
  const size_t slash = path.rfind('/');
  if (errno == ENOENT && slash != std::string::npos && slash != 0) {
    if (make_folders(path.substr(0, slash), mode) && mkdir(path.c_str(), mode) == 0) return true;
  }
  return errno == EEXIST;
}

// Fills in the folder's mode.
bool check_folder(Folder& folder, Access access, std::string& problem) {
  struct stat status {};
  // The owner of a link, such as one in /tmp, can turn it elsewhere at any time.
  const auto look = [&] {
    if (lstat(folder.path.c_str(), &status) != 0) return false;
    const bool follows = S_ISLNK(status.st_mode) && (folder.trusted || !is_anothers(status));
    return !follows || stat(folder.path.c_str(), &status) == 0;
  };
  if (!look()) {
    if (errno == ENOENT && access == Access::kRead) return false;
    if (errno != ENOENT || !make_folders(folder.path, folder.mode) || !look()) {
      problem = "cannot use " + folder.path + ": " + std::strerror(errno);
      return false;
    }
  }
  if (!S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode)) {
    problem = folder.path + " is not a folder";
    return false;
  }
  if (!folder.trusted && others_can_write(status)) {
    problem = refusal_of(folder.path);
    return false;
  }
  folder.mode = (status.st_mode & 07777U) | S_IRWXU;
  return true;
}

}  // namespace

Descriptor::~Descriptor() {
  const int saved_errno = errno;
  if (fd_ >= 0 && !is_lost()) ::close(fd_);
  errno = saved_errno;
}

Descriptor::FileId Descriptor::file_id() const {
  struct stat status {};
  return fstat(fd_, &status) == 0 ? FileId(status.st_dev, status.st_ino) : FileId();
}

Descriptor Descriptor::kept() && {
  if (fd_ >= 0) kept_file_ = file_id();
  return std::move(*this);
}

bool Descriptor::is_lost() const { return kept_file_ && *kept_file_ != file_id(); }

uint64_t Descriptor::size() const {
  struct stat status {};
  return fstat(fd_, &status) == 0 ? status.st_size : 0;
}

bool Descriptor::read_at(uint64_t offset, void* into, size_t size) const {
  for (size_t done = 0; done < size;) {
    const ssize_t count =
        pread(fd_, static_cast<char*>(into) + done, size - done, static_cast<off_t>(offset + done));
    if (count == 0) errno = EIO;
    if (count <= 0 && errno != EINTR) return false;
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

bool Descriptor::write_at(uint64_t offset, std::string_view bytes) const {
  // Going past the limit would raise SIGXFSZ in the program.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes.size() > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(fd_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) errno = EIO;
    if (count <= 0 && errno != EINTR) return false;
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

bool Descriptor::close() { return ::close(std::exchange(fd_, -1)) == 0; }

Descriptor Folder::open(std::string_view name, int flags) const {
  const mode_t file_mode = mode & 0666U;
  // Without O_NONBLOCK a pipe in the file's place would never open.
  const int safety = O_CLOEXEC | O_NONBLOCK | ((flags & O_ACCMODE) != O_RDONLY ? O_NOFOLLOW : 0);
  Descriptor file(::open(at(name).c_str(), flags | safety, file_mode));
  if (!file) return file;
  if ((flags & O_EXCL) != 0) {
    if (file_mode != 0600) fchmod(file.fd(), file_mode);
    return file;
  }
  struct stat status {};
  if (fstat(file.fd(), &status) != 0) return Descriptor();
  if (S_ISREG(status.st_mode) && (trusted || !others_can_write(status))) return file;
  static std::atomic<bool> has_warned = false;
  if (S_ISREG(status.st_mode) && !has_warned.exchange(true)) warn(refusal_of(at(name)));
  errno = EPERM;
  return Descriptor();
}

std::optional<std::string> Folder::read(std::string_view name) const {
  const Descriptor file = open(name, O_RDONLY);
  if (!file) return {};
  std::string bytes(file.size(), '\0');
  if (!file.read_at(0, bytes.data(), bytes.size())) return {};
  return bytes;
}

std::vector<std::string> Folder::list() const {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (folder == nullptr) return names;
  while (const dirent* entry = readdir(folder.get())) names.emplace_back(entry->d_name);
  std::sort(names.begin(), names.end());
  return names;
}

void Folder::remove(std::string_view name) const {
  const int saved_errno = errno;
  unlink(at(name).c_str());
  errno = saved_errno;
}

bool Folder::replace(std::string_view name, std::string_view bytes) const {
  const std::string temporary = write_temporary(*this, bytes);
  return !temporary.empty() && rename_or_remove(*this, temporary, name);
}

bool Folder::publish(std::string_view name, std::string_view bytes) const {
  if (access(at(name).c_str(), F_OK) == 0) return true;
  const std::string temporary = write_temporary(*this, bytes);
  if (temporary.empty()) return false;
  // Some filesystems have no hard links, and some report every failure of one alike.
  if (link(at(temporary).c_str(), at(name).c_str()) != 0 && errno != EEXIST &&
      access(at(name).c_str(), F_OK) != 0) {
    return rename_or_remove(*this, temporary, name);
  }
  remove(temporary);
  return true;
}

int64_t Folder::age_s(std::string_view name) const {
  struct stat status {};
  return lstat(at(name).c_str(), &status) == 0 ? std::time(nullptr) - status.st_mtime : 0;
}

void Folder::sweep(const std::vector<std::string>& names) const {
  constexpr int64_t kAbandonedAfterS = 3600;
  for (const std::string& name : names) {
    if (name.starts_with(kTemporaryPrefix) && age_s(name) > kAbandonedAfterS) remove(name);
  }
}

std::pair<Folder, std::string> split_path(const std::string& path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos) return {Folder{"."}, path};
  return {Folder{path.substr(0, slash)}, path.substr(slash + 1)};
}

std::optional<Folder> open_part(const Folder& store, const char* part, Access access, std::string& problem) {
  Folder parent = store;
  if (!check_folder(parent, access, problem)) return {};
  // A store that its users share on purpose stays open to them.
  Folder folder{store.at(part), store.trusted, store.trusted ? parent.mode : mode_t{0700}};
  if (!check_folder(folder, access, problem)) return {};
  return folder;
}

uint64_t random_word() {
  uint64_t word = 0;
  if (getrandom(&word, sizeof word, GRND_NONBLOCK) == sizeof word) return word | 1U;
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return (static_cast<uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec) ^ static_cast<uint64_t>(getpid())
                                                                                << 40U) |
         1U;
}

void warn(const std::string& message) {
  if (!has_standard_error()) return;
  std::string line = "strait: warning: kernel cache: " + message + ".";
  std::replace_if(
      line.begin(), line.end(), [](unsigned char letter) { return letter < ' '; }, '?');
  line += '\n';
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace strait::cache
