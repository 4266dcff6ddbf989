// The calls that wait for a child. A worker's parent, such as torchrun, is the only one to see how it ended.
//
// wait() is left alone, because programs' own libraries use that name for other things.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <atomic>

#include "recording/interpose/real_symbol.h"
#include "recording/record/worker.h"

namespace strait::loader {
namespace {

using Wait4 = pid_t(pid_t, int*, int, rusage*);

Wait4* next_wait4() {
  static constinit std::atomic<Wait4*> known = nullptr;
  if (known == nullptr) known = reinterpret_cast<Wait4*>(interpose::libc_dlsym()(RTLD_NEXT, "wait4"));
  return known;
}

// The first call may come from a signal handler, which cannot ask the loader.
[[gnu::constructor]] void find_wait4_early() { next_wait4(); }

// The C library makes all three calls of this one.
pid_t wait_and_note(pid_t wanted, int* status, int options, rusage* usage) {
  int own_status = 0;
  rusage own_usage{};
  if (status == nullptr) status = &own_status;
  if (usage == nullptr) usage = &own_usage;
  const pid_t child = next_wait4()(wanted, status, options, usage);
  if (child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
    record::note_child_end(child, *status, *usage);
  return child;
}

}  // namespace
}  // namespace strait::loader

using strait::loader::wait_and_note;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
[[gnu::visibility("default")]] pid_t waitpid(pid_t wanted, int* status, int options) {
  // A thread can be cancelled in waitpid. In wait4 that is so only since glibc 2.31.
  int type = 0;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS,
                        &type);  // NOLINT(cert-pos47-c,concurrency-thread-canceltype-asynchronous)
  const pid_t child = wait_and_note(wanted, status, options, nullptr);
  pthread_setcanceltype(type, nullptr);
  return child;
}

[[gnu::visibility("default")]] pid_t wait3(int* status, int options, rusage* usage) noexcept {
  return wait_and_note(-1, status, options, usage);
}

[[gnu::visibility("default")]] pid_t wait4(pid_t wanted, int* status, int options, rusage* usage) noexcept {
  return wait_and_note(wanted, status, options, usage);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
