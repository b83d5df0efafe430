! RUN: %check-fortran %s
#include "check.inc"

module programs
  implicit none
  type point
    real(8) :: at(2)
    integer :: id
    real(8) :: mass
  end type
  integer, bind(c) :: enzyme_dupnoneed
  integer :: sink, source
  real(8) :: rate, levels(2)
  namelist /shared/ rate, levels
contains
  real(8) function prints(x, n)
    integer, value :: n
    real(8) :: x(n), y
    type(point) :: p
    character(24) :: text, rows(2)
    integer :: i, length
    logical :: is_open
    namelist /state/ y, p
    y = 1
    do i = 1, n
      y = y * x(i) + 1
      if (y > 1d9) stop "diverged"
      if (y < -1d9) error stop 3
      write (sink, "(a, i2, f9.3)") "step", i, y
    end do
    p = point(x(:2), n, y)
    write (sink, *) x(::2), cmplx(y, x(1), 8), real(y), p, y > 0
    write (sink, nml=state)
    flush (sink)
    write (text, "(2x, a, i0)") "size", n
    write (rows, "(f8.2)") x(:2)
    inquire (sink, opened=is_open)
    call get_command_argument(7, rows(1), length)
    text = trim(adjustl(text)) // repeat("!", n)
    prints = y * (len_trim(text) + index(text, "z") + scan(text, "!") + verify(text, "si")) &
      + merge(x(1), 0d0, is_open .and. text > "a") + x(2) * (length + command_argument_count())
  end function

  ! A null value leaves its variable, and so its derivative.
  real(8) function reads(x, n)
    integer, value :: n
    real(8) :: x(n), before
    complex(8) :: z
    type(point) :: p
    character(48) :: text
    integer :: k, status
    logical :: flag
    before = product(x)
    z = cmplx(x(1), x(2), 8)
    p = point(x(3:4), 0, x(5))
    text = "1.5,,2.5,,(3,4) 7 T 0.25,,9,,"
    read (text, *) x(1), x(2), x(5:3:-2), z, k, flag, p
    text = "none"
    read (text, *, iostat=status) x(6)
    reads = before + sum(x**2) * z%re * k + merge(p%at(1) * p%at(2) * p%id * p%mass, 0d0, flag)
    if (status <= 0) reads = 0
  end function

  real(8) function reads_files(x, n)
    integer, value :: n
    real(8) :: x(n), y(0:1)
    character(40) :: text
    namelist /local/ y
    reads_files = product(x)
    y = x(:2)**2
    rate = x(3)
    levels = x(3:4)**3
    rewind (source)
    read (source) x(2:3)
    text = "&local y(1)=3 /"
    read (text, nml=local)
    text = "&shared levels(1)=0.5 /"
    read (text, nml=shared)
    reads_files = reads_files + y(0) * y(1) * x(2) + rate * levels(1) * levels(2) * x(4)
  end function

  real(8) function draws(x, n)
    integer, value :: n
    real(8) :: x(n), time
    integer :: size, ticks, i, date(8)
    draws = product(x)
    call random_seed(size=size)
    call random_seed(put=[(i, i=1, size)])
    call random_number(x(::2))
    call random_number(x(2))
    time = x(4)
    call cpu_time(time)
    call system_clock(ticks)
    call date_and_time(values=date)
    if (time >= 0 .and. date(1) > 0) draws = draws + x(1) * x(2) * x(3) * x(4)
  end function

  ! An output that the caller does not need is still printed.
  subroutine prints_output(x, y)
    real(8) :: x(3), y(3)
    y = x**2
    write (sink, "(3f5.1)") y
  end subroutine
end module

program main
  use check
  use programs
  implicit none
  real(8) :: x(3), dx(3), y(3), dy(3)
  character(16) :: line
  integer :: status
  open (newunit=sink, status="scratch")
  open (newunit=source, status="scratch", form="unformatted")
  write (source) 0.5d0, 1.25d0
  CHECK_DERIVATIVES(prints, 4)
  CHECK_DERIVATIVES(reads, 6)
  CHECK_DERIVATIVES(reads_files, 4)
  CHECK_DERIVATIVES(draws, 4)

  rewind (sink)
  x = [1, 2, 3]
  dx = 0
  dy = 1
  call once__enzyme_autodiff(prints_output, x, dx, enzyme_dupnoneed, y, dy)
  EXPECT_ALL(dx, 2 * x)
  rewind (sink)
  read (sink, "(a)") line
  if (line /= "  1.0  4.0  9.0") error stop "the output is wrong"
  read (sink, "(a)", iostat=status) line
  if (.not. is_iostat_end(status)) error stop "the output is repeated"
end program
