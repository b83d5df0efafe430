! Polymorphic, assumed-rank, target and interoperable arguments, and shadows that get new memory.
! RUN: %check-fortran %s --skip O1 --skip O3
#include "check.inc"

module procedures
  use enzyme
  use iso_c_binding
  implicit none
  type :: state
    real(8), allocatable :: u(:)
    integer, allocatable :: idx(:)
    character(:), allocatable :: name
    real(8) :: t = 0
  end type

  type, abstract :: law
  contains
    procedure(evaluation), deferred :: eval
  end type

  abstract interface
    real(8) function evaluation(s, x)
      import
      class(law), intent(in) :: s
      real(8), intent(in) :: x
    end function
  end interface

  type, extends(law) :: quadratic
    real(8) :: a
  contains
    procedure :: eval => quadratic_eval
  end type

  type, bind(c) :: small
    real(c_double) :: a, b
  end type

  type, bind(c) :: large
    real(c_double) :: a, b, c
  end type
contains
  real(8) function quadratic_eval(s, x)
    class(quadratic), intent(in) :: s
    real(8), intent(in) :: x
    quadratic_eval = s%a * x * x
  end function

  real(8) function dispatch(s, x)
    class(law) :: s
    real(8) :: x
    dispatch = s%eval(x)
  end function

  subroutine init(x, s)
    real(8) :: x
    type(state), intent(out) :: s
    s%u = [x, x * x]
    s%idx = [1, 2, 3]
    s%name = "abc"
    s%t = 3 * x
  end subroutine

  real(8) function hosted(x, y, z, n)
    real(8), allocatable :: x(:)
    real(8) :: y(:), z(2)
    integer :: n
    hosted = inner()
  contains
    real(8) function inner()
      inner = x(1) * y(2) * z(n)
    end function
  end function

  real(8) function any_rank(x)
    real(8) :: x(..)
    select rank(x)
    rank(1)
      any_rank = x(2)**2
    rank(2)
      any_rank = x(1, 2)**3
    end select
  end function

  real(8) function any_type(x)
    class(*) :: x
    select type(x)
    type is (real(8))
      any_type = x * x
    type is (real(4))
      any_type = 2 * x
    end select
  end function

  real(8) function records_by_value(p, q) bind(c)
    type(small), value :: p
    type(large), value :: q
    records_by_value = p%a * p%b * q%c
  end function

  type(large) function large_result(x) bind(c)
    real(8), value :: x
    large_result = large(x, x * x, 2 * x)
  end function

  type(small) function small_result(x) bind(c)
    real(8), value :: x
    small_result = small(x, x * x)
  end function

  real(8) function squares(x)
    real(8) :: x(:, :)
    squares = sum(x**2)
  end function

  real(8) function from_zero(x)
    real(8) :: x(0:)
    from_zero = x(0) * x(1)
  end function

  real(8) function through_target(x)
    real(8), target :: x(:)
    real(8), pointer :: p(:)
    p => x
    through_target = p(1) * p(2)
  end function

  ! Targets may be one array.
  real(8) function overlapping(a, b)
    real(8), target :: a(:), b(:)
    a(2) = a(2) * b(2)
    overlapping = a(2) * b(2)
    a(2) = 0
  end function

  real(8) function assumed_size(x, n8, c, l)
    real(8) :: x(*)
    integer(8), value :: n8
    character(*) :: c(:), l
    assumed_size = x(n8) * len(c) * size(c) * len(l)
  end function

  real(8) function array_of_records(a)
    type(state) :: a(:)
    array_of_records = a(1)%u(1) * a(2)%t
  end function

  real(8) function unused(a, b, x)
    real(8) :: a(:), x
    character(*) :: b
    unused = x * x
  end function

  real(8) function allocatable_scalar(a)
    real(8), allocatable :: a
    allocatable_scalar = a * a
  end function

  real(8) function whole(x, y)
    real(8) :: x(3), y(3)
    y = x
    whole = dot_product(x, y)
  end function

  subroutine from_dummies(x, dx)
    real(8) :: x(*), dx(*)
    call enzyme_autodiff(assumed_size, x, dx, 2_8, ["ab", "cd", "ef"], "hello")
  end subroutine

  type(state) function new_state(x)
    real(8) :: x
    new_state%u = [x * x]
    new_state%idx = [4]
  end function
end module

