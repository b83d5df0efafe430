//! Pairs each active argument with a shadow of its shape.

use std::borrow::{Borrow, BorrowMut};
use std::marker::PhantomData;
use std::ptr;

use crate::data::{Data, Differentiable};

// The ways of passing an argument. Without them, the implementations of `Argument` would overlap.
pub enum Owned {}
pub enum Shared {}
pub enum Mutable {}
pub enum MutableVec {}

/// What can be an active argument.
///
/// # Safety
///
/// `address` must lead to `data`. A `Value` must not be able to change the shape of that, nor to
/// write to it at all if its tangent is `Shadow::Shared`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an active argument",
    note = "put `const` before an argument that needs no derivative, or list the fields of a struct in `enzyme_mlir::differentiable!`",
    note = "behind `&mut`, a value or its elements must be `Copy`"
)]
pub unsafe trait Argument<Way>: Sized {
    type Data: Data + ?Sized;
    /// What the function receives.
    type Value;
    /// What forward mode takes with it.
    type Tangent<'t>;

    fn data(&self) -> &Self::Data;
    fn address(&mut self) -> *mut ();
    fn shadow<'t>(&self, tangent: Self::Tangent<'t>) -> Shadow<'t, Self::Data>;

    /// # Safety
    ///
    /// `data` must be the `address` of an argument that still exists, and serves nothing else.
    unsafe fn restore(data: *mut Self::Data) -> Self::Value;
}

// SAFETY: The function gets a clone.
unsafe impl<T: Differentiable> Argument<Owned> for T {
    type Data = T;
    type Value = T;
    type Tangent<'t> = T;

    fn data(&self) -> &T {
        self
    }

    fn address(&mut self) -> *mut () {
        ptr::from_mut(self).cast()
    }

    fn shadow<'t>(&self, tangent: Self::Tangent<'t>) -> Shadow<'t, T> {
        Shadow::Owned(tangent)
    }

    unsafe fn restore(data: *mut T) -> T {
        // SAFETY: The argument exists.
        unsafe { (*data).clone() }
    }
}

// SAFETY: No `Data` can change behind a shared reference.
unsafe impl<'a, D: Data + ?Sized> Argument<Shared> for &'a D {
    type Data = D;
    type Value = &'a D;
    type Tangent<'t> = &'t D;

    fn data(&self) -> &D {
        self
    }

    fn address(&mut self) -> *mut () {
        ptr::from_ref::<D>(self).cast_mut().cast()
    }

    fn shadow<'t>(&self, tangent: Self::Tangent<'t>) -> Shadow<'t, D> {
        // To a derivative, memory that is its own shadow has none.
        if ptr::addr_eq(*self, tangent) {
            Shadow::Owned(tangent.owned_copy())
        } else {
            Shadow::Shared(tangent)
        }
    }

    unsafe fn restore(data: *mut D) -> &'a D {
        // SAFETY: It is the same reference.
        unsafe { &*data }
    }
}

macro_rules! mutable {
    ($($way:ident: $target:ty => $data:ty),*) => {$(
        // SAFETY: A slice keeps its length, and what is `Copy` holds no `Vec`.
        unsafe impl<'a, T: Differentiable + Copy> Argument<$way> for &'a mut $target {
            type Data = $data;
            type Value = &'a mut $data;
            type Tangent<'t> = &'t mut Self::Data;

            fn data(&self) -> &$data {
                self
            }

            fn address(&mut self) -> *mut () {
                ptr::from_mut::<$data>(self).cast()
            }

            fn shadow<'t>(&self, tangent: Self::Tangent<'t>) -> Shadow<'t, $data> {
                Shadow::Mutable(tangent)
            }

            unsafe fn restore(data: *mut $data) -> &'a mut $data {
                // SAFETY: It takes the place of the same reference.
                unsafe { &mut *data }
            }
        }
    )*};
}

mutable!(Mutable: T => T, Mutable: [T] => [T], MutableVec: Vec<T> => [T]);

pub enum Shadow<'s, D: Data + ?Sized> {
    Owned(D::Gradient),
    Shared(&'s D),
    Mutable(&'s mut D),
}

impl<D: Data + ?Sized> Shadow<'_, D> {
    fn data(&self) -> &D {
        match self {
            Self::Owned(data) => data.borrow(),
            Self::Shared(data) => data,
            Self::Mutable(data) => data,
        }
    }

    fn address(&mut self) -> *mut () {
        match self {
            Self::Owned(data) => ptr::from_mut::<D>(data.borrow_mut()).cast(),
            Self::Shared(data) => ptr::from_ref::<D>(data).cast_mut().cast(),
            Self::Mutable(data) => ptr::from_mut::<D>(data).cast(),
        }
    }
}

