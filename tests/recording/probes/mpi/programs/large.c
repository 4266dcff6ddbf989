// Two ranks. Rank 0 sends more than 4 GiB, from and into one small piece of memory that is mapped many times.
#define _GNU_SOURCE
#include <sys/mman.h>
#include <unistd.h>

#include "common.h"

enum { kPiece = 4 << 20, kPieces = 1025 };

static char* map_repeatedly(void) {
  const int memory = memfd_create("piece", 0);
  char* start = mmap(NULL, (size_t)kPiece * kPieces, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory >= 0 && ftruncate(memory, kPiece) == 0 && start != MAP_FAILED);
  for (size_t i = 0; i < kPieces; ++i) {
    CHECK(mmap(start + i * kPiece, kPiece, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memory, 0) !=
          MAP_FAILED);
  }
  return start;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = rank_in(WORLD);
  char* buffer = map_repeatedly();
  MPI_Datatype piece;
  MPI_Type_contiguous(kPiece, MPI_BYTE, &piece);
  MPI_Type_commit(&piece);
  if (rank == 0) MPI_Send(buffer, kPieces, piece, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(buffer, kPieces, piece, 0, 0, WORLD, MPI_STATUS_IGNORE);
#if HAS_LARGE_COUNTS
  MPI_Request request;
  if (rank == 0) MPI_Isend_c(buffer, 3, MPI_INT, 1, 0, WORLD, &request);
  if (rank == 1) MPI_Irecv_c(buffer, (MPI_Count)1 << 30, MPI_INT, 0, 0, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Allgatherv_c(MPI_IN_PLACE, 0, MPI_INT, buffer, (MPI_Count[]){2, 3}, (MPI_Aint[]){0, 8}, MPI_INT, WORLD);
  MPI_Bcast_c(buffer, (MPI_Count)kPiece * kPieces, MPI_BYTE, 0, MPI_COMM_SELF);
#endif
  MPI_Finalize();
}
