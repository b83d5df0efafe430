//! The types that have derivatives.

use std::borrow::BorrowMut;

/// A type whose derivative is another value of the same type and shape.
///
/// Floats have derivatives, and integers, flags and text are carried along. Arrays, tuples, `Vec`
/// and `Box` combine them, and [`differentiable!`](crate::differentiable) adds your own structs.
///
/// # Safety
///
/// The type must consist of those alone, and the methods must do as they say: a derivative reads
/// and writes one value at the offsets at which the function uses the other.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no derivative",
    note = "put `const` before an argument that needs none, or list the fields of a struct in `enzyme_mlir::differentiable!`"
)]
pub unsafe trait Differentiable: Clone + 'static {
    /// A value of the same shape, all of whose floats are zero.
    fn zeros(&self) -> Self;

    /// Whether each `Vec` inside is as long as its counterpart in `other`.
    fn has_shape_of(&self, other: &Self) -> bool;

    /// Tells the plugin where the floats are, which a function that only copies them does not.
    #[doc(hidden)]
    fn state_types(&self) {}
}

extern "C" {
    fn __enzyme_double(address: *const f64, bytes: usize);
    fn __enzyme_float(address: *const f32, bytes: usize);
    fn __enzyme_integer(address: *const u8, bytes: usize);
}

/// Tells the plugin that the bytes of `value` from `start` on hold no float.
#[inline(always)]
pub fn state_rest<T>(value: &T, start: usize) {
    if start < size_of::<T>() {
        let address = std::ptr::from_ref(value).cast::<u8>().wrapping_add(start);
        // SAFETY: The plugin removes the call.
        unsafe { __enzyme_integer(address, size_of::<T>() - start) }
    }
}

/// A result that has a gradient: a float, or nothing.
#[diagnostic::on_unimplemented(
    message = "a gradient needs a function that returns `f64`, `f32` or nothing, not `{Self}`",
    note = "give another result a seed: `grad!(f(x) => seed)`"
)]
pub trait Scalar: Differentiable + Copy {
    /// The derivative of a value in itself.
    const ONE: Self;
}

impl Scalar for f64 {
    const ONE: Self = 1.0;
}

impl Scalar for f32 {
    const ONE: Self = 1.0;
}

impl Scalar for () {
    const ONE: Self = ();
}

macro_rules! floats {
    ($($float:ty: $hint:ident),*) => {$(
        // SAFETY: It has no parts.
        unsafe impl Differentiable for $float {
            #[inline]
            fn zeros(&self) -> Self {
                0.0
            }

            #[inline]
            fn has_shape_of(&self, _: &Self) -> bool {
                true
            }

            #[inline]
            fn state_types(&self) {
                // SAFETY: The plugin removes the call.
                unsafe { $hint(self, size_of::<Self>()) }
            }
        }
    )*};
}

floats!(f64: __enzyme_double, f32: __enzyme_float);

macro_rules! constants {
    ($($constant:ty),*) => {$(
        // SAFETY: It has no parts, and a derivative stores in it only its value's bits or zeros.
        unsafe impl Differentiable for $constant {
            #[inline]
            fn zeros(&self) -> Self {
                *self
            }

            #[inline]
            fn has_shape_of(&self, _: &Self) -> bool {
                true
            }

            #[inline]
            fn state_types(&self) {
                state_rest(self, 0);
            }
        }
    )*};
}

