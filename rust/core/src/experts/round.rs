//! One round, as a rule sees it.

/// What a rule is told of one round.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Round<'a> {
    /// t, counted from 1.
    pub number: u64,
    /// The action played, in the learner's own units.
    pub point: &'a [f64],
    /// The gradient there, over G if the learner has one.
    pub gradient: &'a [f64],
    /// That gradient's length.
    pub length: f64,
    /// Its square, which is known a root sooner, but may have left the range.
    pub squared: f64,
    /// This round's modulus in the user's units, which only AOGD reads.
    pub strong_convexity: f64,
    /// The factor by which a wrapper has just raised the G that it divides by. It is usually 1.
    pub rise: f64,
}

impl Round<'_> {
    /// The same round, with vectors whose length the compiler knows to be `dim`.
    #[inline(always)]
    pub(crate) fn cut(&self, dim: usize) -> Self {
        Self { point: &self.point[..dim], gradient: &self.gradient[..dim], ..*self }
    }
}
