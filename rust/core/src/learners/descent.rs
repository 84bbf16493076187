//! OGD, SOGD and S2OGD: one iterate of gradient descent, under three schedules.

use std::sync::Arc;

use super::Rule;
use crate::check;
use crate::domains::Frame;
use crate::error::Result;
use crate::experts::Round;
use crate::experts::convex::{Descent, Schedule};
use crate::kernels::vector::unrolled;
use crate::state::{Reader, Writer};

#[derive(Debug)]
pub struct Single {
    frame: Arc<Frame>,
    descent: Descent,
}

impl Single {
    pub fn ogd(frame: Arc<Frame>, lipschitz: f64, strong_convexity: Option<f64>) -> Result<Self> {
        let (size, schedule) = match strong_convexity {
            None => (frame.diameter(), Schedule::RootOfRounds),
            Some(modulus) => (strong_step(&frame, lipschitz, modulus)?, Schedule::Rounds),
        };
        Ok(Self { frame, descent: Descent { size, schedule } })
    }

    pub fn sogd(frame: Arc<Frame>, gamma: Option<f64>, delta: f64) -> Result<Self> {
        gamma.map_or(Ok(()), |gamma| check::positive("gamma", gamma))?;
        check::nonnegative("delta", delta)?;
        let size = gamma.map_or(frame.diameter() / 2.0, |gamma| gamma / frame.unit());
        check::in_range("gamma over the diameter", size)?;
        Ok(Self {
            frame,
            descent: Descent { size, schedule: Schedule::RootOfSquares(delta.sqrt()) },
        })
    }

    pub fn s2ogd(frame: Arc<Frame>, lipschitz: f64, strong_convexity: f64) -> Result<Self> {
        let size = strong_step(&frame, lipschitz, strong_convexity)?;
        Ok(Self { frame, descent: Descent { size, schedule: Schedule::Squares(1.0) } })
    }
}

/// `G / lambda`, in the frame.
fn strong_step(frame: &Frame, lipschitz: f64, modulus: f64) -> Result<f64> {
    check::positive("strong_convexity", modulus)?;
    let size = lipschitz / modulus / frame.unit();
    check::in_range("lipschitz over strong_convexity and the diameter", size)?;
    Ok(size)
}

impl Rule for Single {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        unrolled(
            next.len(),
            #[inline(always)]
            |dim| {
                self.descent.descend(&self.frame, round, round.point, &mut next[..dim]);
            },
        );
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        self.descent.save_schedule(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.descent.restore_schedule(input)
    }
}
