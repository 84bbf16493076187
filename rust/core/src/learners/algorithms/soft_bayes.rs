//! Soft-Bayes (Orseau, Lattimore and Legg, ALT 2017), with no horizon.

use crate::error::Result;
use crate::experts::round::Round;
use crate::kernels::vector::{assign, dot};
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer};

/// For portfolios whose prices may fall to zero. It always keeps some of every asset.
#[derive(Clone, Copy, Debug, Default)]
pub struct SoftBayes;

impl Kind for SoftBayes {
    const NAME: &str = "SoftBayes";
    const VERSION: u32 = 1;

    fn from_arguments(_given: &dyn Arguments) -> Result<Self> {
        Ok(Self)
    }

    fn arguments(&self) -> Named<'_> {
        Vec::new()
    }
}

impl Algorithm for SoftBayes {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: false }
    }

    fn footprint(&self, _space: &Space, _rates: usize) -> f64 {
        0.0
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        setup.require_simplex(Self::NAME)?;
        Ok(Box::new(Self))
    }
}

impl Rule for SoftBayes {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let (t, dim) = (round.number as f64, next.len() as f64);
        // For log wealth, `g.x` is -1 and no `g_i - g.x` passes 1. Any other gradient is scaled
        // down until that holds, so that every share stays positive.
        let paid = dot(round.gradient, round.point);
        let worst = round.gradient.iter().fold(1.0, |worst, g| f64::max(worst, g - paid));
        let rate = (dim.ln() / (2.0 * dim * t)).sqrt() / worst;
        assign(next, round.point, round.gradient, |x, g| x * (1.0 - rate * (g - paid)));

        // The next rate over this one is what it keeps. The total is 1, but for rounding.
        let (kept, total) = ((t / (t + 1.0)).sqrt(), next.iter().sum::<f64>());
        let spread = 1.0 / ((t + 1.0) * (1.0 + kept) * dim); // (1 - kept) / dim
        next.iter_mut().for_each(|share| *share = *share * (kept / total) + spread);
        Ok(())
    }

    fn save(&self, _out: &mut Writer) -> Result<()> {
        Ok(())
    }

    fn restore(&mut self, _input: &mut Reader) -> Result<()> {
        Ok(())
    }
}
