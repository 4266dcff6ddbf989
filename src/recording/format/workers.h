// What a process can tell of its own rank when one `strait run` has started many, as it does before torchrun.
// The process only notes these claims. reading/trace/workers.h decides between them.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <optional>

#include "recording/format/checksum.h"

namespace strait::format {

// Stored in recordings.
enum class RankSource : uint8_t {
  kVariables = 1,           // RANK and WORLD_SIZE, as a process that Strait started has set them
  kInheritedVariables = 2,  // they were the same before Strait started, so they may be stale
  kOwnVariables = 3,        // the process has set them itself, perhaps only for its children
  kCommunicator = 4,        // of NCCL or RCCL
};

struct RankClaim {
  int64_t rank = 0;
  int64_t size = 0;
  RankSource source = RankSource::kVariables;
  uint64_t job = 0;     // the same in all ranks: where they meet, or the communicator's identity
  uint64_t worker = 0;  // the same in all processes of one start of one worker; 0 for a communicator
};

// -1 unless the variable is a whole number, from 0.
inline int64_t rank_in_variable(const char* name) {
  const char* text = std::getenv(name);
  char* end = nullptr;
  const int64_t rank = text != nullptr ? std::strtoll(text, &end, 10) : -1;
  return end != text && end != nullptr && *end == '\0' && rank >= 0 && rank <= INT32_MAX ? rank : -1;
}

inline uint64_t hash_variables(std::initializer_list<const char*> names, uint64_t hash) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    hash = hash_of({hash, value != nullptr ? hash_bytes(value, std::strlen(value)) : 0});
  }
  return hash;
}

// These are the variables of torch.distributed, which torchrun, accelerate and deepspeed all set.
inline std::optional<RankClaim> claim_in_environment() {
  RankClaim claim{.rank = rank_in_variable("RANK"), .size = rank_in_variable("WORLD_SIZE")};
  if (claim.rank < 0 || claim.rank >= claim.size) return std::nullopt;
  // The address is left out, because a host may know itself by another name than the others do.
  claim.job = hash_variables({"WORLD_SIZE", "MASTER_PORT", "TORCHELASTIC_RUN_ID"}, 0);
  claim.worker = hash_variables(
      {"RANK", "LOCAL_RANK", "TORCHELASTIC_RESTART_COUNT", "TORCHELASTIC_ERROR_FILE"}, claim.job);
  return claim;
}

// Only its parent sees how a process ends. So each process with a log leaves the link <kRunningPrefix>PID in
// the spool, and its parent renames that to <kEndedPrefix>PID,STATUS,UNIX_NS,CPU_NS,PEAK_RSS_BYTES. STATUS is
// that of wait(2).
inline constexpr const char* kRunningPrefix = "running-";
inline constexpr const char* kEndedPrefix = "ended-";

}  // namespace strait::format
