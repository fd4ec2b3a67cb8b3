//! The operations that a formula may use.

use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitXor, Div, Mul, Shl, Shr, Sub};

/// A floating-point number of either width.
pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn constant(value: f64) -> Self;

    fn abs(self) -> Self;

    fn floor(self) -> Self;

    fn sqrt(self) -> Self;

    /// `then` if `self < other`, else `otherwise`.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;

    // Unlike the standard minimum and maximum, these two say what happens to NaN and signed zeros.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        self.if_less(limit, self, limit)
    }

    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        limit.if_less(self, self, limit)
    }
}

/// A 32-bit unsigned integer whose arithmetic wraps.
pub trait Word:
    Copy
    + Add<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitXor<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    fn constant(value: u32) -> Self;
}

/// A 32-bit float, whose bits a formula may take apart.
pub trait Single: Real {
    type Bits: Word;

    fn bits(self) -> Self::Bits;

    fn with_bits(bits: Self::Bits) -> Self;

    /// The value of an integer below 2^24.
    fn from_integer(integer: Self::Bits) -> Self;
}

macro_rules! real {
    ($float:ty) => {
        impl Real for $float {
            #[inline(always)]
            fn constant(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn abs(self) -> Self {
                <$float>::abs(self)
            }

            #[inline(always)]
            fn floor(self) -> Self {
                <$float>::floor(self)
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                <$float>::sqrt(self)
            }

            #[inline(always)]
            fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
                if self < other { then } else { otherwise }
            }
        }
    };
}
real!(f32);
real!(f64);

impl Word for Wrapping<u32> {
    #[inline(always)]
    fn constant(value: u32) -> Self {
        Wrapping(value)
    }
}

impl Single for f32 {
    type Bits = Wrapping<u32>;

    #[inline(always)]
    fn bits(self) -> Self::Bits {
        Wrapping(self.to_bits())
    }

    #[inline(always)]
    fn with_bits(bits: Self::Bits) -> Self {
        f32::from_bits(bits.0)
    }

    #[inline(always)]
    fn from_integer(integer: Self::Bits) -> Self {
        // Vector units convert signed integers in one instruction.
        integer.0 as i32 as f32
    }
}
