// Moves a rank's live logs into the recording, compressed.
//
// A chunk is freed in the spool only after its copy has been written, so it is always in one place or both,
// and whoever adopts the spool of a killed launcher can carry on.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "base/files.h"
#include "recording/launch/spool.h"

namespace strait::launch {

class Packer {
 public:
  Packer(const Spool& spool, fs::path recording) : spool_(spool), recording_(std::move(recording)) {}

  // While the program runs: moves the sealed chunks, and copies the others to a tail file. Throws Error.
  void flush();
  // Moves everything. False if a process is still writing.
  bool finish();
  // Of the live files that it has come across.
  [[nodiscard]] std::vector<std::string> log_ids() const;

 private:
  struct Log {
    std::set<uint32_t> packed;  // sequence numbers
    uint64_t packed_bytes = 0;
    uint64_t tail_hash = 0;
  };

  bool pack_all(bool program_ended);
  // Returns whether the log is finished.
  bool pack(const fs::path& live_path, bool program_ended);
  Log& log_at(const fs::path& packed_path);

  const Spool& spool_;
  fs::path recording_;
  std::map<fs::path, Log> logs_;
  std::set<fs::path> seen_;
};

}  // namespace strait::launch
