// Heat flow along a rod, split over the ranks. It has a fault for Strait to find: the last rank also takes
// the cells that are left over, and there are many, so the others spend most of each step waiting for it.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSteps = 300, kBlock = 100000, kLeftOver = 300000, kHalo = 512 };

static void exchange(double* cells, int count, int left, int right) {
  MPI_Request requests[4];
  MPI_Irecv(cells, kHalo, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(cells + kHalo + count, kHalo, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(cells + count, kHalo, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(cells + kHalo, kHalo, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
  MPI_Status statuses[4];
  MPI_Waitall(4, requests, statuses);
}

static double relax(double* cells, int count) {
  double heat = 0;
  for (int i = kHalo; i < kHalo + count; ++i) {
    cells[i] = 0.25 * cells[i - 1] + 0.5 * cells[i] + 0.25 * cells[i + 1];
    heat += cells[i];
  }
  return heat;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int count = rank == size - 1 ? kBlock + kLeftOver : kBlock;
  const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;

  double* cells = calloc((size_t)count + 2 * kHalo, sizeof *cells);
  if (cells == NULL) MPI_Abort(MPI_COMM_WORLD, 1);
  for (int i = 0; i < count; ++i) cells[kHalo + i] = 20 + rank;

  double total_heat = 0;
  for (int step = 0; step < kSteps; ++step) {
    exchange(cells, count, left, right);
    const double heat = relax(cells, count);
    MPI_Allreduce(&heat, &total_heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("heat after %d steps: %.1f\n", kSteps, total_heat);

  free(cells);
  MPI_Finalize();
  return 0;
}
