#include "reading/trace/members.h"

#include <fcntl.h>

#include <algorithm>

#include "reading/trace/definition_entry.h"
#include "recording/format/probe_environment.h"

namespace strait::trace {
namespace {

constexpr size_t kFirstRun = 4;

struct Defined {
  uint64_t identity;
  int64_t parent;
  Groups groups;
};

Defined parse_communicator(const DefinitionEntry& entry) {
  Defined defined{static_cast<uint64_t>(entry.number(1)), entry.number(2), {}};
  for (size_t at = kFirstRun; at + 3 <= entry.numbers.size(); at += 3) {
    const bool is_remote = std::ssize(defined.groups[0]) >= entry.number(3);
    defined.groups[is_remote ? 1 : 0].push_back(
        {entry.number(at), entry.number(at + 1), entry.number(at + 2)});
  }
  return defined;
}

}  // namespace

std::map<uint64_t, Groups> read_groups(const Process& process) {
  std::map<int64_t, Defined> by_id;
  std::vector<uint8_t> payload;
  for (const fs::path& path : process.files) {
    const File file = File::try_open(path, O_RDONLY);
    if (!file) continue;
    const bool live = path.extension() == format::probe_environment::kLiveSuffix;
    for (const format::StoredChunk& chunk : format::index_chunks(file.fd(), live).chunks) {
      if (chunk.header.kind != format::ChunkKind::kDefinitions) continue;
      if (!format::read_payload(file.fd(), chunk, payload)) continue;
      for_each_definition(payload, [&](const DefinitionEntry& entry) {
        if (entry.kind == format::Definition::kCommunicator) {
          by_id[entry.number(0)] = parse_communicator(entry);
        }
      });
    }
  }
  std::map<uint64_t, Groups> groups;
  // A parent has a lower id than its copies.
  for (auto& [id, defined] : by_id) {
    const auto parent = by_id.find(defined.parent);
    if (defined.groups[0].empty() && parent != by_id.end()) defined.groups = parent->second.groups;
    if (!defined.groups[0].empty()) groups[defined.identity] = defined.groups;
  }
  return groups;
}

std::vector<int64_t> world_ranks(const std::vector<RankRun>& group) {
  std::vector<int64_t> ranks;
  for (const RankRun& run : group) {
    int64_t rank = run.first;
    for (int64_t left = std::min(run.count, kMaxRanks - std::ssize(ranks)); left > 0; --left) {
      ranks.push_back(std::exchange(rank, format::wrapping_add(rank, run.stride)));
    }
  }
  return ranks;
}

}  // namespace strait::trace
