// The first argument names the case. A broken promise ends it with an assertion.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strait/regions.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

static char** arguments;

NAMED void first(void) { SPIN(0.2); }
NAMED void second(void) { SPIN(0.2); }

NAMED void* with_signals_blocked(void* unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  pthread_setname_np(pthread_self(), "blocked");
  SPIN(0.2);
  assert(sigtimedwait(&all, NULL, &(struct timespec){0, 0}) == -1 && errno == EAGAIN);
  return unused;
}

// Strait comes across this thread some time after its start, and the end of the input says that it has.
NAMED int from_c11(void* unused) {
  while (has_open_input()) SPIN(0.01);
  return unused != NULL;
}

static void threads(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, with_signals_blocked, NULL);
  pthread_join(thread, NULL);
  // glibc does this with the signal that Strait shares.
  assert(setgid(getgid()) == 0);
  first();
}

static void c11_thread(void) {
  thrd_t thread;
  thrd_create(&thread, from_c11, NULL);
  thrd_join(thread, NULL);
}

static void sleeps(void) {
  static char block[1 << 20];
  const int zeros = open("/dev/zero", O_RDONLY);
  for (int round = 0; round < 150; ++round) {
    errno = 1234;
    SPIN(0.001);
    assert(errno == 1234);
    // A pending signal would cut this read short.
    for (int i = 0; i < 20; ++i) assert(read(zeros, block, sizeof block) == sizeof block);
    assert(nanosleep(&(struct timespec){0, 1000000}, NULL) == 0);
    assert(poll(NULL, 0, 1) == 0);
    assert(dup(0) == zeros + 1 && close(zeros + 1) == 0);
  }
}

NAMED void await_input(void) {
  volatile char line[200];
  assert(read(0, (char*)line, sizeof line) >= 0);
}

static void waits(void) {
  first();
  await_input();
}

NAMED void nap(void) { assert(usleep(10000) == 0); }

NAMED void naps(void) {
  while (has_open_input()) {
    SPIN(0.03);
    nap();
  }
}

static volatile sig_atomic_t profiled;
NAMED void in_handler(int signal) {
  if (signal == SIGPROF && profiled++ == 0) SPIN(0.2);
}

NAMED void own_profiler(void) {
  for (int number = 1; number <= SIGRTMAX; ++number) signal(number, SIG_DFL);
  signal(SIGPROF, in_handler);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
  while (profiled < 10) SPIN(0.001);
}

static void* churn(void* unused) {
  while (cpu_seconds() < 0.2) {
    for (size_t i = 1; i < 200; ++i) {
      void* volatile block = malloc(i * 1000);
      free(block);
    }
    void* library = dlopen(arguments[2], RTLD_NOW);
    assert(library != NULL && dlclose(library) == 0);
    const pid_t child = fork();
    if (child == 0) _exit(0);
    assert(waitpid(child, NULL, 0) == child);
  }
  return unused;
}

static void loader(void) {
  pthread_t other;
  pthread_create(&other, NULL, churn, NULL);
  churn(NULL);
  pthread_join(other, NULL);
  // The second is loaded where the first was.
  for (int i = 2; i <= 3; ++i) {
    void* library = dlopen(arguments[i], RTLD_NOW);
    ((void (*)(double))dlsym(library, i == 2 ? "in_plugin" : "in_other"))(0.2);
    dlclose(library);
  }
}

// Two libraries take turns at one address.
static void reloads(void) {
  void* last_base = NULL;
  int reused = 0;
  for (int round = 0; round < 12; ++round) {
    void* library = dlopen(arguments[2 + round % 2], RTLD_NOW);
    void* function = dlsym(library, round % 2 == 0 ? "in_plugin" : "in_other");
    Dl_info loaded;
    assert(dladdr(function, &loaded) != 0);
    if (round % 2 == 1) reused += loaded.dli_fbase == last_base;
    last_base = loaded.dli_fbase;
    ((void (*)(double))function)(0.02);
    dlclose(library);
  }
  assert(reused > 0);
}

static void forks(void) {
  if (fork() == 0) {
    first();
    _exit(0);
  }
  wait(NULL);
  second();
  execv(arguments[2], arguments + 2);
  abort();
}

NAMED int recurse(int depth) {
  volatile int kept = depth;
  if (depth == 0) first();
  return depth == 0 ? 0 : recurse(depth - 1) + kept;
}

// It finds its frame through a register that it has to save.
NAMED void realigned(int size) {
  _Alignas(64) volatile char aligned[64];
  volatile char sized[size];
  aligned[0] = sized[0] = 1;
  second();
  assert(aligned[0] == sized[0]);
}

// Machine code without tables, which counts down with nonsense in its frame pointer.
static void run_generated_code(void) {
  static const unsigned char code[] = {0x55, 0x48, 0x89, 0xf5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
  void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  const unsigned long nonsense[] = {0, 8, 1UL << 47, (1UL << 47) - 4096, -16UL, (unsigned long)page + 4088};
  for (unsigned i = 0; cpu_seconds() < 0.2; ++i) ((void (*)(long, long))page)(1000000, nonsense[i % 6]);
}

NAMED void in_coroutine(void) { SPIN(0.2); }

static void stacks(void) {
  static char stack[65536];
  ucontext_t back, coroutine;
  run_generated_code();
  recurse(2000);
  realigned(getpid() % 100 + 1);
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine.uc_link = &back;
  makecontext(&coroutine, in_coroutine, 0);
  swapcontext(&back, &coroutine);
}

static void pauses(void) {
  first();
  strait_pause();
  second();
  strait_resume();
}

static void* finish_last(void* unused) {
  first();
  printf("buffered");
  return unused;
}

static void main_leaves(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, finish_last, NULL);
  pthread_exit(NULL);
}

static void new_namespace(void) {
  assert(unshare(CLONE_NEWUSER) == 0);
  first();
}

static void uses_resources(void) {
  const size_t bytes = 64 << 20;
  char* block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert(read(open("/dev/zero", O_RDONLY), block, bytes) == (ssize_t)bytes);
  assert(write(open("/dev/null", O_WRONLY), block, bytes / 2) == (ssize_t)bytes / 2);
  for (int i = 0; i < 20; ++i) usleep(1000);
  waits();
}

int main(int argc, char** argv) {
  arguments = argv;
  CASE(threads);
  CASE(c11_thread);
  CASE(sleeps);
  CASE(waits);
  CASE(naps);
  CASE(own_profiler);
  CASE(loader);
  CASE(reloads);
  CASE(forks);
  CASE(stacks);
  CASE(pauses);
  CASE(main_leaves);
  CASE(new_namespace);
  CASE(uses_resources);
  return 2;
}
