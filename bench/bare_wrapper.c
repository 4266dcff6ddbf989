// The floor for any tracer that survives a kill: two clock reads and a 32-byte record in a mapped file.
// It has no threads, no call sites, no statuses and no requests, and writes into its working directory.
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct Record {
  uint64_t start;
  uint64_t end;
  int32_t function;
  int32_t peer;
  int32_t tag;
  int32_t count;
};

enum { kWindowBytes = 1 << 20 };

static struct Record* window;
static struct Record* next;
static struct Record* limit;

static inline uint64_t ticks(void) {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
#endif
}

static void move_window(void) {
  static int fd = -1;
  static off_t offset;
  if (fd < 0) {
    char name[64];
    snprintf(name, sizeof name, "bare-%d.log", getpid());
    fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
  }
  if (window != NULL) munmap(window, kWindowBytes);
  if (posix_fallocate(fd, offset, kWindowBytes) != 0) abort();
  window = mmap(NULL, kWindowBytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
  if (window == MAP_FAILED) abort();
  offset += kWindowBytes;
  next = window;
  limit = window + kWindowBytes / sizeof *window;
}

#define RECORD(function, peer, tag, count, call)                       \
  const uint64_t start = ticks();                                      \
  const int result = call;                                             \
  const uint64_t end = ticks();                                        \
  if (next == limit) move_window();                                    \
  *next++ = (struct Record){start, end, (function), peer, tag, count}; \
  return result

int MPI_Send(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  RECORD(1, peer, tag, count, PMPI_Send(data, count, type, peer, tag, comm));
}

int MPI_Recv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  RECORD(2, peer, tag, count, PMPI_Recv(data, count, type, peer, tag, comm, status));
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
  RECORD(3, peer, tag, count, PMPI_Isend(data, count, type, peer, tag, comm, request));
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
  RECORD(4, peer, tag, count, PMPI_Irecv(data, count, type, peer, tag, comm, request));
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[]) {
  RECORD(5, 0, 0, count, PMPI_Waitall(count, requests, statuses));
}
