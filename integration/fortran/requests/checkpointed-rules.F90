! Steps that call procedures with rules, and inactive ones.
! RUN: %check-fortran --skip O1 --skip O3 %s
#include "check.inc"

module model
  use enzyme
  use iso_c_binding
  implicit none
  real(8), parameter :: h = 0.125d0
  integer, parameter :: length = 13
  integer :: snapshots, solves = 0, reversed = 0
  real(8), allocatable :: work(:)
  real(8) :: clock
contains
  subroutine declare
    call enzyme_register_gradient(solve, solve_reverse)
    call enzyme_register_gradient(damping, damping_forward, damping_reverse)
    call enzyme_inactive(forcing)
  end subroutine

  ! y + h y**3 = u
  subroutine solve(u, y)
    real(8) :: u(:), y(:)
    real(8), allocatable :: change(:)
    integer :: round
    work = u
    do round = 1, 8
      change = (work + h * work**3 - u) / (1 + 3 * h * work**2)
      work = work - change
    end do
    y = work
    solves = solves + 1
  end subroutine

  subroutine solve_reverse(u, du, y, dy)
    real(8) :: u(:), du(:), y(:), dy(:)
    du = du + dy / (1 + 3 * h * y**2)
    dy = 0
    reversed = reversed + 1
  end subroutine

  real(8) function damping(x)
    real(8) :: x
    damping = exp(-h * x)
  end function

  subroutine damping_forward(x, dx, y, tape)
    real(8) :: x, dx, y
    type(c_ptr) :: tape
    real(8), pointer :: saved
    allocate (saved)
    y = damping(x)
    saved = y
    tape = c_loc(saved)
  end subroutine

  subroutine damping_reverse(x, dx, seed, tape)
    real(8) :: x, dx, seed
    type(c_ptr) :: tape
    real(8), pointer :: saved
    call c_f_pointer(tape, saved)
    dx = dx - h * saved * seed
    deallocate (saved)
  end subroutine

  real(8) function forcing()
    real(8) :: noise
    call random_number(noise)
    clock = clock + h * noise
    forcing = h * sin(clock)
  end function

  real(8) function simulate(x, n)
    integer :: n, t, i, size
    real(8) :: x(n), next(n)
    call random_seed(size=size)
    call random_seed(put=[(i, i=1, size)])
    clock = 0
    do t = 1, length
      call enzyme_checkpoint(snapshots)
      call solve(x + forcing(), next)
      x = next * damping(next(2))
    end do
    call solve(2 * x, next)
    simulate = next(1) * next(2) + next(3)
  end function

  real(8) function decay(k)
    real(8) :: k
    integer :: t
    decay = 1
    do t = 1, length
      call enzyme_checkpoint(snapshots)
      decay = decay * damping(k)
    end do
  end function
end module

program main
  use check
  use model
  implicit none
  real(8), parameter :: start(3) = [0.7d0, -0.4d0, 0.9d0], step = 1d-6
  real(8) :: x(3), dx(3), slopes(3), final(3), k, dk, plain
  integer :: i
  allocate (work(3))
  do i = 1, 3
    x = start
    x(i) = start(i) + step
    slopes(i) = simulate(x, 3)
    x = start
    x(i) = start(i) - step
    slopes(i) = (slopes(i) - simulate(x, 3)) / (2 * step)
  end do
  final = start
  plain = simulate(final, 3)
  do snapshots = 1, 21, 4
    x = start
    dx = 0
    solves = 0
    reversed = 0
    call enzyme_autodiff(simulate, x, dx, 3)
    do i = 1, 3
      EXPECT_NEAR(dx(i), slopes(i), 1d-8)
    end do
    EXPECT_ALL(x, final)
    EXPECT(solves, length + 1)
    EXPECT(reversed, length + 1)
    k = 0.3d0
    dk = 0
    call enzyme_autodiff(decay, k, dk)
    EXPECT(dk, -h * length * exp(-h * k * length))
  end do
end program
