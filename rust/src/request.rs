//! The calls that the plugin replaces.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;

use crate::arguments::{Pairs, Slot};
use crate::data::Differentiable;

// A symbol only has to contain the name of an entry point. The rest is what a linker without the
// plugin prints.
macro_rules! entry_point {
    ($function:ident, $name:literal) => {
        extern "C-unwind" {
            #[link_name = concat!(
                $name,
                ": link with EnzymeMLIRPlugin.so; copy the lines for .cargo/config.toml from ",
                "docs/rust.md of EnzymeMLIR, and unset RUSTFLAGS, which overrides them"
            )]
            fn $function(function: *const (), ...);
        }
    };
}

entry_point!(autodiff, "__enzyme_autodiff");
entry_point!(fwddiff, "__enzyme_fwddiff");
entry_point!(call_inactive, "__enzyme_call_inactive");

extern "C" {
    static enzyme_const: i32;
}

/// Defines `run` with a parameter for each slot, since only parameters can be known to lie apart.
macro_rules! define_request {
    ($($address:ident $length:ident $index:literal)*) => {
        const SLOTS: usize = [$($index),*].len();

        /// What is differentiated. The plugin knows it by its name, and takes it that no pointer is
        /// null, and that what is written through one is reached through no other. It turns to the
        /// address if the captures of the function need shadows.
        #[allow(clippy::too_many_arguments)]
        unsafe extern "C-unwind" fn run<P, F, R, const REVERSE: bool>(
            function: *const F,
            _address_of_function: usize,
            result: *mut R,
            $($address: *mut (), $length: usize),*
        ) where
            P: Pairs<REVERSE>,
            F: FnOnce(P::Values) -> R,
        {
            // SAFETY: `request` gives up the function, and passes the slots that were lent.
            unsafe { result.write(function.read()(P::restore(&[$(($address, $length)),*]))) }
        }

        /// Returns the result of `function`. `shadow` is its seed, or gets its tangent.
        fn request<P, F, R, const REVERSE: bool>(mut pairs: P, function: F, shadow: &mut R) -> R
        where
            P: Pairs<REVERSE>,
            F: FnOnce(P::Values) -> R,
            R: Differentiable + Copy,
        {
            const {
                assert!(P::COUNT <= SLOTS, "too many active arguments; put some in a tuple");
            }
            let nowhere = ptr::NonNull::dangling().as_ptr();
            let mut slots = [Slot { value: nowhere, shadow: nowhere, length: 0 }; SLOTS];
            pairs.lend(&mut slots);
            let function = ManuallyDrop::new(function);
            let mut result = MaybeUninit::<R>::uninit();
            // SAFETY: Each shadow has the shape of its value. `run` writes the result, or panics.
            unsafe {
                if REVERSE {
                    autodiff(
                        run::<P, F, R, REVERSE> as *const (),
                        &raw const enzyme_const,
                        &raw const function,
                        &raw const function as usize,
                        result.as_mut_ptr(),
                        ptr::from_mut(shadow),
                        $(slots[$index].value, slots[$index].shadow, slots[$index].length),*
                    );
                } else {
                    fwddiff(
                        run::<P, F, R, REVERSE> as *const (),
                        &raw const enzyme_const,
                        &raw const function,
                        &raw const function as usize,
                        result.as_mut_ptr(),
                        ptr::from_mut(shadow),
                        $(slots[$index].value, slots[$index].shadow, slots[$index].length),*
                    );
                }
                result.assume_init()
            }
        }
    };
}

define_request!(
    p0 n0 0 p1 n1 1 p2 n2 2 p3 n3 3 p4 n4 4 p5 n5 5 p6 n6 6 p7 n7 7 p8 n8 8 p9 n9 9 p10 n10 10
    p11 n11 11
);

/// Returns the result of `function`, and leaves the gradients in the shadows of `pairs`.
pub fn reverse<P, R>(pairs: P, function: impl FnOnce(P::Values) -> R, mut seed: R) -> R
where
    P: Pairs<true>,
    R: Differentiable + Copy,
{
    request(pairs, function, &mut seed)
}

/// Returns the result of `function` and its tangent.
pub fn forward<P, R>(pairs: P, function: impl FnOnce(P::Values) -> R) -> (R, R)
where
    P: Pairs<false>,
    R: Differentiable + Copy,
{
    // SAFETY: It is made of numbers, flags and characters alone.
    let mut tangent = unsafe { std::mem::zeroed() };
    (request(pairs, function, &mut tangent), tangent)
}

/// Calls `function` with no derivative through it: its result is a constant.
///
/// It may read active data in any way, as by passing it to a foreign function.
///
/// # Safety
///
/// `function` must not change active data, or a container that holds any, as through a `RefCell`.
pub unsafe fn inactive<F: Fn() -> R, R: Copy + 'static>(function: F) -> R {
    extern "C-unwind" fn call<F: Fn() -> R, R>(function: &F, result: &mut MaybeUninit<R>) {
        result.write(function());
    }

    let mut result = MaybeUninit::uninit();
    // SAFETY: This is a plain call of `call`, which writes the result or panics.
    unsafe {
        call_inactive(call::<F, R> as *const (), &raw const function, &raw mut result);
        result.assume_init()
    }
}
