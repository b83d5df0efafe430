! A periodic Arakawa C-grid. Heights lie at the centres of the cells, u on their east faces and v on
! their north faces, and vorticity at their north-east corners.
module grids
  implicit none
  private
  public :: wp, grid

  integer, parameter :: wp = kind(1d0)

  type :: grid
    integer :: nx = 0, ny = 0
    real(wp) :: dx = 1, dy = 1
  contains
    procedure :: bump
    procedure :: east_slope
    procedure :: north_slope
    procedure :: divergence
    procedure :: curl
  end type

contains

  ! A Gaussian of height 1. Its centre and its radius are fractions of the domain.
  pure function bump(self, centre, radius)
    class(grid), intent(in) :: self
    real(wp), intent(in) :: centre(2), radius
    real(wp) :: bump(self%nx, self%ny)
    integer :: i, j
    do concurrent (j = 1:self%ny, i = 1:self%nx)
      bump(i, j) = exp(-sum((([i, j] - 0.5_wp) / [self%nx, self%ny] - centre)**2) / radius**2)
    end do
  end function

  ! From centres to east faces.
  pure function east_slope(self, field) result(slope)
    class(grid), intent(in) :: self
    real(wp), intent(in) :: field(:, :)
    real(wp) :: slope(size(field, 1), size(field, 2))
    slope = (cshift(field, 1, dim=1) - field) / self%dx
  end function

  ! From centres to north faces.
  pure function north_slope(self, field) result(slope)
    class(grid), intent(in) :: self
    real(wp), intent(in) :: field(:, :)
    real(wp) :: slope(size(field, 1), size(field, 2))
    slope = (cshift(field, 1, dim=2) - field) / self%dy
  end function

  ! From faces to centres.
  pure function divergence(self, u, v)
    class(grid), intent(in) :: self
    real(wp), intent(in) :: u(:, :), v(:, :)
    real(wp) :: divergence(size(u, 1), size(u, 2))
    divergence = (u - cshift(u, -1, dim=1)) / self%dx + (v - cshift(v, -1, dim=2)) / self%dy
  end function

  ! From faces to corners.
  pure function curl(self, u, v)
    class(grid), intent(in) :: self
    real(wp), intent(in) :: u(:, :), v(:, :)
    real(wp) :: curl(size(u, 1), size(u, 2))
    curl = self%east_slope(v) - self%north_slope(u)
  end function
end module
