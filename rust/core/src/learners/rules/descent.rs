//! One iterate of projected gradient descent, under any schedule.

use crate::check;
use crate::domains::Frame;
use crate::error::Result;
use crate::experts::descent::{Descent, Schedule};
use crate::experts::round::Round;
use crate::kernels::vector::unrolled;
use crate::learners::algorithm::Setup;
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer};

#[derive(Clone, Debug)]
pub struct ProjectedDescent {
    frame: Frame,
    descent: Descent,
}

impl ProjectedDescent {
    /// Steps of `size g / schedule`, in the frame.
    pub fn boxed(setup: &Setup, size: f64, schedule: Schedule) -> Box<dyn Rule> {
        Box::new(Self { frame: setup.frame().clone(), descent: Descent { size, schedule } })
    }
}

/// `G / lambda`, in the frame.
pub fn strong_step(setup: &Setup, modulus: f64) -> Result<f64> {
    check::positive("strong_convexity", modulus)?;
    let size = setup.lipschitz / modulus / setup.frame().unit();
    check::in_range("lipschitz over strong_convexity and the diameter", size)?;
    Ok(size)
}

impl Rule for ProjectedDescent {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let mut descent = self.descent;
        unrolled(
            next.len(),
            #[inline(always)]
            |dim| {
                descent.descend(round, round.point, &mut next[..dim]);
                self.frame.project_near(&mut next[..dim], round.point)
            },
        )?;
        self.descent = descent;
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        self.descent.save_schedule(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.descent.restore_schedule(input)
    }
}
