// The functions of libc at which a thread or a process begins, samples would be lost, or one more
// thread, a signal or a system call would be noticed.
#include <alloca.h>
#include <dlfcn.h>
#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdlib>
#include <string_view>

#include "recording/probes/sampling/collector.h"
#include "recording/probes/sampling/signal_stack.h"
#include "recording/probes/sampling/threads.h"
#include "recording/record/clock.h"
#include "recording/record/loaded_code.h"
#include "recording/record/system.h"

namespace strait::sampling {
namespace {

constexpr auto kNames = std::to_array<std::string_view>(
    {"pthread_create", "fork",      "_exit",      "execve",      "execv",     "execvp",
     "execvpe",        "fexecve",   "dlclose",    "unshare",     "setns",     "setuid",
     "setgid",         "seteuid",   "setegid",    "setreuid",    "setregid",  "setresuid",
     "setresgid",      "setgroups", "initgroups", "swapcontext", "setcontext"});
constinit std::array<std::atomic<void*>, kNames.size()> next_functions{};

consteval size_t index_of(std::string_view name) {
  size_t index = 0;
  while (kNames.at(index) != name) ++index;
  return index;
}

// Not interpose::find_real_function, which may call dlclose.
void* find_next(size_t index) {
  if (next_functions[index] == nullptr) next_functions[index] = dlsym(RTLD_NEXT, kNames[index].data());
  return next_functions[index];
}
#define NEXT(name) reinterpret_cast<decltype(&::name)>(find_next(index_of(#name)))

// Signal handlers and the children of vfork call some of these, and cannot look them up.
[[gnu::constructor]] void start() {
  for (size_t i = 0; i < kNames.size(); ++i) find_next(i);
  start_once();
}

// It ends in a tail call, and so is in no stack.
void* run_sampled(void* prepared) {
  auto& thread = *static_cast<SampledThread*>(prepared);
  const auto run = reinterpret_cast<void* (*)(void*)>(thread.routine);
  void* const argument = thread.argument;
  start_sampling_new_thread(thread);
  return run(argument);
}

bool is_in_recorder(void* (*run)(void*)) {
  const uintptr_t module = record::module_start(reinterpret_cast<uintptr_t>(run));
  return module != 0 && module == record::module_start(reinterpret_cast<uintptr_t>(record::boot_time_ns));
}

template <class Call>
int as_single_thread(int namespaces, Call call) {
  const bool stopped = stop_collector();
  const int result = call();
  // The kernel allows no new thread once the children are to be in another namespace of process ids.
  if (stopped && (result != 0 || (namespaces & CLONE_NEWPID) == 0)) start_collector();
  return result;
}

// glibc has every thread change its ids, and aborts if some may and others may not.
template <class... Arguments>
int change_ids(int (*change)(Arguments...), Arguments... arguments) {
  if (has_collectors_capabilities()) return change(arguments...);
  return as_single_thread(0, [&] { return change(arguments...); });
}

template <class... Arguments>
int replace_program(int (*exec)(Arguments...), Arguments... arguments) {
  const Collected collected(Occasion::kExec);
  return exec(arguments...);
}

[[gnu::noinline]] int suspend_handler(ucontext_t* handler, const ucontext_t* next) {
  stop_own_timer();
  const int result = NEXT(swapcontext)(handler, next);
  restart_own_timer();
  return result;
}

// Takes a list up to its null pointer. It is kept on the stack, since the child of a vfork may not allocate.
template <class Exec>
int with_vector(const char* first, va_list& rest, Exec exec) {
  size_t count = 1;
  va_list counted;
  va_copy(counted, rest);
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** vector = static_cast<char**>(alloca(count * sizeof(char*)));
  vector[0] = const_cast<char*>(first);
  for (size_t i = 1; i < count; ++i) vector[i] = va_arg(rest, char*);
  return exec(vector);
}

}  // namespace
}  // namespace strait::sampling

using namespace strait::sampling;

#pragma GCC visibility push(default)
// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                   void* argument) noexcept {
  const auto create = NEXT(pthread_create);
  const bool is_sampled = !is_in_recorder(run) && samples_new_thread();
  SampledThread* sampled =
      is_sampled ? prepare_new_thread(reinterpret_cast<uintptr_t>(run), argument) : nullptr;
  if (sampled == nullptr) return create(thread, attributes, run, argument);
  const int error = create(thread, attributes, run_sampled, sampled);
  if (error != 0) free_thread(sampled);
  return error;
}

