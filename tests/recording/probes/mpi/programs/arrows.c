// Three ranks. Every message has a length of its own, which shows whether an arrow joins the right two calls.
#include "common.h"

static int out[64], in[4][64];

static void send_ints(int count, int to, int tag, MPI_Comm comm) {
  MPI_Send(out, count, MPI_INT, to, tag, comm);
}

static void send_from_rank_0(MPI_Comm copy, MPI_Comm reversed) {
  for (int count = 1; count <= 4; ++count) send_ints(count, 2, 0, WORLD);
  send_ints(5, 2, 1, WORLD);
  send_ints(6, 2, 1, copy);
  send_ints(7, 0, 1, reversed);
  send_ints(8, 2, 2, WORLD);
  send_ints(9, 2, 3, WORLD);
  for (int count = 10; count <= 14; ++count) send_ints(count, 2, 4, WORLD);
}

static void receive_now(int tag, MPI_Comm comm) {
  MPI_Recv(in[3], 64, MPI_INT, MPI_ANY_SOURCE, tag, comm, MPI_STATUS_IGNORE);
}

static void receive_on_rank_2(MPI_Comm copy, MPI_Comm reversed) {
  MPI_Request requests[3];
  // These complete in the opposite of the order in which they were posted.
  for (int i = 0; i < 3; ++i) MPI_Irecv(in[i], 64, MPI_INT, 0, i == 1 ? MPI_ANY_TAG : 0, WORLD, &requests[i]);
  receive_now(0, WORLD);
  for (int i = 2; i >= 0; --i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);

  receive_now(1, reversed);
  receive_now(1, copy);
  receive_now(1, WORLD);
  receive_now(3, WORLD);
  for (int i = 0; i < 3; ++i) receive_now(2, WORLD);  // two of them from rank 1

  // A matched probe takes its message ahead of a receive that runs before MPI_Mrecv does.
  MPI_Message message;
  MPI_Mprobe(0, 4, WORLD, &message, MPI_STATUS_IGNORE);
  receive_now(4, WORLD);
  MPI_Mrecv(in[0], 64, MPI_INT, &message, MPI_STATUS_IGNORE);

  // A persistent receive is posted when it is started.
  MPI_Recv_init(in[0], 64, MPI_INT, 0, 4, WORLD, requests);
  receive_now(4, WORLD);
  MPI_Start(requests);
  receive_now(4, WORLD);
  MPI_Wait(requests, MPI_STATUS_IGNORE);
  MPI_Request_free(requests);
}

// A freed receive still takes a message, and no call says so.
static void lose_a_receive(int rank) {
  MPI_Request request;
  if (rank == 2) MPI_Irecv(in[0], 64, MPI_INT, 0, 5, WORLD, &request);
  if (rank == 2) MPI_Request_free(&request);
  MPI_Barrier(WORLD);
  for (int count = 30; rank == 0 && count <= 31; ++count) send_ints(count, 2, 5, WORLD);
  if (rank == 2) receive_now(5, WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = rank_in(WORLD);
  MPI_Comm copy, reversed = reversed_world();
  MPI_Comm_dup(WORLD, &copy);
  if (rank == 0) send_from_rank_0(copy, reversed);
  for (int count = 15; rank == 1 && count <= 16; ++count) send_ints(count, 2, 2, WORLD);
  if (rank == 2) receive_on_rank_2(copy, reversed);
  lose_a_receive(rank);
  MPI_Finalize();
}
