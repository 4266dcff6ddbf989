// Rank 0 sends to rank 1, whose buffers are larger than the messages. With an argument, it computes first.
#include <mpi.h>
#include <time.h>

int main(int argc, char** argv) {
  static double data[100000];
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Datatype scattered;
  MPI_Type_vector(30, 1, 2, MPI_DOUBLE, &scattered);
  MPI_Type_commit(&scattered);
  MPI_Request request;
  if (rank == 0) {
    while (argc > 1 && clock() < CLOCKS_PER_SEC) continue;
    for (int i = 0; i < 10; ++i) MPI_Send(data, 5, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD);
    MPI_Isend(data, 50000, MPI_DOUBLE, 1, 2, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Ssend(data, 1, scattered, 1, 3, MPI_COMM_WORLD);
  } else {
    for (int i = 0; i < 10; ++i) MPI_Recv(data, 100, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(data, 100000, MPI_DOUBLE, 0, 2, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    int found;
    for (int i = 0; i < 1000; ++i) MPI_Iprobe(0, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Recv(data, 100, MPI_DOUBLE, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Type_free(&scattered);
  MPI_Finalize();
  return 0;
}
