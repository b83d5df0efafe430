! The log-likelihood of gmm.c, in Fortran. It takes the command line of main.c, and prints the same.
module mixture
  implicit none
  real(8), parameter :: pi = acos(-1d0)

contains

  pure real(8) function log_sum_exp(x)
    real(8), intent(in) :: x(:)
    real(8) :: largest
    largest = maxval(x)
    log_sum_exp = largest + log(sum(exp(x - largest)))
  end function

  ! `lower` is the strictly lower triangle of Q, column by column.
  pure subroutine multiply_by_q(diagonal, lower, x, out)
    real(8), intent(in) :: diagonal(:), lower(:), x(:)
    real(8), intent(out) :: out(:)
    integer :: d, j, done
    d = size(x)
    out = diagonal * x
    done = 0
    do j = 1, d
      out(j + 1:) = out(j + 1:) + lower(done + 1:done + d - j) * x(j)
      done = done + d - j
    end do
  end subroutine

  pure real(8) function wishart_constant(d, gamma, m)
    integer, intent(in) :: d, m
    real(8), intent(in) :: gamma
    integer :: w, j
    w = d + m + 1
    wishart_constant = w * d * (log(gamma) - log(2d0) / 2) - d * (d - 1) * log(pi) / 4 &
                     - sum([(log_gamma((w - j) / 2d0), j = 0, d - 1)])
  end function

  ! A column of `rows` holds the logarithms of Q's diagonal, and then its lower triangle.
  pure real(8) function gmm(weights, means, rows, points, gamma, m) result(total)
    real(8), intent(in) :: weights(:), means(:, :), rows(:, :), points(:, :), gamma
    integer, intent(in) :: m
    real(8) :: diagonals(size(means, 1), size(weights))
    real(8), dimension(size(weights)) :: log_dets, terms
    real(8), dimension(size(means, 1)) :: centered, scaled
    integer :: d, k, n, i, c
    d = size(means, 1)
    k = size(weights)
    n = size(points, 2)
    log_dets = sum(rows(:d, :), dim=1)
    diagonals = exp(rows(:d, :))

    total = 0
    do i = 1, n
      do c = 1, k
        centered = points(:, i) - means(:, c)
        call multiply_by_q(diagonals(:, c), rows(d + 1:, c), centered, scaled)
        terms(c) = weights(c) + log_dets(c) - sum(scaled**2) / 2
      end do
      total = total + log_sum_exp(terms)
    end do
    total = total - n * (d * log(2 * pi) / 2 + log_sum_exp(weights))
    total = total + gamma**2 * (sum(diagonals**2) + sum(rows(d + 1:, :)**2)) / 2 &
          - m * sum(log_dets) - k * wishart_constant(d, gamma, m)
  end function
end module

program main
  use, intrinsic :: ieee_arithmetic
  use enzyme
  use mixture
  implicit none
  real(8), allocatable :: weights(:), means(:, :), rows(:, :), points(:, :)
  real(8), allocatable :: d_weights(:), d_means(:, :), d_rows(:, :)
  real(8) :: gamma, seconds, first, best, start
  ! Keeps each call of the pure objective.
  real(8), volatile :: y
  integer :: d, k, n, m
  character(32) :: what, word

  if (command_argument_count() /= 2) error stop "usage: gmm objective|gradient SECONDS"
  call get_command_argument(1, what)
  call get_command_argument(2, word)
  read(word, *) seconds
  read(*, *) d, k, n
  allocate(weights(k), means(d, k), rows(d * (d + 1) / 2, k), points(d, n))
  read(*, *) weights, means, rows, points, gamma, m
  allocate(d_weights, mold=weights)
  allocate(d_means, mold=means)
  allocate(d_rows, mold=rows)

  first = seconds_of_a_call()
  best = seconds_of_a_call()
  start = now()
  do while (now() - start < seconds)
    best = min(best, seconds_of_a_call())
  end do
  call find_objective()
  call find_gradient()
  print "(es25.17e3)", first, best, ieee_value(best, ieee_quiet_nan), y, d_weights, d_means, d_rows

contains

  subroutine find_objective()
    y = gmm(weights, means, rows, points, gamma, m)
  end subroutine

  subroutine find_gradient()
    d_weights = 0
    d_means = 0
    d_rows = 0
    call enzyme_autodiff(gmm, weights, d_weights, means, d_means, rows, d_rows, &
                         enzyme_const, points, enzyme_const, gamma, m)
  end subroutine

  real(8) function now()
    integer(8) :: ticks, rate
    call system_clock(ticks, rate)
    now = real(ticks, 8) / rate
  end function

  real(8) function seconds_of_a_call()
    real(8) :: before
    before = now()
    if (what == "gradient") then
      call find_gradient()
    else
      call find_objective()
    end if
    seconds_of_a_call = now() - before
  end function
end program
