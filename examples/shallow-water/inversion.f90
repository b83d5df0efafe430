! Finds the sea at rest whose waves the gauges have recorded, by gradient descent.
module inversion
  use enzyme
  use dynamics
  use gauges
  use grids
  use states
  implicit none
  private
  public :: find_gradient, descend

contains

  subroutine find_gradient(model, data, height, cost, gradient)
    type(ocean), intent(in) :: model
    type(record), intent(in) :: data
    real(wp), intent(in) :: height(:, :)
    real(wp), intent(out) :: cost
    real(wp), allocatable, intent(out) :: gradient(:, :)
    type(state) :: start, d_start
    real(wp) :: d_cost
    start = at_rest(height)
    d_start = at_rest(0 * height)
    d_cost = 1
    call enzyme_autodiff(misfit, enzyme_const, model, enzyme_const, data, start, d_start, &
                         cost, d_cost)
    call move_alloc(d_start%height, gradient)
  end subroutine

  ! Stops once the misfit is `reduction` times the first. The lengths of the steps are Barzilai and
  ! Borwein's.
  subroutine descend(model, data, height, reduction, most_iterations)
    type(ocean), intent(in) :: model
    type(record), intent(in) :: data
    real(wp), intent(inout) :: height(:, :)
    real(wp), intent(in) :: reduction
    integer, intent(in) :: most_iterations
    real(wp), allocatable :: gradient(:, :), previous(:, :)
    real(wp) :: cost, goal, length
    integer :: iteration

    call find_gradient(model, data, height, cost, gradient)
    goal = reduction * cost
    length = cost / sum(gradient**2)
    do iteration = 1, most_iterations
      print "(a, i3, a, es9.2)", "iteration ", iteration, ": misfit ", cost
      if (cost <= goal) exit
      height = height - length * gradient
      call move_alloc(gradient, previous)
      call find_gradient(model, data, height, cost, gradient)
      length = length * sum(previous * (previous - gradient)) / sum((previous - gradient)**2)
    end do
  end subroutine
end module
