//! Compares derivatives with finite differences.

use enzyme_mlir::{jvp, value_and_gradient};

pub const X: [f64; 6] = [0.7, -1.3, 0.4, 2.1, -0.2, 1.6];
const DIRECTION: [f64; 6] = [0.5, 1.0, -2.0, 0.25, 3.0, -1.5];

#[track_caller]
pub fn expect(actual: &[f64], expected: &[f64]) {
    expect_within(1e-6, actual, expected);
}

#[track_caller]
pub fn expect_within(tolerance: f64, actual: &[f64], expected: &[f64]) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "got {actual:?}, not {expected:?}"
    );
}

pub fn differences(f: &dyn Fn(&[f64]) -> f64) -> [f64; 6] {
    let at = |i: usize, step: f64| {
        let mut x = X;
        x[i] += step;
        f(&x)
    };
    std::array::from_fn(|i| (at(i, 1e-6) - at(i, -1e-6)) / 2e-6)
}

/// Checks the value and the gradient of `f` at `X`.
#[track_caller]
pub fn reverse(f: impl Fn(&[f64]) -> f64) {
    let (value, gradient) = value_and_gradient(&f, &X[..]);
    expect(&[value], &[f(&X)]);
    expect(&gradient, &differences(&f));
    assert!(gradient.iter().any(|&slope| slope != 0.0), "this function tests nothing");
}

/// Checks forward mode too, in the profile that compiles faster.
#[track_caller]
pub fn both(f: impl Fn(&[f64]) -> f64) {
    #[cfg(debug_assertions)]
    forward(&f);
    reverse(f);
}

#[track_caller]
pub fn forward(f: impl Fn(&[f64]) -> f64) {
    let (value, tangent) = jvp(&f, &X[..], &DIRECTION[..]);
    let slope = differences(&f).iter().zip(DIRECTION).map(|(a, b)| a * b).sum();
    expect(&[value, tangent], &[f(&X), slope]);
}
