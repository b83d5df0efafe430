! The constructs as Flang emits them.
! REQUIRES: flang
! RUN: %check-openmp %s O0,O2

#include "check.inc"

module cases
  use omp_lib
  implicit none
  type scratch
    real(8), allocatable :: work(:)
  end type
  real(8) :: kept
  !$omp threadprivate(kept)
contains
  real(8) function schedules(x, n) result(total)
    integer, value :: n
    real(8) :: x(n), a(n), b(3, n / 3)
    integer :: i, j
    total = 0
    !$omp parallel if(n > 2)
    !$omp do schedule(dynamic, 2)
    do i = n, 1, -1
      a(i) = x(i) * x(mod(i, n) + 1)
    end do
    !$omp do collapse(2) schedule(static)
    do j = 1, n / 3
      do i = 1, 3
        b(i, j) = sin(a(i + j)) * x(1)
      end do
    end do
    !$omp do schedule(guided) reduction(+:total)
    do j = 1, n / 3
      total = total + sum(b(:, j)**2)
    end do
    !$omp end do nowait
    !$omp end parallel
  end function

  real(8) function reductions(x, n)
    integer, value :: n
    real(8) :: x(n), total, factor, least, most, bins(3)
    real(8), allocatable :: more(:)
    integer :: i
    total = x(1); factor = x(2); least = 9; most = -9; bins = x(3)
    more = x(1:2)
    !$omp parallel do reduction(+:total, bins, more) reduction(*:factor) &
    !$omp reduction(min:least) reduction(max:most)
    do i = 1, n
      total = total + x(i)**2
      factor = factor * x(i)
      least = min(least, 2 * x(i))
      most = max(most, x(i))
      bins(mod(i, 3) + 1) = bins(mod(i, 3) + 1) + sin(x(i))
      more(mod(i, 2) + 1) = more(mod(i, 2) + 1) + cos(x(i))
    end do
    reductions = total + factor + least * most + product(bins) + product(more)
  end function

  real(8) function clauses(x, n)
    integer, value :: n
    real(8) :: x(n), scale, last, own, table(2)
    real(8), allocatable :: work(:)
    type(scratch) :: s
    integer :: i
    scale = x(1) * x(2); table = x(3:4)
    allocate(work(2), s%work(3))
    !$omp parallel do simd firstprivate(scale, table) private(own, work, s) lastprivate(last) &
    !$omp num_threads(3)
    do i = 1, n
      own = x(i) * scale
      s%work(:) = own
      work = s%work(2:) * table
      last = work(mod(i, 2) + 1)
      x(i) = last * own
    end do
    clauses = last
  end function

  real(8) function blocks(x, n) result(total)
    integer, value :: n
    real(8) :: x(n), a, b, c, own, factor, state
    integer :: i
    total = 0; factor = 1; state = 1
    kept = x(5)
    !$omp parallel private(own) copyin(kept)
    !$omp single
    a = x(1) * x(2)
    own = a * x(3)
    !$omp end single copyprivate(own)
    !$omp master
    b = sin(a)
    !$omp end master
    !$omp barrier
    !$omp sections
    !$omp section
    c = a * b
    !$omp section
    x(4) = x(4) * b
    !$omp end sections
    !$omp do ordered schedule(dynamic)
    do i = 1, n
      !$omp critical
      total = total + own * c * x(i) * kept
      !$omp end critical
      !$omp atomic
      factor = factor * x(i)
      !$omp atomic
      a = a + x(i)**2
      !$omp ordered
      state = sin(state) * x(i)
      !$omp end ordered
    end do
    !$omp end parallel
    total = total + factor * a + state
  end function

  subroutine smooth(u, v)
    real(8), intent(in) :: u(:, :)
    real(8), intent(out) :: v(:, :)
    integer :: j
    !$omp do
    do j = 1, size(u, 2)
      v(:, j) = u(:, j) * u(:, max(j - 1, 1)) + norm2(u(:, 1))
    end do
  end subroutine

  real(8) function arrays(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), allocatable :: u(:, :), v(:, :)
    u = reshape(x, [3, n / 3])
    allocate(v, mold=u)
    !$omp parallel
    call smooth(u, v)
    !$omp workshare
    u = u * sin(v)
    !$omp end workshare
    !$omp end parallel
    arrays = sum(u * v)
  end function
end module

program main
  use check
  use cases
  CHECK_DERIVATIVES(schedules, 12)
  CHECK_DERIVATIVES(reductions, 12)
  CHECK_DERIVATIVES(clauses, 12)
  CHECK_DERIVATIVES(blocks, 12)
  CHECK_DERIVATIVES(arrays, 12)
end program
