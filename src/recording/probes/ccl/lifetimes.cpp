#include "recording/probes/ccl/lifetimes.h"

#include "recording/format/checksum.h"
#include "recording/probes/ccl/communicators.h"
#include "recording/probes/ccl/handovers.h"
#include "recording/record/worker.h"

namespace strait::ccl {
namespace {

uint64_t member_of(const Communicator& communicator) {
  return hash_of({static_cast<uint64_t>(communicator.id), static_cast<uint64_t>(communicator.rank)});
}

int derive(const Call& call, const Communicator& parent, const Communicator& child, const Handle* made) {
  // The program may be about to use one place for the second time.
  collect_late_handles();
  const int result = call.run({parent.id, child.id});
  if (is_failure(result) || made == nullptr || child.id == 0) return result;
  if (Handle handle = __atomic_load_n(made, __ATOMIC_ACQUIRE)) {
    remember(handle, child);
  } else {
    remember_later(made, child);
  }
  return result;
}

int run_on(const Call& call, const Communicator& communicator) {
  return call.run({communicator.id, communicator.rank, communicator.size});
}

}  // namespace

// NCCL_COMM_ID makes every id the same. Counting its uses would not help, as ranks need not join the same
// communicators, and members that disagree on the identity could be taken for members of another.
int trace_init_rank(const Call& call, const Handle* made, const UniqueId* ids, int id_count, int rank,
                    int size) {
  const uint64_t key = ids != nullptr && id_count > 0 ? format::hash_bytes(ids, sizeof *ids) : 0;
  Communicator communicator = define_communicator(call, hash_of({key, static_cast<uint64_t>(size)}));
  communicator.rank = rank;
  communicator.size = size;
  record::note_membership(communicator.identity, rank, size);
  const int result = run_on(call, communicator);
  if (!is_failure(result) && made != nullptr) remember(*made, communicator);
  return result;
}

int trace_init_all(const Call& call, const Handle* made, int size) {
  Communicator communicator = define_private_communicator("ncclCommInitAll");
  communicator.size = size;
  const int result = call.run({communicator.id, size});
  if (is_failure(result) || made == nullptr) return result;
  for (communicator.rank = 0; communicator.rank < size; ++communicator.rank) {
    remember(made[communicator.rank], communicator);
  }
  return result;
}

int trace_split(const Call& call, Handle parent, int color, const Handle* made) {
  const Communicator from = find(parent);
  // Ranks that get no communicator count the call too, or their later ordinals would differ.
  const uint64_t split = next_identity(hash_of({from.identity, call.function}), member_of(from));
  const uint64_t identity = hash_of({split, static_cast<uint64_t>(color)});
  return derive(call, from, color != kNoColor ? define_communicator(call, identity) : Communicator{}, made);
}

// The excluded ranks make no call, so shrinks are counted apart for each set of them.
int trace_shrink(const Call& call, Handle parent, const int* excluded, int excluded_count,
                 const Handle* made) {
  const Communicator from = find(parent);
  uint64_t in_any_order = 0;
  for (int i = 0; excluded != nullptr && i < excluded_count; ++i) {
    in_any_order += hash_of({static_cast<uint64_t>(excluded[i])});
  }
  const uint64_t key = hash_of({from.identity, call.function, in_any_order});
  return derive(call, from, define_communicator(call, next_identity(key, member_of(from))), made);
}

// The new ranks have no parent, and most old ones no id, so the size is all that they know alike. Readers see
// where that gives two communicators one identity.
int trace_grow(const Call& call, Handle parent, int size, int new_rank, const Handle* made) {
  const uint64_t identity = hash_of({call.function, static_cast<uint64_t>(size)});
  const Communicator from = find(parent);
  record::note_membership(identity, parent != nullptr ? from.rank : new_rank, size);
  return derive(call, from, define_communicator(call, identity), made);
}

int trace_finalize(const Call& call, Handle handle) { return run_on(call, find(handle)); }

int trace_destroy(const Call& call, Handle handle) {
  const Communicator communicator = find(handle);
  // First, because another thread may get the same address as soon as it is free.
  forget(handle);
  const uint32_t batch = batch_in_progress(handle);
  const int result = run_on(call, communicator);
  settle_handover(batch);
  return result;
}

}  // namespace strait::ccl
