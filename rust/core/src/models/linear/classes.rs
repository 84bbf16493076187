//! Many classes, each against the rest. Two need only the first's output, which the second mirrors.

use super::objective::{Objective, sigmoid};
use super::output::Output;
use super::{LinearModel, SUREST};
use crate::error::Result;
use crate::kernels::lanes::One;

/// The outputs that this many classes need.
pub fn outputs_for(classes: usize) -> usize {
    if classes <= 2 { 1 } else { classes }
}

#[inline]
pub fn probability(logit: f64) -> f64 {
    sigmoid(One, logit.clamp(-SUREST, SUREST))
}

impl LinearModel {
    /// Add a class, which no earlier row had. A failure changes nothing.
    pub fn add_class(&mut self) -> Result<()> {
        let classes = self.classes.unwrap_or(0) + 1;
        if classes > 2 {
            let mut output = Output::new(Objective::Logistic, self.columns.len())?;
            output.diagonal = self.outputs[0].diagonal.as_ref().map(|like| like.blank().into());
            if classes == 3 {
                self.outputs.push(self.outputs[0].mirrored());
            }
            self.outputs.push(output);
        }
        self.classes = Some(classes);
        Ok(())
    }

    /// The output that scores a class, and the sign of that score.
    pub(super) fn scorer(&self, class: usize) -> (&Output, f64) {
        self.outputs.get(class).map_or((&self.outputs[0], -1.0), |output| (output, 1.0))
    }
}
