//! A level, a word or a gap whose effect is far beyond the prior that it shares with others.
//!
//! That prior would take many rows to give way, and a vast effect would be set aside as wild. So a
//! term that brings the same surprise twice in its first rows takes it as an offset. Its weight
//! learns the rest.

use serde::{Deserialize, Serialize};

use super::features::Role;
use super::source::ColumnKind;
use super::{GAPS, Schema, Workspace};
use crate::models::linear::{LARGEST, LinearModel, Observation, Term};

/// A term is on trial for this many rows, and again after each change of its offset.
const TRIAL_ROWS: u64 = 3;

/// What a term's surprises have shown, in the target's own unit.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Leap {
    pub offset: f64,
    /// The error that would change the offset, if it came again.
    surprise: f64,
    /// The term's rows when the offset last changed.
    since: u64,
}

impl Leap {
    fn foresaw(&self, error: f64) -> bool {
        (0.5001..2.0001).contains(&(error / self.surprise))
    }

    pub fn is_sound(&self) -> bool {
        self.offset.abs() <= LARGEST && self.surprise.abs() <= LARGEST
    }
}

impl Schema {
    #[inline(always)]
    pub(super) fn offset_of(&self, feature: u32) -> f64 {
        self.features.all[feature as usize].leap.as_ref().map_or(0.0, |leap| leap.offset)
    }

    /// What these terms add to a prediction, beside their weights.
    #[inline(always)]
    pub(super) fn offset(&self, terms: &[Term]) -> f64 {
        terms.iter().map(|term| self.offset_of(term.feature)).sum()
    }

    /// The engine's predictions for an encoded row, with its terms' offsets.
    #[inline(always)]
    pub fn predict(&self, linear: &LinearModel, row: &Workspace, predictions: &mut [f64]) {
        linear.predict(&row.x, &row.terms, predictions);
        self.add_offset(&row.terms, predictions);
    }

    /// As [`predict`](Self::predict), for the row that is taught next.
    #[inline(always)]
    pub fn serve(&self, linear: &mut LinearModel, row: &Workspace, predictions: &mut [f64]) {
        linear.serve(&row.x, &row.terms, predictions);
        self.add_offset(&row.terms, predictions);
    }

    #[inline(always)]
    fn add_offset(&self, terms: &[Term], predictions: &mut [f64]) {
        let offset = self.offset(terms);
        predictions.iter_mut().for_each(|prediction| *prediction += offset);
    }

    /// Teach the engine an admitted row. Returns whether it held a wild value.
    #[inline(always)]
    pub fn teach(
        &mut self,
        linear: &mut LinearModel,
        (x, terms): (&[f64], &[Term]),
        observation: Observation,
        is_served: bool,
    ) -> bool {
        // A label is bounded, so it holds no vast surprise.
        if linear.has_labels {
            return linear.learn(x, terms, observation, is_served);
        }
        if !is_served {
            linear.take(x, terms);
        }
        let y = (observation.y - self.offset(terms)).clamp(-LARGEST, LARGEST);
        let (error, is_surprise) = linear.error(y);
        let has_leap = |term: &Term| self.features.all[term.feature as usize].leap.is_some();
        let is_taken = (is_surprise || terms.iter().any(has_leap))
            && self.try_terms(terms, error, is_surprise);
        let (y, missed) = if is_taken { (y - error, error) } else { (y, 0.0) };
        let y = y.clamp(-LARGEST, LARGEST);
        linear.learn(x, terms, Observation { y, missed, ..observation }, true)
    }

    /// A term's rows, if it is on trial. A slope never is.
    fn rows_on_trial(&self, term: &Term) -> Option<u64> {
        let feature = &self.features.all[term.feature as usize];
        let rows = match feature.role {
            Role::Column if term.group == GAPS => {
                (self.now - self.features.source(term.feature).first).saturating_sub(feature.rows)
            }
            Role::Column => feature.rows,
            Role::Level(column) if self.features.source(column).kind != ColumnKind::Numbers => {
                feature.rows
            }
            _ => return None,
        };
        let since = feature.leap.as_ref().map_or(0, |leap| leap.since);
        (rows.saturating_sub(since) <= TRIAL_ROWS).then_some(rows)
    }

    /// The rarest term comes first. Of equals, a level says more than its column.
    fn rank(&self, (rows, feature): (u64, u32)) -> (u64, bool, &str) {
        let column = self.features.all[feature as usize].role.column();
        (rows, column.is_none(), &self.features.all[column.unwrap_or(feature) as usize].text)
    }

    /// Of the terms on trial that foresaw this error, the rarest takes it. Returns whether one did.
    #[cold]
    fn try_terms(&mut self, terms: &[Term], error: f64, is_surprise: bool) -> bool {
        let mut rarest: Option<(u64, u32)> = None;
        for term in terms {
            let Some(rows) = self.rows_on_trial(term) else { continue };
            let leap = self.features.all[term.feature as usize].leap.as_ref();
            if leap.is_some_and(|leap| leap.foresaw(error)) {
                self.features.leap_mut(term.feature).surprise = 0.0;
                if rarest.is_none_or(|best| self.rank((rows, term.feature)) < self.rank(best)) {
                    rarest = Some((rows, term.feature));
                }
            } else if is_surprise {
                self.features.leap_mut(term.feature).surprise = error;
            }
        }
        let Some((since, feature)) = rarest else { return false };
        let leap = self.features.leap_mut(feature);
        let offset = (leap.offset + error).clamp(-LARGEST, LARGEST);
        // If it was chance after all, the next row undoes it.
        *leap = Leap { offset, surprise: -error, since };
        true
    }
}
