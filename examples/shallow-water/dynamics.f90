! The nonlinear shallow-water equations on a rotating plane with an uneven bottom, in Sadourny's
! energy-conserving form.
module dynamics
  use grids
  use states
  implicit none
  private
  public :: ocean

  real(wp), parameter :: gravity = 9.81_wp

  type :: ocean
    type(grid) :: mesh
    real(wp), allocatable :: depth(:, :)
    real(wp) :: coriolis = 1e-4_wp, drag = 1e-6_wp, dt = 1
  contains
    procedure :: advance
    procedure, private :: find_rate
  end type

contains

  ! One step of Wicker and Skamarock's three-stage Runge-Kutta method.
  pure subroutine advance(self, sea)
    class(ocean), intent(in) :: self
    type(state), intent(inout) :: sea
    type(state) :: start, rate
    integer :: stage
    start = sea
    do stage = 3, 1, -1
      call self%find_rate(sea, rate)
      call sea%set_to_step(start, self%dt / stage, rate)
    end do
  end subroutine

  pure subroutine find_rate(self, sea, rate)
    class(ocean), intent(in) :: self
    type(state), intent(in) :: sea
    type(state), intent(inout) :: rate
    real(wp), dimension(self%mesh%nx, self%mesh%ny) :: thickness, flux_u, flux_v, vorticity, head

    associate (mesh => self%mesh, u => sea%u, v => sea%v)
      thickness = self%depth + sea%height
      flux_u = mean(thickness, 1, 1) * u
      flux_v = mean(thickness, 1, 2) * v
      vorticity = (self%coriolis + mesh%curl(u, v)) / mean(mean(thickness, 1, 1), 1, 2)
      head = gravity * sea%height + (mean(u**2, -1, 1) + mean(v**2, -1, 2)) / 2

      rate%height = -mesh%divergence(flux_u, flux_v)
      rate%u = mean(vorticity * mean(flux_v, 1, 1), -1, 2) - mesh%east_slope(head) - self%drag * u
      rate%v = -mean(vorticity * mean(flux_u, 1, 2), -1, 1) - mesh%north_slope(head) - self%drag * v
    end associate
  end subroutine

  ! Moves a field by half a cell: forwards along `dim` if `side` is 1, backwards if it is -1.
  pure function mean(field, side, dim)
    real(wp), intent(in) :: field(:, :)
    integer, intent(in) :: side, dim
    real(wp) :: mean(size(field, 1), size(field, 2))
    mean = (field + cshift(field, side, dim)) / 2
  end function
end module
