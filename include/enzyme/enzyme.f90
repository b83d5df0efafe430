! The Fortran interface of EnzymeMLIR; see docs/fortran.md.
!
! The plugin replaces every call of these procedures, so there is nothing to link. It knows them
! by their specific names, and their arguments by position.
module enzyme
  use, intrinsic :: iso_c_binding, only: c_int, c_int32_t, c_int64_t
  implicit none
  private

  ! Markers before one argument.
  integer(c_int), bind(c), public :: enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_dupv, &
    enzyme_not_overwritten

  ! In place of an optional argument, and before a variable that is no argument.
  integer(c_int), bind(c), public :: enzyme_absent, enzyme_global

  ! Markers about the whole request.
  integer(c_int), bind(c), public :: enzyme_width, enzyme_runtime_activity, enzyme_strong_zero, &
    enzyme_nofree

  ! Enzyme's module has these too. A request that uses one is told what to write instead.
  integer(c_int), bind(c), public :: enzyme_out, enzyme_scalar, enzyme_vector

  public :: enzyme_autodiff, enzyme_fwddiff, enzyme_augmentfwd, enzyme_reverse, enzyme_free_tape
  public :: enzyme_checkpoint, enzyme_checkpoint_bytes, enzyme_zero
  public :: enzyme_register_gradient, enzyme_register_derivative, enzyme_function_like
  public :: enzyme_inactive, enzyme_inactive_variable, enzyme_shadow

  ! Each argument arrives as a descriptor of its own type and rank. `type(*)` would refuse types
  ! with bindings, and `class(*)` would hide the type from the compiler.
  abstract interface
    subroutine request(f, &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, &
        a33, a34, a35, a36, a37, a38, a39, a40, a41, a42, a43, a44, a45, a46, a47, a48, &
        a49, a50, a51, a52, a53, a54, a55, a56, a57, a58, a59, a60, a61, a62, a63, a64, &
        result, tangent, seed, tape)
      external :: f
      real, dimension(..), optional, target :: &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, &
        a33, a34, a35, a36, a37, a38, a39, a40, a41, a42, a43, a44, a45, a46, a47, a48, &
        a49, a50, a51, a52, a53, a54, a55, a56, a57, a58, a59, a60, a61, a62, a63, a64, &
        result, tangent, seed, tape
      !dir$ ignore_tkr (tk) a1, (tk) a2, (tk) a3, (tk) a4, (tk) a5, (tk) a6, (tk) a7, (tk) a8
      !dir$ ignore_tkr (tk) a9, (tk) a10, (tk) a11, (tk) a12, (tk) a13, (tk) a14, (tk) a15, (tk) a16
      !dir$ ignore_tkr (tk) a17, (tk) a18, (tk) a19, (tk) a20, (tk) a21, (tk) a22, (tk) a23, (tk) a24
      !dir$ ignore_tkr (tk) a25, (tk) a26, (tk) a27, (tk) a28, (tk) a29, (tk) a30, (tk) a31, (tk) a32
      !dir$ ignore_tkr (tk) a33, (tk) a34, (tk) a35, (tk) a36, (tk) a37, (tk) a38, (tk) a39, (tk) a40
      !dir$ ignore_tkr (tk) a41, (tk) a42, (tk) a43, (tk) a44, (tk) a45, (tk) a46, (tk) a47, (tk) a48
      !dir$ ignore_tkr (tk) a49, (tk) a50, (tk) a51, (tk) a52, (tk) a53, (tk) a54, (tk) a55, (tk) a56
      !dir$ ignore_tkr (tk) a57, (tk) a58, (tk) a59, (tk) a60, (tk) a61, (tk) a62, (tk) a63, (tk) a64
      !dir$ ignore_tkr (tk) result, (tk) tangent, (tk) seed, (tk) tape
    end subroutine
  end interface

  procedure(request) :: module__enzyme_autodiff, module__enzyme_fwddiff, &
    module__enzyme_augmentfwd, module__enzyme_reverse

  ! Runs f, and then its reverse sweep.
  interface enzyme_autodiff
    procedure :: module__enzyme_autodiff
  end interface

  ! Runs f together with its tangents.
  interface enzyme_fwddiff
    procedure :: module__enzyme_fwddiff
  end interface

  ! The two halves of enzyme_autodiff.
  interface enzyme_augmentfwd
    procedure :: module__enzyme_augmentfwd
  end interface

  interface enzyme_reverse
    procedure :: module__enzyme_reverse
  end interface

  interface
    subroutine enzyme_free_tape(tape) bind(c, name="__enzyme_free_tape")
      use, intrinsic :: iso_c_binding, only: c_ptr
      type(c_ptr), value :: tape
    end subroutine
  end interface

  ! In the body of a loop: keep this many snapshots of its state in place of its tape.
  interface enzyme_checkpoint
    pure subroutine checkpoint_4(snapshots) bind(c, name="__enzyme_checkpoint_4")
      import
      integer(c_int32_t), value :: snapshots
    end subroutine

    pure subroutine checkpoint_8(snapshots) bind(c, name="__enzyme_checkpoint_8")
      import
      integer(c_int64_t), value :: snapshots
    end subroutine
  end interface

  ! The same, with as many snapshots as fit in this many bytes.
  interface enzyme_checkpoint_bytes
    pure subroutine checkpoint_bytes_4(bytes) bind(c, name="__enzyme_checkpoint_bytes_4")
      import
      integer(c_int32_t), value :: bytes
    end subroutine

    pure subroutine checkpoint_bytes_8(bytes) bind(c, name="__enzyme_checkpoint_bytes_8")
      import
      integer(c_int64_t), value :: bytes
    end subroutine
  end interface

  ! Sets each real and complex number in a shadow to zero, allocatable components included.
  interface enzyme_zero
    subroutine module__enzyme_statement_zero(shadow)
      real, dimension(..), optional, target :: shadow
      !dir$ ignore_tkr (tk) shadow
    end subroutine
  end interface

  ! The rest are declarations: each holds for the whole file, wherever it stands, and need not run.

  interface enzyme_register_gradient
    subroutine module__enzyme_statement_gradient(f, forward, reverse)
      external :: f, forward, reverse
      optional :: forward, reverse
    end subroutine
  end interface

  interface enzyme_register_derivative
    subroutine module__enzyme_statement_derivative(f, rule)
      external :: f, rule
    end subroutine
  end interface

  interface enzyme_function_like
    subroutine module__enzyme_statement_like(f, name)
      external :: f
      character(*), intent(in) :: name
    end subroutine
  end interface

  interface enzyme_inactive
    subroutine module__enzyme_statement_inactive(f)
      external :: f
    end subroutine
  end interface

  interface enzyme_inactive_variable
    pure subroutine module__enzyme_statement_variable(variable)
      real, dimension(..), intent(in), optional, target :: variable
      !dir$ ignore_tkr (tk) variable
    end subroutine
  end interface

  interface enzyme_shadow
    pure subroutine module__enzyme_statement_shadow(variable, shadow)
      real, dimension(..), intent(in), optional, target :: variable, shadow
      !dir$ ignore_tkr (tk) variable, (tk) shadow
    end subroutine
  end interface
end module
