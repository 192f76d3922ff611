//! Division by a number that is fixed for a run, as a multiplication and a shift.

use crate::rank::Rank;

/// A divisor prepared by Granlund and Montgomery's method. GPUs have no divide instruction.
#[derive(Clone, Copy, Debug)]
pub struct Divisor {
    value: usize,
    /// The fraction by which `2^shift / value` exceeds 1, in 64 bits, rounded down.
    fraction: u64,
    shift: u32,
}

impl Divisor {
    /// Prepares `value`, which is at most `isize::MAX`. Zero is taken as 1.
    #[inline]
    pub fn new(value: usize) -> Self {
        let value = value.clamp(1, isize::MAX as usize);
        let power = value.next_power_of_two();
        let excess = (power - value) as u128;
        let fraction = if excess == 0 { 0 } else { ((excess << 64) / value as u128) as u64 };
        Divisor { value, fraction, shift: power.trailing_zeros() }
    }

    /// The number divided by.
    #[inline(always)]
    pub fn get(&self) -> usize {
        self.value
    }

    /// The quotient and remainder of `n`, which is at most `isize::MAX`.
    #[inline(always)]
    pub fn div_rem(&self, n: usize) -> (usize, usize) {
        let high = (n as u128).wrapping_mul(self.fraction.wrapping_add(1) as u128) >> 64;
        let quotient = (high as usize).wrapping_add(n).wrapping_shr(self.shift);
        (quotient, n.wrapping_sub(quotient.wrapping_mul(self.value)))
    }

    /// The same in 32 bits, where `n` and the divisor fit [`NARROW`](super::NARROW).
    #[inline(always)]
    pub fn div_rem_narrow(&self, n: usize) -> (usize, usize) {
        let (n, multiplier) = (n as u32, ((self.fraction >> 32) as u32).wrapping_add(1));
        let high = (n as u64).wrapping_mul(multiplier as u64) >> 32;
        let quotient = (high as u32).wrapping_add(n).wrapping_shr(self.shift);
        (quotient as usize, n.wrapping_sub(quotient.wrapping_mul(self.value as u32)) as usize)
    }
}

/// A shape, prepared for turning row-major positions into indices.
#[derive(Clone, Copy)]
pub struct Unravel<R: Rank>(R::Of<Divisor>);

impl<R: Rank> Unravel<R> {
    /// Prepares `shape`.
    pub fn new(shape: R) -> Self {
        Unravel(R::each(|k| Divisor::new(shape[k])))
    }

    /// The index at a position.
    #[inline(always)]
    pub fn index(&self, mut position: usize) -> R {
        let mut index = R::ZERO;
        for k in (1..R::N).rev() {
            (position, index[k]) = self.0[k].div_rem(position);
        }
        index.with(0, position)
    }

    /// The same in 32 bits, where the position and the shape fit [`NARROW`](super::NARROW).
    #[inline(always)]
    pub fn index_narrow(&self, mut position: usize) -> R {
        let mut index = R::ZERO;
        for k in (1..R::N).rev() {
            (position, index[k]) = self.0[k].div_rem_narrow(position);
        }
        index.with(0, position & super::NARROW)
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn agrees_with_division_near_every_power_of_two() {
        let near =
            || (1..63).flat_map(|bit| [-1, 0, 1, 12345].map(|d| ((1i64 << bit) + d) as usize));
        for value in near().chain(1..100) {
            let divisor = Divisor::new(value);
            for n in near().chain([0, value - 1, value, isize::MAX as usize]) {
                assert_eq!(divisor.div_rem(n), (n / value, n % value));
                if n.max(value) <= crate::engine::NARROW {
                    assert_eq!(divisor.div_rem_narrow(n), (n / value, n % value));
                }
            }
        }
    }
}
