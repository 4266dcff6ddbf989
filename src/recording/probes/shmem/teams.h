// Teams and active sets, which the log defines as communicators. They are tracked whatever the filters say.
#pragma once

#include "recording/probes/shmem/routes.h"
#include "recording/record/word_map.h"

namespace strait::shmem {

struct Team {
  int64_t first_pe = 0;  // of the whole job
  int64_t stride = 0;    // 0 when the members are unknown or are not evenly spaced
  int64_t size = 0;
  int64_t own_index = -1;
  int64_t id = 0;         // of its definition in this log; 0 for a team or a set that is not valid
  uint64_t identity = 0;  // the same on every member, and worked out without a message
  // The members call the collectives of one team in one order, so this agrees across PEs.
  int64_t collectives = 0;

  [[nodiscard]] int64_t world_pe(int64_t index) const {
    return stride != 0 && index >= 0 && index < size ? first_pe + stride * index : format::kUnknownPeer;
  }
};

void join_world(int pe, int pe_count);
// False for a library that does not say which of the job's PEs a team has.
bool can_identify_teams();

Team& world_team();
// The set of all PEs is the world team, so that PEs that disagree about their next collective are compared.
Team& active_set(int first_pe, int log_stride, int size);
Team& team_of(Word handle);

// After the split that was the parent's latest collective. One call may have several results.
void on_split(const Team& parent, size_t result, Word handle);
void on_destroying(Word handle);
// In the child of a fork.
void abandon_teams();

// The team of each context that was made from one. Such a context numbers PEs within its team.
[[gnu::visibility("hidden")]] extern record::WordMap context_teams;

int64_t world_pe(Word team, int64_t pe);

}  // namespace strait::shmem
