#include "recording/probes/mpi/world.h"

#include <array>
#include <atomic>
#include <string_view>

#include "recording/probes/mpi/communicators.h"
#include "recording/probes/mpi/datatypes.h"
#include "recording/probes/mpi/requests.h"
#include "recording/record/clock.h"
#include "recording/record/definitions.h"

namespace strait::mpi {

World world;

namespace {

record::Mutex mutex;
int users = 0;           // MPI_Init and the open sessions
bool inherited = false;  // this process is a fork of a rank, and will not finalise

void announce(int size) {
  static std::array<char, 8192 + 1> version;
  int length = 0;
  ask(Query::kGet_library_version, version.data(), &length);
  const std::string_view library(version.data(), std::strcspn(version.data(), ",\n"));
  world.isendrecv_has_status = library.starts_with("Open MPI");
  record::define(format::Definition::kRank, {world.rank, size, inherited ? 1 : 0},
                 {library, abi.name, "MPI"});
  record::define_clock();
}

void join(Handle session) {
  Handle group = 0;
  int level = abi.thread_multiple;
  if (session != 0) {
    ask(Query::kGroup_from_session_pset, session, "mpi://WORLD", &group);
  } else {
    ask(Query::kComm_group, abi.world, &group);
    ask(Query::kQuery_thread, &level);
  }
  int size = 0;
  if (group == 0 || !ask(Query::kGroup_size, group, &size)) return;
  ask(Query::kGroup_rank, group, &world.rank);
  world.concurrent |= level >= abi.thread_multiple;
  verify_status_layout();
  announce(size);
  std::atomic_ref(world.group).store(group, std::memory_order_release);
}

void forget_parent() {
  inherited = world.group != 0;
  mutex = {};
  world = {};
  known_datatypes.abandon();
  abandon_communicators();
  abandon_requests();
}

[[gnu::constructor]] void watch_forks() { pthread_atfork(nullptr, nullptr, forget_parent); }

}  // namespace

bool ensure_world() {
  if (std::atomic_ref(world.group).load(std::memory_order_acquire) != 0) return true;
  int initialised = 0;
  int finalised = 0;
  ask(Query::kInitialized, &initialised);
  ask(Query::kFinalized, &finalised);
  if (initialised == 0 || finalised != 0) return false;
  const record::Locked lock(mutex);
  if (world.group == 0) join(0);
  return world.group != 0;
}

void on_initialised(Handle session) {
  const record::Locked lock(mutex);
  ++users;
  if (world.group == 0) join(session);
  if (session != 0) world.concurrent = true;
}

// Libraries that check for leaks would report our group. Callbacks that run inside MPI_Finalize take a new
// one.
void before_finalising() {
  const record::Locked lock(mutex);
  if (world.group == 0 || users > 1) return;
  ask(Query::kGroup_free, &world.group);
  world.group = 0;
}

void on_finalised() {
  const record::Locked lock(mutex);
  if (--users > 0) return;
  users = 0;
  world.group = 0;
  record::define_clock();
  record::define(format::Definition::kFinished, {});
}

}  // namespace strait::mpi
