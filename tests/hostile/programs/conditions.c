// usage: conditions plain|threads WAVES|crowd THREADS|waits|fork|exec|descriptors|exhausted|orphan
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "step.h"

#define CHECK(condition) ((condition) ? (void)0 : _exit(1 + __LINE__ % 255))

static void steps(int count) {
  for (int i = 0; i < count; ++i) one_step(i % 5);
}

static void wait_for(pid_t child) {
  int status = 1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void* live_briefly(void* number) {
  one_step((long)number % 5);
  if ((long)number % 2 != 0) pthread_exit(NULL);
  return NULL;
}

static void start_threads(int waves) {
  for (int wave = 0; wave < waves; ++wave) {
    pthread_t threads[50];
    for (long i = 0; i < 50; ++i) CHECK(pthread_create(&threads[i], NULL, live_briefly, (void*)i) == 0);
    for (int i = 0; i < 50; ++i) pthread_join(threads[i], NULL);
  }
}

static pthread_barrier_t all_alive;

static void* live_together(void* unused) {
  one_step(0);
  pthread_barrier_wait(&all_alive);
  return unused;
}

static void start_crowd(int size) {
  pthread_t threads[size];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 << 10);
  pthread_barrier_init(&all_alive, NULL, size);
  steps(10);
  for (int i = 0; i < size; ++i) {
    if (pthread_create(&threads[i], &small, live_together, NULL) != 0) _exit(77);
  }
  for (int i = 0; i < size; ++i) pthread_join(threads[i], NULL);
}

static atomic_long busy_steps;
static atomic_int is_done;

// New threads open logs, and new kernels take claims, so the forks meet each of the locks held.
static void* keep_busy(void* unused) {
  for (long i = 0; i < 2000 && !is_done; ++i) {
    pthread_t brief;
    CHECK(pthread_create(&brief, NULL, live_briefly, (void*)i) == 0);
    one_step(-1);
    pthread_join(brief, NULL);
    busy_steps += 2;
  }
  return unused;
}

static long fork_among_threads(void) {
  steps(5);
  pthread_t busy[2];
  for (int i = 0; i < 2; ++i) CHECK(pthread_create(&busy[i], NULL, keep_busy, NULL) == 0);
  for (int i = 0; i < 30; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      steps(2);
      if (i % 3 == 0) exit(0);
      if (i % 3 == 1) _exit(0);
      execlp("true", "true", NULL);
      CHECK(0);
    }
    wait_for(child);
  }
  is_done = 1;
  for (int i = 0; i < 2; ++i) pthread_join(busy[i], NULL);
  return 5 + 30 * 2 + busy_steps;
}

// Each link reaches the next in another way, and from another folder. The last one returns.
static void follow_chain(char* self, int link) {
  steps(5);
  char next[16];
  snprintf(next, sizeof next, "%d", link + 1);
  char* words[] = {self, "exec", next, NULL};
  pid_t child = 0;
  CHECK(chdir(link % 2 == 0 ? "/" : "/usr") == 0);
  switch (link) {
    case 0: execv(self, words); break;
    case 1: execl("/bin/sh", "sh", "-c", "exec \"$@\"", "sh", self, "exec", next, NULL); break;
    case 2: execlp("env", "env", "nice", self, "exec", next, NULL); break;
    case 3:
      CHECK(execv("/absent", words) < 0 && posix_spawn(&child, self, NULL, NULL, words, environ) == 0);
      break;
    case 4:
      if ((child = vfork()) == 0) _exit(execv(self, words));
      break;
    case 5:
      closefrom(3);
      execv(self, words);
      break;
    default: return;
  }
  CHECK(child > 0);
  wait_for(child);
  exit(0);
}

enum { kFiles = 12 };

static void check_files(void) {
  for (int fd = 0; fd < kFiles; ++fd) {
    struct stat status;
    CHECK(fstat(fd, &status) == 0 && status.st_size == 0);
  }
}

// The numbers all go to the program's own files, which must stay open and empty.
static void close_everything(void) {
  steps(5);
  closefrom(0);
  for (int fd = 0; fd < kFiles; ++fd) {
    char name[16];
    snprintf(name, sizeof name, "own-%d", fd);
    CHECK(open(name, O_RDWR | O_CREAT, 0600) == fd);
  }
  steps(5000);
  one_step(5);
  one_step(-1);
  const pid_t child = fork();
  check_files();
  if (child == 0) exit(0);
  wait_for(child);
  close_cache();
  check_files();
}

// For a while the process can open no file.
static void use_every_descriptor(void) {
  steps(10);
  const struct rlimit few = {64, 64};
  CHECK(setrlimit(RLIMIT_NOFILE, &few) == 0);
  const int first = open("/dev/null", O_RDONLY);
  while (open("/dev/null", O_RDONLY) >= 0) {
  }
  steps(5000);
  closefrom(first);
}

// The child works on after its parent, and so the launcher, has ended. It waits for a line of input.
static void leave_orphan(void) {
  steps(5);
  int started[2];
  char letter = 0;
  CHECK(pipe(started) == 0);
  if (fork() != 0) _exit(read(started[0], &letter, 1) != 1);
  steps(5);
  CHECK(write(started[1], "", 1) == 1 && read(0, &letter, 1) == 1);
  steps(5000);
}

static void wait_between_steps(void) {
  char letter = 0;
  steps(10);
  CHECK(write(1, "waiting\n", 8) == 8 && read(0, &letter, 1) == 1);
  steps(10);
}

// It prints the number of steps that all of its processes have made.
int main(int argc, char** argv) {
#ifdef WITH_MPI
  MPI_Init(NULL, NULL);
#endif
  const char* mode = argv[1];
  const int number = argc > 2 ? atoi(argv[2]) : 0;
  long count = 0;
  if (strcmp(mode, "plain") == 0) steps(count = 10);
  if (strcmp(mode, "threads") == 0) start_threads(number), count = 50 * number;
  if (strcmp(mode, "crowd") == 0) start_crowd(number), count = 10 + number;
  if (strcmp(mode, "waits") == 0) wait_between_steps(), count = 20;
  if (strcmp(mode, "fork") == 0) count = fork_among_threads();
  if (strcmp(mode, "exec") == 0) follow_chain(argv[0], number), count = 7 * 5;
  if (strcmp(mode, "exhausted") == 0) use_every_descriptor(), count = 5010;
  if (strcmp(mode, "orphan") == 0) leave_orphan(), count = 5010;
  if (strcmp(mode, "descriptors") == 0) close_everything();
  compute();
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  if (count != 0) printf("%ld\n", count);
  return 0;
}
