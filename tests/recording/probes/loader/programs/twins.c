// Two plug-ins, with and without SECOND, that have the same instructions and different lines.
#include <mpi.h>

#ifndef SECOND
void run(void) { MPI_Barrier(MPI_COMM_SELF); }                                 // first's run
__attribute__((constructor)) void start(void) { MPI_Barrier(MPI_COMM_SELF); }  // first's start
#else
void run(void) { MPI_Barrier(MPI_COMM_SELF); }                                 // second's run
__attribute__((constructor)) void start(void) { MPI_Barrier(MPI_COMM_SELF); }  // second's start
#endif
