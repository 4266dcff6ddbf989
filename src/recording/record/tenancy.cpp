#include "recording/record/tenancy.h"

#include "recording/record/system.h"

namespace strait::record {

// The kernel marks a robust mutex when its owner ends. A thread's id would not do: the child of a vfork has
// another.
struct Tenancy {
  pthread_mutex_t taken;
  void* held;
  Tenancy* next;
};

namespace {

struct Tenancies {
  Mutex mutex;
  Tenancy* first = nullptr;
} tenancies;

Tenancy* add_tenancy() {
  auto* added = static_cast<Tenancy*>(allocate_forever(sizeof(Tenancy)));
  if (added == nullptr) return nullptr;
  pthread_mutexattr_t robust;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  if (pthread_mutex_init(&added->taken, &robust) != 0 || pthread_mutex_trylock(&added->taken) != 0) {
    return nullptr;
  }
  added->next = tenancies.first;
  return tenancies.first = added;
}

}  // namespace

Tenancy* begin_tenancy(void* held, void (*release)(void*)) {
  const Locked lock(tenancies.mutex);
  Tenancy* found = tenancies.first;
  for (; found != nullptr; found = found->next) {
    const int result = pthread_mutex_trylock(&found->taken);
    if (result == EOWNERDEAD) {
      pthread_mutex_consistent(&found->taken);
      release(found->held);
    }
    if (result == 0 || result == EOWNERDEAD) break;
  }
  if (found == nullptr) found = add_tenancy();
  if (found != nullptr) found->held = held;
  return found;
}

void end_tenancy(Tenancy* tenancy) {
  if (tenancy == nullptr) return;
  const Locked lock(tenancies.mutex);
  tenancy->held = nullptr;
  pthread_mutex_unlock(&tenancy->taken);
}

void for_each_held(void (*visit)(void* held, const void* data), const void* data) {
  const Locked lock(tenancies.mutex);
  for (const Tenancy* tenancy = tenancies.first; tenancy != nullptr; tenancy = tenancy->next) {
    if (tenancy->held != nullptr) visit(tenancy->held, data);
  }
}

void abandon_tenancies() { tenancies = {}; }

}  // namespace strait::record
