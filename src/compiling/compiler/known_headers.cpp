#include "compiling/compiler/known_headers.h"

#include <fcntl.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <utility>

namespace strait::compiler {
namespace {

// Not behind a lock, which a fork could leave held.
constinit std::atomic<KnownHeaders*> latest = nullptr;

// NFS answers a plain stat from memory for up to a minute, whereas the compiler's open asks the server.
bool is_as_before(const std::string& path, const std::optional<FileStatus>& before) {
  struct statx now {};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &now) != 0) {
    return !before && means_absent(errno);
  }
  return before == FileStatus{now.stx_mode,
                              makedev(now.stx_dev_major, now.stx_dev_minor),
                              now.stx_ino,
                              static_cast<off_t>(now.stx_size),
                              {now.stx_ctime.tv_sec, now.stx_ctime.tv_nsec}};
}

// Such a filesystem may have no time of change, or a cache that nothing refreshes. sshfs has both faults.
bool may_be_fuse(const std::string& path) {
  constexpr int64_t kFuse = 0x6573'5546;
  struct statfs filesystem {};
  return statfs(path.c_str(), &filesystem) != 0 || filesystem.f_type == kFuse;
}

}  // namespace

FileStatus status_from(const struct stat& status) {
  return {status.st_mode,
          status.st_dev,
          status.st_ino,
          status.st_size,
          {status.st_ctim.tv_sec, status.st_ctim.tv_nsec}};
}

bool means_absent(int error) {
  return error == ENOENT || error == ENOTDIR || error == EACCES || error == ENAMETOOLONG;
}

std::unique_ptr<KnownHeaders> take_known_headers(const Digest& start) {
  std::unique_ptr<KnownHeaders> known(latest.exchange(nullptr));
  if (known && known->start != start) keep_known_headers(std::exchange(known, nullptr));
  if (!known) return nullptr;
  for (const auto& [path, before] : known->seen) {
    if (!is_as_before(path, before)) return nullptr;
  }
  return known;
}

void keep_known_headers(std::unique_ptr<KnownHeaders> known) { delete latest.exchange(known.release()); }

bool would_show_changes(const KnownHeaders& known, time_t start_s) {
  constexpr time_t kCoarsestStepS = 2;  // of any filesystem's times
  std::set<dev_t> devices;
  return std::ranges::none_of(known.seen, [&](const auto& seen) {
    const auto& [path, status] = seen;
    return status && (status->changed[0] + kCoarsestStepS >= start_s ||
                      (devices.insert(status->device).second && may_be_fuse(path)));
  });
}

}  // namespace strait::compiler
