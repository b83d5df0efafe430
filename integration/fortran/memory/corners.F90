! The rarer uses of the runtime, at -O0, where Flang inlines none of them.
! RUN: %check-fortran --skip O1 --skip O2 --skip O3 %s
#include "check.inc"

module programs
  use iso_c_binding
  implicit none

  type vec
    real(8) :: x(3) = 0
  end type

  type body
    type(vec) :: p, v
    real(8) :: m = 1
    character(:), allocatable :: name
  end type

  type, abstract :: force
  contains
    procedure(evaluated), deferred :: eval
  end type

  abstract interface
    function evaluated(self, a, b) result(r)
      import
      class(force), intent(in) :: self
      type(body), intent(in) :: a, b
      type(vec) :: r
    end
  end interface

  type, extends(force) :: grav
    real(8) :: g = 1
  contains
    procedure :: eval => attract
  end type

  type box
    class(*), allocatable :: item
    class(*), pointer :: ref => null()
  end type

  type base
    real(8) :: a = 1
  contains
    procedure :: assign => assign_base
    generic :: assignment(=) => assign
  end type

  type, extends(base) :: ext
    real(8) :: b = 2
  contains
    procedure :: assign => assign_ext
  end type

  type holder
    class(base), allocatable :: c
    type(ext) :: e
  end type

  type owner
    real(8), pointer :: p(:) => null()
  contains
    final :: free_one, free_two
  end type

  type seq
    sequence
    real(4) :: a
    real(8) :: b
  end type

  real(8), target :: tgt(3) = [1, 2, 3]
  type preset
    real(8), pointer :: p(:) => tgt
    complex(8) :: z = (1, 2)
    real(8), allocatable :: s
    type(vec) :: vs(2) = vec([1, 2, 3])
  end type

  interface operator(-)
    module procedure sub
  end interface
