! Custom rules, inactive code, shadows of globals and checkpointed loops.
! RUN: %check-fortran %s
#include "check.inc"

module model
  use enzyme
  use iso_c_binding
  implicit none
  real(8) :: weights(2) = [2, 3], dweights(2) = 0, last = 0, rate = 4
  real(8), allocatable :: field(:)
contains
  subroutine declare
    call enzyme_register_gradient(rounded, rounded_reverse)
    call enzyme_register_derivative(rounded, rounded_tangent)
    call enzyme_register_gradient(clip, clip_forward, clip_reverse)
    call enzyme_register_derivative(clip, clip_tangent)
    call enzyme_function_like(rough_sine, "sin")
    call enzyme_inactive(frozen)
    call enzyme_inactive_variable(last)
    call enzyme_shadow(weights, dweights)
  end subroutine

  ! Its rules give it the slope n * x, which its body does not have.
  real(8) function rounded(x, n)
    real(8) :: x
    integer :: n
    rounded = anint(x) * n
  end function

  subroutine rounded_reverse(x, dx, n, seed)
    real(8) :: x, dx, seed
    integer :: n
    dx = dx + n * x * seed
  end subroutine

  subroutine rounded_tangent(x, dx, n, y, dy)
    real(8) :: x, dx, y, dy
    integer :: n
    y = rounded(x, n)
    dy = n * x * dx
  end subroutine

  real(8) function overwrites(x)
    real(8) :: x(2)
    overwrites = rounded(x(2), 3)
    x(2) = 0
  end function

  ! Its rules give it the slope that x had as its value.
  subroutine clip(x)
    real(8) :: x(:)
    x(1) = min(x(1), 1d0)
  end subroutine

  subroutine clip_forward(x, dx, tape)
    real(8) :: x(:), dx(:)
    type(c_ptr) :: tape
    real(8), pointer :: old
    allocate(old)
    old = x(1)
    tape = c_loc(old)
    call clip(x)
  end subroutine

  subroutine clip_reverse(x, dx, tape)
    real(8) :: x(:), dx(:)
    type(c_ptr) :: tape
    real(8), pointer :: old
    call c_f_pointer(tape, old)
    dx(1) = dx(1) * old
    deallocate(old)
  end subroutine

  subroutine clip_tangent(x, dx)
    real(8) :: x(:), dx(:)
    dx(1) = dx(1) * x(1)
    call clip(x)
  end subroutine

  real(8) function clipped(x)
    real(8) :: x(2)
    call clip(x)
    clipped = x(1) + x(2)
  end function

  real(8) function rough_sine(x)
    real(8) :: x
    rough_sine = x
  end function

  real(8) function frozen(x)
    real(8) :: x
    frozen = x
  end function

  real(8) function marked(x)
    real(8) :: x
    last = x
    marked = x * frozen(x) + rough_sine(x)
  end function

  real(8) function globals(x)
    real(8) :: x, c, dc
    common /values/ c
    common /shadows/ dc
    call enzyme_shadow(c, dc)
    globals = weights(2) * x + c * c
  end function

  ! The tangent of its state lasts from one request to the next.
  real(8) function accumulate(x)
    real(8) :: x
    real(8), save :: total = 1, dtotal = 0
    call enzyme_shadow(total, dtotal)
    total = total * x
    accumulate = total
  end function

  real(8) function decay(x)
    real(8) :: x
    decay = rate * field(2) * x
    field(2) = x * x
  end function

  real(8) function simulate(u, steps)
    real(8) :: u(:)
    integer :: steps, t
    do t = 1, steps
      call enzyme_checkpoint(3)
      u(1) = u(1) + u(2) * u(2)
      u(2) = u(2) * 0.5d0
    end do
    do t = 1, 2
      call enzyme_checkpoint_bytes(1000_8)
      u(1) = 2 * u(1)
    end do
    simulate = u(1)
  end function
end module

program main
  use check
  use model
  implicit none
  real(8) :: x(2), dx(2), d, r, c, dc, drate, dfield(2)
  common /values/ c
  common /shadows/ dc

  x = [1d0, 2.25d0]
  dx = 0
  call enzyme_autodiff(overwrites, x, dx, result=r)
  EXPECT_ALL(([r, dx]), ([6d0, 0d0, 6.75d0]))
  call enzyme_fwddiff(rounded, 2.25d0, 2d0, 3, result=r, tangent=d)
  EXPECT_ALL(([r, d]), ([6d0, 13.5d0]))
  x = [5, 2]
  dx = 0
  call enzyme_autodiff(clipped, x, dx, result=r)
  EXPECT_ALL(([r, dx]), ([3d0, 5d0, 1d0]))
  call enzyme_fwddiff(clipped, [5d0, 2d0], [1d0, 1d0], tangent=d)
  EXPECT(d, 6)
  d = 0
  call enzyme_autodiff(marked, 2d0, d, result=r)
  EXPECT_ALL(([r, d, last]), ([6d0, 2 + cos(2d0), 2d0]))

  c = 4
  dc = 0
  call enzyme_autodiff(globals, enzyme_const, 5d0)
  EXPECT_ALL(([dweights, dc]), ([0d0, 5d0, 8d0]))
  call enzyme_fwddiff(globals, 5d0, 1d0, tangent=d)
  EXPECT(d, 3 + 25 + 64)

  call enzyme_fwddiff(accumulate, 3d0, 1d0)
  call enzyme_fwddiff(accumulate, 3d0, 1d0, tangent=d)
  EXPECT(d, 6)

  field = [1d0, 3d0]
  dfield = [0, 1]
  drate = 0
  d = 0
  call enzyme_autodiff(decay, 2d0, d, enzyme_global, rate, drate, enzyme_global, field, dfield)
  EXPECT_ALL(([d, drate, dfield, field]), ([16d0, 6d0, 0d0, 8d0, 1d0, 4d0]))
  call enzyme_fwddiff(decay, 3d0, 1d0, enzyme_global, field, dfield, tangent=d)
  EXPECT_ALL(([d, dfield]), ([16d0 + 96, 0d0, 6d0]))

  x = [1, 3]
  dx = 0
  call enzyme_autodiff(simulate, x, dx, 20)
  EXPECT_ALL(dx, ([4d0, 32 * (1 - 0.25d0**20)]))
end program
