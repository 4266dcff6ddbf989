// Calls MPI_Send at the end of many ways down the stack. usage: contexts MODE [PLUGIN PLUGIN]
//
// "random" prints a line for each call: the thread's id, then glibc's backtrace as MODULE+OFFSET.
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
// Keeps the call before it from being a tail call, and from being merged with its like.
#define RETURNED(...) __asm__ volatile("# %0" : : "i"(__COUNTER__), "r"(__VA_ARGS__ + 0) : "memory")

typedef void Step(unsigned way, int steps);

static void (*through_plugin)(Step*, unsigned, int);
static void* volatile signal_return;
static _Thread_local volatile struct Rest {
  unsigned way;
  int steps;
} rest;
static _Thread_local volatile int is_in_handler;
static _Thread_local volatile int is_in_coroutine;

static void send_nothing(void) { MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD); }

FRAME static void print_callers(void) {
  void* frames[256];
  const int count = backtrace(frames, 256);
  flockfile(stdout);
  printf("%ld", syscall(SYS_gettid));
  for (int i = 2; i < count; ++i) {
    if (frames[i] == signal_return) continue;
    Dl_info unused;
    struct link_map* module;
    if (dladdr1(frames[i], &unused, (void**)&module, RTLD_DL_LINKMAP) == 0) abort();
    // A recording has an interrupted instruction as its address plus 1.
    const size_t offset = (size_t)frames[i] - module->l_addr + (frames[i - 1] == signal_return);
    printf(" %s+%zx", *module->l_name ? basename(module->l_name) : "contexts", offset);
  }
  printf("\n");
  funlockfile(stdout);
}

FRAME static void arrive(void) {
  print_callers();
  MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  RETURNED();
}

FRAME static Step go;

// Twins have frames of one size, so only a return address tells them apart.
FRAME static void twin_a(unsigned way, int steps) {
  go(way, steps);
  RETURNED();
}

FRAME static void twin_b(unsigned way, int steps) {
  go(way, steps);
  RETURNED();
}

FRAME static void tail_call(unsigned way, int steps) { go(way, steps); }

// Its room is never written, so it keeps the return addresses of earlier calls.
FRAME static void with_alloca(unsigned way, int steps) {
  char* room = alloca(16 * (1 + (unsigned)random() % 6));
  go(way, steps);
  RETURNED(room);
}

FRAME static void realigned(unsigned way, int steps) {
  _Alignas(64) char aligned[64];
  char* room = alloca(16 * (1 + way % 3));
  go(way, steps);
  RETURNED(room);
  RETURNED(aligned);
}

FRAME static void large(unsigned way, int steps) {
  char room[20000];
  go(way, steps);
  RETURNED(room);
}

FRAME static void in_plugin(unsigned way, int steps) { through_plugin(go, way, steps); }

FRAME static void go_on(void) {
  go(rest.way, rest.steps);
  RETURNED();
}

static int compare(const void* a, const void* b) {
  go_on();
  return a > b;
}

FRAME static void in_libc(unsigned way, int steps) {
  char letters[2] = "ab";
  rest = (struct Rest){way, steps};
  qsort(letters, 2, 1, compare);
}

static void handle(int signal) {
  signal_return = __builtin_return_address(0);
  go_on();
  RETURNED(signal);
}

FRAME static void in_handler(unsigned way, int steps) {
  if (is_in_handler) return go(way, steps);
  rest = (struct Rest){way, steps};
  is_in_handler = 1;
  raise(way % 2 == 0 || is_in_coroutine ? SIGUSR1 : SIGUSR2);
  is_in_handler = 0;
}

// The next stack lies at the addresses of this one, and may be shorter.
FRAME static void in_coroutine(unsigned way, int steps) {
  if (is_in_handler || is_in_coroutine) return go(way, steps);
  const size_t bytes = (64 + way % 2) * 4096;
  ucontext_t caller;
  ucontext_t coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack =
      (stack_t){mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0, bytes};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, go_on, 0);
  rest = (struct Rest){way, steps};
  is_in_coroutine = 1;
  swapcontext(&caller, &coroutine);
  is_in_coroutine = 0;
  munmap(coroutine.uc_stack.ss_sp, bytes);
}

FRAME static void go(unsigned way, int steps) {
  static Step* const kSteps[16] = {twin_a,    twin_a,    twin_a,      twin_b,      twin_b,    twin_b,
                                   tail_call, tail_call, with_alloca, with_alloca, realigned, large,
                                   in_plugin, in_libc,   in_handler,  in_coroutine};
  steps == 0 ? arrive() : kSteps[way % 16](way / 16, steps - 1);
}

// There are few ways, so that most calls have a context that is remembered.
static void* wander(void* first_seed) {
  static _Thread_local char alternate_stack[1 << 18];
  sigaltstack(&(stack_t){alternate_stack, 0, sizeof alternate_stack}, NULL);
  unsigned seed = (unsigned)(size_t)first_seed;
  for (int call = 0; call < 400; ++call) {
    const unsigned choice = (unsigned)rand_r(&seed) % 80;
    go((choice + 80 * (unsigned)(size_t)first_seed) * 2654435761U >> 4, choice % 7);
  }
  return NULL;
}

static void wander_through_plugins(char** plugins) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
  for (size_t round = 0; round < 4; ++round) {
    void* plugin = dlopen(plugins[round % 2], RTLD_NOW);
    through_plugin = dlsym(plugin, "through_plugin");
    wander((void*)(round / 2));
    pthread_t threads[2];
    for (size_t i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, wander, (void*)(2 + 2 * round + i));
    for (size_t i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
    fflush(stdout);
    if (round == 3 && fork() == 0) {
      wander(NULL);
      fflush(stdout);
      _exit(0);
    }
    wait(NULL);
    dlclose(plugin);
  }
}

FRAME static void branch(int levels) {
  if (levels == 0) {
    send_nothing();
  } else {
    branch(levels - 1);
    branch(levels - 1);
  }
  RETURNED();
}

FRAME static void afterwards(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  RETURNED();
}

int main(int argc, char** argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  if (strcmp(argv[1], "random") == 0) wander_through_plugins(argv + 2);
  if (strcmp(argv[1], "recursion") == 0) branch(17);
  afterwards();
  MPI_Finalize();
}
