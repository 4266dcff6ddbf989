/* Each argument is one step, such as "direct data" or "read SIZE [OFFSET [BUFFER_OFFSET]]". It prints the
 * results. With -DOPENS=\"LIBRARY\" it finds the functions through dlsym, as KvikIO does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "direct_storage.h"

#define TEXT(name) #name
#define NAME(name) TEXT(name)
#ifdef OPENS
#define CALL(name) ((__typeof__(&name))dlsym(dlopen(OPENS, RTLD_LAZY), NAME(name)))
#else
#define CALL(name) name
#endif

static void *handle, *batch;
static char* buffer;
static entry_t entries[16];
static unsigned entry_count;

static void open_file(const char* path, int flags) {
  descriptor_t descriptor = {.type = 1, .handle.fd = open(path, flags | O_CREAT, 0644)};
  errno = EDOM;
  const int error = CALL(API(HandleRegister))(&handle, &descriptor).err;
  printf("register %d %d\n", error, errno);
}

static void transfer(int writes, long size, long offset, long buffer_offset) {
  ssize_t (*function)(void*, void*, size_t, off_t, off_t) = writes ? CALL(API(Write)) : CALL(API(Read));
  errno = EDOM;
  const ssize_t done = function(handle, buffer, size, offset, buffer_offset);
  printf("%zd %d\n", done, errno);
}

static void* read_often(void* count) {
  for (long i = 0; i < (long)count; ++i) CALL(API(Read))(handle, buffer, 4096, 0, 0);
  return NULL;
}

static void read_on_threads(long count) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, read_often, (void*)count);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
}

static void read_async(size_t size, off_t offset, off_t buffer_offset) {
  ssize_t done = 0;
  const status_t status =
      CALL(API(ReadAsync))(handle, buffer, size != 0 ? &size : NULL, &offset, &buffer_offset, &done, NULL);
  printf("async %d %zd\n", status.err, done);
}

static void collect(unsigned count) {
  event_t events[16];
  CALL(API(BatchIOGetStatus))(batch, 0, &count, events, NULL);
  printf("collected %u\n", count);
}

static void await_queries(int count) {
  const int goal = double_storage.queries + count;
  for (int waited_ms = 0; double_storage.queries < goal; ++waited_ms) {
    if (waited_ms == 30000) exit(3);
    usleep(1000);
  }
}

static void print_threads(void) {
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status) != NULL) {
    if (strncmp(line, "Threads:", 8) == 0) fputs(line, stdout);
  }
  fclose(status);
}

static void continue_in_child(void) {
  int status = 0;
  if (fork() == 0) return;
  wait(&status);
  exit(status != 0);
}

static void step(const char* text) {
  static _Alignas(4096) char host[8192];
  char word[16];
  long a = 0, b = 0, c = 0;
  sscanf(text, "%15s %ld %ld %ld", word, &a, &b, &c);
  const char* path = text + strlen(word) + 1;
#define ON(name, action) \
  if (strcmp(word, name) == 0) return (void)(action)
  ON("open", CALL(API(DriverOpen))());
  ON("close", CALL(API(DriverClose))());
  ON("direct", open_file(path, O_RDWR | O_DIRECT));
  ON("buffered", open_file(path, O_RDWR));
  ON("readonly", open_file(path, O_RDONLY | O_DIRECT));
  ON("deregister", CALL(API(HandleDeregister))(handle));
  ON("nohandle", handle = NULL);
  ON("pin", CALL(API(BufRegister))(buffer, a, 0));
  ON("unpin", CALL(API(BufDeregister))(buffer));
  ON("gpu", (hipSetDevice((int)a), buffer = double_gpu_memory((int)a) + b));
  ON("host", buffer = host);
  ON("read", transfer(0, a, b, c));
  ON("write", transfer(1, a, b, c));
  ON("threads", read_on_threads(a));
  ON("async", read_async(a, b, c));
  ON("batch", CALL(API(BatchIOSetUp))(&batch, a));
  ON("get", (entries[entry_count++] = (entry_t){1, buffer, b, 0, a, handle, 0, (void*)c}));
  ON("put", (entries[entry_count++] = (entry_t){1, buffer, b, 0, a, handle, 1, (void*)c}));
  ON("submit", (CALL(API(BatchIOSubmit))(batch, entry_count, entries, 0), entry_count = 0));
  ON("collect", collect(a));
  ON("destroy", CALL(API(BatchIODestroy))(batch));
  ON("await", await_queries((int)a));
  ON("fail", double_storage.queries_fail = (int)a);
  ON("show",
     (printf("queries %d level %d\n", double_storage.queries, double_storage.level), print_threads()));
  ON("fork", continue_in_child());
  ON("kill", raise(SIGKILL));
#if defined(CUFILE) && !defined(NO_STATISTICS)
  ON("level", CALL(cuFileSetStatsLevel)((int)a));
#elif !defined(CUFILE)
  unsigned version[3];
  ON("version", CALL(hipFileGetVersion)(&version[0], &version[1], &version[2]));
#endif
  exit(2);
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IONBF, 0);
  buffer = double_gpu_memory(0);
  for (int i = 1; i < argc; ++i) step(argv[i]);
  return 0;
}
