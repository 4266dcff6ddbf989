// Tells one build of a module from the next where the linker gave it no build id.
#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstdint>

namespace strait::format {

// Both are 0 when none was taken.
struct FileStamp {
  int64_t size_bytes = 0;
  int64_t modified_ns = 0;

  auto operator<=>(const FileStamp&) const = default;
};

// Of a file that had been removed or replaced since it was loaded. No file has this stamp.
inline constexpr FileStamp kRemovedFile{.size_bytes = -1};

constexpr int64_t as_ns(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

constexpr FileStamp stamp_of(const struct stat& status) { return {status.st_size, as_ns(status.st_mtim)}; }

}  // namespace strait::format
