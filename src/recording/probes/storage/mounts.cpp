#include "recording/probes/storage/mounts.h"

#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/record/word_map.h"

namespace strait::storage {
namespace {

constexpr Mount kUnknown{};
record::WordMap mounts;

// Overlays and btrfs give their files device numbers that the table of mounts lacks, so the id is the key.
long mount_id_of(int fd) {
  std::array<char, 256> text{};
  std::array<char, 48> path{};
  std::snprintf(path.data(), path.size(), "/proc/self/fdinfo/%d", fd);
  record::read_small_file(path.data(), text);
  constexpr std::string_view kLabel = "mnt_id:";
  const char* label = std::strstr(text.data(), kLabel.data());
  return label != nullptr ? std::strtol(label + kLabel.size(), nullptr, 10) : -1;
}

// A line is "ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS", with spaces in names
// escaped.
void read_mount_table(long id, Mount& mount) {
  std::FILE* table = std::fopen("/proc/self/mountinfo", "re");
  if (table == nullptr) return;
  char* line = nullptr;
  size_t capacity = 0;
  while (getline(&line, &capacity, table) > 0) {
    const char* separator = std::strtol(line, nullptr, 10) == id ? std::strstr(line, " - ") : nullptr;
    if (separator == nullptr) continue;
    std::sscanf(separator, " - %31s %*s %511s", mount.filesystem.data(), mount.options.data());
    break;
  }
  std::free(line);
  std::fclose(table);
}

void read_device_name(dev_t device, Mount& mount) {
  std::array<char, 64> link{};
  std::snprintf(link.data(), link.size(), "/sys/dev/block/%u:%u", major(device), minor(device));
  std::array<char, PATH_MAX> target{};
  if (readlink(link.data(), target.data(), target.size() - 1) <= 0) return;
  const char* slash = std::strrchr(target.data(), '/');
  if (slash != nullptr) std::snprintf(mount.device.data(), mount.device.size(), "%s", slash + 1);
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] { mounts.abandon(); });
}

}  // namespace

std::string_view Mount::option(std::string_view start) const {
  for (std::string_view rest(options.data()); !rest.empty();) {
    const size_t length = std::min(rest.find(','), rest.size());
    if (rest.starts_with(start)) return {rest.data(), length};
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return {};
}

const Mount& mount_of(int fd, dev_t device, bool is_raw) {
  const uint64_t key = device << 2U | (is_raw ? 3U : 1U);
  if (const uint64_t known = mounts.get(key)) return *reinterpret_cast<const Mount*>(known);
  auto* mount = static_cast<Mount*>(record::allocate_pages(sizeof(Mount)));
  if (mount == nullptr) return kUnknown;
  if (!is_raw) read_mount_table(mount_id_of(fd), *mount);
  read_device_name(device, *mount);
  mounts.set(key, reinterpret_cast<uint64_t>(mount));
  return *mount;
}

}  // namespace strait::storage
