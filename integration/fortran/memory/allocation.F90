! Allocatables, pointers and memory that outlives a call.
! RUN: %check-fortran --skip O1 --skip O2 %s
#include "check.inc"

module programs
  use iso_c_binding
  implicit none
  real(8), allocatable :: early(:), late(:, :), regrown(:)
  real(8), pointer :: left(:) => null(), given(:) => null()
contains
#include "Inputs/weigh.inc"

  real(8) function statements(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), allocatable :: a(:), b(:), c(:, :), none(:), s
    integer :: first, again, twice
    character(30) :: message
    allocate (a(0:n - 1), stat=first)
    allocate (a(3), stat=again, errmsg=message)
    a = x**2
    allocate (b, source=a)
    allocate (c(2, 3), source=x(2))
    allocate (s, source=x(3) * x(1))
    allocate (none(4:1), stat=first)
    deallocate (a, stat=first)
    deallocate (a, stat=twice)
    allocate (a, mold=b)
    a = b * s
    statements = weigh(a) + c(2, 2) * b(0) + (first + again + 2 * twice + size(none)) * x(1) &
      + len_trim(message) * x(2) + lbound(a, 1)
  end function

  subroutine grow(a, value)
    real(8), allocatable :: a(:), longer(:)
    real(8) :: value
    allocate (longer(size(a) + 1))
    longer(:size(a)) = a
    longer(size(longer)) = value
    call move_alloc(longer, a)
  end subroutine

  subroutine renew(a, from)
    real(8), allocatable, intent(out) :: a(:)
    real(8), allocatable, intent(in) :: from(:)
    a = from
  end subroutine

  real(8) function moved(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), allocatable :: a(:), b(:)
    integer :: i
    a = x(1:1)
    do i = 2, n
      call grow(a, a(i - 1) * x(i))
      call renew(b, a)
    end do
    moved = weigh(b)
  end function

  real(8) function pointers(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), target :: t(n)
    real(8), pointer :: p(:), q(:), m(:, :), s, flat(:)
    t = x
    p => t(n:1:-1)
    q(0:) => t(2:)
    p(2:) = q
    m(1:2, 0:2) => t
    m(2, :) = m(1, :) * q(0)
    s => m(2, 1)
    call c_f_pointer(c_loc(t(2)), flat, [3])
    flat = flat * s
    allocate (q(3), source=flat)
    pointers = weigh(q) + weigh(p)
    if (associated(p, t(n:1:-1)) .and. .not. associated(p, t) .and. associated(s, t(4))) &
      pointers = pointers * s
    deallocate (q)
    nullify (p)
    if (associated(p) .or. associated(q)) pointers = 0
  end function

  real(8) function work_space(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), allocatable, save :: kept(:)
    if (.not. allocated(kept)) allocate (kept(n))
    early = x**2
    kept = early * x(1)
    allocate (late(n, 2))
    late(:, 1) = kept
    late(:, 2) = early(n:1:-1)
    work_space = weigh(late(2, :)) + weigh(kept)
    deallocate (late)
  end function

  ! Each call frees what the last one allocated, be that plain or a derivative.
  real(8) function handed_over(x, n)
    integer, value :: n
    real(8) :: x(n)
    if (associated(left)) deallocate (left)
    allocate (left(n))
    left = x**3
    regrown = x(1:2)
    regrown = [regrown, left]
    handed_over = weigh(regrown)
  end function

  subroutine fill_common(x)
    real(8) :: x(4), u(2, 2), v
    integer :: calls
    common /state/ u, v, calls
    u(:, 1) = x(1:2)
    u(:, 2) = x(3:4)**2
    v = x(1) * x(4)
    calls = 3
  end subroutine

  real(8) function overlaid(x, n)
    integer, value :: n
    real(8) :: x(n), all(5), a(4), b(2)
    complex(8) :: z
    integer :: calls
    common /state/ all, calls
    equivalence (a(2), b(1)), (a(3), z)
    call fill_common(x)
    a = all(2:5) * calls
    b = b * a(4)
    z = z * z
    overlaid = weigh(a)
  end function

  real(8) function captured(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), allocatable :: a(:), b(:)
    a = x
    call inner()
    captured = weigh(b) + optionally(b) + optionally(a, x(::2))
  contains
    subroutine inner()
      b = a
      b = b(2:) * a(1)
    end subroutine
  end function

  real(8) function optionally(a, extra)
    real(8), allocatable :: a(:)
    real(8), optional :: extra(:)
    if (present(extra)) a = extra
    optionally = weigh(a)
  end function
end module

program main
  use check
  use programs
  implicit none
  allocate (early(4))
  CHECK_DERIVATIVES(statements, 4)
  CHECK_DERIVATIVES(moved, 4)
  CHECK_DERIVATIVES(pointers, 6)
  CHECK_DERIVATIVES(work_space, 4)
  CHECK_DERIVATIVES(handed_over, 3)
  if (associated(left)) deallocate (left, regrown)
  CHECK_DERIVATIVES(overlaid, 4)
  CHECK_DERIVATIVES(captured, 4)
end program