contains
  elemental type(vec) function sub(a, b)
    type(vec), intent(in) :: a, b
    sub%x = a%x - b%x
  end

  function attract(self, a, b) result(r)
    class(grav), intent(in) :: self
    type(body), intent(in) :: a, b
    type(vec) :: r
    r = b%p - a%p
    r%x = self%g * b%m * r%x / (1 + sum(r%x**2))
  end

  real(8) function nbody(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(body), allocatable :: b(:)
    class(force), allocatable :: f
    integer :: i, j
    type(vec) :: r
    f = grav(x(1))
    allocate (b(0))
    do i = 1, 3
      b = [b, body(vec(x(i:i+2)), vec(), x(i), 'b' // achar(48 + i))]
    end do
    do i = 1, 3
      do j = 1, 3
        r = f%eval(b(i), b(j))
        b(i)%v%x = b(i)%v%x + r%x
      end do
    end do
    b%p = b%p - b%v
    nbody = sum(b%p%x(1)**2) * len(b(2)%name)
  end

  subroutine reverse_any(a, s)
    class(*) :: a(:)
    real(8) :: s
    select type (a)
    type is (real(8))
      a = a(size(a):1:-1)
      a = a * s
    type is (integer)
      a = a(size(a):1:-1)
    type is (vec)
      a(1) = a(2)
    end select
  end

  real(8) function unlimited_arrays(x, n)
    integer, value :: n
    real(8) :: x(n), s
    real(8), target :: t
    integer :: k(3)
    type(vec) :: v(2)
    type(box) :: b, c
    class(*), allocatable :: arr(:)
    k = [1, 2, 3]; s = x(1); v(2)%x = x(1:3); t = x(2)**2
    call reverse_any(x, s); call reverse_any(k, s); call reverse_any(v, s)
    allocate (arr, source=x)
    call reverse_any(arr, s)
    b%item = x(3); b%ref => t
    c = b
    unlimited_arrays = x(k(1)) * v(1)%x(2)
    select type (arr)
    type is (real(8))
      unlimited_arrays = unlimited_arrays + arr(2)
    end select
    select type (i => c%item)
    type is (real(8))
      unlimited_arrays = unlimited_arrays * i
    end select
    select type (i => c%ref)
    type is (real(8))
      unlimited_arrays = unlimited_arrays * i
    end select
  end

  subroutine assign_base(l, r)
    class(base), intent(out) :: l
    class(base), intent(in) :: r
    l%a = r%a**2
  end

  subroutine assign_ext(l, r)
    class(ext), intent(out) :: l
    class(base), intent(in) :: r
    l%a = r%a**3
    l%b = sin(r%a)
  end

  real(8) function overridden(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(holder) :: h, k
    allocate (ext :: h%c)
    h%c%a = x(1); h%e%a = x(2)
    k = h
    overridden = k%c%a * k%e%a + k%e%b
  end

  subroutine free_one(a)
    type(owner) :: a
    if (associated(a%p)) deallocate (a%p)
  end

  subroutine free_two(a)
    type(owner) :: a(2)
    call free_one(a(1)); call free_one(a(2))
  end

  real(8) function finalized_pointers(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(owner) :: a, b(2)
    allocate (a%p(n), b(2)%p(n))
    a%p = x**2
    b(2)%p = a%p * x(1)
    finalized_pointers = b(2)%p(2)
  end

  subroutine reset(w)
    class(preset), intent(out) :: w(:)
  end

  real(8) function default_values(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(preset), allocatable :: w(:)
    type(seq), allocatable :: s(:), t(:)
    allocate (w(3))
    w%z = x(1:3); w(1)%s = x(2); w(2)%s = x(1); w(2)%vs(1)%x = x(2:4)
    call reset(w(::2))
    s = [seq(1., x(1)), seq(2., x(2))]
    t = s(2:1:-1)
    default_values = w(1)%p(2) * w(2)%s * aimag(w(3)%z * w(2)%z) + w(2)%vs(1)%x(2) * w(1)%vs(2)%x(3) * t(1)%b * t(1)%a
  end

  function two_columns(x) result(p)
    real(8) :: x(:)
    real(8), pointer, contiguous :: p(:,:)
    allocate (p(size(x), 2))
    p(:,1) = x; p(:,2) = x**2
  end

  real(8) function remapped(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), pointer, contiguous :: p(:,:)
    real(8), pointer :: d(:), f(:)
    class(vec), pointer :: q(:), r(:,:)
    type(vec), target :: vs(4)
    integer :: i
    p => two_columns(x)
    f(1:2*n) => p
    d => f(1::n+1)
    do i = 1, 4
      vs(i)%x = x(i)
    end do
    q(3:) => vs
    r(1:2, 1:2) => q
    remapped = d(1) * d(2) * r(1,2)%x(1) * q(4)%x(2)
    deallocate (p)
  end

  real(8) function masked_temporaries(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), allocatable :: a(:)
    type(body) :: b(3)
    integer :: i, idx(n)
    idx = [(mod(i * 2, n) + 1, i = 1, n)]
    a = x
    do i = 1, 3
      b(i)%name = repeat('a', i); b(i)%m = x(i)
    end do
    forall (i = 1:3) b(i) = b(4 - i)
    where (idx > 2) a(idx) = a**2
    forall (i = 1:2)
      where (idx(1:i+1) > 1) a(1:i+1) = a(2:i+2) * 2
    end forall
    masked_temporaries = sum(a**2) * b(1)%m * len(b(1)%name)
  end

  subroutine interoperable(a) bind(c)
    real(c_double) :: a(:)
    a = a(size(a):1:-1)**2
  end

  subroutine scale_optional(a, b)
    real(8) :: a(:)
    real(8), optional, contiguous :: b(:)
    if (present(b)) b = b * a(1)
  end

  subroutine pass_optional(a, b)
    real(8) :: a(:)
    real(8), optional :: b(:)
    call scale_optional(a, b)
  end

  real(8) function passed_on(x, n)
    integer, value :: n
    real(8) :: x(n)
    real(8), allocatable :: none(:)
    call interoperable(x(::2))
    call pass_optional(x(2:2), x(1::2))
    call pass_optional(x)
    call pass_optional(x, none)
    passed_on = x(1) * x(3)
  end
end module

program main
  use check
  use programs
  implicit none
  CHECK_DERIVATIVES(nbody, 5)
  CHECK_DERIVATIVES(unlimited_arrays, 4)
  CHECK_DERIVATIVES(overridden, 2)
  CHECK_DERIVATIVES(finalized_pointers, 3)
  CHECK_DERIVATIVES(default_values, 4)
  CHECK_DERIVATIVES(remapped, 4)
  CHECK_DERIVATIVES(masked_temporaries, 5)
  CHECK_DERIVATIVES(passed_on, 4)
end program
