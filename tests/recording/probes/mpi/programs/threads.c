// Two ranks of four threads. Thread N has a communicator of its own and a type of N ints, which it makes
// anew for each round, so that the threads are given each other's handles.
#include <pthread.h>

#include "common.h"

enum { kThreads = 4, kRounds = 10, kBatch = 40 };
static MPI_Comm comms[kThreads];

static void* exchange(void* argument) {
  const int thread = (int)((MPI_Comm*)argument - comms), other = 1 - rank_in(WORLD);
  int out[kThreads] = {0}, in[kBatch][16];
  MPI_Request requests[2 * kBatch];
  for (int round = 0; round < kRounds; ++round) {
    MPI_Datatype type;
    MPI_Type_contiguous(thread + 1, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < kBatch; ++i) {
      MPI_Irecv(in[i], 16, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[thread], &requests[2 * i]);
      MPI_Isend(out, 1, type, other, thread + 1, comms[thread], &requests[2 * i + 1]);
    }
    MPI_Waitall(2 * kBatch, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&type);
  }
  MPI_Comm_free(&comms[thread]);
  return NULL;
}

int main(int argc, char** argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  CHECK(provided == MPI_THREAD_MULTIPLE);
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) MPI_Comm_dup(WORLD, &comms[i]);
  for (int i = 0; i < kThreads; ++i) CHECK(pthread_create(&threads[i], NULL, exchange, &comms[i]) == 0);
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  MPI_Finalize();
}
