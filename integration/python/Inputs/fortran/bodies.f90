module bodies
  implicit none
  integer, parameter :: wp = kind(1d0)
  integer :: rows = 2

  type :: point
    real(wp) :: x, rest(2)
  end type

  type, extends(point) :: heavy
    real(wp) :: mass = 7
  contains
    procedure :: moment
  end type

contains

  real(wp) function moment(self)
    class(heavy), intent(in) :: self
    moment = self%mass * self%x
  end function
end module
