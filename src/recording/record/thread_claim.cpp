#include "recording/record/thread_claim.h"

#include "recording/record/system.h"

namespace strait::record {

// The kernel marks a robust mutex when its owner ends. A thread's id would not do: the child of a vfork has
// another.
struct ThreadClaim {
  pthread_mutex_t taken;
  void* held;
  ThreadClaim* next;
};

namespace {

struct Claims {
  Mutex mutex;
  ThreadClaim* first = nullptr;
} claims;

ThreadClaim* add_claim() {
  auto* added = static_cast<ThreadClaim*>(allocate_forever(sizeof(ThreadClaim)));
  if (added == nullptr) return nullptr;
  pthread_mutexattr_t robust;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  if (pthread_mutex_init(&added->taken, &robust) != 0 || pthread_mutex_trylock(&added->taken) != 0) {
    return nullptr;
  }
  added->next = claims.first;
  return claims.first = added;
}

}  // namespace

ThreadClaim* claim_for_thread(void* held, void (*release)(void*)) {
  const Locked lock(claims.mutex);
  ThreadClaim* found = claims.first;
  for (; found != nullptr; found = found->next) {
    const int result = pthread_mutex_trylock(&found->taken);
    if (result == EOWNERDEAD) {
      pthread_mutex_consistent(&found->taken);
      release(found->held);
    }
    if (result == 0 || result == EOWNERDEAD) break;
  }
  if (found == nullptr) found = add_claim();
  if (found != nullptr) found->held = held;
  return found;
}

void end_claim(ThreadClaim* claim) {
  if (claim == nullptr) return;
  const Locked lock(claims.mutex);
  claim->held = nullptr;
  pthread_mutex_unlock(&claim->taken);
}

void for_each_held(void (*visit)(void* held, const void* data), const void* data) {
  const Locked lock(claims.mutex);
  for (const ThreadClaim* claim = claims.first; claim != nullptr; claim = claim->next) {
    if (claim->held != nullptr) visit(claim->held, data);
  }
}

void abandon_claims() { claims = {}; }

}  // namespace strait::record