constants!((), bool, char, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

// SAFETY: The lengths are compared, and no argument that holds one can be written.
unsafe impl Differentiable for String {
    fn zeros(&self) -> Self {
        self.clone()
    }

    fn has_shape_of(&self, other: &Self) -> bool {
        self.len() == other.len()
    }
}

macro_rules! tuples {
    ($(($($member:ident $index:tt)*))*) => {$(
        // SAFETY: Each member answers for itself.
        unsafe impl<$($member: Differentiable),*> Differentiable for ($($member,)*) {
            fn zeros(&self) -> Self {
                ($(self.$index.zeros(),)*)
            }

            fn has_shape_of(&self, other: &Self) -> bool {
                $(self.$index.has_shape_of(&other.$index))&&*
            }

            fn state_types(&self) {
                crate::__state_fields!(self $($index)*);
            }
        }
    )*};
}

tuples!((A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4));
tuples!((A 0 B 1 C 2 D 3 E 4 F 5));

// SAFETY: Each element answers for itself.
unsafe impl<T: Differentiable, const N: usize> Differentiable for [T; N] {
    fn zeros(&self) -> Self {
        self.each_ref().map(T::zeros)
    }

    fn has_shape_of(&self, other: &Self) -> bool {
        self[..].is_like(other)
    }

    fn state_types(&self) {
        self.iter().for_each(T::state_types);
    }
}

// SAFETY: The lengths are compared, and each element answers for itself.
unsafe impl<T: Differentiable> Differentiable for Vec<T> {
    fn zeros(&self) -> Self {
        self[..].owned_zeros()
    }

    fn has_shape_of(&self, other: &Self) -> bool {
        self[..].is_like(other)
    }

    fn state_types(&self) {
        self[..].state_all_types();
    }
}

// SAFETY: The contents answer for themselves.
unsafe impl<T: Differentiable> Differentiable for Box<T> {
    fn zeros(&self) -> Self {
        Box::new(T::zeros(self))
    }

    fn has_shape_of(&self, other: &Self) -> bool {
        T::has_shape_of(self, other)
    }

    fn state_types(&self) {
        T::state_types(self);
    }
}

mod sealed {
    pub trait Sealed {}
    impl<T: super::Differentiable> Sealed for T {}
    impl<T: super::Differentiable> Sealed for [T] {}
}

/// What an argument may refer to: a [`Differentiable`] value, or a slice of them.
pub trait Data: sealed::Sealed + 'static {
    /// The type of its gradient: itself, or for a slice a `Vec`.
    type Gradient: BorrowMut<Self>;

    #[doc(hidden)]
    fn owned_zeros(&self) -> Self::Gradient;
    #[doc(hidden)]
    fn owned_copy(&self) -> Self::Gradient;
    #[doc(hidden)]
    fn is_like(&self, other: &Self) -> bool;
    #[doc(hidden)]
    fn state_all_types(&self);
    #[doc(hidden)]
    fn length(&self) -> usize;
    #[doc(hidden)]
    fn from_parts(address: *mut (), length: usize) -> *mut Self;
}

impl<T: Differentiable> Data for T {
    type Gradient = T;

    fn owned_zeros(&self) -> T {
        self.zeros()
    }

    fn owned_copy(&self) -> T {
        self.clone()
    }

    fn is_like(&self, other: &T) -> bool {
        self.has_shape_of(other)
    }

    fn state_all_types(&self) {
        self.state_types();
    }

    fn length(&self) -> usize {
        1
    }

    fn from_parts(address: *mut (), _: usize) -> *mut T {
        address.cast()
    }
}

impl<T: Differentiable> Data for [T] {
    type Gradient = Vec<T>;

    fn owned_zeros(&self) -> Vec<T> {
        self.iter().map(T::zeros).collect()
    }

    fn owned_copy(&self) -> Vec<T> {
        self.to_vec()
    }

    fn is_like(&self, other: &[T]) -> bool {
        // A type that needs no drop holds no Vec.
        self.len() == other.len()
            && (!std::mem::needs_drop::<T>()
                || self.iter().zip(other).all(|(a, b)| a.has_shape_of(b)))
    }

    fn state_all_types(&self) {
        // An unknown index stands for all of them, and needs no loop.
        if let Some(last) = self.last() {
            last.state_types();
        }
    }

    fn length(&self) -> usize {
        self.len()
    }

    fn from_parts(address: *mut (), length: usize) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(address.cast(), length)
    }
}
