//! What a linear model has learnt, in the user's units.

use super::{LinearModel, Term};

/// A coefficient and its standard error.
pub type Estimate = [f64; 2];

impl LinearModel {
    /// Write one output's coefficients, and return its intercept.
    pub fn coefficients(&self, output: usize, coefficients: &mut [f64]) -> f64 {
        let (output, sign) = self.scorer(output);
        let mut intercept = output.coefficient(0);
        for ((j, column), coefficient) in (1..).zip(&self.columns).zip(coefficients) {
            let standard = output.coefficient(j);
            *coefficient = sign * standard * (self.target.unit * column.per_unit);
            intercept += standard * column.standard(0.0);
        }
        self.target.in_user_units(sign * intercept)
    }

    /// Of column j. Nothing is known of one that has never varied.
    pub fn column_estimate(&self, output: usize, j: usize) -> Estimate {
        let ((output, sign), column) = (self.scorer(output), &self.columns[j]);
        let unit = self.target.unit * column.per_unit;
        let error =
            if column.varies() { output.standard_error(j + 1) * unit } else { f64::INFINITY };
        [sign * output.coefficient(j + 1) * unit, error]
    }

    /// Of a term's part in a prediction.
    pub fn term_estimate(&self, output: usize, term: Term) -> Estimate {
        let (output, sign) = self.scorer(output);
        let [part, error] = output.term_estimate(term);
        [sign * part * self.target.unit, error * self.target.unit]
    }

    /// An output before it is sorted, or made a probability.
    pub fn score(&self, output: usize, x: &[f64], terms: &[Term]) -> f64 {
        let (output, sign) = self.scorer(output);
        self.target.in_user_units(sign * output.predict(&self.columns, x, terms))
    }

    /// How much each column adds to a score, against a typical value, and then each term.
    pub fn parts(&self, output: usize, x: &[f64], terms: &[Term]) -> Vec<f64> {
        let (output, sign) = self.scorer(output);
        let columns =
            (0..self.dim()).map(|j| [self.typical(j), x[j]].map(|it| self.columns[j].standard(it)));
        output.parts(columns, terms).iter().map(|part| sign * self.target.unit * part).collect()
    }

    /// What a gap in column j counts as.
    #[inline]
    pub fn filler(&self, j: usize) -> f64 {
        if self.blocks == 0 { self.typical(j) } else { self.columns[j].filler }
    }

    /// The recent mean of column j.
    #[inline]
    pub fn typical(&self, j: usize) -> f64 {
        self.columns[j].typical(self.blocks == 0)
    }
}
