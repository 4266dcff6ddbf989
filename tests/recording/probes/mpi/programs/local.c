// One rank: MPI_PROC_NULL, derived types and empty polls.
#include "common.h"

static int out[64], in[64];

static void talk_to_nobody(void) {
  MPI_Request requests[3];
  MPI_Message message;
  MPI_Send(out, 8, MPI_INT, MPI_PROC_NULL, 1, WORLD);
  MPI_Recv(in, 8, MPI_INT, MPI_PROC_NULL, 1, WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv_replace(in, 8, MPI_INT, MPI_PROC_NULL, 1, MPI_PROC_NULL, 1, WORLD, MPI_STATUS_IGNORE);
  MPI_Isend(out, 8, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[0]);
  MPI_Irecv(in, 8, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[1]);
  MPI_Recv_init(in, 8, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[2]);
  MPI_Start(&requests[2]);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  MPI_Request_free(&requests[2]);
  MPI_Mprobe(MPI_PROC_NULL, 1, WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(in, 8, MPI_INT, &message, MPI_STATUS_IGNORE);
}

static void exchange_two(MPI_Datatype type) {
  MPI_Sendrecv(out, 2, type, 0, 0, in, 64, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

// The libraries give a freed type's handle to the next type.
static void use_derived_types(void) {
  MPI_Datatype type, copy;
  for (int blocks = 2; blocks <= 4; ++blocks) {
    MPI_Type_vector(blocks, 1, 3, MPI_INT, &type);
    MPI_Type_commit(&type);
    exchange_two(type);
    MPI_Type_free(&type);
  }
  MPI_Type_contiguous(5, MPI_INT, &type);
  MPI_Type_set_name(type, "five");
  MPI_Type_commit(&type);
  exchange_two(type);
  MPI_Type_free(&type);
  MPI_Type_dup(MPI_INT, &copy);
  exchange_two(copy);
  MPI_Type_free(&copy);
}

static void poll_in_vain(void) {
  MPI_Request request;
  int flag, index;
  MPI_Irecv(in, 1, MPI_INT, 0, 99, WORLD, &request);
  for (int i = 0; i < 5000; ++i) MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  for (int i = 0; i < 3000; ++i) {
    MPI_Testany(1, &request, &index, &flag, MPI_STATUS_IGNORE);
    MPI_Iprobe(0, 98, WORLD, &flag, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(WORLD);
  for (int i = 0; i < 70; ++i) MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 80; ++i) MPI_Testsome(1, &request, &flag, &index, MPI_STATUSES_IGNORE);
  MPI_Message message;
  for (int i = 0; i < 90; ++i) MPI_Improbe(0, 98, WORLD, &flag, &message, MPI_STATUS_IGNORE);
  for (int i = 0; i < 100; ++i) MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
  MPI_Cancel(&request);
  MPI_Status status;
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &flag);
  CHECK(flag);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  talk_to_nobody();
  use_derived_types();
  poll_in_vain();
  MPI_Finalize();
}
