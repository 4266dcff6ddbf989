// The loops that bench/run.py times under each tool. usage: calls null|deep|alternating|exchange|ping|empty
// COUNT Rank 0 prints the nanoseconds for one turn of the loop and its peak resident memory in KiB.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static long peak_resident_kib(void) {
  long kib = 0;
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (status != NULL && fgets(line, sizeof line, status) != NULL) sscanf(line, "VmHWM: %ld", &kib);
  if (status != NULL) fclose(status);
  return kib;
}

static void send_to_nobody(long count) {
  double value = 0;
  for (long i = 0; i < count; ++i) MPI_Send(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

// Every call goes down through that many frames of its own, as in an application.
#define FRAME(name, inner)                        \
  __attribute__((noipa)) static void name(void) { \
    inner;                                        \
    __asm__ volatile("");                         \
  }
static const double kNothing = 0;
FRAME(frame_12, MPI_Send(&kNothing, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD))
FRAME(frame_11, frame_12())
FRAME(frame_10, frame_11())
FRAME(frame_9, frame_10())
FRAME(frame_8, frame_9())
FRAME(frame_7, frame_8())
FRAME(frame_6, frame_7())
FRAME(frame_5, frame_6())
FRAME(frame_4, frame_5())
FRAME(frame_3, frame_4())
FRAME(frame_2, frame_3())
FRAME(frame_1, frame_2())

static void send_from_deep(long count) {
  for (long i = 0; i < count; ++i) frame_1();
}

// The same depth, from 1,024 contexts in turn that have one return address and one stack pointer.
__attribute__((noipa)) static void branch(int levels, long turn) {
  if (levels == 0) {
    frame_12();
  } else if (turn % 2 == 0) {
    branch(levels - 1, turn / 2);
    __asm__ volatile("# left");
  } else {
    branch(levels - 1, turn / 2);
    __asm__ volatile("# right");
  }
  __asm__ volatile("");
}

static void send_from_many(long count) {
  for (long i = 0; i < count; ++i) branch(10, i);
}

// A rank exchanges with itself, so that no waiting hides the tool's cost.
static void exchange(long count, MPI_Comm alone) {
  double out = 0;
  double in = 0;
  for (long i = 0; i < count; ++i) {
    MPI_Request requests[2];
    MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 7, alone, &requests[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, 0, 7, alone, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
}

// COUNT one-way messages.
static void ping_pong(long count, int rank) {
  double value = 0;
  for (long i = 0; i < count; ++i) {
    if (i % 2 == rank) {
      MPI_Send(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  MPI_Init(&argc, &argv);
  const long count = atol(argv[2]);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm alone;
  MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &alone);

  const double start_ns = now_ns();
  if (strcmp(argv[1], "null") == 0) send_to_nobody(count);
  if (strcmp(argv[1], "deep") == 0) send_from_deep(count);
  if (strcmp(argv[1], "alternating") == 0) send_from_many(count);
  if (strcmp(argv[1], "exchange") == 0) exchange(count, alone);
  if (strcmp(argv[1], "ping") == 0) ping_pong(count, rank);
  const double each_ns = (now_ns() - start_ns) / (double)count;

  if (rank == 0) printf("RESULT %f %ld\n", each_ns, peak_resident_kib());
  MPI_Comm_free(&alone);
  MPI_Finalize();
  return 0;
}
