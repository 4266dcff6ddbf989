// Three ranks pass messages round a ring, with one of everything that an exporter treats specially.
#include <mpi.h>
#include <stdlib.h>

enum { kRounds = 20, kPolls = 1000, kGrowthBytes = 64 << 20 };

static int on_delete(MPI_Comm comm, int key, void* value, void* state) {
  char* pages = malloc(kGrowthBytes);
  for (volatile char* page = pages; page < pages + kGrowthBytes; page += 4096) *page = 1;
  free(pages);
  return MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int next = (rank + 1) % 3;
  const int previous = (rank + 2) % 3;

  MPI_Datatype pair;
  MPI_Type_contiguous(2, MPI_INT, &pair);
  MPI_Type_set_name(pair, "it's \"a\" <pair>\033\xff");
  MPI_Type_commit(&pair);
  int out[2 * kRounds] = {0};
  int in[2 * kRounds];
  for (int round = 1; round <= kRounds; ++round) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(in, kRounds, pair, MPI_ANY_SOURCE, round, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, round, pair, next, round, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
  }
  MPI_Type_free(&pair);

  int found = 0;
  for (int i = 0; i < kPolls; ++i) MPI_Iprobe(previous, 999, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);

  MPI_Comm copy;
  int key = 0;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
  MPI_Comm_set_attr(copy, key, NULL);
  MPI_Comm_free(&copy);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
