#include "compiling/cache/options.h"

#include <mntent.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <map>

#include "compiling/cache/entry.h"
#include "compiling/compiler/environment.h"

namespace strait::cache {
namespace {

using compiler::pieces_of;
using compiler::variable;

constexpr std::array kNames{"DIR",    "SHARED_DIR", "SYSTEM_DIRS", "TRUSTED_DIRS",
                            "POLICY", "MAX_SIZE",   "TIMEOUT",     "PUBLISH_INTERVAL"};
constexpr std::array kPolicies{"read-write", "read-only", "off"};
constexpr auto kLocalTypes =
    std::to_array<std::string_view>({"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "bcachefs",
                                     "overlay", "tmpfs", "ramfs", "rootfs"});

// The program may have chosen a locale with a decimal comma.
double leading_number(const std::string& text, std::string& rest) {
  char* end = nullptr;
  const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const double number = strtod_l(text.c_str(), &end, plain);
  freelocale(plain);
  rest = end + std::strspn(end, " ");
  return end != text.c_str() && std::isfinite(number) ? number : -1;
}

bool set_seconds(double& seconds, const std::string& text) {
  std::string rest;
  const double number = leading_number(text, rest);
  if (number <= 0 || !rest.empty()) return false;
  seconds = number;
  return true;
}

bool set_size(uint64_t& bytes, const std::string& text) {
  std::string unit;
  double number = leading_number(text, unit);
  const size_t power =
      unit.empty() ? std::string::npos : std::string_view("kmgt").find(static_cast<char>(unit[0] | ' '));
  if (power != std::string::npos) {
    number *= static_cast<double>(uint64_t{1024} << (10 * power));
    unit.erase(0, 1);
  }
  if (number < 0 || number > 1e18) return false;
  if (!unit.empty() && strcasecmp(unit.c_str(), "b") != 0 && strcasecmp(unit.c_str(), "ib") != 0) {
    return false;
  }
  bytes = static_cast<uint64_t>(number);
  return true;
}

// By its text alone.
std::string absolute(std::string path) {
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, variable("HOME"));
  if (!path.starts_with('/')) path = compiler::working_folder() + "/" + path;
  std::string clean;
  for (const std::string& piece : pieces_of(path, "/")) {
    if (piece != ".") clean += "/" + piece;
  }
  return clean.empty() ? "/" : clean;
}

// For each mount point, whether it is local. The root is the empty path.
std::map<std::string, bool> read_mounts() {
  std::map<std::string, bool> mounts;
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  std::vector<char> line(size_t{4} * PATH_MAX);
  for (mntent entry{};
       table && getmntent_r(table.get(), &entry, line.data(), static_cast<int>(line.size())) != nullptr;) {
    mounts[std::strcmp(entry.mnt_dir, "/") == 0 ? "" : entry.mnt_dir] =
        std::find(kLocalTypes.begin(), kLocalTypes.end(), entry.mnt_type) != kLocalTypes.end();
  }
  return mounts;
}

bool is_local_by(const std::map<std::string, bool>& mounts, std::string path) {
  while (!path.empty() && !mounts.contains(path)) path.erase(path.rfind('/'));
  return mounts.contains(path) && mounts.at(path);
}

bool can_hold_store(const Folder& store) {
  std::string problem;
  const std::optional<Folder> part =
      is_node_local(store.path) ? open_part(store, kLocalFolder, Access::kCreate, problem) : std::nullopt;
  return part && access(part->path.c_str(), W_OK) == 0;
}

}  // namespace

bool Options::set(std::string_view name, const std::string& value) {
  if (name == "MAX_SIZE") return set_size(max_bytes, value);
  if (name == "TIMEOUT") return set_seconds(timeout_s, value);
  if (name == "PUBLISH_INTERVAL") return set_seconds(publish_interval_s, value);
  if (name == "DIR" || name == "SHARED_DIR") {
    (name == "DIR" ? dir : shared_dir) = value;
    return true;
  }
  if (name == "SYSTEM_DIRS" || name == "TRUSTED_DIRS") {
    (name == "SYSTEM_DIRS" ? system_dirs : trusted_dirs) = pieces_of(value, ":");
    return true;
  }
  for (size_t i = 0; name == "POLICY" && i < kPolicies.size(); ++i) {
    if (strcasecmp(value.c_str(), kPolicies[i]) != 0) continue;
    policy = static_cast<Policy>(i);
    return true;
  }
  return false;
}

Options Options::from_environment() {
  Options options;
  for (const char* prefix : {"ROCPROFSYS_CACHE_", "STRAIT_CACHE_"}) {
    for (const char* name : kNames) {
      std::string full_name = std::string(prefix) + name;
      const std::string value = variable(full_name);
      if (value.empty() || options.set(name, value)) continue;
      warn(full_name.append(" cannot be '").append(value).append("', and is ignored"));
    }
  }
  return options;
}

Folder Options::store_at(const std::string& path) const {
  const std::string full = absolute(path);
  return {full, std::any_of(trusted_dirs.begin(), trusted_dirs.end(), [&](const std::string& trusted) {
            return (full + "/").starts_with(absolute(trusted) + "/");
          })};
}

bool is_node_local(const std::string& path) {
  const std::map<std::string, bool> mounts = read_mounts();
  std::vector<std::string> ahead = pieces_of(absolute(path), "/");
  std::string reached;
  for (int links = 0; !ahead.empty() && links < 40;) {
    const std::string piece = std::move(ahead.front());
    ahead.erase(ahead.begin());
    if (piece == ".." && !reached.empty()) reached.erase(reached.rfind('/'));
    if (piece == ".." || piece == ".") continue;
    const size_t parent = reached.size();
    reached += "/" + piece;
    std::array<char, PATH_MAX> target{};
    if (!is_local_by(mounts, reached) || readlink(reached.c_str(), target.data(), target.size() - 1) < 0) {
      continue;
    }
    const std::vector<std::string> pieces = pieces_of(target.data(), "/");
    ahead.insert(ahead.begin(), pieces.begin(), pieces.end());
    reached.resize(target[0] == '/' ? 0 : parent);
    ++links;
  }
  return is_local_by(mounts, reached);
}

std::optional<Folder> default_store() {
  const std::string own = "/strait-cache-" + std::to_string(geteuid());
  const std::array<std::pair<std::string, std::string>, 5> candidates{
      {{variable("XDG_CACHE_HOME"), "/strait/kernels"},
       {variable("HOME"), "/.cache/strait/kernels"},
       {variable("TMPDIR"), own},
       {"/tmp", own},
       {"/dev/shm", own}}};
  for (const auto& [base, below] : candidates) {
    if (!base.starts_with('/') || !is_node_local(base) || access(base.c_str(), X_OK) != 0) continue;
    if (Folder store{absolute(base + below)}; can_hold_store(store)) return store;
  }
  return {};
}

Places find_places(const Options& options) {
  Places places;
  if (!options.shared_dir.empty()) places.shared = options.store_at(options.shared_dir);
  if (options.dir == kMemory) return places;
  if (!options.dir.empty()) {
    Folder named = options.store_at(options.dir);
    if (is_node_local(named.path)) return {std::move(named), places.shared};
    if (places.shared) {
      warn(named.path + " is not on this node, and there is a shared store already, so it is not used");
    } else {
      places.shared = std::move(named);
    }
  }
  places.local = default_store();
  // One for each shared store, so that none gets the kernels of unrelated runs.
  if (places.local && places.shared) {
    places.local->path += "/for-" + compiler::short_hex(compiler::Hasher().add(places.shared->path).finish());
  }
  return places;
}

}  // namespace strait::cache
