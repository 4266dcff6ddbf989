// The folder in which a rank's processes map their live logs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "recording/format/manifest.h"

namespace strait::launch {

// Of the file in the recording that holds disk space while the rank runs, and then becomes its end file.
inline constexpr const char* kEndRoomSuffix = ".room";

// The launcher holds a lock on the spool for as long as it lives, which is how an abandoned one is
// recognised.
class Spool {
 public:
  // In the recording itself if that is on a local disk and `temporary_folder` is empty: nothing can be lost
  // then.
  static Spool create(const fs::path& recording, int64_t slot, const std::string& temporary_folder);
  // Takes over a spool. Empty if it is none, or if its launcher still runs and `wait` is false.
  static std::optional<Spool> adopt(const fs::path& path, bool wait);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] const fs::path& recording() const { return recording_; }
  [[nodiscard]] int64_t slot() const { return slot_; }
  [[nodiscard]] bool is_in_recording() const { return path_.parent_path() == recording_; }
  // Where the launcher leaves the rank's end marker if the recording cannot take it.
  [[nodiscard]] fs::path end_file() const { return path_ / "end"; }

  void set_budget(uint64_t bytes) const;
  // The messages of probes whose process no longer had its standard error.
  [[nodiscard]] std::string unsaid_lines() const;
  void remove() const;

 private:
  fs::path path_;
  fs::path recording_;
  int64_t slot_ = 0;
  File lock_;
};

// What a spool's processes have seen of the ends of others. See format/workers.h.
std::vector<format::RankEnd> ends_of_children(const fs::path& spool);

// This user's spools on this host: those of one recording, or of any when it is empty.
std::vector<fs::path> find_spools(const fs::path& recording, const std::string& temporary_folder);

}  // namespace strait::launch
