! Derived types that own memory: copies, default values and final procedures.
! RUN: %check-fortran --skip O1 --skip O3 %s
#include "check.inc"

module programs
  implicit none

  type field
    character(5) :: name = 'field'
    integer :: steps = 2
    real(8) :: scale = 1.5d0
    real(8), allocatable :: v(:)
  end type

  type state
    type(field) :: pair(2)
    type(field), allocatable :: more(:)
    real(8), pointer :: seen(:) => null()
    real(4) :: weights(2) = [1, 3]
  end type

  type particle
    real(8) :: position(2)
    integer :: kind
    real(8) :: mass
  end type

  type link
    real(8) :: value
    type(link), allocatable :: next
  end type

  type node
    real(8) :: value = 0
    type(node), pointer :: next => null()
  end type

  type logged
    real(8) :: value = 0
  contains
    final :: log_one, log_many
  end type

  type, extends(logged) :: doubly_logged
    type(logged), allocatable :: inner
  contains
    final :: log_each
  end type

  type halving
    real(8) :: value = 0
  contains
    procedure :: halve, plus
    generic :: assignment(=) => halve
    generic :: operator(+) => plus
  end type

  type wrapper
    type(halving) :: one, two(2)
  end type

  real(8) :: log
contains
#include "Inputs/weigh.inc"

  type(field) function squared(f)
    type(field), intent(in) :: f
    squared = f
    squared%v = f%v**2 * f%scale
  end function

  real(8) function deep_copies(x, n)
    integer, value :: n
    real(8), target :: t(n)
    real(8) :: x(n)
    type(state) :: a, b
    integer :: i
    t = x
    a%pair(1)%v = x
    a%pair(2) = field('other', 3, x(2), x(2:3))
    allocate (a%more(2))
    a%more(2) = squared(a%pair(2))
    a%seen => t(2:)
    b = a
    a%pair(1)%v = 0
    t(2) = x(1)**2
    do i = 1, b%pair(1)%steps
      b%pair(1) = squared(b%pair(1))
    end do
    b%pair = b%pair(2:1:-1)
    b%more = [b%more, b%pair]
    b = b
    deep_copies = weigh(b%more(4)%v) + weigh(b%more(2)%v) * b%weights(2) + weigh(b%seen)
    if (allocated(b%more(1)%v) .or. b%more(3)%name /= 'other') deep_copies = 0
  end function

  subroutine drift(ps)
    type(particle) :: ps(:)
    integer :: i
    do i = 1, size(ps)
      ps(i)%position = ps(i)%position * ps(i)%mass + ps(i)%kind
    end do
  end subroutine

  real(8) function records(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(particle), allocatable :: ps(:), qs(:)
    integer :: i
    ps = [(particle(x(i:i + 1), i, x(i)**2), i = 1, n - 1)]
    call drift(ps(::2))
    qs = ps(n - 1:1:-1)
    qs%mass = ps%position(2)
    records = weigh(qs%mass) + weigh(qs%position(1)) * qs(1)%kind
  end function

  recursive real(8) function fold(list) result(total)
    type(link), intent(in) :: list
    total = list%value
    if (allocated(list%next)) total = sin(total) + total * fold(list%next)
  end function

  real(8) function lists(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(link), allocatable :: head, new
    type(link) :: copy
    type(node), pointer :: top, p
    integer :: i
    top => null()
    do i = 1, n
      allocate (new, p)
      new%value = x(i)
      call move_alloc(head, new%next)
      call move_alloc(new, head)
      p = node(x(i)**2, top)
      top => p
    end do
    copy = head
    head%next%value = 0
    lists = fold(copy) + fold(head)
    do while (associated(top))
      lists = sin(lists) + top%value
      p => top%next
      deallocate (top)
      top => p
    end do
  end function

  subroutine log_one(a)
    type(logged), intent(inout) :: a
    log = sin(log) + a%value
  end subroutine

  subroutine log_many(a)
    type(logged), intent(inout) :: a(:)
    log = cos(log) + weigh(a%value)
  end subroutine

  impure elemental subroutine log_each(a)
    type(doubly_logged), intent(inout) :: a
    log = log * a%value
  end subroutine

  real(8) function finals(x, n)
    integer, value :: n
    real(8) :: x(n)
    log = 1
    block
      type(logged) :: a, b
      type(doubly_logged), allocatable :: c(:)
      a%value = x(1)
      b%value = x(2)
      a = b
      allocate (c(2))
      c%value = x(2:3)
      allocate (c(2)%inner)
      c(2)%inner%value = x(4)
      deallocate (c)
    end block
    finals = log
  end function

  elemental subroutine halve(to, from)
    class(halving), intent(inout) :: to
    type(halving), intent(in) :: from
    to%value = (to%value + from%value**2) / 2
  end subroutine

  type(halving) function plus(a, b)
    class(halving), intent(in) :: a, b
    plus%value = a%value + sin(b%value)
  end function

  real(8) function defined(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(wrapper) :: a, b
    a%one%value = x(1)
    a%two%value = x(2:3)
    b%one = a%one + a%two(2)
    b = a
    defined = b%one%value * weigh(b%two%value)
  end function
end module

program main
  use check
  use programs
  implicit none
  CHECK_DERIVATIVES(deep_copies, 4)
  CHECK_DERIVATIVES(records, 5)
  CHECK_DERIVATIVES(lists, 4)
  CHECK_DERIVATIVES(finals, 4)
  CHECK_DERIVATIVES(defined, 3)
end program
