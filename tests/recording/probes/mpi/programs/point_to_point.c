// Two ranks. Rank 0 sends, and a message with tag N holds N ints. Every receive has room for more.
#include "common.h"

enum { kRoom = 64 };
static int out[kRoom], in[4][kRoom];
static MPI_Request requests[4];

static void sender(void) {
  static char buffer[1 << 16];
  MPI_Buffer_attach(buffer, sizeof buffer);
  MPI_Send(out, 1, MPI_INT, 1, 1, WORLD);
  MPI_Ssend(out, 2, MPI_INT, 1, 2, WORLD);
  MPI_Bsend(out, 3, MPI_INT, 1, 3, WORLD);

  MPI_Barrier(WORLD);
  MPI_Rsend(out, 4, MPI_INT, 1, 4, WORLD);
  MPI_Irsend(out, 5, MPI_INT, 1, 5, WORLD, &requests[0]);
  MPI_Isend(out, 6, MPI_INT, 1, 6, WORLD, &requests[1]);
  MPI_Issend(out, 7, MPI_INT, 1, 7, WORLD, &requests[2]);
  MPI_Ibsend(out, 8, MPI_INT, 1, 8, WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);

  for (int tag = 9; tag <= 11; ++tag) MPI_Send(out, tag, MPI_INT, 1, tag, WORLD);

  MPI_Send_init(out, 12, MPI_INT, 1, 12, WORLD, &requests[0]);
  MPI_Ssend_init(out, 13, MPI_INT, 1, 13, WORLD, &requests[1]);
  MPI_Bsend_init(out, 14, MPI_INT, 1, 14, WORLD, &requests[2]);
  for (int round = 0; round < 3; ++round) {
    MPI_Start(&requests[0]);
    MPI_Startall(2, &requests[1]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  }
  for (int i = 0; i < 3; ++i) MPI_Request_free(&requests[i]);

  void* detached;
  int size;
  MPI_Buffer_detach(&detached, &size);
}

static void receive_probed(void) {
  MPI_Status status;
  MPI_Message message;
  MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
  MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(in[0], kRoom, MPI_INT, &message, MPI_STATUS_IGNORE);

  // After the blocking probe, the first poll is sure to succeed.
  int found = 0;
  MPI_Probe(0, 10, WORLD, &status);
  MPI_Iprobe(0, MPI_ANY_TAG, WORLD, &found, &status);
  CHECK(found && ints_in(&status) == 10);
  MPI_Improbe(0, 10, WORLD, &found, &message, &status);
  CHECK(found);
  MPI_Imrecv(in[0], kRoom, MPI_INT, &message, &requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Recv(in[0], kRoom, MPI_INT, 0, 11, WORLD, MPI_STATUS_IGNORE);
}

static void receiver(void) {
  MPI_Status statuses[4];
  MPI_Recv(in[0], kRoom, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(in[0], kRoom, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, statuses);
  CHECK(statuses[0].MPI_SOURCE == 0 && ints_in(statuses) == 2);
  MPI_Recv(in[0], kRoom, MPI_INT, 0, MPI_ANY_TAG, WORLD, statuses);

  for (int i = 0; i < 2; ++i) MPI_Irecv(in[i], kRoom, MPI_INT, MPI_ANY_SOURCE, 4 + i, WORLD, &requests[i]);
  MPI_Barrier(WORLD);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 3; ++i) MPI_Irecv(in[i], kRoom, MPI_INT, 0, MPI_ANY_TAG, WORLD, &requests[i]);
  MPI_Waitall(3, requests, statuses);
  CHECK(statuses[2].MPI_TAG == 8 && ints_in(&statuses[2]) == 8);

  receive_probed();

  for (int i = 0; i < 3; ++i) {
    MPI_Recv_init(in[i], kRoom, MPI_INT, MPI_ANY_SOURCE, 12 + i, WORLD, &requests[i]);
  }
  for (int round = 0; round < 3; ++round) {
    MPI_Start(&requests[0]);
    MPI_Startall(2, &requests[1]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);  // inactive, so it receives nothing
  for (int i = 0; i < 3; ++i) MPI_Request_free(&requests[i]);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = rank_in(WORLD);
  (rank == 0 ? sender : receiver)();
  MPI_Sendrecv(out, 15 + rank, MPI_INT, 1 - rank, 15 + rank, in[0], kRoom, MPI_INT, MPI_ANY_SOURCE,
               MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv_replace(in[0], 17, MPI_INT, 1 - rank, 17, 1 - rank, 17, WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
