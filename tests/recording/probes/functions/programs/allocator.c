// libc calls free while a thread ends, after the last of its destructors. Prints how many mappings the
// threads left behind.
#include <pthread.h>
#include <stdio.h>

void __libc_free(void* block);  // NOLINT(bugprone-reserved-identifier)

static volatile int frees;

__attribute__((noinline)) void free(void* block) {
  __libc_free(block);
  ++frees;
}

static void* idle(void* argument) { return argument; }

static void* work(void* block) {
  free(block);
  return NULL;
}

static int count_mappings(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  int count = 0;
  for (int letter; (letter = getc(maps)) != EOF;) count += letter == '\n';
  fclose(maps);
  return count;
}

int main(void) {
  const int before = count_mappings();
  for (int i = 0; i < 300; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, i % 3 == 0 ? idle : work, NULL);
    pthread_join(thread, NULL);
  }
  printf("%d\n", count_mappings() - before);
}
