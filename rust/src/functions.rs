//! Derivatives of functions of one argument.

use std::borrow::BorrowMut;
use std::ops::{Add, Mul, Sub};

use crate::arguments::{with_adjoint, with_tangent};
use crate::data::{Data, Differentiable, Scalar};
use crate::request::{forward, inactive, reverse};

/// The gradient of `f` at `x`, by reverse mode.
pub fn gradient<X: Data + ?Sized, R: Scalar>(f: impl FnOnce(&X) -> R, x: &X) -> X::Gradient {
    value_and_gradient(f, x).1
}

/// `f(x)`, and its gradient.
pub fn value_and_gradient<X: Data + ?Sized, R: Scalar>(
    f: impl FnOnce(&X) -> R,
    x: &X,
) -> (R, X::Gradient) {
    let mut dx = x.owned_zeros();
    (add_gradient(f, x, dx.borrow_mut()), dx)
}

/// Returns `f(x)`, and adds its gradient to `dx`.
///
/// # Panics
///
/// If `dx` has another shape than `x`.
#[track_caller]
pub fn add_gradient<X: Data + ?Sized, R: Scalar>(f: impl FnOnce(&X) -> R, x: &X, dx: &mut X) -> R {
    reverse((with_adjoint("x", x, dx), ()), |(x, ())| f(x), R::ONE)
}

/// `f(x)`, and its derivative along `dx`, by forward mode.
///
/// # Panics
///
/// If `dx` has another shape than `x`.
#[track_caller]
pub fn jvp<X: Data + ?Sized, R: Differentiable + Copy>(
    f: impl FnOnce(&X) -> R,
    x: &X,
    dx: &X,
) -> (R, R) {
    forward((with_tangent("x", x, dx), ()), |(x, ())| f(x))
}

/// The derivative of a function of one float, by forward mode.
pub fn derivative<X: Scalar, R: Differentiable + Copy>(f: impl FnOnce(X) -> R, x: X) -> R {
    jvp(|&x| f(x), &x, &X::ONE).1
}

/// `x`, without a derivative.
pub fn constant<T: Differentiable + Copy>(x: T) -> T {
    // SAFETY: It only copies.
    unsafe { inactive(move || x) }
}

/// `value(x)`, with `slope(x)` as its derivative. Both functions get `x` as a constant.
///
/// Where `x` or the slope is not finite, the result is NaN. Its second derivative is 0.
pub fn with_slope<T>(x: T, value: impl FnOnce(T) -> T, slope: impl FnOnce(T) -> T) -> T
where
    T: Scalar + Add<Output = T> + Sub<Output = T> + Mul<Output = T>,
{
    let at = constant(x);
    value(at) + slope(at) * (x - at)
}
