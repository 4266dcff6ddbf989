// The process's place in its OpenSHMEM job, and in that job's teams.
#pragma once

#include "recording/probes/shmem/routes.h"
#include "recording/record/word_map.h"

namespace strait::shmem {

// These two follow the real calls, whatever the filters say.
void on_initialised();
void on_finalised();

struct Group {
  int64_t size = 0;  // 0 when unknown
  int64_t own_index = -1;
};

Group team_of(Word team);
Group active_set(int first_pe, int log_stride, int size);

// The team of each context that was made from one. Such a context numbers PEs within its team.
[[gnu::visibility("hidden")]] extern record::WordMap context_teams;

int64_t world_pe(Word team, int64_t pe);

}  // namespace strait::shmem
