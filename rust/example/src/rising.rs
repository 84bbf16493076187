//! A domain: the points of the unit cube whose coordinates never fall.

use ufo_core::domains::ConvexSet;
use ufo_core::kinds::{Arguments, Kind, Named};
use ufo_core::{Error, Result};

#[derive(Debug)]
pub struct Rising {
    dim: usize,
}

impl Rising {
    pub fn new(dim: usize) -> Result<Self> {
        if dim == 0 { Err(Error::invalid("dim must be at least 1")) } else { Ok(Self { dim }) }
    }
}

impl Kind for Rising {
    const NAME: &str = "Rising";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Self::new(given.required("dim", Arguments::size)?)
    }

    fn arguments(&self) -> Named<'_> {
        vec![("dim", self.dim.into())]
    }
}

impl ConvexSet for Rising {
    fn dim(&self) -> usize {
        self.dim
    }

    fn center(&self) -> Result<Vec<f64>> {
        Ok(vec![0.5; self.dim])
    }

    fn radius(&self) -> f64 {
        0.5 * (self.dim as f64).sqrt()
    }

    /// Pool neighbours that fall into their mean, and then clip.
    fn project(&self, x: &mut [f64]) -> Result<()> {
        let mut pools: Vec<(f64, usize)> = Vec::new();
        for &value in &*x {
            let (mut mean, mut count) = (value, 1);
            while let Some((before, more)) = pools.pop_if(|(before, _)| *before > mean) {
                count += more;
                mean += (before - mean) * more as f64 / count as f64;
            }
            pools.push((mean, count));
        }
        let pooled = pools.into_iter().flat_map(|(mean, count)| std::iter::repeat_n(mean, count));
        x.iter_mut().zip(pooled).for_each(|(value, mean)| *value = mean.clamp(0.0, 1.0));
        Ok(())
    }

    fn footprint(&self) -> f64 {
        0.0
    }

    /// Each vertex is some zeros and then ones. Giving this makes the certificate exact.
    fn least(&self, slope: &[f64]) -> Result<f64> {
        let tails = slope.iter().rev().scan(0.0, |tail, value| {
            *tail += value;
            Some(*tail)
        });
        Ok(tails.fold(0.0, f64::min))
    }
}
