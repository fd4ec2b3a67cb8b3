//! A number type that writes down what is done to it, as CUDA C++ statements.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitXor, Div, Mul, Shl, Shr, Sub};

use crate::number::{Real, Single, Word};

thread_local! {
    // Operators take no context argument, so the statements so far live beside them.
    static STATEMENTS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Returns the statements recorded since the last call.
pub fn take_statements() -> String {
    STATEMENTS.take().concat()
}

/// A local variable of type `T`, which has the same name in Rust and in the kernels.
#[derive(Clone, Copy)]
pub struct Symbol<T>(usize, PhantomData<T>);

impl<T> Symbol<T> {
    pub fn define(expression: impl fmt::Display) -> Self {
        STATEMENTS.with_borrow_mut(|statements| {
            let symbol = Symbol(statements.len(), PhantomData);
            statements.push(format!(
                "  [[maybe_unused]] const {} {symbol} = {expression};\n",
                std::any::type_name::<T>()
            ));
            symbol
        })
    }
}

impl<T> fmt::Display for Symbol<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "v{}", self.0)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $sign:literal $operand:ty),*) => {$(
        impl<T> $operator<$operand> for Symbol<T> {
            type Output = Self;

            fn $method(self, other: $operand) -> Self {
                Self::define(format_args!("{self} {} {other}", $sign))
            }
        }
    )*};
}
operators!(
    Add add "+" Self, Sub sub "-" Self, Mul mul "*" Self, Div div "/" Self,
    BitAnd bitand "&" Self, BitXor bitxor "^" Self, Shl shl "<<" usize, Shr shr ">>" usize
);

macro_rules! real {
    ($float:ty, $suffix:literal) => {
        impl Real for Symbol<$float> {
            fn constant(value: f64) -> Self {
                Self::define(format_args!("{:e}{}", value as $float, $suffix))
            }

            fn abs(self) -> Self {
                Self::define(format_args!("fabs{}({self})", $suffix))
            }

            fn floor(self) -> Self {
                Self::define(format_args!("floor{}({self})", $suffix))
            }

            fn sqrt(self) -> Self {
                Self::define(format_args!("sqrt{}({self})", $suffix))
            }

            fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
                Self::define(format_args!("{self} < {other} ? {then} : {otherwise}"))
            }
        }
    };
}
real!(f32, "f");
real!(f64, "");

impl Word for Symbol<u32> {
    fn constant(value: u32) -> Self {
        Self::define(format_args!("{value:#x}u"))
    }
}

impl Single for Symbol<f32> {
    type Bits = Symbol<u32>;

    fn bits(self) -> Self::Bits {
        Symbol::define(format_args!("__float_as_uint({self})"))
    }

    fn with_bits(bits: Self::Bits) -> Self {
        Self::define(format_args!("__uint_as_float({bits})"))
    }

    fn from_integer(integer: Self::Bits) -> Self {
        Self::define(format_args!("static_cast<f32>({integer})"))
    }
}
