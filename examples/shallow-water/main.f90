! An earthquake lifts one patch of the sea and lowers another. Gauges in one cell of five record the
! waves for 1,000 steps. From those readings alone, the program recovers the first surface.
program tsunami
  use dynamics
  use gauges
  use grids
  use inversion
  use states
  implicit none

  integer, parameter :: n = 12, steps = 1000, interval = 10
  type(ocean) :: model
  type(record) :: data
  real(wp) :: truth(n, n), guess(n, n), error
  logical :: has_gauge(n, n)
  integer :: i, j

  model%mesh = grid(nx=n, ny=n, dx=20e3_wp, dy=25e3_wp)
  model%depth = 200 - 120 * model%mesh%bump([0.7_wp, 0.3_wp], 0.2_wp)
  model%dt = 60
  truth = 3 * model%mesh%bump([0.35_wp, 0.55_wp], 0.15_wp) &
        - 2 * model%mesh%bump([0.6_wp, 0.7_wp], 0.1_wp)
  forall (i = 1:n, j = 1:n) has_gauge(i, j) = mod(i + 2 * j, 5) == 0
  data = observe(model, at_rest(truth), has_gauge, steps, interval)

  guess = 0
  call check_gradient(guess, direction=model%mesh%bump([0.5_wp, 0.5_wp], 0.3_wp))
  call descend(model, data, guess, reduction=1e-8_wp, most_iterations=60)

  error = norm2(guess - truth) / norm2(truth)
  print "(a, es9.2)", "relative error of the recovered surface: ", error
  if (.not. error < 1e-3_wp) error stop "the surface was not recovered"

contains

  subroutine check_gradient(height, direction)
    real(wp), intent(in) :: height(:, :), direction(:, :)
    real(wp), parameter :: h = 1e-4_wp
    real(wp), allocatable :: gradient(:, :)
    real(wp) :: cost, above, below, slope, difference
    call find_gradient(model, data, height, cost, gradient)
    call misfit(model, data, at_rest(height + h * direction), above)
    call misfit(model, data, at_rest(height - h * direction), below)
    slope = sum(gradient * direction)
    difference = (above - below) / (2 * h)
    print "(2(a, es16.9))", "slope ", slope, ", by finite differences ", difference
    if (.not. abs(slope - difference) < 1e-6_wp * abs(difference)) error stop "the gradient is wrong"
  end subroutine
end program
