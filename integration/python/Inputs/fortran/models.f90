! Everything here is private, and the file has a main program.
module models
  use bodies
  implicit none
  private

  type :: pair
    sequence
    real :: first, second
  end type

  interface power
    module procedure power, single_power
  end interface

contains

  subroutine tilt(a, b, address)
    real(wp), intent(in) :: a(0:, :)
    real(wp), intent(out) :: b(size(a, 2), size(a, 1) - 1)
    integer(8), intent(out) :: address
    b = transpose(a(1:, :) * a(:size(a, 1) - 2, :))
    address = loc(a)
  end subroutine

  ! Flang alone miscompiles these two calls.
  real(wp) function swaps(a, n, m)
    integer, value :: n, m
    real(wp) :: a(n, m), b(n, m)
    call turn(a, b, n * m)
    call turn(b, a, n * m)
    swaps = sum(a(:, 2))
  end function

  subroutine turn(from, to, n)
    integer :: n, i
    real(wp) :: from(n), to(n)
    do i = 1, n
      to(i) = from(1) * from(i)
    end do
  end subroutine

  function kinds(z, w, points, body, factors, mask, flag, grown, aimed, any_rank, skipped, scale, &
                 name) result(last)
    complex(wp), intent(inout) :: z(:, :)
    complex(wp), value :: w
    type(point), intent(in) :: points(:)
    class(heavy) :: body
    type(pair), value :: factors
    logical :: mask(:, :), flag
    real(wp), allocatable :: grown(:)
    real(wp), pointer :: aimed(:)
    integer(2), intent(in) :: any_rank(..)
    real(wp), optional :: skipped
    real(wp), optional, value :: scale
    character(*), optional :: name
    type(point) :: last
    where (mask) z = z * w
    flag = mask(1, 2) .and. .not. (present(skipped) .or. present(name))
    mask = .not. mask
    grown = [grown(2:), grown(1)] * scale
    aimed = aimed * size(any_rank, 2)
    last = point(body%moment(), points(2)%rest * factors%second)
  end function

  function powers(x, count, table) result(positive)
    real(wp), intent(in) :: x(:)
    integer :: count, k
    real(wp), allocatable, intent(out) :: table(:, :)
    real(wp), allocatable :: positive(:)
    positive = pack(x * x, x > 0)
    if (count == 0) return
    allocate(table(0:size(x) - 1, count))
    do k = 1, count
      table(:, k) = x**k
    end do
  end function

  elemental real(wp) function power(x, k)
    real(wp), intent(in) :: x
    integer, intent(in) :: k
    power = x**k
  end function

  elemental real function single_power(x, k)
    real, intent(in) :: x
    integer, intent(in) :: k
    single_power = -x**k
  end function
end module

program main
  real :: table(100) = 1
  read *, table(1)
  print *, table
end program
