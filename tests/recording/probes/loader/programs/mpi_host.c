// mpi_host [WAY LIBRARY]...: opens each library in turn, prints where it lies, calls its `run` and closes it.
// A thread that outlives them all makes the calls, so what it remembers is not the opener's to reset.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_barrier_t turn;
static void (*run)(void);

static void* serve(void* unused) {
  for (pthread_barrier_wait(&turn); run != NULL; pthread_barrier_wait(&turn)) {
    run();
    pthread_barrier_wait(&turn);
  }
  return unused;
}

static void* open_library(const char* way, const char* path) {
  if (strcmp(way, "apart") == 0) return dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
  if (strcmp(way, "deep") == 0) return dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
  if (strcmp(way, "deep-lazy") == 0) return dlopen(path, RTLD_LAZY | RTLD_DEEPBIND);
  return dlopen(path, RTLD_NOW);
}

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  pthread_t server;
  pthread_barrier_init(&turn, NULL, 2);
  pthread_create(&server, NULL, serve, NULL);
  for (int i = 1; i + 1 < argc; i += 2) {
    void* library = open_library(argv[i], argv[i + 1]);
    assert(library != NULL);
    run = (void (*)(void))dlsym(library, "run");
    printf("%p\n", (void*)run);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    dlclose(library);
  }
  run = NULL;
  pthread_barrier_wait(&turn);
  pthread_join(server, NULL);
  return MPI_Finalize();
}
