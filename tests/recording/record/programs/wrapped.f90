! All communication goes through one wrapper, which has two callers.
subroutine mp_sum(x)
  use mpi
  implicit none
  real(8) :: x
  integer :: error
  call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
end subroutine

program wrapped
  use mpi
  real(8) :: x = 1
  call MPI_Init(ierror)
  do i = 1, 6
    call mp_sum(x)
  end do
  call mp_sum(x)
  call MPI_Finalize(ierror)
end program
