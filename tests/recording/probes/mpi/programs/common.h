#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// Open MPI 5 has most of MPI 4 but not its large counts, and so calls itself 3.1.
#define HAS_MPI_4 (MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5)
#define HAS_LARGE_COUNTS (MPI_VERSION >= 4)
#define WORLD MPI_COMM_WORLD

// GCC takes MPICH's small constant pointers, such as MPI_STATUSES_IGNORE, for empty arrays.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif

#define CHECK(condition)                                                     \
  do {                                                                       \
    if (!(condition)) {                                                      \
      fprintf(stderr, "%s:%d: false: %s\n", __FILE__, __LINE__, #condition); \
      exit(1);                                                               \
    }                                                                        \
  } while (0)

static inline int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static inline int ints_in(const MPI_Status* status) {
  int count = 0;
  MPI_Get_count(status, MPI_INT, &count);
  return count;
}

// All ranks in the opposite order, so that a rank that goes untranslated shows.
static inline MPI_Comm reversed_world(void) {
  MPI_Comm comm;
  MPI_Comm_split(WORLD, 0, -rank_in(WORLD), &comm);
  return comm;
}
