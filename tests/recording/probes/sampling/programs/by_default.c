// Programs whose users did not ask for samples. The first argument names the case.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

static char** arguments;

// Long enough for a process that makes no traced call to get a log.
NAMED void work(void) { SPIN(0.3); }

NAMED void long_sleep(void) { assert(usleep(60000) == 0); }
NAMED void short_sleep(void) { assert(usleep(30000) == 0); }

NAMED void steps(void) {
  work();
  for (int step = 0; step < 20; ++step) {
    long_sleep();
    SPIN(0.002);
    short_sleep();
    SPIN(0.002);
  }
}

NAMED void* helper(void* unused) {
  for (;;) pause();
  return unused;
}

NAMED void* stuck(void* unused) {
  for (;;) pause();
  return unused;
}

NAMED void hangs(void) {
  pthread_t thread;
  for (int i = 0; i < 200; ++i) assert(pthread_create(&thread, NULL, i == 100 ? stuck : helper, NULL) == 0);
  work();
  getchar();
}

static void* above_guard(size_t bytes) {
  char* pages = mmap(NULL, 65536 + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert(mprotect(pages + 65536, bytes, PROT_READ | PROT_WRITE) == 0);
  return pages + 65536;
}

NAMED void on_tiny_signal_stack(void) { SPIN(0.05); }

static void tiny_signal_stack(void) {
  stack_t before;
  assert(sigaltstack(&(stack_t){.ss_sp = above_guard(2048), .ss_size = 2048}, &before) == 0);
  assert(before.ss_flags == SS_DISABLE);
  on_tiny_signal_stack();
  assert(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &before) == 0 && before.ss_size == 2048);
  work();
  assert(sigaltstack(NULL, &before) == 0 && before.ss_flags == SS_DISABLE);
}

static void tiny_coroutine(void) {
  static ucontext_t caller, coroutine;
  cpu_seconds();  // binds the function, which takes more stack
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = above_guard(512), .ss_size = 512};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, work, 0);
  swapcontext(&caller, &coroutine);
}

static ucontext_t in_handler, outside;

NAMED void keeps_variables(void (*meanwhile)(void)) {
  volatile long variables[8192];
  for (long i = 0; i < 8192; ++i) variables[i] = i;
  meanwhile();
  for (long i = 0; i < 8192; ++i) assert(variables[i] == i);
}

static void spin_briefly(void) { SPIN(0.05); }
static void swap_out(void) { assert(swapcontext(&in_handler, &outside) == 0); }

static void save_and_jump_out(void) {
  static volatile int has_left;
  getcontext(&in_handler);
  if (!has_left++) setcontext(&outside);
}

static void (*leave_handler)(void);
static void handle(int signal) {
  assert(signal == SIGUSR1);
  keeps_variables(leave_handler);
}

static void suspend_handler(void (*leave)(void)) {
  leave_handler = leave;
  getcontext(&outside);
  outside.uc_stack = (stack_t){.ss_sp = above_guard(65536), .ss_size = 65536};
  outside.uc_link = &in_handler;
  makecontext(&outside, spin_briefly, 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1);
}

static void handler_swaps_without_signal_stack(void) {
  suspend_handler(swap_out);
  work();
}

static void handler_swaps_off_signal_stack(void) {
  assert(sigaltstack(&(stack_t){.ss_sp = above_guard(131072), .ss_size = 131072}, NULL) == 0);
  suspend_handler(swap_out);
  work();
  suspend_handler(save_and_jump_out);
}

NAMED void lend_array(void) {
  char array[32768];
  assert(sigaltstack(&(stack_t){.ss_sp = array, .ss_size = sizeof array}, NULL) == 0);
}

static void signal_stack_of_returned_function(void) {
  work();
  lend_array();
  keeps_variables(spin_briefly);
}

static inline void point_thread_at(void* storage) {
  long number = SYS_arch_prctl;
  __asm__ volatile("syscall" : "+a"(number) : "D"(ARCH_SET_FS), "S"(storage) : "rcx", "r11", "memory");
}

// As Go's runtime does without cgo. libc's variables would lie below the storage.
static void own_thread_storage(void) {
  void** storage = above_guard(4096);
  storage[0] = storage;
  void* const libcs = (void*)pthread_self();
  point_thread_at(storage);
  for (volatile long turn = 0; turn < 50000000;) turn = turn + 1;
  point_thread_at(libcs);
  work();
}

static void filter(int number, unsigned if_equal, unsigned otherwise) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, if_equal), BPF_STMT(BPF_RET | BPF_K, otherwise)};
  assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  assert(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                 &(struct sock_fprog){4, rules}) == 0);
}

static void forbids_system_calls(void) {
  work();
  pthread_t thread;
  pthread_create(&thread, NULL, helper, NULL);
  const pid_t child = fork();
  int status = 0;
  assert(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
  filter(SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
  for (volatile long turn = 0; turn < 50000000;) turn = turn + 1;
}

// Runs the next case on what is Linux 5.8 in this respect.
static void without_close_range(void) {
  filter(436, SECCOMP_RET_ERRNO | ENOSYS, SECCOMP_RET_ALLOW);
  execv(arguments[0], (char*[]){arguments[0], arguments[2], NULL});
  abort();
}

static int count_threads_with(const char* file) {
  int count = 0;
  DIR* threads = opendir("/proc/self/task");
  for (struct dirent* thread; (thread = readdir(threads)) != NULL;) {
    char path[512];
    snprintf(path, sizeof path, "/proc/self/task/%s/%s", thread->d_name, file);
    count += thread->d_name[0] != '.' && access(path, F_OK) == 0;
  }
  closedir(threads);
  return count;
}

// It ends once no other thread has its descriptor.
static void keeps_descriptors(void) {
  assert(dup2(1, 200) == 200);
  work();
  while (count_threads_with("fd/200") != 1) usleep(1000);
  assert(count_threads_with("comm") == 2);
}

static void shows_timers(void) {
  work();
  FILE* timers = fopen("/proc/self/timers", "r");
  for (int letter; timers != NULL && (letter = getc(timers)) != EOF;) putchar(letter);
}

static void print_threads_of_child(void) {
  if (fork() == 0) {
    printf("%d\n", count_threads_with("comm"));
    fflush(stdout);
    _exit(0);
  }
  wait(NULL);
}

static void forks(void) {
  SPIN(0.02);
  print_threads_of_child();
  pthread_t thread;
  pthread_create(&thread, NULL, helper, NULL);
  print_threads_of_child();
}

int main(int argc, char** argv) {
  arguments = argv;
  CASE(steps);
  CASE(hangs);
  CASE(tiny_signal_stack);
  CASE(tiny_coroutine);
  CASE(handler_swaps_without_signal_stack);
  CASE(handler_swaps_off_signal_stack);
  CASE(signal_stack_of_returned_function);
  CASE(own_thread_storage);
  CASE(forbids_system_calls);
  CASE(without_close_range);
  CASE(keeps_descriptors);
  CASE(shows_timers);
  CASE(forks);
  return 2;
}
