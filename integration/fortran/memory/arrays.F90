! Assignment, sections and temporaries of intrinsic types.
! RUN: %check-fortran --skip O1 %s
#include "check.inc"

module programs
  use iso_c_binding
  implicit none
contains
  ! Gives each element a weight of its own, so that a misplaced one shows.
#include "Inputs/weigh.inc"

  subroutine copy(to, from)
    real(8) :: to(:), from(:)
    to = from
  end subroutine

  real(8) function sections(x, n)
    integer, value :: n
    real(8) :: x(n), y(n)
    y = x(2)
    call copy(y(1:n:2), x(n:1:-2))
    x(2:n) = x(1:n - 1)
    x(1:n - 2) = x(3:n) * y(2:n - 1)
    x = x(n:1:-1)
    x(1:3) = x(2)
    y(5:4) = x(3:2)
    sections = weigh(x) + weigh(y(n:1:-1))
  end function

  real(8) function high_ranks(x, n)
    integer, value :: n
    real(8) :: x(n), a(2, 3, 2, 2), b(0:2, 2, -1:0)
    integer :: i
    a = x(1)
    do i = 1, 3
      a(:, i, 2, 1) = x(i:i + 1)
      a(1, i, :, 2) = x(i + 2:i + 3)**2
    end do
    b = a(1, :, :, :)
    a(2:1:-1, :, :, 2:1:-1) = a
    b(:, :, 0) = b(:, :, -1) * a(2, :, :, 2)
    high_ranks = weigh(b(:, 2, 0)) + weigh(a(2, :, 1, 1)) + weigh(a(:, 2, 2, 2))
  end function

  real(8) function reallocation(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), allocatable :: a(:), b(:), s
    integer :: i
    a = x(1:2)
    do i = 3, n
      a = [a, a(i - 1) * x(i)]
    end do
    allocate (b(-1:1))
    b = a(2:4)
    s = b(-1)
    a = a(2:)
    deallocate (b)
    b = a
    b = s * b
    reallocation = weigh(a) + weigh(b) + lbound(b, 1) * s
  end function

  subroutine scale_dense(a, n)
    integer :: n
    real(8) :: a(n)
    a(2:) = a(2:) * a(1)
  end subroutine

  subroutine pass_on(a)
    real(8) :: a(:)
    call scale_dense(a, size(a))
  end subroutine

  subroutine square(a)
    real(8), contiguous :: a(:, :)
    a = a * a(1, 2)
  end subroutine

  real(8) function copy_in_out(x, n)
    integer, value :: n
    real(8) :: x(n), m(3, 2)
    call pass_on(x(n:1:-2))
    call pass_on(x(2:4))
    m(:, 1) = x(1:3)
    m(:, 2) = x(4:6)
    call square(m(1:3:2, :))
    copy_in_out = weigh(x) + weigh(m(3, :))
  end function

  function doubled(a) result(r)
    real(8), intent(in) :: a(:)
    real(8) :: r(2 * size(a))
    r(1::2) = a
    r(2::2) = a**2
  end function

  function positive(a) result(r)
    real(8), intent(in) :: a(:)
    real(8), allocatable :: r(:)
    integer :: i
    r = [real(8) ::]
    do i = 1, size(a)
      if (mod(i, 3) /= 0) r = [r, exp(a(i))]
    end do
  end function

  real(8) function constructors(x, n)
    integer, value :: n
    real(8) :: x(n)
    integer :: i, j
    constructors = weigh([(x(i) * i, i = 1, n, 2)]) + weigh([((x(i) * x(j), j = 1, i), i = 1, 3)]) &
      + weigh([(x(1:i), i = 1, 3), doubled(x(2:3)), 2d0]) + weigh(doubled(positive(x)))
  end function

  real(8) function subscripts(x, n)
    integer, value :: n
    real(8) :: x(n)
    integer :: order(3)
    order = [n, 1, 3]
    x(order) = x([2, 2, n]) * x(order(3:1:-1))
    subscripts = weigh(x(order))
  end function

  real(8) function masked(x, n)
    integer, value :: n
    real(8) :: x(n), m(n, n)
    integer :: i, j, order(n)
    order = [(n + 1 - i, i = 1, n)]
    where (mod(order, 2) == 0)
      x = x(n:1:-1)**2
    elsewhere (order > 3)
      x = sin(x)
    end where
    do concurrent (i = 1:n, j = 1:n)
      m(i, j) = x(i) * j + x(j)**2
    end do
    forall (i = 1:n, j = 1:n, i /= j) m(i, j) = m(j, i) * x(i)
    forall (i = 1:n) m(1:i, i) = m(i, 1:i) + m(1:i, n + 1 - i)
    forall (i = 1:2) m(order(1:i), i) = m(i, 2:i + 1)
    masked = weigh(m(:, 2) / 50) + weigh(m(n, :) / 50)
  end function

  real(8) function scopes(x, n)
    integer, value :: n
    real(8) :: x(n)
    integer :: i
    scopes = 0
    do i = 2, n
      associate (head => x(i:1:-1), twice => 2 * x(:i))
        block
          real(8) :: work(i)
          work = head * twice
          head(1) = weigh(work)
          scopes = scopes + work(2)
        end block
      end associate
    end do
  end function

  real(8) function other_types(x, n)
    integer, value :: n
    real(8) :: x(n)
    complex(8), allocatable :: z(:)
    real(10) :: wide(n)
    logical, allocatable :: keep(:)
    integer(2), allocatable :: small(:)
    character(:), allocatable :: word
    character(3), allocatable :: words(:)
    wide = x
    wide(2:) = wide(:n - 1)
    z = cmplx(x, wide, 8)
    z(2:) = z(:n - 1)
    z%im = z(n:1:-1)%re
    small = [1_2, 2_2, 3_2]
    keep = small > 1
    word = 'ab'
    word = word // 'cd'
    words = [word, 'wxyz']
    other_types = weigh(real(z * z)) + x(small(3)) * len(word)
    if (keep(2) .and. words(2) == 'wxy') other_types = 2 * other_types
  end function

  real(8) function transferred(x, n)
    integer, value :: n
    real(8) :: x(n)
    complex(8) :: z(n / 2), w
    z = transfer(x(n:1:-1), z)
    w = transfer(x(2:3), w)
    transferred = weigh(transfer(z * w, x, 3))
  end function

  real(8) function any_rank(a)
    real(8) :: a(..)
    any_rank = size(a) + size(a, 1) + lbound(a, 1)
    select rank (a)
    rank (1)
      any_rank = any_rank * weigh(a)
    rank (2)
      a(:, 1) = a(:, 2)
      any_rank = any_rank * weigh(a(2, :))
    end select
  end function

  real(8) function ranks(x, n)
    integer, value :: n
    real(8) :: x(n), m(2, 2)
    m(1, :) = x(1:2)
    m(2, :) = x(3:4)
    ranks = any_rank(x(::2)) * any_rank(m)
  end function

  subroutine mix(from, to, n)
    integer :: n, i
    real(8) :: from(n), to(n)
    do i = 1, n
      to(i) = sin(from(1) + from(i))
    end do
  end subroutine

  ! Flang's alias tags hold for one call, and not for the two together. Above
  ! -O0 it miscompiles the plain function, so that is no reference.
  real(8) function ping_pong(x, n)
    integer, value :: n
    real(8) :: x(n), y(n)
    integer :: t
    do t = 1, n
      call mix(x, y, n)
      call mix(y, x, n)
    end do
    ping_pong = weigh(x)
  end function

  real(8) function ping_pong_inline(x, n)
    integer, value :: n
    real(8) :: x(n)
    integer :: t
    do t = 1, 2 * n
      x = sin(x(1) + x)
    end do
    ping_pong_inline = weigh(x)
  end function
