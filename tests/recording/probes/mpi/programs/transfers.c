// Two ranks: one-sided accesses by rank 0 to rank 1, and file I/O by both.
// An argument leaves out MPI_File_iread_at_all, which crashes in Open MPI's copy of ROMIO.
#include "common.h"

static int out[64], in[64];

// The window's ranks are the world's reversed.
static void access_passively(MPI_Win window) {
  MPI_Request requests[4];
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Get_accumulate(out, 4, MPI_INT, in, 4, MPI_INT, 0, 0, 4, MPI_INT, MPI_SUM, window);
  MPI_Win_flush(0, window);
  MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, in, 5, MPI_INT, 0, 0, 5, MPI_INT, MPI_NO_OP, window);
  MPI_Fetch_and_op(out, &in[8], MPI_INT, 0, 8, MPI_SUM, window);
  MPI_Compare_and_swap(out, &out[1], &in[9], MPI_INT, 0, 9, window);
  MPI_Rput(out, 6, MPI_INT, 0, 10, 6, MPI_INT, window, &requests[0]);
  MPI_Rget(&in[10], 7, MPI_INT, 0, 20, 7, MPI_INT, window, &requests[1]);
  MPI_Raccumulate(out, 8, MPI_INT, 0, 30, 8, MPI_INT, MPI_SUM, window, &requests[2]);
  MPI_Rget_accumulate(out, 9, MPI_INT, &in[20], 9, MPI_INT, 0, 40, 9, MPI_INT, MPI_SUM, window, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  MPI_Win_unlock(0, window);
}

static void use_window(int rank) {
  MPI_Win window;
  int* base;
  MPI_Win_allocate(sizeof in, sizeof(int), MPI_INFO_NULL, reversed_world(), &base, &window);
  MPI_Win_fence(0, window);
  if (rank == 0) {
    MPI_Put(&(int){42}, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Put(out, 9, MPI_INT, MPI_PROC_NULL, 0, 9, MPI_INT, window);
    MPI_Get(in, 2, MPI_INT, 0, 10, 2, MPI_INT, window);
    MPI_Accumulate(out, 3, MPI_INT, 0, 20, 3, MPI_INT, MPI_SUM, window);
  }
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  if (rank == 0) access_passively(window);
  MPI_Win_free(&window);
}

// Leaves a file of 64 ints.
static void write_file(MPI_File file, int rank) {
  MPI_Request request;
  const MPI_Offset mine = 128 * rank;
  MPI_File_write_ordered(file, out, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_write_at_all(file, mine, out, 32, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_seek(file, mine, MPI_SEEK_SET);
  MPI_File_write(file, out, 2, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iwrite_at(file, mine + 16, out, 3, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_write_all_begin(file, out, 4, MPI_INT);
  MPI_File_write_all_end(file, out, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
}

static void read_file(MPI_File file, int with_iread_at_all) {
  MPI_Request request;
  MPI_File_read_at(file, 256 - 20, in, 64, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_read_at(file, 256, in, 64, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_read_all(file, in, 6, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iread_at(file, 4, in, 7, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (with_iread_at_all) MPI_File_iread_at_all(file, 4, in, 8, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_read_at_all_begin(file, 0, in, 9, MPI_INT);
  MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = rank_in(WORLD);
  use_window(rank);
  MPI_File file;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(WORLD, "data.bin", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  write_file(file, rank);
  MPI_Barrier(WORLD);
  read_file(file, argc == 1);
  MPI_File_close(&file);
  MPI_Finalize();
}
