! Polymorphic values, type-bound procedures and procedure pointers.
! RUN: %check-fortran --skip O2 --skip O3 %s
#include "check.inc"

module programs
  implicit none

  type, abstract :: layer
    real(8) :: gain = 2
  contains
    procedure(applied), deferred :: apply
    procedure :: twice
  end type

  abstract interface
    real(8) function applied(self, t)
      import
      class(layer), intent(in) :: self
      real(8), intent(in) :: t
    end function

    real(8) function unary(t)
      real(8), intent(in) :: t
    end function
  end interface

  type, extends(layer) :: wave
    integer :: order = 3
  contains
    procedure :: apply => apply_wave
  end type

  type, extends(wave) :: damped
    real(8), allocatable :: rates(:)
  contains
    procedure :: apply => apply_damped
  end type

  type, extends(layer) :: nested
    class(layer), allocatable :: inner
    procedure(unary), pointer, nopass :: after => cube
  contains
    procedure :: apply => apply_nested
  end type

  type slot
    class(layer), allocatable :: item
  end type
contains
  real(8) function twice(self, t)
    class(layer), intent(in) :: self
    real(8), intent(in) :: t
    twice = self%apply(self%apply(t))
  end function

  real(8) function apply_wave(self, t)
    class(wave), intent(in) :: self
    real(8), intent(in) :: t
    apply_wave = self%gain * sin(self%order * t)
  end function

  real(8) function apply_damped(self, t)
    class(damped), intent(in) :: self
    real(8), intent(in) :: t
    apply_damped = self%wave%apply(t) * cos(self%rates(1) * t) + self%rates(2)
  end function

  recursive real(8) function apply_nested(self, t)
    class(nested), intent(in) :: self
    real(8), intent(in) :: t
    apply_nested = self%after(self%inner%apply(t)) / self%gain
  end function

  real(8) function cube(t)
    real(8), intent(in) :: t
    cube = t**3
  end function

  real(8) function soft(t)
    real(8), intent(in) :: t
    soft = tanh(t)
  end function

  function make(which, x) result(made)
    integer, intent(in) :: which
    real(8), intent(in) :: x(:)
    class(layer), allocatable :: made
    select case (which)
    case (1)
      allocate (wave :: made)
      made%gain = x(1)
    case (2)
      made = damped(x(2), 1, x(2:3))
    case default
      allocate (nested :: made)
      select type (made)
      type is (nested)
        allocate (made%inner, source=damped(x(1), 2, x(3:4)))
        if (which == 4) made%after => soft
      end select
    end select
  end function

  real(8) function network(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(slot) :: slots(n), copies(n)
    integer :: i
    do i = 1, n
      slots(i)%item = make(i, x)
    end do
    copies = slots
    slots(2)%item%gain = 0
    network = x(1)
    do i = 1, n
      network = sin(network + copies(i)%item%apply(network))
    end do
    network = network + copies(2)%item%twice(x(2))
  end function

  real(8) function inspect(a)
    class(layer), intent(in) :: a
    select type (a)
    type is (wave)
      inspect = a%gain**2
    class is (wave)
      inspect = sin(a%gain) * a%order
    class default
      inspect = a%gain
    end select
  end function

  real(8) function dynamic_types(x, n)
    integer, value :: n
    real(8) :: x(n)
    class(layer), allocatable :: a, b, many(:)
    class(layer), pointer :: p
    type(wave), target :: plain
    a = wave(x(1), 2)
    dynamic_types = inspect(a)
    a = damped(x(2), 4, x)
    allocate (b, mold=a)
    allocate (many(3), source=a)
    many(2)%gain = x(3)
    plain%gain = x(4)
    p => plain
    if (same_type_as(a, b) .and. extends_type_of(a, p) .and. .not. extends_type_of(p, a)) &
      dynamic_types = dynamic_types * inspect(b) + many(2)%apply(x(1)) + p%apply(x(2))
    call move_alloc(a, b)
    allocate (p, source=b)
    dynamic_types = dynamic_types + p%apply(x(3)) * inspect(p)
    deallocate (p, b)
  end function

  real(8) function value_of(anything)
    class(*), intent(in) :: anything
    value_of = 0
    select type (anything)
    type is (real(8))
      value_of = anything**2
    type is (integer)
      value_of = anything
    class is (layer)
      value_of = anything%apply(0.5d0)
    end select
  end function

  real(8) function unlimited(x, n)
    integer, value :: n
    real(8) :: x(n)
    class(*), allocatable :: a, b
    a = x(1)
    b = a
    unlimited = value_of(b)
    a = n
    unlimited = unlimited * value_of(a)
    a = damped(x(2), 1, x(2:3))
    deallocate (b)
    allocate (b, source=a)
    unlimited = unlimited + value_of(b) * value_of(x(3))
  end function
end module

program main
  use check
  use programs
  implicit none
  CHECK_DERIVATIVES(network, 4)
  CHECK_DERIVATIVES(dynamic_types, 4)
  CHECK_DERIVATIVES(unlimited, 3)
end program
