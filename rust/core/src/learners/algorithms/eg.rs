//! Exponentiated gradient (Helmbold, Schapire, Singer and Warmuth, 1998).

use crate::check;
use crate::error::Result;
use crate::experts::round::Round;
use crate::kernels::buffer::copied;
use crate::kernels::vector::combine;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer, ensure};

/// A baseline for portfolios: multiply x by `exp(-rate g)`, and normalise.
#[derive(Clone, Copy, Debug)]
pub struct Eg {
    /// The learning rate.
    pub rate: f64,
}

impl Kind for Eg {
    const NAME: &str = "EG";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { rate: given.required("rate", Arguments::number)? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("rate", self.rate.into())]
    }
}

impl Algorithm for Eg {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: false }
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        space.dim() as f64
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        setup.require_simplex(Self::NAME)?;
        check::positive("rate", self.rate)?;
        let mut logs = copied(setup.start)?;
        logs.iter_mut().for_each(|share| *share = share.ln().max(f64::MIN));
        Ok(Box::new(LogShares { rate: self.rate, logs }))
    }
}

/// It keeps logarithms, so a share too small for a float can still come back.
#[derive(Clone, Debug)]
struct LogShares {
    rate: f64,
    logs: Vec<f64>,
}

impl Rule for LogShares {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        check::in_range("rate times the gradient's length", self.rate * round.length)?;
        // Gaps to one coordinate keep the logarithms' digits, whatever all assets pay alike.
        let (rate, first) = (self.rate, round.gradient[0]);
        combine(&mut self.logs, round.gradient, |log, g| log - rate * (g - first));
        let top = self.logs.iter().copied().fold(f64::MIN, f64::max);
        for (share, log) in next.iter_mut().zip(&mut self.logs) {
            *log -= top;
            *share = if *log > -600.0 { log.exp() } else { 0.0 }; // Never subnormal.
        }
        let total: f64 = next.iter().sum();
        next.iter_mut().for_each(|share| *share /= total);
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.logs)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.logs, f64::MIN..=1e-9)?;
        ensure(self.logs.iter().any(|&log| log > -600.0), "no share is positive")
    }
}
