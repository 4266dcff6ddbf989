! Rank 0 alone writes a table as text in each step.
program formatted
  use mpi
  implicit none
  integer :: rank, step, row, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  open(10, file='/dev/null')
  do step = 1, 10
    if (rank == 0) then
      do row = 1, 60000
        write(10, *) row * 1.5d0
      end do
    end if
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end program
