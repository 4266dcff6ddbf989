#include "recording/launch/job_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "recording/format/chunk_file.h"
#include "recording/format/layout.h"
#include "recording/format/probe_environment.h"
#include "recording/launch/placement.h"

namespace strait::launch {
namespace {

using settings::Key;

// A user may have deleted a recording and kept what was made from it.
bool holds_outputs(const fs::path& folder) {
  const std::vector<fs::path> entries = list_folder(folder);
  return std::any_of(entries.begin(), entries.end(), [](const fs::path& entry) {
    const std::string name = entry.filename();
    return name.starts_with("perfetto-trace") || name.starts_with("wall_clock") || name == "merged.proto" ||
           (name.starts_with("rocpd") && name.ends_with(".db"));
  });
}

fs::path absolute_folder(const std::string& text) {
  const fs::path path = fs::absolute(text.empty() ? "." : text).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

fs::path marker_of(const fs::path& recording, std::string_view topic) {
  return recording / fmt::format("{}{}", format::probe_environment::kNoticePrefix, topic);
}

bool has_started(const fs::path& recording, int64_t slot) {
  return path_exists(recording / format::rank_file(slot, format::kStartSuffix));
}

// Of several processes that believe they are the same rank, one succeeds. Its launcher then fills in the
// file.
bool take_slot(const fs::path& recording, int64_t slot) {
  const fs::path start_file = recording / format::rank_file(slot, format::kStartSuffix);
  try {
    return create_file_if_absent(start_file, format::to_json(format::RankStart{.host = host_name()}));
  } catch (const Error&) {
    // The next write fails too, and that one is reported once for the whole job.
    return !path_exists(start_file);
  }
}

}  // namespace

bool JobFolder::try_take(const Request& request) {
  if (!holds_job(request)) return false;
  if (!request.slot) return true;
  slot_ = *request.slot;
  if (!request.takes_free_slot) return take_slot(recording(), slot_);
  while (has_started(recording(), slot_) || !take_slot(recording(), slot_)) ++slot_;
  return true;
}

int64_t JobFolder::count_slots() const {
  int64_t count = slot_ + 1;
  while (has_started(recording(), count)) ++count;
  return count;
}

bool JobFolder::holds_job(const Request& request) {
  const fs::path job_file = recording() / format::kJobFile;
  // Outputs appear after the job file, so outputs without one are not this job's.
  if (!path_exists(job_file) && holds_outputs(path_) && !path_exists(job_file)) return false;
  if (!path_exists(job_file)) {
    make_folders(recording());
    job_ = {format::kVersion, valid_utf8(request.job_id), request.tokens.launch_unix_ns,
            request.tokens.command};
    if (create_file_if_absent(job_file, format::to_json(job_))) return true;
  }
  std::string text = read_file(job_file).value_or("?");
  // It is empty for an instant on a filesystem without hard links.
  for (int attempt = 0; text.empty() && attempt < 100; ++attempt) {
    usleep(10'000);
    text = read_file(job_file).value_or("?");
  }
  job_ = format::parse_job(text).value_or(format::JobManifest{});
  // Every rank had ended by the merge, so one that comes later is of another job with the same id.
  return job_.id == valid_utf8(request.job_id) && !has_been_said(recording(), kMergeTopic);
}

JobFolder JobFolder::claim(const Request& request, const settings::Settings& settings,
                           const Console& console) {
  std::string pattern = settings.text(Key::kOutputPath);
  if (settings.is_on(Key::kTimeOutput)) pattern += fmt::format("/{}", settings::kLaunchTimeToken);

  JobFolder folder;
  settings::TokenContext tokens = request.tokens;
  // Ranks start at different times, perhaps in different minutes. The first one's time is the job's.
  if (const size_t time_at = pattern.find(settings::kLaunchTimeToken);
      request.shared && time_at != std::string::npos) {
    const std::string above = pattern.substr(0, pattern.rfind('/', time_at) + 1);
    folder.launch_time_file_ = absolute_folder(expand_tokens(above, tokens, settings).text) /
                               fmt::format(".strait-launch-{:x}", std::hash<std::string>()(request.job_id));
    make_folders(folder.launch_time_file_.parent_path());
    create_file_if_absent(folder.launch_time_file_, std::to_string(tokens.launch_unix_ns));
    tokens.launch_unix_ns =
        parse_integer(read_file(folder.launch_time_file_).value_or("")).value_or(tokens.launch_unix_ns);
  }

  const fs::path wanted = absolute_folder(expand_tokens(pattern, tokens, settings).text);
  folder.path_ = wanted;
  for (int number = 2; !folder.try_take(request); ++number) {
    folder.path_ = fmt::format("{}-{}", wanted.string(), number);
  }
  if (folder.path_ != wanted && console.shows(0) && is_first_to_say(folder.recording(), "sibling", true)) {
    console.info(0, fmt::format("{} holds an earlier run, so this one goes to {}", display_path(wanted),
                                display_path(folder.path_)));
  }
  return folder;
}

JobFolder JobFolder::join(const fs::path& folder, const Request& request) {
  JobFolder joined;
  joined.path_ = folder;
  if (!joined.try_take(request)) {
    throw Error(fmt::format("{} holds another run on this host", folder.string()));
  }
  return joined;
}

std::optional<int64_t> JobFolder::find_unended(const settings::RankList& ranks, int64_t size,
                                               int64_t own_slot) const {
  // Each rank starts at its neighbour and stops at the first that still runs, so the job as a whole makes far
  // fewer look-ups than ranks squared.
  for (int64_t step = 1; step < size; ++step) {
    const int64_t slot = (own_slot + step) % size;
    if (ranks.contains(slot) && !path_exists(recording() / format::rank_file(slot, format::kEndSuffix))) {
      return slot;
    }
  }
  return std::nullopt;
}

bool JobFolder::holds_recorded_rank() const {
  return std::ranges::any_of(list_folder(recording()), [](const fs::path& file) {
    if (file.extension() != format::kStartSuffix) return file.extension() == format::kPackedSuffix;
    const auto start = format::parse_rank_start(read_file(file).value_or(""));
    return start && !start->log_folder.empty();
  });
}

bool JobFolder::release_if_unused() const {
  const std::vector<fs::path> files = list_folder(recording());
  const auto is_of_rank = [](const fs::path& file) { return format::slot_of_file(file.filename().string()); };
  if (std::any_of(files.begin(), files.end(), is_of_rank)) return false;
  for (const fs::path& file : files) {
    const std::string name = file.filename();
    if (name == format::kJobFile || name.starts_with(format::probe_environment::kNoticePrefix)) {
      unlink(file.c_str());
    }
  }
  rmdir(recording().c_str());
  return true;
}

void JobFolder::forget_launch_time() const {
  if (!launch_time_file_.empty()) unlink(launch_time_file_.c_str());
}

bool is_first_to_say(const fs::path& recording, std::string_view topic, bool fallback) {
  if (File::try_open(marker_of(recording, topic), O_WRONLY | O_CREAT | O_EXCL)) return true;
  return errno != EEXIST && fallback;
}

bool has_been_said(const fs::path& recording, std::string_view topic) {
  return path_exists(marker_of(recording, topic));
}

void forget_topic(const fs::path& recording, std::string_view topic) {
  unlink(marker_of(recording, topic).c_str());
}

}  // namespace strait::launch
