//! A learner: project the summed gradients from the start, with steps of `D / (2 G sqrt t)`.

use ufo_core::domains::Frame;
use ufo_core::kinds::{Arguments, Kind, Named};
use ufo_core::learners::{Algorithm, Needs, Round, Rule, Setup};
use ufo_core::state::{Reader, Writer};
use ufo_core::{Result, Space};

#[derive(Debug)]
pub struct DualAveraging;

impl Kind for DualAveraging {
    const NAME: &str = "DualAveraging";
    const VERSION: u32 = 1;

    fn from_arguments(_given: &dyn Arguments) -> Result<Self> {
        Ok(Self)
    }

    fn arguments(&self) -> Named<'_> {
        Vec::new()
    }
}

impl Algorithm for DualAveraging {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: true }
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        2.0 * space.dim() as f64
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        let (frame, start) = (setup.frame().clone(), setup.start.to_vec());
        Ok(Box::new(Averaging { frame, sum: vec![0.0; start.len()], start }))
    }
}

#[derive(Clone, Debug)]
struct Averaging {
    frame: Frame,
    start: Vec<f64>,
    sum: Vec<f64>,
}

impl Rule for Averaging {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let step = self.frame.diameter() / (2.0 * (round.number as f64).sqrt());
        for (i, next) in next.iter_mut().enumerate() {
            *next = self.start[i] - step * (self.sum[i] + round.gradient[i]);
        }
        self.frame.project(next)?; // This may fail, so the sum changes after it.
        self.sum.iter_mut().zip(round.gradient).for_each(|(sum, g)| *sum += g);
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.sum)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.sum, -1e20..=1e20)
    }
}
