//! Derivatives of ordinary Rust functions, on stable Rust.
//!
//! ```
//! use enzyme_mlir::value_and_grad;
//!
//! fn energy(k: f64, x: &[f64], power: i32) -> f64 {
//!     k * x.iter().map(|x| x.powi(power)).sum::<f64>()
//! }
//!
//! let x = vec![1.0, 2.0];
//! let (y, (dk, dx)) = value_and_grad!(energy(3.0, &x, const 2));
//! assert_eq!((y, dk, dx), (15.0, 5.0, vec![6.0, 12.0]));
//! ```
//!
//! The EnzymeMLIR plugin makes the derivatives when the program is linked. Its `docs/rust.md` has
//! the lines that `.cargo/config.toml` needs.

#![warn(missing_docs, unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

mod arguments;
mod data;
mod functions;
mod macros;
mod request;

pub use data::{Data, Differentiable, Scalar};
pub use functions::{
    add_gradient, constant, derivative, gradient, jvp, value_and_gradient, with_slope,
};
pub use request::inactive;

/// What the macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use crate::arguments::{with_gradient, zeros_for};
    pub use crate::data::state_rest;

    pub mod reverse {
        pub use crate::{arguments::with_adjoint as pair, request::reverse as request};
    }

    pub mod forward {
        pub use crate::{arguments::with_tangent as pair, request::forward as request};
    }
}
