#include "recording/probes/mpi/members.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

#include "recording/format/checksum.h"
#include "recording/probes/mpi/world.h"
#include "recording/record/word_map.h"

namespace strait::mpi {
namespace {

record::WordMap members_by_hash;

const Members* intern(std::span<const int32_t> ranks) {
  const uint64_t hash = format::hash_bytes(ranks.data(), ranks.size_bytes()) | 1U;
  if (const uint64_t known = members_by_hash.get(hash)) return reinterpret_cast<const Members*>(known);
  const int32_t stride = ranks.size() > 1 ? ranks[1] - ranks[0] : 1;
  const bool regular = std::adjacent_find(ranks.begin(), ranks.end(), [&](int32_t a, int32_t b) {
                         return b - a != stride;
                       }) == ranks.end();
  auto* members = static_cast<Members*>(std::malloc(sizeof(Members) + (regular ? 0 : ranks.size_bytes())));
  if (members == nullptr) return &kNoMembers;
  auto* table = regular ? nullptr : reinterpret_cast<int32_t*>(members + 1);
  if (!regular) std::copy(ranks.begin(), ranks.end(), table);
  *members = {static_cast<int32_t>(ranks.size()), ranks[0], stride, table, hash};
  members_by_hash.set(hash, reinterpret_cast<uint64_t>(members));
  return members;
}

const Members* translate(Handle group, size_t size, bool is_world) {
  auto* local = static_cast<int32_t*>(std::malloc(2 * size * sizeof(int32_t)));
  if (local == nullptr) return &kNoMembers;
  std::iota(local, local + size, 0);
  const std::span ranks(is_world ? local : local + size, size);
  const Members* members = &kNoMembers;
  // Open MPI's translation is quadratic, so the world is spared it.
  if (is_world || ask(Query::kGroup_translate_ranks, group, size, local, world.group, ranks.data())) {
    std::replace_if(
        ranks.begin(), ranks.end(), [](int32_t rank) { return rank < 0; }, int32_t{format::kUnknownPeer});
    members = intern(ranks);
  }
  std::free(local);
  return members;
}

}  // namespace

const Members* members_of(Handle communicator, Query query) {
  Handle group = 0;
  if (!ask(query, communicator, &group)) return &kNoMembers;
  int size = 0;
  ask(Query::kGroup_size, group, &size);
  const Members* members =
      size > 0 ? translate(group, static_cast<size_t>(size), communicator == abi.world) : &kNoMembers;
  ask(Query::kGroup_free, &group);
  return members;
}

void abandon_members() { members_by_hash.abandon(); }

}  // namespace strait::mpi
