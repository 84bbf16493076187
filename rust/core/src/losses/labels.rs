//! The two classes of a classification loss.

use super::{LossInputs, TargetRule};
use crate::error::{Result, require};

/// A matrix `X`, and labels that are -1/+1 or 0/1.
pub const LABELLED: LossInputs =
    LossInputs { rows: "X", targets: TargetRule::Checked(check_labels) };

fn check_labels(labels: &[f64]) -> Result<()> {
    let negative = if labels.contains(&0.0) { 0.0 } else { -1.0 };
    for (row, &label) in labels.iter().enumerate() {
        require!(
            label == 1.0 || label == negative,
            "y must hold labels -1/+1, 0/1 or booleans, got {label:?} in row {row}"
        );
    }
    Ok(())
}

/// A label as -1 or +1.
#[inline(always)]
pub fn sign(label: f64) -> f64 {
    if label > 0.0 { 1.0 } else { -1.0 }
}
