// Runs LAMMPS's loop on two ranks, in turns (turns.py). Its arguments are the input, the cells along an edge,
// and the two pipes. Between turns both ranks sleep, so that another copy has the cores.
#include <mpi.h>
#include <stdio.h>
#include <sys/stat.h>

void* lammps_open_no_mpi(int argc, char** argv, void** unused);
char* lammps_command(void* lammps, const char* command);

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char* words[] = {"lmp", "-log", "none", "-screen", "none", "-var", "steps", "0", "-var", "cells", argv[2]};
  void* lammps = lammps_open_no_mpi(sizeof words / sizeof *words, words, NULL);
  char command[4096];
  snprintf(command, sizeof command, "include '%s'", argv[1]);
  lammps_command(lammps, command);

  mkfifo("relay", 0600);
  FILE* turns = fopen(rank == 0 ? argv[3] : "relay", "r");
  FILE* relay = rank == 0 ? fopen("relay", "w") : NULL;
  FILE* results = rank == 0 ? fopen(argv[4], "w") : NULL;
  for (long steps = 0; fscanf(turns, "%ld", &steps) == 1;) {
    if (rank == 0) {
      fprintf(relay, "%ld\n", steps);
      fflush(relay);
    }
    snprintf(command, sizeof command, "run %ld pre no post no", steps);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    lammps_command(lammps, command);
    if (rank != 0) continue;
    fprintf(results, "%f 0\n", (MPI_Wtime() - start) * 1e9 / steps);
    fflush(results);
  }
  if (rank == 0) fclose(relay);
  return MPI_Finalize();
}
