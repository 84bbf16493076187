//! Sums with twice the precision of `f64`.

/// A sum, and the rounding error that it has shed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extended {
    high: f64,
    low: f64,
}

impl Extended {
    /// Knuth's error-free addition.
    #[inline(always)]
    pub fn plus(self, term: f64) -> Self {
        let high = self.high + term;
        let taken = high - self.high;
        Self { high, low: self.low + ((self.high - (high - taken)) + (term - taken)) }
    }

    pub fn plus_product(self, a: f64, b: f64) -> Self {
        let product = a * b;
        let sum = self.plus(product);
        Self { high: sum.high, low: sum.low + a.mul_add(b, -product) }
    }

    pub fn dot(a: &[f64], b: &[f64]) -> Self {
        a.iter().zip(b).fold(Self::default(), |sum, (&a, &b)| sum.plus_product(a, b))
    }

    pub fn minus(self, other: Self) -> Self {
        Self::default().plus(self.high).plus(-other.high).plus(self.low).plus(-other.low)
    }

    #[inline(always)]
    pub fn rounded(self) -> f64 {
        self.high + self.low
    }
}
