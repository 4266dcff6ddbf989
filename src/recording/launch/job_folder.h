// The output folder, and how the ranks of a job agree through it. Each agreement is one file that only one
// process can create, so no rank waits for another and none is special.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/console.h"
#include "base/files.h"
#include "recording/format/manifest.h"
#include "settings/path_tokens.h"
#include "settings/rank_filter.h"

namespace strait::launch {

inline constexpr std::string_view kMergeTopic = "merge";
inline constexpr std::string_view kAbortTopic = "abort";  // the job hangs, and every rank is to end
// Of the file that a rank has in the recording for as long as it does no work.
inline constexpr const char* kIdleSuffix = ".idle";

class JobFolder {
 public:
  struct Request {
    std::string job_id;
    settings::TokenContext tokens;
    bool shared = false;  // other processes will ask for the same job's folder
    // The rank that will be recorded there. If it has been already, the job's id is one that its launcher
    // reused.
    std::optional<int64_t> slot;
    bool takes_free_slot = false;  // any after that one will do as well
  };

  // The folder that OUTPUT_PATH names, or the first numbered sibling that holds no other run.
  static JobFolder claim(const Request& request, const settings::Settings& settings, const Console& console);
  // A folder that an outer `strait run` has claimed. It is made again on a host that does not share it.
  static JobFolder join(const fs::path& folder, const Request& request);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] fs::path recording() const { return path_ / format::kRecordingFolder; }
  [[nodiscard]] const format::JobManifest& job() const { return job_; }
  [[nodiscard]] int64_t slot() const { return slot_; }
  // For a job whose launchers do not know their number: those that have come so far.
  [[nodiscard]] int64_t count_slots() const;

  // Some rank of `ranks` below `size` that has not ended, if there is one.
  [[nodiscard]] std::optional<int64_t> find_unended(const settings::RankList& ranks, int64_t size,
                                                    int64_t own_slot) const;
  // False if every rank that came had to run without being recorded.
  [[nodiscard]] bool holds_recorded_rank() const;
  // Gives the folder up for the next run, if no rank has come to it.
  [[nodiscard]] bool release_if_unused() const;
  // Removes the file through which the ranks agreed on a launch time. Call it once all have started.
  void forget_launch_time() const;

 private:
  bool try_take(const Request& request);
  bool holds_job(const Request& request);

  fs::path path_;
  fs::path launch_time_file_;
  format::JobManifest job_;
  int64_t slot_ = 0;
};

// True for the first process of the job to ask about this topic. Where the folder cannot tell, `fallback`.
bool is_first_to_say(const fs::path& recording, std::string_view topic, bool fallback);
bool has_been_said(const fs::path& recording, std::string_view topic);
// Lets another process be the first.
void forget_topic(const fs::path& recording, std::string_view topic);

}  // namespace strait::launch
