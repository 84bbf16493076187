//! Column names, which keep a model from reading one feature as another.
//!
//! The labels "0", "1", "2", ... in order are what a frame has when nobody has named its columns,
//! so they count as no names. They conflict only with the same numbers in another order.

use super::Model;
use crate::error::{Result, require};

impl Model {
    /// The names that came with the first labelled rows that this model learnt.
    pub fn columns(&self) -> Option<&[String]> {
        self.columns.as_deref()
    }

    /// Refuse labels that differ from [`columns`](Self::columns).
    pub fn check_columns(&self, labels: &[String]) -> Result<()> {
        match self.columns() {
            Some(names) => {
                let agree = labels == names || (are_positions(labels) && !are_numbers(names));
                require!(agree, "the columns must be {names:?}, in that order, got {labels:?}");
            }
            None if self.rounds > 0 && are_numbers(labels) => {
                require!(
                    are_positions(labels),
                    "numbered columns must be in order, got {labels:?}"
                );
            }
            None => {}
        }
        Ok(())
    }

    /// Check the labels, call `learn`, and keep them if it learnt the first labelled row.
    pub fn with_columns<T>(
        &mut self,
        labels: Option<&[String]>,
        learn: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(labels) = labels else { return learn(self) };
        self.check_columns(labels)?;
        let before = self.rounds;
        let result = learn(self);
        if self.columns.is_none()
            && self.rounds > before
            && labels.len() == self.dim
            && !are_positions(labels)
        {
            self.columns = Some(labels.to_vec());
        }
        result
    }
}

fn are_positions(labels: &[String]) -> bool {
    labels.iter().enumerate().all(|(i, label)| label.parse() == Ok(i))
}

fn are_numbers(labels: &[String]) -> bool {
    labels.iter().all(|label| label.parse().is_ok_and(|i: usize| i < labels.len()))
}
