// What a program may do that one more thread, a timer or a signal could spoil. The first argument names the
// case.
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static char** arguments;

NAMED void* work(void* unused) {
  SPIN(0.2);
  return unused;
}

// On an idle machine each program ends before the collector's first turn, so only its exec can save its
// samples.
NAMED void execs(void) {
  const int step = atoi(arguments[2]);
  char* self = arguments[0];
  char next[16];
  snprintf(next, sizeof next, "%d", step + 1);
  char* words[] = {self, "execs", next, NULL};
  assert(arguments[3] == NULL);
  SPIN(0.03);
  printf("%d\n", step);
  fflush(stdout);
  switch (step) {
    case 0: execl(self, self, "execs", next, NULL); break;
    case 1: execlp(self, self, "execs", next, NULL); break;
    case 2: execle(self, self, "execs", next, NULL, environ); break;
    case 3: execv(self, words); break;
    case 4: execvp(self, words); break;
    case 5: execve(self, words, environ); break;
    case 6: execvpe(self, words, environ); break;
    case 7: fexecve(open(self, O_RDONLY), words, environ); break;
    default: return;
  }
  abort();
}

static void await_success(pid_t child) {
  int status;
  assert(waitpid(child, &status, 0) == child && status == 0);
}

// Without Strait in the child, a timer's signal that outlived the exec would kill it.
static void children(void) {
  char* words[] = {"/bin/true", NULL};
  char* nothing[] = {NULL};
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  for (int round = 0; round < 20; ++round) {
    pid_t child;
    assert(posix_spawn(&child, words[0], NULL, NULL, words, nothing) == 0);
    await_success(child);
    if ((child = vfork()) == 0) _exit(execle(words[0], words[0], NULL, nothing));
    await_success(child);
    if ((child = fork()) == 0) {
      SPIN(0.0002 * round);
      _exit(execve(words[0], words, nothing));
    }
    await_success(child);
  }
  pthread_join(thread, NULL);
}

static void set_capabilities(int effective) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2];
  assert(syscall(SYS_capget, &header, sets) == 0);
  for (int i = 0; i < 2; ++i) sets[i].effective = effective ? sets[i].permitted : 0;
  assert(syscall(SYS_capset, &header, sets) == 0);
}

// This thread may not do what Strait's still may, and then the reverse.
static void ids(void) {
  set_capabilities(0);
  assert(setgid(12345) == -1);
  set_capabilities(1);
  assert(setegid(12345) == 0 && getegid() == 12345);
  work(NULL);
}

static void* small_stack(size_t bytes) {
  char* pages = mmap(NULL, 65536 + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert(mprotect(pages + 65536, bytes, PROT_READ | PROT_WRITE) == 0);
  return pages + 65536;
}

static void leave(int signal) { _exit(signal == SIGUSR1 ? 7 : 1); }

static void alternate_stack(void) {
  const size_t bytes = (getauxval(AT_MINSIGSTKSZ) + 4096 + 4095) / 4096 * 4096;
  assert(sigaltstack(&(stack_t){.ss_sp = small_stack(bytes), .ss_size = bytes}, NULL) == 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL);
  SPIN(0.02);
  raise(SIGUSR1);
}

static void* work_and_leave(void* unused) {
  SPIN(0.02);
  exit(unused == NULL ? 7 : 1);
}

static void smallest_thread(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
  pthread_t thread;
  assert(pthread_create(&thread, &attributes, work_and_leave, NULL) == 0);
  pthread_join(thread, NULL);
}

static void thread_and_child(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
  const pid_t child = fork();
  if (child == 0) _exit(0);
  await_success(child);
}

// It is killed at the end of its input, so nothing is logged on this thread.
static void no_room(void) {
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1024, 1024});
  while (has_open_input()) SPIN(0.01);
  raise(SIGKILL);
}

int main(int argc, char** argv) {
  arguments = argv;
  CASE(execs);
  CASE(children);
  CASE(ids);
  CASE(alternate_stack);
  CASE(smallest_thread);
  CASE(thread_and_child);
  CASE(no_room);
  return 2;
}