/// An argument with a shadow of its shape, which in reverse mode can be written.
pub struct Pair<'s, A: Argument<Way>, Way, const REVERSE: bool> {
    argument: A,
    shadow: Shadow<'s, A::Data>,
    way: PhantomData<Way>,
}

impl<'s, A: Argument<Way>, Way, const REVERSE: bool> Pair<'s, A, Way, REVERSE> {
    #[track_caller]
    fn new(name: &str, argument: A, shadow: Shadow<'s, A::Data>) -> Self {
        let lengths = (argument.data().length(), shadow.data().length());
        if lengths.0 != lengths.1 {
            panic!("`{name}` has {} elements, but its derivative has {}", lengths.0, lengths.1);
        }
        if !argument.data().is_like(shadow.data()) {
            panic!("a vector in `{name}` has another length than in its derivative");
        }
        Self { argument, shadow, way: PhantomData }
    }
}

type Gradient<A, Way> = <<A as Argument<Way>>::Data as Data>::Gradient;

/// Where the gradient of `argument` starts.
pub fn zeros_for<A: Argument<Way>, Way>(argument: &A) -> Gradient<A, Way> {
    argument.data().owned_zeros()
}

/// Pairs `argument` with what `zeros_for` has made.
pub fn with_gradient<'s, A: Argument<Way>, Way>(
    argument: A,
    gradient: &'s mut Gradient<A, Way>,
) -> Pair<'s, A, Way, true> {
    with_adjoint("the argument", argument, gradient.borrow_mut())
}

/// A pair for reverse mode. `name` is for the panic, if the shapes differ.
#[track_caller]
pub fn with_adjoint<'s, A: Argument<Way>, Way>(
    name: &str,
    argument: A,
    adjoint: &'s mut A::Data,
) -> Pair<'s, A, Way, true> {
    Pair::new(name, argument, Shadow::Mutable(adjoint))
}

/// The same for forward mode.
#[track_caller]
pub fn with_tangent<'s, A: Argument<Way>, Way>(
    name: &str,
    argument: A,
    tangent: A::Tangent<'s>,
) -> Pair<'s, A, Way, false> {
    let shadow = argument.shadow(tangent);
    Pair::new(name, argument, shadow)
}

/// Where an argument and its shadow are.
#[derive(Clone, Copy)]
pub struct Slot {
    pub value: *mut (),
    pub shadow: *mut (),
    pub length: usize,
}

/// A list of pairs: `(first, (second, ()))`.
///
/// # Safety
///
/// Each slot that `lend` fills must describe a `Pair`.
pub unsafe trait Pairs<const REVERSE: bool> {
    /// The list of what the function receives.
    type Values;
    const COUNT: usize;

    fn lend(&mut self, slots: &mut [Slot]);

    /// # Safety
    ///
    /// The addresses and lengths must come from `lend`, and serve only once.
    unsafe fn restore(arguments: &[(*mut (), usize)]) -> Self::Values;
}

// SAFETY: It fills none.
unsafe impl<const REVERSE: bool> Pairs<REVERSE> for () {
    type Values = ();
    const COUNT: usize = 0;

    fn lend(&mut self, _: &mut [Slot]) {}

    unsafe fn restore(_: &[(*mut (), usize)]) {}
}

// SAFETY: It fills one from its pair.
unsafe impl<A: Argument<Way>, Way, Rest: Pairs<REVERSE>, const REVERSE: bool> Pairs<REVERSE>
    for (Pair<'_, A, Way, REVERSE>, Rest)
{
    type Values = (A::Value, Rest::Values);
    const COUNT: usize = Rest::COUNT + 1;

    fn lend(&mut self, slots: &mut [Slot]) {
        let Pair { argument, shadow, .. } = &mut self.0;
        let length = argument.data().length();
        slots[Rest::COUNT] = Slot { value: argument.address(), shadow: shadow.address(), length };
        self.1.lend(slots);
    }

    #[inline(always)]
    unsafe fn restore(arguments: &[(*mut (), usize)]) -> Self::Values {
        let (address, length) = arguments[Rest::COUNT];
        let data = A::Data::from_parts(address, length);
        // SAFETY: This is the slot that `lend` filled.
        unsafe {
            (*data).state_all_types();
            (A::restore(data), Rest::restore(arguments))
        }
    }
}
