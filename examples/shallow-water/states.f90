! The state of the sea, with the arithmetic that a time step needs.
module states
  use grids
  implicit none
  private
  public :: state, at_rest

  type :: state
    ! The height of the surface above its level at rest, and the velocities.
    real(wp), allocatable :: height(:, :), u(:, :), v(:, :)
  contains
    procedure :: set_to_step
  end type

contains

  pure type(state) function at_rest(height) result(sea)
    real(wp), intent(in) :: height(:, :)
    sea%height = height
    allocate(sea%u, sea%v, mold=height)
    sea%u = 0
    sea%v = 0
  end function

  pure subroutine set_to_step(self, start, dt, rate)
    class(state), intent(inout) :: self
    type(state), intent(in) :: start, rate
    real(wp), intent(in) :: dt
    self%height = start%height + dt * rate%height
    self%u = start%u + dt * rate%u
    self%v = start%v + dt * rate%v
  end subroutine
end module
