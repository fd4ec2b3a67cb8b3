//! Integers that sort as the doubles that they stand for.

const SIGN: u64 = 1 << 63;

/// Both zeros get one key. NaN has none that means anything.
#[inline(always)]
pub fn key_of(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ (((bits as i64 >> 63) as u64) | SIGN)
}

pub fn value_of(key: u64) -> f64 {
    f64::from_bits(if key & SIGN == 0 { !key } else { key ^ SIGN })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_as_values_and_convert_back() {
        let values =
            [f64::NEG_INFINITY, f64::MIN, -1.0, -5e-324, 0.0, 5e-324, 1.0, 1f64.next_up(), f64::INFINITY];
        assert!(values.map(key_of).is_sorted_by(|a, b| a < b));
        assert_eq!(values.map(key_of).map(value_of), values);
        assert_eq!(key_of(-0.0), key_of(0.0));
    }
}
