//! Rules that move each coordinate alone, so that a round costs only its gradient's entries.

use crate::error::Result;

/// A gradient that is 0 outside some coordinates.
#[derive(Clone, Copy, Debug)]
pub struct Entries<'a> {
    /// Those coordinates. `None` is all of them, in order.
    pub indices: Option<&'a [u32]>,
    /// The gradient in each.
    pub gradient: &'a [f64],
    /// The earlier action in each, if the gradient is late.
    pub at: Option<&'a [f64]>,
}

impl Entries<'_> {
    /// The coordinate of entry k.
    #[inline(always)]
    pub fn index(&self, k: usize) -> usize {
        self.indices.map_or(k, |indices| indices[k] as usize)
    }
}

/// A [`Rule`](super::Rule) whose coordinates do not meet. Its points are the actions themselves.
///
/// It keeps the certificate's sums beside its own, so that an entry is one visit to memory. The
/// [`Entries`] that it sees have equal lengths, and indices that are in range and increase.
pub trait Separable {
    /// Refuse what [`advance`](Self::advance) cannot take.
    fn check(&self, entries: Entries, action: &[f64]) -> Result<()>;

    /// Move these coordinates of the action.
    fn advance(&mut self, entries: Entries, action: &mut [f64]);

    /// Start to bring these coordinates into the cache, as their round is about to come.
    fn fetch(&self, indices: &[u32], action: &[f64]);

    /// Write the whole action.
    fn publish(&self, action: &mut [f64]);

    /// The certificate, against the actions that it may play within `radius` of its start.
    fn regret_bound(&self, radius: Option<f64>) -> Result<f64>;
}
