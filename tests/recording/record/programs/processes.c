// Does to its own process what tracers find hard. usage: processes fork|loader|exec|threads|descriptors|sleep
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void send_to_nobody(int count) {
  for (int i = 0; i < count; ++i) MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, i, MPI_COMM_WORLD);
}

static void* send_some(void* count) {
  send_to_nobody(*(int*)count);
  return NULL;
}

// The children are forked while another thread is recording, so some inherit the recorder's locks held.
static int fork_while_recording(void) {
  int count = 400000;
  pthread_t busy;
  pthread_create(&busy, NULL, send_some, &count);
  int failures = 0;
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      MPI_Status status;
      for (int k = 0; i % 2 == 0 && k < 5; ++k) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
      }
      exit(0);
    }
    int status = 1;
    waitpid(child, &status, 0);
    failures += status != 0;
  }
  pthread_join(busy, NULL);
  return failures;
}

typedef int Visit(struct dl_phdr_info*, size_t, void*);
static __thread int lingers;
static sem_t loader_is_locked;

static int linger(struct dl_phdr_info* library, size_t size, void* data) {
  sem_post(&loader_is_locked);
  usleep(200000);
  return 1;
}

// Stands before libc's, to stretch the moment in which the recorder holds the lock of the loader's list.
int dl_iterate_phdr(Visit* visit, void* data) {
  int (*real)(Visit*, void*) = dlsym(RTLD_NEXT, "dl_iterate_phdr");
  if (lingers) real(linger, NULL);
  lingers = 0;
  return real(visit, data);
}

// Strait lists the libraries when a handle is asked for a symbol.
#define THROUGH_HANDLE(name) ((__typeof__(&name))dlsym(dlopen(NULL, RTLD_NOW), #name))

static void* call_a_new_function(void* unused) {
  lingers = 1;
  THROUGH_HANDLE(MPI_Ssend)(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  return unused;
}

static int fork_while_listing_libraries(void) {
  sem_init(&loader_is_locked, 0, 0);
  pthread_t other;
  pthread_create(&other, NULL, call_a_new_function, NULL);
  sem_wait(&loader_is_locked);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    THROUGH_HANDLE(MPI_Rsend)(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    exit(0);
  }
  int status = 1;
  waitpid(child, &status, 0);
  pthread_join(other, NULL);
  return status != 0;
}

static void start_many_threads(void) {
  int count = 3;
  for (int wave = 0; wave < 30; ++wave) {
    pthread_t threads[100];
    for (int i = 0; i < 100; ++i) pthread_create(&threads[i], NULL, send_some, &count);
    for (int i = 0; i < 100; ++i) pthread_join(threads[i], NULL);
  }
}

static void leave_the_launchers_world(void) {
  for (int fd = 3; fd < 256; ++fd) {
    char link[64];
    char target[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    // A descriptor that the recorder kept open would be one that the program could close and reuse.
    if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, "/recording/") != NULL) exit(3);
  }
  clearenv();
  if (chdir("/") != 0) exit(4);
  send_to_nobody(100000);
}

int main(int argc, char** argv) {
  const char* mode = argv[1];
  int provided = 0;
  if (strcmp(mode, "fork") == 0 && system("true") != 0) return 1;
  // Under MPI_THREAD_MULTIPLE the library has a lock of its own, on which a child would hang with no tracer.
  const int level = strcmp(mode, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
  MPI_Init_thread(&argc, &argv, level, &provided);
  int failures = 0;
  if (strcmp(mode, "fork") == 0) failures = fork_while_recording();
  if (strcmp(mode, "loader") == 0) failures = fork_while_listing_libraries();
  if (strcmp(mode, "threads") == 0) start_many_threads();
  if (strcmp(mode, "descriptors") == 0) leave_the_launchers_world();
  if (strcmp(mode, "exec") == 0 || strcmp(mode, "again") == 0) send_to_nobody(7);
  if (strcmp(mode, "sleep") == 0) {
    const double start = MPI_Wtime();
    MPI_Barrier(MPI_COMM_WORLD);
    const double inner_start = MPI_Wtime();
    usleep(300000);
    const double inner_end = MPI_Wtime();
    MPI_Barrier(MPI_COMM_WORLD);
    printf("%f %f\n", inner_end - inner_start, MPI_Wtime() - start);
  }
  MPI_Finalize();
  if (strcmp(mode, "exec") == 0) execl(argv[0], argv[0], "again", NULL);
  return failures;
}
