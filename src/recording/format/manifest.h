// The small JSON files that launchers leave beside the logs. docs/recording.md lists them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace strait::format {

inline constexpr const char* kRecordingFolder = "recording";
inline constexpr const char* kJobFile = "job.json";
inline constexpr const char* kStartSuffix = ".json";
inline constexpr const char* kEndSuffix = ".done";
inline constexpr const char* kSpoolSuffix = ".spool";

// "rank-3" followed by `suffix`.
std::string rank_file(int64_t slot, std::string_view suffix);
// "rank-3.ID" followed by `suffix`.
std::string log_file(int64_t slot, std::string_view id, std::string_view suffix);
// The inverse of both, for any suffix.
std::optional<int64_t> slot_of_file(std::string_view name);

// Written by whichever launcher reaches the folder first.
struct JobManifest {
  uint32_t version = 0;
  std::string id;
  int64_t start_unix_ns = 0;
  std::vector<std::string> command;
};

// Written before the rank's program starts.
struct RankStart {
  std::string host;
  std::string log_folder;  // a name in the recording, or an absolute path on `host`
  int64_t start_unix_ns = 0;
  int64_t job_size = 0;                               // 0 when the launcher cannot tell
  std::vector<std::pair<int64_t, int64_t>> recorded;  // inclusive ranges of ranks; empty for all
  // The same, of the workers that the rank's program starts.
  std::vector<std::pair<int64_t, int64_t>> recorded_workers;
};

// Written once the rank's logs are in the recording.
struct RankEnd {
  bool skipped = false;  // by the rank filter
  int exit_code = 0;
  int signal = 0;
  int64_t end_unix_ns = 0;
  int64_t cpu_ns = 0;
  int64_t peak_rss_bytes = 0;
  int64_t logs = 0;       // one for each process that made a traced call
  bool was_hung = false;  // and so Strait has ended it
  // The ends of those of its processes that another of them waited for. Only these have a `pid`.
  std::vector<RankEnd> children;
  int64_t pid = 0;
};

std::string to_json(const JobManifest& job);
std::string to_json(const RankStart& start);
std::string to_json(const RankEnd& end);

// Empty when the text is damaged.
std::optional<JobManifest> parse_job(std::string_view json);
std::optional<RankStart> parse_rank_start(std::string_view json);
std::optional<RankEnd> parse_rank_end(std::string_view json);

}  // namespace strait::format
