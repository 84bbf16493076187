//! What a regressor or a classifier has learnt, and why it predicts what it does.

use std::collections::BTreeMap;

use super::linear::LinearModel;
use super::{Engine, Input, Model};
use crate::error::{Error, Result, require};

/// One feature of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureSummary {
    /// Its column's name, or else its position.
    pub column: String,
    /// A level, `(unknown)` or `(present)`. For a numeric column, a value of `by`, or none.
    pub level: Option<String>,
    /// Each output's coefficient and standard error, in the user's units.
    pub estimates: Vec<[f64; 2]>,
    /// The rows that had it.
    pub rows: u64,
}

/// A prediction, or the logit of the predicted class, as a sum. A band has one for each level.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// What each column adds, against a typical row.
    pub parts: BTreeMap<String, f64>,
    /// The rest.
    pub rest: f64,
}

impl Model {
    fn linear(&self) -> Result<&LinearModel> {
        match &self.engine {
            Engine::Linear(linear) => Ok(linear),
            Engine::Combiner(_) => Err(Error::invalid("a combiner has weights, and no features")),
        }
    }

    fn dense_name(&self, j: usize) -> String {
        self.columns.as_ref().map_or_else(|| j.to_string(), |names| names[j].clone())
    }

    /// The weighted mean loss of what it predicted for each row before learning it.
    pub fn mean_loss(&self) -> Result<f64> {
        Ok(self.linear()?.mean_loss())
    }

    /// Each feature that it knows.
    pub fn summary(&self) -> Result<Vec<FeatureSummary>> {
        let (linear, outputs) = (self.linear()?, self.outputs());
        let dense = |j| FeatureSummary {
            column: self.dense_name(j),
            level: None,
            estimates: (0..outputs).map(|output| linear.column_estimate(output, j)).collect(),
            rows: self.rounds,
        };
        Ok(match &self.schema {
            Some(schema) => schema.summary(linear, outputs),
            None => (0..self.dim).map(dense).collect(),
        })
    }

    /// Split the prediction for one row among its columns.
    pub fn explain(&self, x: Input) -> Result<Vec<Explanation>> {
        let (linear, mut predictions) = (self.linear()?, Vec::new());
        self.predict_row(x, &mut predictions)?;
        require!(!predictions.is_empty(), "it knows no class yet, so it has no score to explain");
        let explain = |output, sign: f64| {
            let (score, listed) = match (x, &self.schema) {
                (Input::Named(row), Some(schema)) => schema.parts(linear, row, output)?,
                (Input::Dense(x), _) => {
                    let names = (0..self.dim).map(|j| self.dense_name(j));
                    (
                        linear.score(output, x, &[]),
                        names.zip(linear.parts(output, x, &[])).collect(),
                    )
                }
                (Input::Named(_), None) => unreachable!("predict_row refuses it"),
            };
            let mut parts = BTreeMap::new();
            listed
                .into_iter()
                .for_each(|(name, part)| *parts.entry(name).or_insert(0.0) += sign * part);
            Ok((score, Explanation { rest: sign * score - parts.values().sum::<f64>(), parts }))
        };
        let mut explained = match self.task {
            _ if self.classes.is_some() => vec![explain(Self::likeliest(&predictions), 1.0)?],
            super::Task::Classifier => {
                vec![explain(0, if predictions[0] > 0.5 { 1.0 } else { -1.0 })?]
            }
            _ => {
                (0..predictions.len()).map(|output| explain(output, 1.0)).collect::<Result<_>>()?
            }
        };
        explained.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(explained.into_iter().map(|(_, explanation)| explanation).collect())
    }
}
