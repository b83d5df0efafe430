! The macros of check.h for Fortran tests, which must also `use check`.

#define EXPECT_NEAR(actual, expected, tolerance) \
  call expect_near(__LINE__, #actual // c_null_char, real(actual, 8), real(expected, 8), tolerance)
#define EXPECT(actual, expected) EXPECT_NEAR(actual, expected, 1d-12)

! Compares two arrays of rank 1. A comma between square brackets needs parentheses around them.
#define EXPECT_ALL(actual, expected) call expect_all(__LINE__, #actual, actual, expected)

! `f` has the interface `objective`, and may overwrite its n inputs.
#define CHECK_DERIVATIVES(f, n) \
  call begin_probe(__LINE__, #f, f, n); \
  call check_reverse(current, probe__enzyme_autodiff(f, probe_primal_return, probe_x, probe_dx, n)); \
  do while (next_direction(current) /= 0); \
    call check_forward(current, \
      probe__enzyme_fwddiff(c_funloc(f), probe_primal_return, probe_x, probe_dx, n)); \
  end do; \
  call end_probe(current)
