c     Fortran 77, without the module: goto, entry and alternate returns.
c     RUN: %check-fortran %s
      module markers
      integer, bind(c) :: enzyme_const
      end module

      double precision function series(x, n)
      implicit double precision (a-h, o-z)
      series = 0
      term = 1
      i = 0
   10 i = i + 1
      term = term * x
      if (i - n) 20, 20, 40
   20 goto (30, 10), mod(i + 1, 2) + 1
   30 series = series + term
      goto 10
   40 return
      end

      subroutine square(x, y)
      double precision x, y
      y = x
      goto 10
      entry cube(x, y)
      y = x * x
   10 y = y * x
      end

      subroutine guard(x, *)
      double precision x
      if (x .lt. 0) return 1
      x = x * x
      end

      double precision function choose(x)
      double precision x, t
      t = x
      call guard(t, *10)
      choose = t
      return
   10 choose = -3 * t
      end

      double precision function named(name, x)
      character*(*) name
      double precision x
      named = x * len(name)
      if (name(1:1) .eq. 'n') named = -named
      end

      subroutine steps(x, n)
      double precision x
      do 10 i = 1, n
        call loop__enzyme_checkpoint(2)
        x = x * x
   10 continue
      end

      subroutine expect(line, actual, wanted)
      use check
      double precision actual
      integer wanted
      call expect_near(line, 'derivative' // c_null_char, actual,
     &                 dble(wanted), 1d-12)
      end

      program main
      use markers
      implicit double precision (a-h, o-z)
      external series, square, cube, choose, named, steps
      double precision named
      x = 2
      dx = 0
      call a__enzyme_autodiff(series, x, dx, 4, ndummy)
      call expect(__LINE__, dx, 13)
      d = b__enzyme_fwddiff(series, x, 1d0, enzyme_const, 5)
      call expect(__LINE__, d, 93)
      call c__enzyme_fwddiff(square, x, 1d0, y, dy)
      call expect(__LINE__, dy, 4)
      dx = 0
      call h__enzyme_autodiff(cube, x, dx, y, dy)
      call expect(__LINE__, dx, 48)
      call expect(__LINE__, d__enzyme_fwddiff(choose, x, 1d0), 4)
      call expect(__LINE__, d__enzyme_fwddiff(choose, -x, 1d0), -3)
      dx = 0
      call e__enzyme_autodiff(named, enzyme_const, 'neg', x, dx)
      call expect(__LINE__, dx, -3)
      call f__enzyme_autodiff(named, 'plus', '    ', x, dx)
      call expect(__LINE__, dx, 1)
      call g__enzyme_autodiff(steps, x, dx, enzyme_const, 3)
      call expect(__LINE__, dx, 1024)
      end