// In a handler of pthread_atfork it would be too early: the program's allocator may still be locked.
pid_t fork() noexcept {
  const bool at_once = may_start_in_child();
  const pid_t child = NEXT(fork)();
  if (child == 0) start_in_child(at_once);
  return child;
}

void _exit(int status) {
  const Collected collected(Occasion::kExit);
  NEXT(_exit)(status);
  __builtin_unreachable();
}

void _Exit(int status) noexcept { _exit(status); }

int execve(const char* path, char* const* arguments, char* const* variables) noexcept {
  return replace_program(NEXT(execve), path, arguments, variables);
}

int execv(const char* path, char* const* arguments) noexcept {
  return replace_program(NEXT(execv), path, arguments);
}

int execvp(const char* file, char* const* arguments) noexcept {
  return replace_program(NEXT(execvp), file, arguments);
}

int execvpe(const char* file, char* const* arguments, char* const* variables) noexcept {
  return replace_program(NEXT(execvpe), file, arguments, variables);
}

int fexecve(int fd, char* const* arguments, char* const* variables) noexcept {
  return replace_program(NEXT(fexecve), fd, arguments, variables);
}

int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = with_vector(first, rest, [&](char** arguments) { return execv(path, arguments); });
  va_end(rest);
  return result;
}

int execlp(const char* file, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = with_vector(first, rest, [&](char** arguments) { return execvp(file, arguments); });
  va_end(rest);
  return result;
}

int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = with_vector(
      first, rest, [&](char** arguments) { return execve(path, arguments, va_arg(rest, char**)); });
  va_end(rest);
  return result;
}

int dlclose(void* library) noexcept {
  const Unloading unloading;
  return NEXT(dlclose)(library);
}

int unshare(int flags) noexcept {
  const auto call = [&] { return NEXT(unshare)(flags); };
  return (flags & (CLONE_NEWUSER | CLONE_THREAD | CLONE_VM)) != 0 ? as_single_thread(flags, call) : call();
}

int setns(int fd, int kind) noexcept {
  return as_single_thread(kind, [&] { return NEXT(setns)(fd, kind); });
}

// These two do not look for the next function, since a sanitizer calls them before the loader may be asked.
int sigaltstack(const stack_t* wanted, stack_t* before) noexcept {
  return set_programs_signal_stack(wanted, before);
}

// These two end in tail calls, since a coroutine's stack may have no room for a frame.
int swapcontext(ucontext_t* __restrict from, const ucontext_t* __restrict to) noexcept {
  return is_on_programs_signal_stack() ? suspend_handler(from, to) : NEXT(swapcontext)(from, to);
}

// Nothing tells whether a handler that leaves this way has saved its context.
int setcontext(const ucontext_t* to) noexcept {
  if (is_on_programs_signal_stack()) stop_own_timer();
  return NEXT(setcontext)(to);
}

// A filter may come through the system call seccomp, but then only once the program has given up privileges.
int prctl(int option, ...) noexcept {
  va_list rest;
  va_start(rest, option);
  std::array<unsigned long, 4> values{};
  for (unsigned long& value : values) value = va_arg(rest, unsigned long);
  va_end(rest);
  if (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS) step_aside();
  return static_cast<int>(syscall(SYS_prctl, option, values[0], values[1], values[2], values[3]));
}

int setuid(uid_t user) noexcept { return change_ids(NEXT(setuid), user); }
int setgid(gid_t group) noexcept { return change_ids(NEXT(setgid), group); }
int seteuid(uid_t user) noexcept { return change_ids(NEXT(seteuid), user); }
int setegid(gid_t group) noexcept { return change_ids(NEXT(setegid), group); }
int setreuid(uid_t real, uid_t used) noexcept { return change_ids(NEXT(setreuid), real, used); }
int setregid(gid_t real, gid_t used) noexcept { return change_ids(NEXT(setregid), real, used); }
int setresuid(uid_t real, uid_t used, uid_t saved) noexcept {
  return change_ids(NEXT(setresuid), real, used, saved);
}
int setresgid(gid_t real, gid_t used, gid_t saved) noexcept {
  return change_ids(NEXT(setresgid), real, used, saved);
}
int setgroups(size_t count, const gid_t* groups) noexcept {
  return change_ids(NEXT(setgroups), count, groups);
}
int initgroups(const char* user, gid_t group) { return change_ids(NEXT(initgroups), user, group); }

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