program main
  use check
  use procedures
  implicit none
  type(state) :: s, ds, a(2), da(2)
  class(law), allocatable :: b, db
  real(8), allocatable :: x(:), dx(:), sc, dsc
  real(8), target :: y(4), dy(4), z(2), dz(2), d, matrix(2, 2), dmatrix(2, 2)
  type(small) :: p, dp
  type(large) :: q, dq
  call enzyme_fwddiff(init, 3d0, 1d0, s, ds)
  EXPECT_ALL(([ds%u, ds%t]), ([1d0, 6d0, 3d0]))
  EXPECT(size(ds%idx), 3)
  call enzyme_fwddiff(init, 4d0, 1d0, s, ds)
  EXPECT_ALL(([ds%u, ds%t]), ([1d0, 8d0, 3d0]))
  b = quadratic(3d0); db = quadratic(0d0); d = 0
  call enzyme_autodiff(dispatch, b, db, 2d0, d)
  EXPECT(d, 12)
  select type(db); type is (quadratic)
  EXPECT(db%a, 4)
  end select
  x = [2d0]; dx=[0d0]; y = 3; dy=0; z=5; dz=0
  call enzyme_autodiff(hosted, x, dx, y, dy, z, dz, 2)
  EXPECT_ALL(([dx, dy(2), dz]), ([15d0, 10d0, 0d0, 6d0]))
  matrix = 2; dmatrix = 0; dy = 0
  call enzyme_autodiff(any_rank, matrix, dmatrix)
  call enzyme_autodiff(any_rank, y(1::2), dy(1:2))
  EXPECT_ALL(([dmatrix(1, 2), dy(2)]), ([12d0, 6d0]))
  d = 0
  call enzyme_autodiff(any_type, 3d0, d)
  EXPECT(d, 6)
  call enzyme_fwddiff(any_type, 3.0, 1.0, tangent=d)
  EXPECT(d, 2)
  p = small(2, 3); q = large(0, 0, 5); dp = small(0, 0); dq = large(0, 0, 0)
  call enzyme_autodiff(records_by_value, p, dp, q, dq)
  EXPECT_ALL(([dp%a, dp%b, dq%c]), ([15d0, 10d0, 6d0]))
  call enzyme_fwddiff(large_result, 3d0, 1d0, result=q, tangent=dq)
  EXPECT_ALL(([q%b, dq%b, dq%c]), ([9d0, 6d0, 2d0]))
  d = 0
  call enzyme_autodiff(small_result, 3d0, d, seed=small(1, 1))
  EXPECT(d, 7)
  dmatrix = 0
  call enzyme_autodiff(squares, matrix, dmatrix)
  EXPECT_ALL([dmatrix], [2 * matrix])
  dy = 0; y = [1, 2, 3, 4]
  call enzyme_autodiff(from_zero, y(4:1:-1), dy)
  EXPECT_ALL(dy, ([3d0, 4d0, 0d0, 0d0]))
  dy = 0
  call enzyme_autodiff(through_target, y(1::2), dy(2::2))
  EXPECT_ALL(dy, ([0d0, 3d0, 0d0, 1d0]))
  dy = 0
  y(3) = 2
  call enzyme_autodiff(overlapping, y(1::2), dy(1::2), y(1::2), dy(1::2))
  EXPECT_ALL(dy, ([0d0, 0d0, 32d0, 0d0]))
  y(3) = 3
  dy = 0
  call from_dummies(y, dy)
  EXPECT(dy(2), 30)
  a(1)%u = [3d0]; a(2)%t = 7; da = a
  call enzyme_zero(da)
  call enzyme_autodiff(array_of_records, a, da)
  EXPECT_ALL(([da(1)%u, da(2)%t]), ([7d0, 3d0]))
  d = 0
  call enzyme_autodiff(unused, y, dy, "s", 3d0, d)
  EXPECT(d, 6)
  sc = 3; dsc = 0
  call enzyme_autodiff(allocatable_scalar, sc, dsc)
  EXPECT(dsc, 6)
  dy = 0
  block
    real(8) :: w(3), dw(3)
    type(state) :: r, dr
    dw = 0
    call enzyme_autodiff(whole, y(1), dy(1), w, dw)
    EXPECT_ALL(dy, ([2d0, 4d0, 6d0, 0d0]))
    call enzyme_fwddiff(new_state, 3d0, 1d0, result=r, tangent=dr)
    EXPECT_ALL(([r%u, dr%u]), ([9d0, 6d0]))
  end block
  deallocate(s%idx, ds%idx, s%name, ds%name)
end program
