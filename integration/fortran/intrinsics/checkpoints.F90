! A checkpointed loop reads, draws and prints once, and its replays see the same.
! RUN: %check-fortran %s
#include "check.inc"

module programs
  implicit none
  integer, parameter :: steps = 25
  integer :: sink, source
  interface
    subroutine mark(snapshots) bind(c, name="__enzyme_checkpoint")
      integer(8), value :: snapshots
    end subroutine
  end interface
contains
  real(8) function simulate(x, n)
    integer, value :: n
    real(8) :: x(n), noise(2), forcing, time
    character(12) :: label
    integer :: t, i, size, status, unit, peak(1)
    call random_seed(size=size)
    call random_seed(put=[(i, i=1, size)])
    rewind (source)
    rewind (sink)
    do t = 1, steps
      call mark(3_8)
      call random_number(noise)
      call cpu_time(time)
      forcing = x(2)
      read (source, *, iostat=status) forcing
      write (label, "(a, i0)") "step", t
      peak = maxloc(noise)
      do i = 1, n
        x(i) = x(i) + sin(x(peak(1)) * noise(2) + forcing + status) / len_trim(label)
      end do
      if (time < 0 .or. any(x > 1d9)) error stop
      if (mod(t, 10) == 0) then
        open (newunit=unit, status="scratch", form="unformatted")
        write (unit) x
        close (unit)
      end if
      write (sink, *) trim(label), maxval(x)
    end do
    simulate = sum(x**2)
  end function
end module

program main
  use check
  use programs
  implicit none
  interface
    subroutine once__enzyme_autodiff(f, x, dx, n)
      import
      procedure(simulate) :: f
      real(8) :: x(3), dx(3)
      integer, value :: n
    end subroutine
  end interface
  real(8) :: x(3), dx(3), after_plain, after_request
  character(8) :: label, expected
  integer :: t, status
  open (newunit=sink, status="scratch")
  open (newunit=source, status="scratch")
  write (source, "(f6.2)") (0.1d0 * t, t=1, steps - 5)
  CHECK_DERIVATIVES(simulate, 3)

  x = 0.5d0
  x(1) = simulate(x, 3)
  call random_number(after_plain)
  dx = 0
  call once__enzyme_autodiff(simulate, x, dx, 3)
  call random_number(after_request)
  EXPECT(after_request, after_plain)
  rewind (sink)
  do t = 1, steps
    read (sink, *) label
    write (expected, "(a, i0)") "step", t
    if (label /= expected) error stop "the output is wrong"
  end do
  read (sink, *, iostat=status) label
  if (.not. is_iostat_end(status)) error stop "the output is repeated"
end program
