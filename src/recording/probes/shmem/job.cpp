#include "recording/probes/shmem/job.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "recording/interpose/real_symbol.h"
#include "recording/probes/shmem/call.h"
#include "recording/record/definitions.h"

namespace strait::shmem {

constinit record::WordMap context_teams;

namespace {

struct Job {
  pid_t member = 0;  // the process that joined, which a forked child is not
  int pe = -1;
  bool watches_exit = false;
  int (*team_size)(Word) = nullptr;
  int (*team_pe)(Word) = nullptr;
  int (*translate_pe)(Word, int, Word) = nullptr;
  const Word* world_team = nullptr;
} job;

// The profiling name comes first, so that the program's own wrappers do not see our questions.
template <class Function>
Function* query(const char* profiling_name) {
  void* found = interpose::find_real_function(profiling_name);
  return reinterpret_cast<Function*>(found != nullptr ? found
                                                      : interpose::find_real_function(profiling_name + 1));
}

void find_team_queries() {
  job.team_size = query<int(Word)>("pshmem_team_n_pes");
  if (job.team_size == nullptr) return;
  job.team_pe = query<int(Word)>("pshmem_team_my_pe");
  job.translate_pe = query<int(Word, int, Word)>("pshmem_team_translate_pe");
  for (const char* name : {"oshmem_team_world", "SHMEM_TEAM_WORLD"}) {
    if (job.world_team == nullptr) job.world_team = static_cast<const Word*>(interpose::find_variable(name));
  }
}

// The library finalises a program that has not done so itself, in a handler that runs after this one.
void before_exit(int status, void* /*unused*/) {
  if (status == 0 && !inside_call) on_finalised();
  inside_call = true;
}

void forget_parent() { context_teams.abandon(); }

}  // namespace

void on_initialised() {
  const record::Undisturbed undisturbed;
  auto* my_pe = query<int()>("pshmem_my_pe");
  auto* pe_count = query<int()>("pshmem_n_pes");
  if (job.member != 0 || my_pe == nullptr || pe_count == nullptr) return;
  job.member = getpid();
  job.pe = my_pe();
  find_team_queries();

  std::array<char, 40> library{"OpenSHMEM"};
  if (auto* get_version = query<void(int*, int*)>("pshmem_info_get_version")) {
    int major = 0;
    int minor = 0;
    get_version(&major, &minor);
    std::snprintf(library.data(), library.size(), "OpenSHMEM %d.%d", major, minor);
  }
  record::define(format::Definition::kRank, {job.pe, pe_count(), 0}, {library.data()});
  record::define_clock();
  if (job.watches_exit) return;
  job.watches_exit = true;
  on_exit(before_exit, nullptr);
  pthread_atfork(nullptr, nullptr, forget_parent);
}

void on_finalised() {
  if (job.member != getpid()) return;
  job.member = 0;
  record::define_clock();
  record::define(format::Definition::kFinished, {});
}

Group team_of(Word team) {
  if (job.team_size == nullptr || job.team_pe == nullptr) return {};
  const record::Undisturbed undisturbed;
  return {std::max(job.team_size(team), 0), job.team_pe(team)};
}

Group active_set(int first_pe, int log_stride, int size) {
  if (log_stride < 0 || log_stride > 30) return {};
  return {std::max(size, 0), (int64_t{job.pe} - first_pe) >> log_stride};
}

int64_t world_pe(Word team, int64_t pe) {
  if (job.translate_pe == nullptr || job.world_team == nullptr) return format::kUnknownPeer;
  const int translated = job.translate_pe(team, static_cast<int>(pe), *job.world_team);
  return translated >= 0 ? translated : format::kUnknownPeer;
}

}  // namespace strait::shmem
