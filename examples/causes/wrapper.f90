! All of MPI goes through one wrapper, as in most large programs, so the line of the late call says nothing.
! Only chemistry is uneven.
module model
  use mpi
  implicit none
  real(8), volatile :: energy = 0
contains
  subroutine mp_sum(value)
    real(8), intent(inout) :: value
    integer :: error
    call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  end subroutine

  subroutine dynamics(cells)
    integer, intent(in) :: cells
    integer :: i
    real(8) :: total
    do i = 1, cells; energy = energy + i; end do
    total = energy
    call mp_sum(total)
  end subroutine

  subroutine chemistry(cells)
    integer, intent(in) :: cells
    integer :: i
    real(8) :: total
    do i = 1, cells; energy = energy + 2 * i; end do  ! the cause
    total = energy
    call mp_sum(total)
  end subroutine
end module

program wrapper
  use model
  implicit none
  integer :: rank, step, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do step = 1, 50
    call dynamics(2000000)
    call chemistry(merge(4000000, 1000, rank == 1))
  end do
  call MPI_Finalize(error)
end program
