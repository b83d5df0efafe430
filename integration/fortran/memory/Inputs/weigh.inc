  ! One number that depends on each element in its own way.
  pure real(8) function weigh(a)
    real(8), intent(in) :: a(:)
    integer :: i
    weigh = 0
    do i = 1, size(a)
      weigh = weigh + sin(i * a(i))
    end do
  end function
