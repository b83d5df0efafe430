! Tide gauges, which record the height of the sea in some cells.
module gauges
  use enzyme
  use dynamics
  use grids
  use states
  implicit none
  private
  public :: record, observe, misfit

  integer, parameter :: snapshots = 50

  type :: record
    logical, allocatable :: has_gauge(:, :)
    integer :: steps = 0, interval = 1
    ! A column for each time of reading.
    real(wp), allocatable :: readings(:, :)
  end type

contains

  type(record) function observe(model, start, has_gauge, steps, interval) result(data)
    type(ocean), intent(in) :: model
    type(state), intent(in) :: start
    logical, intent(in) :: has_gauge(:, :)
    integer, intent(in) :: steps, interval
    type(state) :: sea
    integer :: step
    data = record(has_gauge, steps, interval)
    allocate(data%readings(count(has_gauge), steps / interval))
    sea = start
    do step = 1, steps
      call model%advance(sea)
      if (mod(step, interval) == 0) data%readings(:, step / interval) = pack(sea%height, has_gauge)
    end do
  end function

  ! The mean square of the differences between `data` and a run from `start`.
  subroutine misfit(model, data, start, cost)
    type(ocean), intent(in) :: model
    type(record), intent(in) :: data
    type(state), intent(in) :: start
    real(wp), intent(out) :: cost
    type(state) :: sea
    integer :: step
    cost = 0
    sea = start
    do step = 1, data%steps
      call enzyme_checkpoint(snapshots)
      call model%advance(sea)
      if (mod(step, data%interval) /= 0) cycle
      associate (readings => data%readings(:, step / data%interval))
        cost = cost + sum((pack(sea%height, data%has_gauge) - readings)**2)
      end associate
    end do
    cost = cost / size(data%readings)
  end subroutine
end module
