! A shadow that does not fit its value stops the program.
! RUN: rm -rf %t && mkdir %t && cd %t
! RUN: flang -w -g -O1 -I %module -fpass-plugin=%plugin -fuse-ld=lld %s -o misfits
! RUN: sh -c 'for c in a b c d e f g h i j m k l; do ./misfits $c && echo survived; done; true' 2>&1 \
! RUN:   | FileCheck %s --implicit-check-not=survived

module procedures
  implicit none
  type :: inner
    real(8), allocatable :: values(:)
    real(8), pointer :: grid(:) => null()
  end type
  type :: outer
    type(inner) :: parts(2)
  end type
  type, extends(outer) :: larger
    real(8) :: more
  end type
contains
  real(8) function shaped(x)
    real(8) :: x(:)
    shaped = x(1)
  end function

  real(8) function pointed(x)
    real(8), pointer :: x(:)
    pointed = x(2)
  end function

  real(8) function nested(x)
    class(outer) :: x
    nested = x%parts(2)%values(1)
  end function

  subroutine resize(x)
    real(8), allocatable :: x(:)
    if (allocated(x)) deallocate(x)
    allocate(x(7), source=1d0)
  end subroutine

  real(8) function five(x)
    real(8) :: x(0:4)
    five = sum(x)
  end function

  function triple(x) result(y)
    real(8) :: x
    real(8), allocatable :: y(:)
    y = [x, x, x]
  end function
end module

program main
  use enzyme
  use procedures
  implicit none
  interface
    subroutine boxed__enzyme_autodiff(f, x, dx)
      external :: f
      real(8) :: x(:), dx(:)
    end subroutine
  end interface
  real(8), target :: x(4) = 1, dx(4) = 0
  real(8), allocatable :: a(:), none(:), da(:)
  real(8), pointer :: p(:), dp(:)
  type(outer) :: o, do
  type(larger) :: other
  character :: which
  call get_command_argument(1, which)
  a = x
  da = dx
  p => x(1:2)
  dp => dx(1::2)
  o%parts(2)%values = x
  select case (which)
  case ("a")
    ! CHECK: misfits.f90:[[@LINE+1]]: argument 1 of 'shaped' has a shadow of another shape
    call enzyme_autodiff(shaped, x, dx(:3))
  case ("b")
    ! CHECK: :[[@LINE+1]]: argument 1 of 'shaped' has memory, but its shadow is not allocated
    call enzyme_autodiff(shaped, a, none)
  case ("c")
    ! CHECK: :[[@LINE+1]]: argument 1 of 'shaped' is not allocated, not associated or absent
    call enzyme_autodiff(shaped, none, da)
  case ("d")
    ! CHECK: :[[@LINE+1]]: argument 1 of 'pointed' has a shadow with other strides
    call enzyme_autodiff(pointed, p, dp)
  case ("e")
    ! CHECK: :[[@LINE+1]]: argument 1 of 'nested': its component 'values' has memory, but its shadow is not
    call enzyme_autodiff(nested, o, do)
  case ("f")
    ! CHECK: :[[@LINE+1]]: argument 1 of 'resize' is not allocated, but its shadow is
    call enzyme_fwddiff(resize, none, da)
  case ("g")
    ! CHECK: :[[@LINE+1]]: argument 1 of 'resize' has changed its size
    call enzyme_autodiff(resize, a, da)
  case ("h")
    ! CHECK: :[[@LINE+1]]: the result of 'triple' is a pointer, or has another size than 'result='
    call enzyme_fwddiff(triple, 1d0, 1d0, result=x, tangent=dx)
  case ("i")
    ! CHECK: :[[@LINE+1]]: the result of 'shaped' has a shadow, tangent or seed of the wrong size
    call enzyme_fwddiff(shaped, x, dx, tangent=da)
  case ("j")
    ! CHECK: :[[@LINE+1]]: argument 1 of 'shaped' has a shadow with other strides
    call boxed__enzyme_autodiff(shaped, x(1:2), dx(1::2))
  case ("k")
    call either(o, other)
  case ("l")
    o%parts(1)%grid => x
    do = o
    call shared(o, do)
  case ("m")
    ! CHECK: :[[@LINE+1]]: argument 1 of 'five' is declared with more elements than it is given
    call enzyme_autodiff(five, x, dx)
  end select
contains
  subroutine either(value, shadow)
    class(outer) :: value, shadow
    ! CHECK: :[[@LINE+1]]: argument 1 of 'nested' has a shadow of another type
    call enzyme_autodiff(nested, value, shadow)
  end subroutine

  subroutine shared(value, shadow)
    type(outer) :: value, shadow
    ! CHECK: :[[@LINE+1]]: argument 1 of 'nested': its component 'grid' has the same target in the shadow
    call enzyme_autodiff(nested, value, shadow)
  end subroutine
end program
