/* A library's use of the C API. Each process asks for the same kernels, and fails if a byte of one is wrong.
 * It prints the number of each kernel that it compiles.
 *
 * usage: client NAME=NUMBER...     with the names of `values` below; SETTING=VALUE goes to the cache */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strait/cache.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kProcesses, kFirst, kKernels, kBytes, kRounds, kStuck, kFails, kStays, kMeet, kCount };
static const char* const names[kCount] = {"processes", "first", "kernels", "bytes", "rounds",
                                          "stuck",     "fails", "stays",   "meet"};
/* stuck: the compile never ends, and leaves a child. stays: the process does not end.
 * meet: every compile but the first waits until this many have begun. */
static long values[kCount] = {1, 0, 5, 32768, 1, 0, 0, 0, 0};

static void fill(char* code, long kernel) {
  unsigned long state = kernel + 1;
  for (long i = 0; i < values[kBytes]; ++i) {
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    code[i] = (char)(state >> 60);
  }
}

static void meet(void) {
  FILE* arrivals = fopen("arrivals", "a+");
  fputc('.', arrivals);
  fflush(arrivals);
  if (ftell(arrivals) == 1) return;
  while (fseek(arrivals, 0, SEEK_END) == 0 && ftell(arrivals) < values[kMeet]) usleep(1000);
}

static char* expected;

static int compile(void* kernel, strait_cache_buffer* code) {
  if (values[kStuck]) {
    if (fork() != 0) dprintf(1, "%ld\n", *(long*)kernel);
    for (;;) pause();
  }
  dprintf(1, "%ld\n", *(long*)kernel);
  if (values[kMeet]) meet();
  return values[kFails] ? 1 : (int)strait_cache_buffer_append(code, expected, values[kBytes]);
}

static int ask(strait_cache* cache) {
  expected = malloc(values[kBytes] + 1);
  for (long i = 0; i < values[kRounds] * values[kKernels]; ++i) {
    long kernel = values[kFirst] + i % values[kKernels];
    strait_cache_key key = {{0}};
    strait_cache_key_add(&key, &kernel, sizeof kernel);
    fill(expected, kernel);
    strait_cache_buffer* code;
    const strait_cache_status status = strait_cache_get_or_compile(cache, &key, compile, &kernel, &code);
    if (status == STRAIT_CACHE_COMPILE_FAILED && values[kFails]) continue;
    if (status != STRAIT_CACHE_OK || strait_cache_buffer_size(code) != (size_t)values[kBytes] ||
        memcmp(strait_cache_buffer_data(code), expected, values[kBytes]) != 0) {
      fprintf(stderr, "kernel %ld is wrong: %s\n", kernel, strait_cache_status_text(status));
      return 1;
    }
    strait_cache_buffer_free(code);
  }
  while (values[kStays]) pause();
  return 0;
}

int main(int argc, char** argv) {
  const char** settings = calloc(argc, sizeof *settings);
  for (int i = 1, count = 0; i < argc; ++i) {
    if (argv[i][0] < 'a') settings[count++] = argv[i];
    for (int name = 0; name < kCount; ++name) {
      if (strncmp(argv[i], names[name], strlen(names[name])) == 0)
        values[name] = atol(strchr(argv[i], '=') + 1);
    }
  }
  /* Like the ranks of a job, all have started before any ends. */
  int gate[2];
  if (pipe(gate) != 0) return 2;
  int is_child = 0;
  for (long i = 1; i < values[kProcesses] && !is_child; ++i) is_child = fork() == 0;
  strait_cache* cache;
  if (strait_cache_open(NULL, settings, &cache) != STRAIT_CACHE_OK) return 3;
  close(gate[1]);
  char none;
  int failed = read(gate[0], &none, 1) != 0 || ask(cache);
  for (int status; wait(&status) > 0;) failed |= status != 0;
  return failed;
}
