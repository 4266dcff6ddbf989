// An MPI library with an ABI of its own, which says what it was called with. Built with -DPROGRAM, this is
// instead a program that uses it.
#include <stdio.h>

int MPI_Init(int* argc, char*** argv);
int MPI_Sendrecv(long, long, long, long, long, long, long, long, long, long, long, long);
int MPI_Finalize(void);

#ifdef PROGRAM

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int i = 0; i < 2; ++i) printf("returned %d\n", MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
  return MPI_Finalize();
}

#else

int PMPI_Init(int* argc, char*** argv) { return puts("init") < 0; }
int MPI_Init(int* argc, char*** argv) { return PMPI_Init(argc, argv); }
int MPI_Finalize(void) { return puts("finalize") < 0; }

int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,
                 long l) {
  printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld\n", a, b, c, d, e, f, g, h, i, j, k, l);
  return 77;
}

#endif
