// Equal arithmetic between reductions, but for the last rank, which does FACTOR times as much.
// With -fopenmp, every thread of a rank does that arithmetic.
// With FACTOR 0 the last rank sleeps instead, while two threads of its own compute for nobody.
// usage: crowded FACTOR
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { kSteps = 60, kTerms = 400000 };

static void compute(int terms) {
  volatile double value = 1;
  for (int i = 0; i < terms; ++i) value = value * 1.0000001 + 1e-9;
}

static void* compute_for_ever(void* unused) {
  for (;;) compute(kTerms);
  return unused;
}

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  int size = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int terms = rank == size - 1 ? atoi(argv[1]) * kTerms : kTerms;
  pthread_t helper;
  for (int i = 0; i < 2 && terms == 0; ++i) pthread_create(&helper, NULL, compute_for_ever, NULL);
  for (int step = 0; step < kSteps; ++step) {
    if (terms == 0) usleep(30000);
#ifdef _OPENMP
#pragma omp parallel
#endif
    compute(terms);
    double sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
