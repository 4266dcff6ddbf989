// Rank 0 pauses. What it makes or starts meanwhile is used afterwards, and the other way round.
#include <mpi.h>
#include <strait/regions.h>

int main(int argc, char** argv) {
  int rank = 0;
  int data[6] = {0};
  MPI_Comm reversed;
  MPI_Datatype triple;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    MPI_Send(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Irecv(data + 3, 2, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    strait_pause();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Send(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(data, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  MPI_Type_contiguous(3, MPI_INT, &triple);
  MPI_Type_commit(&triple);
  MPI_Barrier(MPI_COMM_WORLD);
  strait_resume();
  if (rank == 0) {
    MPI_Send(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Ssend(data, 2, triple, 0, 0, reversed);
  } else {
    MPI_Recv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(data, 2, triple, 1, 0, reversed, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  strait_pause();
  MPI_Finalize();
}
