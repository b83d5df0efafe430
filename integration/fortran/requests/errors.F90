! Requests that do not fit their procedures.
! RUN: rm -rf %t && mkdir %t && cd %t
! RUN: not flang -g -I %module -fpass-plugin=%plugin -c %s 2>&1 \
! RUN:   | FileCheck %s --implicit-check-not=_Q --implicit-check-not=error:
! RUN: not flang -w -O2 -I %module -fpass-plugin=%plugin -c %s 2>&1 \
! RUN:   | FileCheck %s --check-prefix=PLAIN --implicit-check-not=_Q

! PLAIN:      error: in 'requests': too few arguments
! PLAIN-NEXT: note: compile with -g to see the exact line

module procedures
  use enzyme
  implicit none
  real(8), allocatable :: field(:)
  real(8) :: scalar, weights(2)
  real(4) :: single
  type :: point
    real(8) :: x
  end type
  type(point) :: p
contains
  real(8) function shaped(x)
    real(8) :: x(:)
    shaped = x(1)
  end function

  real(8) function explicit(x, n)
    integer :: n
    real(8) :: x(n)
    explicit = x(n)
  end function

  real(8) function member(q)
    type(point) :: q
    member = q%x
  end function

  subroutine grow(x)
    real(8), allocatable :: x(:)
    allocate(x(2))
  end subroutine

  complex(8) function phase(x)
    real(8), value :: x
    phase = cmplx(0, x, 8)
  end function

  real(8) function apply(g, x)
    real(8), external :: g
    real(8) :: x
    apply = g(x)
  end function

  real(8) function hand_on(g, x)
    real(8), allocatable :: x(:)
    interface
      real(8) function g(x)
        real(8), allocatable :: x(:)
      end function
    end interface
    hand_on = g(x)
  end function

  subroutine declare
    ! CHECK: error: {{.*}}errors.F90:[[@LINE+1]]:5: 'grow', a custom rule of 'shaped', must take each of its arguments, each real, complex or derived one followed by its shadow, then the seed
    call enzyme_register_gradient(shaped, grow)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: 'enzyme_shadow' takes two module, 'save' or common variables that are neither allocatable nor pointers
    call enzyme_shadow(field, field)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: 'enzyme_shadow' takes two variables of the same type and shape
    call enzyme_shadow(scalar, single)
  end subroutine

  subroutine requests(x, dx, y, dy, a, da, s, n, unknown)
    use iso_c_binding
    real(8) :: x(3), dx(3), y, dy, a(2, 2), da(2, 2)
    real(4) :: s(3)
    integer :: n
    real(8), external :: unknown
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: too few arguments: the shadow of argument 1 of 'shaped' is missing
    call enzyme_autodiff(shaped, x)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: too few arguments: argument 2 of 'explicit' is missing
    call enzyme_autodiff(explicit, x, dx)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: too many arguments for 'shaped', which takes 1: 2 left over
    call enzyme_autodiff(shaped, x, dx, y, dy)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'shaped' is real(8), but its shadow is real(4)
    call enzyme_autodiff(shaped, x, s)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'shaped' is given as real(4), but is used as real(8)
    call enzyme_autodiff(shaped, s, s)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'member' is given as real(8), but is used as a derived type
    call enzyme_autodiff(member, y, dy)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'explicit' is given as a derived type, but is used as real(8)
    call enzyme_autodiff(explicit, p, p, 1)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 2 of 'explicit' is given as integer(8), but is used as integer(4)
    call enzyme_autodiff(explicit, x, dx, 3_8)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'shaped' has rank 1, but is given with rank 2
    call enzyme_autodiff(shaped, a, da)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'grow' is an allocatable or a pointer that the procedure may change
    call enzyme_autodiff(grow, x, dx)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'shaped' is not optional
    call enzyme_autodiff(shaped, enzyme_absent)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: the result of 'phase' is not one real number, so reverse mode needs 'seed='
    call enzyme_autodiff(phase, y, dy)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: 'result=', 'tangent=' and 'seed=' must have the type and kind of the result of 'shaped'
    call enzyme_fwddiff(shaped, x, dx, tangent=s(1))
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: 'tangent=' is for forward mode; write 'seed='
    call enzyme_autodiff(shaped, x, dx, tangent=y)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: 'enzyme_out' does not apply in Fortran
    call enzyme_autodiff(phase, enzyme_out, y, seed=(1d0, 0d0))
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: 'enzyme_width' must be followed by a literal or a named constant
    call enzyme_fwddiff(shaped, enzyme_width, n, x, dx)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: each half of split mode needs 'tape='
    call enzyme_augmentfwd(shaped, x, dx)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'apply' is a procedure; pass c_funloc(procedure)
    call enzyme_autodiff(apply, y, dy, y, dy)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: cannot tell whether argument 2 of 'hand_on' takes a descriptor
    call enzyme_autodiff(hand_on, c_funloc(shaped), field, field)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: the procedure to differentiate is not known at compile time
    call enzyme_autodiff(unknown, y, dy)
  end subroutine

  subroutine without_module(x, dx)
    real(8) :: x(3), dx(3)
    interface
      subroutine boxed__enzyme_autodiff(f, x, dx, n, dn)
        external :: f
        real(8) :: x(:), dx(:)
        integer :: n, dn
      end subroutine
    end interface
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'shaped' is of assumed shape, allocatable, a pointer or polymorphic, but this call passes a bare address; write 'use enzyme'
    call a__enzyme_autodiff(shaped, x, dx)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'grow' is of assumed shape, allocatable
    call b__enzyme_autodiff(grow, field, field)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: argument 1 of 'explicit' takes a bare address, but this call passes a descriptor
    call boxed__enzyme_autodiff(explicit, x, dx, 3, 0)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: too few arguments: the shadow for argument 2 of 'explicit' is missing; without the module 'enzyme', each argument needs a shadow after it, even an integer, or 'enzyme_const' before it
    call c__enzyme_autodiff(explicit, x, dx, 3)
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: too many arguments for 'explicit': 1 left over; without the module
    call d__enzyme_autodiff(explicit, x, dx, 3, 0, 0)
  end subroutine

  real(8) function by_name(x)
    real(8) :: x(2)
    by_name = x(1) * weights(2)
  end function

  subroutine twice(dx)
    real(8) :: dx(2)
    ! CHECK: warning: {{.*}}:[[@LINE+1]]:5: the global 'weights' is passed for parameter 1 of 'by_name', which also uses it by name{{.*}} or pass it after 'enzyme_global' instead
    call enzyme_autodiff(by_name, weights, dx)
  end subroutine

  real(8) function opaque(x)
    real(8) :: x
    real(8), external :: elsewhere
    ! CHECK: error: {{.*}}:[[@LINE+1]]:5: cannot differentiate this call of 'elsewhere'
    opaque = elsewhere(x)
  end function

  subroutine deep(x, dx)
    real(8) :: x, dx
    ! CHECK-NEXT: errors.F90:[[@LINE+3]]:5: note: the derivative of 'opaque' is requested here
    ! CHECK: note: to give it a custom rule, write: call enzyme_register_gradient(elsewhere, reverse=rule)
    ! CHECK: declare it with 'call enzyme_inactive(procedure)'
    call enzyme_autodiff(opaque, x, dx)
  end subroutine
end module
