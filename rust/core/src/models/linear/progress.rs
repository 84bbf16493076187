//! The progressive loss: that of what was served for each row, before it was learnt.

use super::classes::probability;
use super::{LinearModel, Objective};
use crate::error::Result;
use crate::state::{Reader, Writer};

/// A weighted mean of losses.
#[derive(Clone, Copy, Debug, Default)]
pub struct MeanLoss {
    mean: f64,
    weight: f64,
}

impl MeanLoss {
    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&[self.mean, self.weight])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers([&mut self.mean, &mut self.weight], 0.0..=f64::MAX)
    }
}

impl LinearModel {
    /// Squared error, log loss, or the mean of a band's pinball losses. NaN before the first row.
    pub fn mean_loss(&self) -> f64 {
        if self.loss.weight > 0.0 { self.loss.mean } else { f64::NAN }
    }

    /// Count the loss of what the outputs have just noted as served.
    #[inline]
    pub(super) fn count_loss(&mut self, y: f64, weight: f64) {
        let first = &self.outputs[0];
        let loss = match first.objective() {
            Objective::Mean => (y - self.target.in_user_units(first.served)).powi(2),
            Objective::Logistic if self.outputs.len() == 1 => {
                let is_first = y == f64::from(self.classes.is_none());
                -probability(if is_first { first.served } else { -first.served }).ln()
            }
            Objective::Logistic => {
                let total: f64 = self.outputs.iter().map(|each| probability(each.served)).sum();
                (total / probability(self.outputs[y as usize].served)).ln()
            }
            Objective::Quantile(_) if self.outputs.len() == 1 => self.pinball(y, &[first.served]),
            Objective::Quantile(_) => {
                let mut band: Vec<f64> = self.outputs.iter().map(|each| each.served).collect();
                band.sort_unstable_by(f64::total_cmp);
                self.pinball(y, &band)
            }
        };
        let MeanLoss { mean, weight: total } = &mut self.loss;
        *total = (*total + weight).min(f64::MAX);
        *mean = (*mean + (loss.min(f64::MAX) - *mean) * (weight / *total)).clamp(0.0, f64::MAX);
    }

    #[inline]
    fn pinball(&self, y: f64, band: &[f64]) -> f64 {
        let losses = self.outputs.iter().zip(band).map(|(output, &served)| {
            let Objective::Quantile(level) = output.objective() else { return 0.0 };
            let error = y - self.target.in_user_units(served);
            (error * level).max(error * (level - 1.0))
        });
        losses.sum::<f64>() / band.len() as f64
    }
}
