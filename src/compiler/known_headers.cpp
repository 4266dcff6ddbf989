#include "compiler/known_headers.h"

#include <atomic>
#include <ctime>
#include <utility>

namespace strait::compiler {
namespace {

// Not behind a lock, which a fork could leave held.
constinit std::atomic<KnownHeaders*> latest = nullptr;

}  // namespace

FileStatus status_from(const struct stat& status) {
  return {status.st_mode,
          status.st_dev,
          status.st_ino,
          status.st_size,
          {status.st_ctim.tv_sec, status.st_ctim.tv_nsec}};
}

std::unique_ptr<KnownHeaders> take_known_headers(const Digest& start) {
  std::unique_ptr<KnownHeaders> known(latest.exchange(nullptr));
  if (known && known->start != start) keep_known_headers(std::exchange(known, nullptr));
  if (!known) return nullptr;
  for (const auto& [path, before] : known->seen) {
    struct stat status {};
    const bool exists = stat(path.c_str(), &status) == 0;
    if (before != (exists ? std::optional(status_from(status)) : std::nullopt)) return nullptr;
  }
  return known;
}

void keep_known_headers(std::unique_ptr<KnownHeaders> known) { delete latest.exchange(known.release()); }

// The coarsest filesystems count in steps of two seconds.
bool has_just_changed(const FileStatus& status) { return status.changed[0] + 2 >= std::time(nullptr); }

}  // namespace strait::compiler
