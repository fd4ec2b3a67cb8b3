//! The widths that raw values are held in. A column's values decide, whatever type they arrived in.

/// How a run of values is stored. Missing values are NaN, so a run that has one is never integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Encoding {
    U8,
    I8,
    E4M3,
    E5M2,
    I16,
    F16,
    Bf16,
    F32,
    F64,
}

/// A float of up to 16 bits.
#[derive(Clone, Copy)]
struct SmallFloat {
    exponent_bits: u32,
    mantissa_bits: u32,
    /// The lowest magnitude that is not finite. It is infinity unless it is also the highest, which is NaN.
    first_special: u64,
}

const E4M3: SmallFloat = SmallFloat { exponent_bits: 4, mantissa_bits: 3, first_special: 0x7F };
const E5M2: SmallFloat = SmallFloat { exponent_bits: 5, mantissa_bits: 2, first_special: 0x7C };
const F16: SmallFloat = SmallFloat { exponent_bits: 5, mantissa_bits: 10, first_special: 0x7C00 };
const BF16: SmallFloat = SmallFloat { exponent_bits: 8, mantissa_bits: 7, first_special: 0x7F80 };

impl SmallFloat {
    #[inline(always)]
    fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    /// The power of two between its bits, placed in a double, and their value. Subnormals need no more.
    #[inline(always)]
    fn scale(self) -> f64 {
        f64::from_bits((2047 - (1 << (self.exponent_bits - 1))) << 52)
    }

    #[inline(always)]
    fn decode(self, bits: u64) -> f64 {
        let (magnitude, nan) = (bits % self.sign_bit(), self.sign_bit() - 1);
        let special =
            if magnitude == self.first_special && magnitude != nan { f64::INFINITY } else { f64::NAN };
        let finite = f64::from_bits(magnitude << (52 - self.mantissa_bits)) * self.scale();
        let value = if magnitude < self.first_special { finite } else { special };
        if bits & self.sign_bit() == 0 { value } else { -value }
    }

    /// Right only for a value that the format has.
    #[inline(always)]
    fn encode(self, value: f64) -> u64 {
        let magnitude =
            ((value.abs() / self.scale()).to_bits() >> (52 - self.mantissa_bits)).min(self.first_special);
        if value.is_nan() {
            self.sign_bit() - 1
        } else {
            magnitude | if value < 0.0 { self.sign_bit() } else { 0 }
        }
    }
}

/// Runs `$body` with the encoding's two conversions, between `f64` and the type that it stores.
macro_rules! with_codec {
    ($encoding:expr, |$encode:ident, $decode:ident| $body:expr) => {
        match $encoding {
            Encoding::U8 => with_codec!(cast u8, $encode, $decode, $body),
            Encoding::I8 => with_codec!(cast i8, $encode, $decode, $body),
            Encoding::E4M3 => with_codec!(small E4M3 u8, $encode, $decode, $body),
            Encoding::E5M2 => with_codec!(small E5M2 u8, $encode, $decode, $body),
            Encoding::I16 => with_codec!(cast i16, $encode, $decode, $body),
            Encoding::F16 => with_codec!(small F16 u16, $encode, $decode, $body),
            Encoding::Bf16 => with_codec!(small BF16 u16, $encode, $decode, $body),
            Encoding::F32 => with_codec!(cast f32, $encode, $decode, $body),
            Encoding::F64 => with_codec!(cast f64, $encode, $decode, $body),
        }
    };
    (cast $stored:ty, $encode:ident, $decode:ident, $body:expr) => {{
        let ($encode, $decode) = (|value: f64| value as $stored, |stored: $stored| f64::from(stored));
        $body
    }};
    (small $format:ident $stored:ty, $encode:ident, $decode:ident, $body:expr) => {{
        let $encode = |value: f64| $format.encode(value) as $stored;
        let $decode = |stored: $stored| $format.decode(stored.into());
        $body
    }};
}

impl Encoding {
    /// Narrowest first. An encoding's number is its place here.
    pub(crate) const ALL: [Encoding; 9] = {
        use Encoding::*;
        [U8, I8, E4M3, E5M2, I16, F16, Bf16, F32, F64]
    };

    #[inline]
    pub fn bytes(self) -> usize {
        with_codec!(self, |encode, _decode| size_of_val(&encode(0.0)))
    }

    pub(crate) fn narrowest(values: &[f64]) -> Encoding {
        Encoding::ALL.into_iter().find(|encoding| encoding.holds(values)).unwrap_or(Encoding::F64)
    }

    fn holds(self, values: &[f64]) -> bool {
        with_codec!(self, |encode, decode| {
            let survives = |value: f64, back: f64| (back == value) | (back.is_nan() & value.is_nan());
            // Most encodings fail at once. After that, stopping only between runs lets the loop be vectorised.
            values.iter().take(2).all(|&value| survives(value, decode(encode(value))))
                && values.chunks(32).all(|run| {
                    run.iter().fold(true, |all, &value| all & survives(value, decode(encode(value))))
                })
        })
    }

    pub(crate) fn write(self, values: &[f64], bytes: &mut [u8]) {
        with_codec!(self, |encode, _decode| {
            bytemuck::cast_slice_mut(bytes)
                .iter_mut()
                .zip(values)
                .for_each(|(stored, &value)| *stored = encode(value))
        })
    }

    #[inline(always)]
    pub(crate) fn read(self, bytes: &[u8], values: &mut [f64]) {
        with_codec!(self, |_encode, decode| {
            for (value, &stored) in values.iter_mut().zip(bytemuck::cast_slice(bytes)) {
                *value = decode(stored);
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_floats_decode_as_the_half_crate_says() {
        for bits in 0..=u16::MAX {
            for (ours, expected) in [
                (F16.decode(bits.into()), half::f16::from_bits(bits).to_f64()),
                (BF16.decode(bits.into()), half::bf16::from_bits(bits).to_f64()),
                (E5M2.decode((bits >> 8).into()), half::f16::from_bits(bits & 0xFF00).to_f64()),
            ] {
                assert!(ours == expected || (ours.is_nan() && expected.is_nan()), "{bits:#x}");
            }
        }
        assert_eq!([0x01, 0x38, 0x7E, 0xFE].map(|bits| E4M3.decode(bits)), [1.0 / 512.0, 1.0, 448.0, -448.0]);
    }

    #[test]
    fn all_values_of_a_format_are_held_in_that_format() {
        for (format, encoding) in
            [(E4M3, Encoding::E4M3), (E5M2, Encoding::E5M2), (F16, Encoding::F16), (BF16, Encoding::Bf16)]
        {
            let values: Vec<f64> = (0..2 * format.sign_bit()).map(|bits| format.decode(bits)).collect();
            assert_eq!(Encoding::narrowest(&values), encoding);
        }
    }

    #[test]
    fn one_value_that_does_not_fit_widens_the_run() {
        let narrowest =
            |last: f64| Encoding::narrowest(&(0..100).map(f64::from).chain([last]).collect::<Vec<_>>());
        let lasts = [255.0, -1.0, 30_001.0, f64::NAN, 1e30f32.into(), 0.1, 5e-324];
        use Encoding::*;
        assert_eq!(lasts.map(narrowest), [U8, I8, I16, F16, F32, F64, F64]);
    }
}
