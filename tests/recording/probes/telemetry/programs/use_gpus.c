/* Runs a kernel on each ordinal among its arguments, and exits at the end of its input.
 * With THEN_FORK, a child exits first. With THEN_END_THREAD, main ends only its own thread. With
 * START_ON_THREAD, a thread that ends at once runs the first kernel. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef AMD
#include "rocm.h"

static void use(int ordinal) {
  hipSetDevice(ordinal);
  hipLaunchKernel("work", (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL);
}
#else
#include "cuda_double.h"

static void use(int ordinal) {
  static const struct kernel kWork = {.symbol = "work"};
  cudaSetDevice(ordinal);
  double_launch(&kWork, 0);
  cudaDeviceSynchronize();
}
#endif

static void* use_first(void* ordinal) {
  use(atoi(ordinal));
  return NULL;
}

int main(int argc, char** argv) {
  pthread_t thread;
  if (getenv("START_ON_THREAD") != NULL && pthread_create(&thread, NULL, use_first, argv[1]) == 0) {
    pthread_join(thread, NULL);
  }
  for (int i = 1; i < argc; ++i) use(atoi(argv[i]));
  while (getchar() != EOF) {
  }
  if (getenv("THEN_FORK") != NULL) {
    int status = -1;
    const pid_t child = fork();
    if (child == 0) exit(0);
    if (waitpid(child, &status, 0) != child || status != 0) return 1;
  }
  puts("done");
  if (getenv("THEN_END_THREAD") != NULL) pthread_exit(NULL);
}
