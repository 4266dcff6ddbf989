// The cache's settings, and the folders that follow from them. The library runs without a launcher, so it
// reads the variables itself; settings/table.cpp describes them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiling/cache/disk.h"

namespace strait::cache {

inline constexpr std::string_view kMemory = ":memory:";

enum class Policy : uint8_t { kReadWrite, kReadOnly, kOff };

struct Options {
  std::string dir;
  std::string shared_dir;
  std::vector<std::string> system_dirs;
  std::vector<std::string> trusted_dirs;
  Policy policy = Policy::kReadWrite;
  uint64_t max_bytes = uint64_t{4} << 30U;
  double timeout_s = 600;
  double publish_interval_s = 30;

  // Warns of a bad value, and keeps the default.
  static Options from_environment();
  // `name` is what follows STRAIT_CACHE_. False for a bad name or value.
  bool set(std::string_view name, const std::string& value);

  // With an absolute path, and whether it is trusted.
  [[nodiscard]] Folder store_at(const std::string& path) const;
};

// Whether the path is, or would be, on a disk or in the memory of this node. It finds out without touching
// any other filesystem: a job's processes all ask.
bool is_node_local(const std::string& path);

// A private folder on this node, in the first of the usual places that can have one.
std::optional<Folder> default_store();

struct Places {
  std::optional<Folder> local;  // none: memory
  std::optional<Folder> shared;
};
Places find_places(const Options& options);

}  // namespace strait::cache
