// The loops that bench/run.py times under each tool. usage: calls null|exchange|ping|empty COUNT
// Rank 0 prints the nanoseconds for one turn of the loop and its peak resident memory in KiB.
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
  if (strcmp(argv[1], "exchange") == 0) exchange(count, alone);
  if (strcmp(argv[1], "ping") == 0) ping_pong(count, rank);
  const double each_ns = (now_ns() - start_ns) / (double)count;

  if (rank == 0) printf("RESULT %f %ld\n", each_ns, peak_resident_kib());
  MPI_Comm_free(&alone);
  MPI_Finalize();
  return 0;
}
