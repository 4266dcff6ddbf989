program controlled
  use mpi
  implicit none
  integer :: error
  call MPI_Init(error)
  call MPI_Pcontrol(0)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Pcontrol(1)
  call MPI_Finalize(error)
end program
