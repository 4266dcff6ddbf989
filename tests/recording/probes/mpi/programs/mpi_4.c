// Two ranks: the messages that MPI 4 added.
#include "common.h"

static int out[64], in[64];

static void send_partitions(int rank) {
  MPI_Request request;
  if (rank == 0) {
    MPI_Psend_init(out, 4, 3, MPI_INT, 1, 7, WORLD, MPI_INFO_NULL, &request);
  } else {
    MPI_Precv_init(in, 4, 3, MPI_INT, 0, 7, WORLD, MPI_INFO_NULL, &request);
  }
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&request);
    if (rank == 0) {
      MPI_Pready(0, request);
      MPI_Pready_range(1, 2, request);
      MPI_Pready_list(1, (int[]){3}, request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
}

static void exchange(int other, int count, int room, int source, int tag) {
  MPI_Request request;
  MPI_Isendrecv(out, count, MPI_INT, other, 5, in, room, MPI_INT, source, tag, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = rank_in(WORLD), other = 1 - rank;
  send_partitions(rank);
  exchange(other, 3, 3, other, 5);
  exchange(other, 4, 64, MPI_ANY_SOURCE, MPI_ANY_TAG);
  exchange(other, 0, 64, other, 5);
  MPI_Request request;
  MPI_Isendrecv_replace(in, 6, MPI_INT, other, 6, other, 6, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
