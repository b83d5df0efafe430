! Memory whose type is hard to tell: mixed records, module state, and reals in disguise.
! At -O0, where Flang leaves most to its runtime and gives no type tags.
! RUN: %check-fortran --skip O1 --skip O2 --skip O3 %s
#include "check.inc"

module programs
  use iso_c_binding
  implicit none

  type cell
    real(4) :: u, v
    integer :: id
    logical :: wet
    character(3) :: tag
    integer(8) :: big
    real(4), allocatable :: q(:)
  end type

  type flat
    real(4) :: u
    integer :: id
    real(8) :: w
    character(6) :: tag
    type(c_ptr) :: p
  end type

  type grid
    integer :: nx
    real(8), allocatable :: h(:,:), u(:,:)
    character(:), allocatable :: name
    integer, allocatable :: idx(:)
  end type

  type tree
    real(8) :: v
    type(tree), allocatable :: l, r
  end type

  type view
    real(8), pointer :: p(:)
  end type

  type(grid) :: g
  type(grid), allocatable :: gs(:)
contains
  subroutine swap_cells(a)
    type(cell) :: a(:), t
    t = a(1); a(1) = a(2); a(2) = t
  end subroutine

  real(8) function mixed_records(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(cell), allocatable :: c(:), d(:)
    integer :: i
    allocate (c(n))
    do i = 1, n
      c(i) = cell(1.5, 2.5, i, i > 2, 'abc', 7, [1., 2.])
    end do
    call swap_cells(c(::2))
    d = c
    mixed_records = x(d(1)%id) ** 2 * d(2)%q(2) * d(3)%v
  end function

  subroutine swap_flats(a)
    type(flat) :: a(:), t
    t = a(1); a(1) = a(2); a(2) = t
    a(3) = a(1)
  end subroutine

  subroutine set_flat(a, b)
    type(flat) :: a, b
    a = b
  end subroutine

  real(8) function plain_records(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), target :: y(n)
    real(8), pointer :: p
    type(flat) :: c(2*n)
    integer :: i
    y = x**2
    do i = 1, n
      c(i) = flat(1.5, i, x(i), 'abc', c_loc(y(i)))
    end do
    call swap_flats(c(:n))
    call set_flat(c(4), c(2))
    c(n+1:) = c(n:1:-1)
    call c_f_pointer(c(n+1)%p, p)
    plain_records = p * c(n+2)%w * c(n+3)%u * x(c(n+1)%id)
  end function

  real(8) function module_state(x, n)
    integer, value :: n
    real(8) :: x(n)
    g%h(:, 1) = x
    g%h(:, 2) = x**2
    g%u = g%h * 2
    gs(1) = g
    gs(2) = gs(1)
    gs(2)%u = gs(2)%u * gs(1)%h
    module_state = gs(2)%u(gs(2)%idx(2), 2) * len(gs(2)%name)
  end function

  recursive subroutine build(t, x, d)
    type(tree), intent(out) :: t
    real(8) :: x(:)
    integer :: d
    t%v = x(d)
    if (d == 1) return
    allocate (t%l, t%r)
    call build(t%l, x, d - 1)
    call build(t%r, x**2, d - 1)
  end subroutine

  recursive real(8) function evaluate(t) result(r)
    type(tree) :: t
    r = t%v
    if (allocated(t%l)) r = r * evaluate(t%l) + sin(evaluate(t%r))
  end function

  real(8) function trees(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(tree) :: t, u
    call build(t, x, n)
    u = t%r
    t%l = u
    trees = evaluate(t) + evaluate(u)
  end function

  real(8) function pointer_forall(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), target :: y(n)
    type(view) :: a(3), b(3)
    integer :: i
    y = x
    do i = 1, 3
      a(i)%p => y(i:)
    end do
    forall (i = 1:3) a(i)%p => a(4 - i)%p
    b = a
    forall (i = 1:3) b(i)%p(1:2) = a(4 - i)%p(1:2)**2
    pointer_forall = a(1)%p(1) * b(3)%p(2)
  end function

  real(8) function through_integers(x, n)
    integer, value :: n
    real(8) :: x(n), a(4), b(4)
    integer(8) :: ia(4), ib(4)
    equivalence (a, ia), (b, ib)
    a = x(1:4)**2
    ib = ia
    through_integers = b(1) * b(2)
  end function

  real(8) function through_characters(x, n)
    integer, value :: n
    real(8) :: x(n), b(n)
    character, allocatable :: ia(:)
    ia = transfer(x, ['a'])
    b = transfer(ia, b)
    through_characters = b(1) * b(2)
  end function

  real(8) function cray_pointer(x, n)
    integer, value :: n
    real(8) :: x(n), v(2)
    pointer (ip, v)
    ip = loc(x(2))
    v = v * x(1)
    cray_pointer = v(1) * v(2)
  end function

  subroutine by_value(a, r)
    type(grid), value :: a
    real(8) :: r
    a%h = a%h**2
    r = a%h(1,1)
  end subroutine

  real(8) function local_copies(x, n)
    integer, value :: n
    real(8) :: x(n), r
    type(grid) :: a
    integer :: i
    real(8) :: s, t(2)
    a%h = reshape(x, [2,2])
    call by_value(a, r)
    s = 0
    do concurrent (i = 1:n) local(t) reduce(+:s)
      t = x(i)
      s = s + t(1) * t(2)
    end do
    local_copies = r * a%h(1,1) * s
  end function
end module

program main
  use check
  use programs
  implicit none
  allocate (g%h(4,2), g%u(4,2), gs(2))
  g%name = 'hello'; g%idx = [2,3]
  CHECK_DERIVATIVES(mixed_records, 4)
  CHECK_DERIVATIVES(plain_records, 4)
  CHECK_DERIVATIVES(module_state, 4)
  CHECK_DERIVATIVES(trees, 3)
  CHECK_DERIVATIVES(pointer_forall, 5)
  CHECK_DERIVATIVES(through_integers, 4)
  CHECK_DERIVATIVES(through_characters, 4)
  CHECK_DERIVATIVES(cray_pointer, 4)
  CHECK_DERIVATIVES(local_copies, 4)
end program
