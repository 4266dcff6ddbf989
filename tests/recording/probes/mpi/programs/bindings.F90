! Two ranks. -DMPIF_H, -DUSE_MPI or -DUSE_MPI_F08 chooses the binding.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program bindings
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef MPIF_H
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: reversed
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Datatype) :: triple
  HANDLE(MPI_File) :: file
  integer :: rank, error, sent(16), received(16), total(2)
  integer(MPI_OFFSET_KIND) :: offset
  logical :: found

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, error)
  sent = rank + 1
  if (rank == 0) then
    call MPI_Send(sent, 5, MPI_INTEGER, 0, 7, reversed, error)
  else
    call MPI_Recv(received, 16, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE, error)
  end if

  call MPI_Type_contiguous(3, MPI_INTEGER, triple, error)
  call MPI_Type_commit(triple, error)
  call MPI_Irecv(received, 16, MPI_INTEGER, MPI_ANY_SOURCE, 8, reversed, requests(1), error)
  call MPI_Isend(sent, 2, triple, rank, 8, reversed, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Iprobe(MPI_ANY_SOURCE, 9, reversed, found, MPI_STATUS_IGNORE, error)

  total = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 2, MPI_INTEGER, MPI_SUM, reversed, error)
  if (any(total /= 3)) error stop 'wrong sum'
  total = rank + 1
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, total, 1, MPI_INTEGER, MPI_COMM_WORLD, error)
  if (any(total /= [1, 2])) error stop 'wrong blocks'

  offset = 16 * rank
  call MPI_File_open(reversed, 'fortran.bin', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_set_view(file, offset, MPI_INTEGER, MPI_INTEGER, 'native', MPI_INFO_NULL, error)
  call MPI_File_write_all(file, sent, 4, MPI_INTEGER, MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  call MPI_Barrier(reversed, error)
  call MPI_Finalize(error)
end program