end module

program main
  use check
  use programs
  implicit none
  real(8) :: x(5, 2), dx(5, 2), y(2)
  CHECK_DERIVATIVES(sections, 7)
  CHECK_DERIVATIVES(high_ranks, 6)
  CHECK_DERIVATIVES(reallocation, 5)
  CHECK_DERIVATIVES(copy_in_out, 6)
  CHECK_DERIVATIVES(constructors, 5)
  CHECK_DERIVATIVES(subscripts, 5)
  CHECK_DERIVATIVES(masked, 5)
  CHECK_DERIVATIVES(scopes, 4)
  CHECK_DERIVATIVES(other_types, 4)
  CHECK_DERIVATIVES(transferred, 6)
  CHECK_DERIVATIVES(ranks, 5)

  x = spread([0.1d0, 0.2d0, 0.3d0, 0.4d0, 0.5d0], 2, 2)
  dx = 0
  y(1) = probe__enzyme_autodiff(ping_pong, probe_primal_return, x(:, 1), dx(:, 1), opaque_int(5))
  y(2) = probe__enzyme_autodiff(ping_pong_inline, probe_primal_return, x(:, 2), dx(:, 2), 5)
  EXPECT(y(1), y(2))
  EXPECT_ALL(dx(:, 1), dx(:, 2))
end program
