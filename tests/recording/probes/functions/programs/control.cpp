// The ways in which control leaves a function other than by returning, one scenario for each argument.
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <initializer_list>

#define FUNCTION extern "C" __attribute__((noinline))

volatile long sink;

FUNCTION void step() { sink = sink + 1; }

struct Loud {
  ~Loud() { std::puts("destroyed"); }
};

FUNCTION void thrower(int depth) {
  const Loud loud;
  if (depth == 0) throw 7;
  thrower(depth - 1);
}

FUNCTION void rethrower() {
  try {
    thrower(2);
  } catch (int) {
    throw;
  }
}

FUNCTION void exceptions() {
  for (int i = 0; i < 100; ++i) {
    try {
      rethrower();
    } catch (int value) {
      std::printf("caught %d\n", value);
    }
    step();
  }
}

std::jmp_buf target;

FUNCTION void jumper(int depth) {
  if (depth == 0) std::longjmp(target, 1);
  if (depth > 0) jumper(depth - 1);
  sink = sink + 1;
}

FUNCTION void long_jumps() {
  for (volatile int i = 0; i < 100;) {
    if (setjmp(target) == 0) jumper(2);
    step();
    i = i + 1;
  }
}

FUNCTION void waiter() {
  const Loud loud;
  for (;;) pause();
}

FUNCTION void quitter() {
  const Loud loud;
  pthread_exit(nullptr);
}

FUNCTION void* thread_main(void* kind) {
  const Loud loud;
  for (int i = 0; i < 1000; ++i) step();
  if (kind == &target) waiter();
  if (kind != nullptr) quitter();
  return nullptr;
}

FUNCTION void threads() {
  pthread_t cancelled, exits, returns;
  pthread_create(&cancelled, nullptr, thread_main, &target);
  pthread_create(&exits, nullptr, thread_main, &returns);
  pthread_create(&returns, nullptr, thread_main, nullptr);
  pthread_cancel(cancelled);
  for (const pthread_t thread : {cancelled, exits, returns}) pthread_join(thread, nullptr);
}

FUNCTION long pong(long left);
FUNCTION long ping(long left) { return left == 0 ? sink : pong(left - 1); }
FUNCTION long pong(long left) { return left == 0 ? sink + 1 : ping(left - 1); }

// With a frame for each of the ten million, the stack would overflow.
FUNCTION void tail_calls() {
  std::printf("%ld\n", ping(sink + 9));
  step();
  std::printf("%ld\n", ping(sink + 10000000));
  step();
  sink = 0;
}

ucontext_t home, coroutine;
char coroutine_stack[1 << 16];

FUNCTION void yield() {
  swapcontext(&coroutine, &home);
  sink = sink + 1;
}

FUNCTION void generate() {
  for (int i = 0;; ++i) {
    std::printf("yields %d\n", i);
    yield();
  }
}

FUNCTION void* resume(void*) {
  swapcontext(&home, &coroutine);
  step();
  return nullptr;
}

// It stops inside functions on one thread, and returns from them on another.
FUNCTION void coroutines() {
  getcontext(&coroutine);
  coroutine.uc_stack = {coroutine_stack, 0, sizeof coroutine_stack};
  makecontext(&coroutine, generate, 0);
  for (int i = 0; i < 5; ++i) {
    resume(nullptr);
    pthread_t thread;
    pthread_create(&thread, nullptr, resume, nullptr);
    pthread_join(thread, nullptr);
  }
}

volatile sig_atomic_t handled;

FUNCTION void handler(int) { handled = handled + 1; }

FUNCTION void signals() {
  char stack[1 << 16];
  const stack_t alternate{stack, 0, sizeof stack};
  sigaltstack(&alternate, nullptr);
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
  raise(SIGALRM);
  itimerval timer{{0, 50}, {0, 50}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  for (int i = 0; i < 500000; ++i) step();
  timer = {};
  setitimer(ITIMER_REAL, &timer, nullptr);
  signal(SIGALRM, SIG_IGN);
}

FUNCTION void end_child(int status) {
  step();
  _exit(status);
}

FUNCTION pid_t fork_here() {
  const pid_t child = fork();
  step();
  return child;
}

FUNCTION void forks() {
  int status = 0;
  if (vfork() == 0) end_child(3);  // NOLINT(*-unix.Vfork,*-unsafe-functions): as programs do
  wait(&status);
  std::printf("%d\n", WEXITSTATUS(status));
  pthread_atfork(nullptr, nullptr, step);
  if (fork_here() == 0) end_child(4);
  wait(&status);
  std::printf("%d\n", WEXITSTATUS(status));
}

FUNCTION void print_stack() {
  void* frames[32];
  for (int i = 0, count = backtrace(frames, 32); i < count; ++i) {
    Dl_info info{};
    if (dladdr(frames[i], &info) != 0 && info.dli_sname != nullptr) std::puts(info.dli_sname);
  }
}

FUNCTION void stacks() {
  print_stack();
  step();
  sink = 0;
}

FUNCTION void recurse(int depth) {
  if (depth > 0) recurse(depth - 1);
  sink = sink + 1;
}

FUNCTION void recursion() {
  recurse(1000);
  step();
  sink = 0;
}

int main(int, char** argv) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, argv[1]))();
  std::puts("done");
}
