#include "recording/probes/shmem/job.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "recording/probes/shmem/call.h"
#include "recording/probes/shmem/teams.h"
#include "recording/record/definitions.h"

namespace strait::shmem {
namespace {

struct Job {
  pid_t member = 0;  // the process that joined, which a forked child is not
  bool watches_exit = false;
} job;

// The library finalises a program that has not done so itself, in a handler that runs after this one.
void before_exit(int status, void* /*unused*/) {
  if (status == 0 && !inside_call) on_finalised();
  inside_call = true;
}

}  // namespace

void on_initialised() {
  const record::Undisturbed undisturbed;
  auto* my_pe = query<int()>("pshmem_my_pe");
  auto* pe_count = query<int()>("pshmem_n_pes");
  if (job.member != 0 || my_pe == nullptr || pe_count == nullptr) return;
  job.member = getpid();

  std::array<char, 40> library{"OpenSHMEM"};
  if (auto* get_version = query<void(int*, int*)>("pshmem_info_get_version")) {
    int major = 0;
    int minor = 0;
    get_version(&major, &minor);
    std::snprintf(library.data(), library.size(), "OpenSHMEM %d.%d", major, minor);
  }
  record::define(format::Definition::kRank, {my_pe(), pe_count(), 0}, {library.data(), "", "OpenSHMEM"});
  join_world(my_pe(), pe_count());
  record::define_clock();
  if (job.watches_exit) return;
  job.watches_exit = true;
  on_exit(before_exit, nullptr);
  pthread_atfork(nullptr, nullptr, abandon_teams);
}

void on_finalised() {
  if (job.member != getpid()) return;
  job.member = 0;
  record::define_clock();
  record::define(format::Definition::kFinished, {});
}

}  // namespace strait::shmem
