//! Derivatives of calls, and of structs.

/// Makes a call, and returns its result with the gradients of its arguments, by reverse mode.
///
/// | Argument | Meaning |
/// |---|---|
/// | `x` | Its gradient is returned |
/// | `x => &mut dx` | Its gradient is added to `dx`. If the function writes to `x`, `dx` is its seed |
/// | `const x` | It has no derivative, and may have any type |
///
/// Several gradients come as a tuple. `f(x) => seed` gives the result another seed than 1.
///
/// ```
/// # use enzyme_mlir::value_and_grad;
/// let (y, (dx, dp)) = value_and_grad!(f64::powf(2.0, 3.0));
/// ```
///
/// # Panics
///
/// If a `dx` has another shape than its `x`.
#[macro_export]
macro_rules! value_and_grad {
    ($($call:tt)+) => { $crate::__request!(callee reverse [] $($call)+) };
}

/// [`value_and_grad!`] without the result.
#[macro_export]
macro_rules! grad {
    ($($call:tt)+) => { $crate::value_and_grad!($($call)+).1 };
}

/// Makes a call, and returns its result with the tangent of that, by forward mode.
///
/// Each argument is `x => dx` or `const x`. A tangent is passed like its argument: by value, by
/// `&` or by `&mut`.
///
/// ```
/// # use enzyme_mlir::jvp;
/// let (y, dy) = jvp!(f64::powf(2.0 => 1.0, const 3.0));
/// ```
///
/// # Panics
///
/// If a `dx` has another shape than its `x`.
#[macro_export]
macro_rules! jvp {
    ($($call:tt)+) => { $crate::__request!(callee forward [] $($call)+) };
}

/// Makes a struct [`Differentiable`](crate::Differentiable). It must be `Clone`.
///
/// ```
/// #[derive(Clone)]
/// struct Layer { weights: Vec<f64>, bias: f64, width: usize }
/// enzyme_mlir::differentiable!(Layer { weights, bias, width });
/// ```
#[macro_export]
macro_rules! differentiable {
    ($name:ty { $($field:tt),+ $(,)? }) => {
        // SAFETY: The pattern compiles only for a struct with just these fields, each of which
        // answers for itself.
        unsafe impl $crate::Differentiable for $name {
            fn zeros(&self) -> Self {
                let Self { $($field: _),+ } = self;
                Self { $($field: $crate::Differentiable::zeros(&self.$field)),+ }
            }

            fn has_shape_of(&self, other: &Self) -> bool {
                $($crate::Differentiable::has_shape_of(&self.$field, &other.$field))&&+
            }

            fn state_types(&self) {
                $crate::__state_fields!(self $($field)+);
            }
        }
    };
}

/// States the types of all fields, and that the padding after them is no float.
#[doc(hidden)]
#[macro_export]
macro_rules! __state_fields {
    ($value:ident $($field:tt)+) => {
        $($crate::Differentiable::state_types(&$value.$field);)+
        let end = 0usize $(.max(
            ::std::mem::offset_of!(Self, $field) + ::std::mem::size_of_val(&$value.$field)
        ))+;
        $crate::__private::state_rest($value, end);
    };
}

/// Finds the function, then evaluates each argument in turn, and then makes the request. The lists
/// hold the arguments of the call, the pairs with their values, and the gradients to return. A
/// `match` keeps temporaries alive.
#[doc(hidden)]
#[macro_export]
macro_rules! __request {
    (callee reverse [$($f:tt)+] ($($arguments:tt)*)) => {
        $crate::__request!((reverse $crate::Scalar::ONE) [$($f)+] [] [] [] $($arguments)*)
    };
    (callee reverse [$($f:tt)+] ($($arguments:tt)*) => $seed:expr) => {
        $crate::__request!((reverse $seed) [$($f)+] [] [] [] $($arguments)*)
    };
    (callee forward [$($f:tt)+] ($($arguments:tt)*)) => {
        $crate::__request!((forward) [$($f)+] [] [] [] $($arguments)*)
    };
    (callee $mode:ident [$($f:tt)*] $next:tt $($rest:tt)+) => {
        $crate::__request!(callee $mode [$($f)* $next] $($rest)+)
    };
    (callee $($other:tt)*) => {
        compile_error!("expected a call, such as `f(x, const n)`")
    };

    ($mode:tt $f:tt [$($call:ident)*] $pairs:tt $out:tt const $x:expr $(, $($rest:tt)*)?) => {
        match $x {
            value => $crate::__request!($mode $f [$($call)* value] $pairs $out $($($rest)*)?),
        }
    };
    (($mode:ident $($seed:expr)?) $f:tt [$($call:ident)*] [$($pairs:tt)*] $out:tt
     $x:expr => $dx:expr $(, $($rest:tt)*)?) => {
        match $crate::__private::$mode::pair(stringify!($x), $x, $dx) {
            pair => $crate::__request!(
                ($mode $($seed)?) $f [$($call)* value] [$($pairs)* pair value] $out $($($rest)*)?
            ),
        }
    };
    ((reverse $seed:expr) $f:tt [$($call:ident)*] [$($pairs:tt)*] [$($out:ident)*]
     $x:expr $(, $($rest:tt)*)?) => {
        match $x {
            argument => {
                let mut gradient = $crate::__private::zeros_for(&argument);
                let pair = $crate::__private::with_gradient(argument, &mut gradient);
                $crate::__request!(
                    (reverse $seed) $f [$($call)* value] [$($pairs)* pair value]
                    [$($out)* gradient] $($($rest)*)?
                )
            }
        }
    };
    ((forward) $f:tt $call:tt $pairs:tt $out:tt $x:expr $(, $($rest:tt)*)?) => {
        compile_error!(concat!(
            "`", stringify!($x), "` needs a tangent, as in `x => dx`, or `const` before it"
        ))
    };

    ((reverse $seed:expr) [$($f:tt)+] [$($call:ident)*] [$($pair:ident $value:ident)*]
     [$($out:ident)*]) => {{
        let result = $crate::__private::reverse::request(
            $crate::__list!($($pair)*),
            |$crate::__list!($($value)*)| $($f)+($($call),*),
            $seed,
        );
        (result, ($($out),*))
    }};
    ((forward) [$($f:tt)+] [$($call:ident)*] [$($pair:ident $value:ident)*] []) => {
        $crate::__private::forward::request(
            $crate::__list!($($pair)*),
            |$crate::__list!($($value)*)| $($f)+($($call),*),
        )
    };
}

/// `(a, (b, ()))`, as an expression or a pattern.
#[doc(hidden)]
#[macro_export]
macro_rules! __list {
    () => { () };
    ($first:ident $($rest:ident)*) => { ($first, $crate::__list!($($rest)*)) };
}
