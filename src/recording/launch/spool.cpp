#include "recording/launch/spool.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "recording/format/probe_environment.h"
#include "recording/format/workers.h"

namespace strait::launch {
namespace {

// Holds the rank, a space, and the path of the recording.
constexpr const char* kOriginFile = "origin";
constexpr std::string_view kSpoolPrefix = "strait-spool-";

// On a network filesystem a page fault can stall or fail, and on a copy-on-write one reserved space is no
// promise.
bool is_safe_to_map(const fs::path& folder) {
  struct statfs status {};
  if (statfs(folder.c_str(), &status) != 0) return false;
  switch (status.f_type) {
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC: return true;
    default: return false;
  }
}

std::vector<fs::path> temporary_folders() {
  std::vector<fs::path> folders;
  for (const std::string& folder : {environment("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    if (!folder.empty() && access(folder.c_str(), W_OK | X_OK) == 0) folders.push_back(fs::absolute(folder));
  }
  std::stable_partition(folders.begin(), folders.end(), is_safe_to_map);
  return folders;
}

fs::path make_private_folder(const fs::path& parent) {
  make_folders(parent);
  std::string path = fs::absolute(parent) / fmt::format("{}XXXXXX", kSpoolPrefix);
  if (mkdtemp(path.data()) == nullptr) throw_errno("create a folder in", parent);
  return path;
}

}  // namespace

Spool Spool::create(const fs::path& recording, int64_t slot, const std::string& temporary_folder) {
  Spool spool;
  spool.recording_ = recording;
  spool.slot_ = slot;
  if (!temporary_folder.empty()) {
    spool.path_ = make_private_folder(temporary_folder);
  } else if (is_safe_to_map(recording) || temporary_folders().empty()) {
    spool.path_ = recording / format::rank_file(slot, format::kSpoolSuffix);
    make_folders(spool.path_);
  } else {
    spool.path_ = make_private_folder(temporary_folders().front());
  }
  try {
    spool.lock_ = File(spool.path_ / kOriginFile, O_RDWR | O_CREAT | O_EXCL);
    flock(spool.lock_.fd(), LOCK_EX);
    spool.lock_.write(fmt::format("{} {}", slot, recording.string()));
  } catch (const Error&) {
    spool.remove();
    throw;
  }
  return spool;
}

std::optional<Spool> Spool::adopt(const fs::path& path, bool wait) {
  Spool spool;
  spool.path_ = path;
  spool.lock_ = File::try_open(path / kOriginFile, O_RDWR);
  if (!spool.lock_) return std::nullopt;
  if (flock(spool.lock_.fd(), wait ? LOCK_EX : LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return std::nullopt;
  }
  // Read after locking: the last holder may have removed it.
  const std::string origin = read_file(path / kOriginFile).value_or("");
  const size_t space = origin.find(' ');
  const std::optional<int64_t> slot = parse_integer(origin.substr(0, space));
  if (!slot || space == std::string::npos) return std::nullopt;
  spool.slot_ = *slot;
  // A spool inside a recording moves with it.
  spool.recording_ =
      path.extension() == format::kSpoolSuffix ? path.parent_path() : fs::path(origin.substr(space + 1));
  return spool;
}

void Spool::set_budget(uint64_t bytes) const {
  // The launcher's own files take a block each.
  constexpr int64_t kOverheadBytes = int64_t{32} << 10U;
  constexpr int64_t kLeastReserveBytes = int64_t{16} << 10U;
  const int64_t usable = static_cast<int64_t>(bytes) - kOverheadBytes;
  const format::probe_environment::Budget budget{usable, std::max(kLeastReserveBytes, usable / 8)};
  write_file(path_ / format::probe_environment::kBudgetFile, bytes_of(budget));
}

std::string Spool::unsaid_lines() const {
  std::string lines;
  for (const fs::path& entry : list_folder(path_)) {
    if (!entry.filename().string().starts_with(format::probe_environment::kNoticePrefix)) continue;
    std::error_code error;
    const std::string line = fs::read_symlink(entry, error);
    if (!error) lines += printable(line) + "\n";
  }
  return lines;
}

std::vector<format::RankEnd> ends_of_children(const fs::path& spool) {
  std::vector<format::RankEnd> ends;
  for (const fs::path& entry : list_folder(spool)) {
    const std::string name = entry.filename();
    if (!name.starts_with(format::kEndedPrefix)) continue;
    std::vector<std::string> words = split(name.substr(std::strlen(format::kEndedPrefix)), ",");
    words.resize(5);
    const auto number = [&](size_t at) { return parse_integer(words[at]).value_or(0); };
    const auto status = static_cast<int>(number(1));
    ends.push_back({.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                    .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                    .end_unix_ns = number(2),
                    .cpu_ns = number(3),
                    .peak_rss_bytes = number(4),
                    .pid = number(0)});
  }
  return ends;
}

void Spool::remove() const {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<fs::path> find_spools(const fs::path& recording, const std::string& temporary_folder) {
  std::vector<fs::path> candidates;
  for (const fs::path& entry : list_folder(recording)) {
    if (entry.extension() != format::kStartSuffix) continue;
    const auto start = format::parse_rank_start(read_file(entry).value_or(""));
    if (start) candidates.push_back(recording / start->log_folder);
  }
  if (recording.empty()) {
    std::vector<fs::path> parents = temporary_folders();
    if (!temporary_folder.empty()) parents.push_back(fs::absolute(temporary_folder));
    for (const fs::path& parent : parents) {
      for (const fs::path& entry : list_folder(parent)) candidates.push_back(entry);
    }
  }
  // Collecting a spool deletes it, so a path read from a file has to prove that it is one.
  std::erase_if(candidates, [](const fs::path& path) {
    struct stat status {};
    return !(path.filename().string().starts_with(kSpoolPrefix) ||
             path.extension() == format::kSpoolSuffix) ||
           lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
           !path_exists(path / kOriginFile);
  });
  std::sort(candidates.begin(), candidates.end());
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  return candidates;
}

}  // namespace strait::launch
