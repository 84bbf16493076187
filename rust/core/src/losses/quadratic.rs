//! The squared distance to a centre.

use super::loss::takes_no_arguments;
use super::{Extent, Loss, LossInputs, PredictionLoss, TargetRule};
use crate::error::Result;
use crate::kernels::vector::{assign, dot, unrolled};

/// `|x - a|^2 / 2`
#[derive(Clone, Copy, Debug)]
pub struct Quadratic;

takes_no_arguments!(Quadratic);

impl Loss for Quadratic {
    fn inputs(&self) -> LossInputs {
        LossInputs { rows: "centers", targets: TargetRule::None }
    }

    fn dim(&self, width: usize) -> usize {
        width
    }

    fn strong_convexity(&self) -> f64 {
        1.0
    }

    fn evaluate(&self, center: &[f64], _: f64, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        Ok(unrolled(
            center.len(),
            #[inline(always)]
            |dim| {
                let gradient = &mut gradient[..dim];
                assign(gradient, x, center, |x, center| x - center);
                dot(gradient, gradient) / 2.0
            },
        ))
    }

    fn longest_gradient(&self, center: &[f64], _: f64, domain: &mut Extent) -> Result<f64> {
        domain.farthest(center)
    }

    fn of_prediction(&self) -> Option<&dyn PredictionLoss> {
        None
    }
}
