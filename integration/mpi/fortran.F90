! The calls from Fortran, with the checks of Inputs/ranks.h.
! REQUIRES: flang
! RUN: %check-mpi openmpi %s -- -O2
! RUN: %check-mpi mpich %s -- -O0 -g
module mpi
  include 'mpif.h'
end module

module cases
  use enzyme
  use iso_c_binding
  use mpi
  implicit none
  integer, parameter :: n = 12, dp = MPI_DOUBLE_PRECISION, steps = 5
  integer(c_int), bind(c, name='rank') :: rank
  integer(c_int), bind(c, name='size') :: ranks
  integer :: comm
  interface
    integer(c_int) function nextGroups() bind(c, name='nextGroups')
      import
    end function
    integer(c_int) function groupHandle() bind(c, name='groupHandle')
      import
    end function
    subroutine beginCase(x, dx, width) bind(c, name='beginCase')
      import
      real(8) :: x(*), dx(*)
      integer(c_int), value :: width
    end subroutine
    subroutine endCase(line, serial, isReverse, x, dx, width) bind(c, name='endCase')
      import
      type(c_funptr), value :: serial
      real(8) :: x(*), dx(*)
      integer(c_int), value :: line, isReverse, width
    end subroutine
  end interface
contains
  subroutine warp(x)
    real(8) :: x(n)
    x = x + 0.125d0 * x * x
  end subroutine

  integer function beside(distance)
    integer :: distance
    beside = modulo(rank + distance, ranks)
  end function

  subroutine messages(x)
    real(8) :: x(n)
    real(8), allocatable :: ghosts(:)
    integer :: requests(2), status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 2)
    integer :: count, which, e
    call warp(x)
    allocate(ghosts(4))
    call MPI_Irecv(ghosts, 4, dp, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, requests(1), e)
    call MPI_Isend(x, 2, dp, beside(1), 3, comm, requests(2), e)
    call MPI_Waitall(2, requests, statuses, e)
    call MPI_Get_count(statuses(:, 1), dp, count, e)
    x(3) = ghosts(1) * ghosts(count) * statuses(MPI_TAG, 1) / (3 + e)
    call MPI_Barrier(comm, e)
    ! The sections are copied in and out.
    call MPI_Sendrecv(x(1:3:2), 2, dp, beside(-1), 0, x(4:6:2), 2, dp, beside(1), 0, &
                      comm, MPI_STATUS_IGNORE, e)
    call MPI_Irecv(x(7), 1, dp, beside(-1), 1, comm, requests(2), e)
    call MPI_Send(x(8), 1, dp, beside(1), 1, comm, e)
    call MPI_Waitany(2, requests, which, status, e)
    x(7) = x(7) * which
    call MPI_Isend(x(9), 1, dp, beside(1), 2, comm, requests(1), e)
    call MPI_Recv(x(10), 1, dp, status(MPI_SOURCE), 2, comm, status, e)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
    if (requests(1) /= MPI_REQUEST_NULL) stop 1
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
    call warp(x)
  end subroutine

  subroutine messagesSerial(x, y) bind(c)
    real(8) :: x(n, 0:*), y(n)
    y(3) = x(1, beside(-1)) * x(2, beside(-1))
    y(4) = x(1, beside(1))
    y(6) = y(1) * y(2)
    y(7) = 2 * x(8, beside(-1))
    y(10) = x(9, beside(-1))
  end subroutine

  subroutine reductions(x)
    real(8) :: x(n)
    real :: single
    complex(8) :: z
    character(len=2) :: text
    integer :: parity, own, e
    call warp(x)
    ! Its hidden length gives this call another type than the next.
    text = merge('up', 'no', rank == 0)
    call MPI_Bcast(text, 2, MPI_CHARACTER, 0, comm, e)
    if (text == 'up') call MPI_Bcast(x, 1, dp, ranks - 1, comm, e)
    call MPI_Allreduce(MPI_IN_PLACE, x(2), 1, dp, MPI_SUM, comm, e)
    call MPI_Allreduce(x(3), x(4), 1, MPI_REAL8, MPI_MAX, comm, e)
    call MPI_Reduce(x(5), x(6), 1, dp, MPI_MIN, 0, comm, e)
    call MPI_Allreduce(real(x(7)), single, 1, MPI_REAL, MPI_SUM, comm, e)
    x(7) = single
    call MPI_Comm_rank(comm, own, e)
    call MPI_Comm_split(comm, mod(own, 2), own, parity, e)
    call MPI_Allreduce(cmplx(x(8), x(9), 8), z, 1, MPI_DOUBLE_COMPLEX, MPI_SUM, parity, e)
    call MPI_Comm_free(parity, e)
    x(8) = aimag(z * z) * merge(1, 0, MPI_Wtime() >= 0 .and. parity == MPI_COMM_NULL)
    call warp(x)
  end subroutine

  subroutine reductionsSerial(x, y) bind(c)
    real(8) :: x(n, 0:ranks - 1), y(n)
    y(1) = x(1, ranks - 1)
    y(2) = sum(x(2, :))
    y(4) = maxval(x(3, :))
    if (rank == 0) y(6) = minval(x(5, :))
    y(7) = sum(x(7, :))
    y(8) = 2 * sum(x(8, mod(rank, 2)::2)) * sum(x(9, mod(rank, 2)::2))
  end subroutine

  subroutine blocks(x)
    real(8) :: x(n), all(ranks)
    integer :: row, e
    call warp(x)
    call MPI_Gather(x, 1, dp, all, 1, dp, 0, comm, e)
    if (rank == 0) all = all(ranks:1:-1)
    call MPI_Scatter(all, 1, dp, x, 1, dp, 0, comm, e)
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, x(5), 1, dp, comm, e)
    all = x(9:8 + ranks)
    call MPI_Alltoall(all, 1, dp, x(9), 1, dp, comm, e)
    call MPI_Type_vector(2, 1, 2, dp, row, e)
    call MPI_Type_commit(row, e)
    call MPI_Bcast(x(2), 1, row, 0, comm, e)
    call MPI_Type_free(row, e)
    call warp(x)
  end subroutine

  subroutine blocksSerial(x, y) bind(c)
    real(8) :: x(n, 0:ranks - 1), y(n)
    integer :: r
    y(1) = x(1, ranks - 1 - rank)
    y(2:4:2) = x(2:4:2, 0)
    y(5:4 + ranks) = [(x(5 + r, r), r = 0, ranks - 1)]
    y(9:8 + ranks) = x(9 + rank, :)
  end subroutine

  subroutine stepped(x)
    real(8) :: x(n), ghost
    integer :: t, count, request, e
    call warp(x)
    do t = 1, steps
      call enzyme_checkpoint(1 + rank)
      call MPI_Comm_size(comm, count, e)
      call MPI_Irecv(ghost, 1, dp, beside(-1), t, comm, request, e)
      call MPI_Send(x, 1, dp, beside(1), t, comm, e)
      call MPI_Wait(request, MPI_STATUS_IGNORE, e)
      x(1) = x(1) + sin(x(1) * ghost) / (3 + count)
    end do
    call warp(x)
  end subroutine

  subroutine steppedSerial(x, y) bind(c)
    real(8) :: x(n, 0:ranks - 1), y(n), state(ranks)
    integer :: t
    state = x(1, :)
    do t = 1, steps
      state = state + sin(state * [state(ranks), state(:ranks - 1)]) / (3 + ranks)
    end do
    y(1) = state(rank + 1)
  end subroutine
end module

#define CHECK(f, serial) \
  call beginCase(x, dx, 1); call enzyme_autodiff(f, x, dx); \
  call endCase(__LINE__, c_funloc(serial), 1, x, dx, 1); \
  call beginCase(x, dx, 1); call enzyme_fwddiff(f, x, dx); \
  call endCase(__LINE__, c_funloc(serial), 0, x, dx, 1)

program main
  use cases
  real(8) :: x(n), dx(n)
  do while (nextGroups() /= 0)
    comm = groupHandle()
    CHECK(messages, messagesSerial)
    CHECK(reductions, reductionsSerial)
    CHECK(blocks, blocksSerial)
    CHECK(stepped, steppedSerial)
  end do
end program
