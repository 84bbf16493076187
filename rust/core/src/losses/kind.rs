//! The kinds of loss. All but one are a function of the prediction `p = a.x`.

use crate::check;
use crate::error::{Result, require};

/// Row t of a matrix, `a`, and for most kinds a target y, make round t's loss.
///
/// At a kink, the derivative is taken from the right in `a.x`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// `a.x`
    Linear,
    /// `|x - a|^2 / 2`
    Quadratic,
    /// `(a.x - y)^2`
    Squared,
    /// `|a.x - y|`
    Absolute,
    /// With `r = a.x - y`: `r^2 / 2` within this delta, and `delta (|r| - delta / 2)` beyond it.
    Huber(f64),
    /// The pinball loss of this quantile.
    Quantile(f64),
    /// `ln(1 + exp(-y a.x))`, where y is +1 for a positive label and else -1.
    Logistic,
    /// `max(0, 1 - y a.x)`, with the same labels.
    Hinge,
    /// `-ln(a.x)`
    LogWealth,
}

impl Loss {
    /// What users call the matrix.
    pub fn rows_name(self) -> &'static str {
        match self {
            Self::Linear => "gradients",
            Self::Quadratic => "centers",
            Self::LogWealth => "price_ratios",
            _ => "X",
        }
    }

    pub(super) fn has_targets(self) -> bool {
        !matches!(self, Self::Linear | Self::Quadratic | Self::LogWealth)
    }

    pub(super) fn validate(self, targets: &[f64]) -> Result<()> {
        match self {
            Self::Huber(delta) => check::positive("delta", delta)?,
            Self::Quantile(level) => {
                require!(
                    0.0 < level && level < 1.0,
                    "quantile must lie strictly between 0 and 1, got {level:?}"
                );
            }
            Self::Logistic | Self::Hinge => {
                let negative = if targets.contains(&0.0) { 0.0 } else { -1.0 };
                for (row, &label) in targets.iter().enumerate() {
                    require!(
                        label == 1.0 || label == negative,
                        "y must hold labels -1/+1, 0/1 or booleans, got {label:?} in row {row}"
                    );
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The loss of prediction p, and its derivative.
    #[inline(always)]
    pub(super) fn at(self, p: f64, y: f64) -> Result<(f64, f64)> {
        let residual = p - y;
        let sign = || if y > 0.0 { 1.0 } else { -1.0 };
        let kinked = |left: f64, right: f64| {
            let slope = if residual >= 0.0 { right } else { left };
            (slope * residual, slope)
        };
        Ok(match self {
            Self::Linear => (p, 1.0),
            Self::Quadratic => unreachable!("the quadratic loss makes no prediction"),
            Self::Squared => (residual * residual, 2.0 * residual),
            Self::Absolute => kinked(-1.0, 1.0),
            Self::Quantile(level) => kinked(-level, 1.0 - level),
            Self::Huber(delta) => {
                let slope = residual.clamp(-delta, delta);
                (slope * (residual - slope / 2.0), slope)
            }
            Self::Logistic => {
                let margin = sign() * p;
                let small = (-margin.abs()).exp();
                let wrong = if margin >= 0.0 { small } else { 1.0 } / (1.0 + small);
                (small.ln_1p() - margin.min(0.0), -sign() * wrong)
            }
            Self::Hinge => {
                let sloped = if y > 0.0 { p < 1.0 } else { p >= -1.0 };
                if sloped { (1.0 - sign() * p, -sign()) } else { (0.0, 0.0) }
            }
            Self::LogWealth => {
                require!(p > 0.0, "price_ratios . x must be positive, got {p:?}");
                (-p.ln(), -1.0 / p)
            }
        })
    }

    /// A bound on the derivative's size for predictions between two ends, give or take `blur`.
    pub(super) fn steepest(self, (least, most): (f64, f64), blur: f64, y: f64) -> Result<f64> {
        Ok(match self {
            // Rounding can carry a prediction over a kink, so these take both sides.
            Self::Absolute | Self::Hinge => 1.0,
            Self::Quantile(level) => level.max(1.0 - level),
            Self::LogWealth => -self.at(least, y)?.1,
            _ => self.at(least - blur, y)?.1.abs().max(self.at(most + blur, y)?.1.abs()),
        })
    }
}
