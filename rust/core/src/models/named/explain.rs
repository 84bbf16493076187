//! Coefficients and the parts of a prediction, by name.

use super::features::{Feature, Role};
use super::source::ColumnKind;
use super::{GAPS, LEVELS, PRESENCES, SHARED_GROUPS, SLOPES, Schema, Workspace};
use crate::error::Result;
use crate::models::explain::FeatureSummary;
use crate::models::linear::{LinearModel, Term};
use crate::models::table::Row;

impl Schema {
    /// The names of its columns, in order.
    pub fn names(&self) -> Vec<String> {
        let columns = self.features.all.iter().filter(|feature| feature.role == Role::Column);
        let mut names: Vec<String> = columns.map(|feature| feature.text.to_string()).collect();
        names.sort_unstable();
        names
    }

    /// One output's score for a row, and each column's part of it. A column may have several.
    pub fn parts(
        &self,
        linear: &LinearModel,
        row: &Row,
        output: usize,
    ) -> Result<(f64, Vec<(String, f64)>)> {
        let mut encoded = Workspace::default();
        self.read(linear, row, &mut encoded)?;
        let name = |column: u32| self.features.all[column as usize].text.to_string();
        let numeric = self
            .regular
            .iter()
            .filter(|&&column| self.features.source(column).kind == ColumnKind::Numbers);
        let diagonal = encoded.terms.iter().map(|term| {
            self.features.all[term.feature as usize].role.column().unwrap_or(term.feature)
        });
        let offsets = encoded.terms.iter().map(|term| self.offset_of(term.feature));
        let offsets = diagonal.clone().map(name).zip(offsets);
        let parts = numeric.copied().chain(diagonal).map(name).zip(linear.parts(
            output,
            &encoded.x,
            &encoded.terms,
        ));
        let given = row.cells().iter().map(|(name, _)| (name.to_string(), 0.0));
        let score = linear.score(output, &encoded.x, &encoded.terms) + self.offset(&encoded.terms);
        Ok((score, given.chain(parts).chain(offsets).collect()))
    }

    /// Its columns come in the order in which it met them.
    pub fn summary(&self, linear: &LinearModel, outputs: usize) -> Vec<FeatureSummary> {
        let (mut summary, mut levels) = (Vec::new(), Vec::new());
        for (id, Feature { role, text, rows, .. }) in (0..).zip(&self.features.all) {
            let column = role.column().unwrap_or(id);
            let (source, name) =
                (self.features.source(column), &self.features.all[column as usize].text);
            let mut add = |level: Option<&str>, rows, estimate: &dyn Fn(usize) -> [f64; 2]| {
                let estimates = (0..outputs).map(estimate).collect();
                if matches!(role, Role::Level(_)) { &mut levels } else { &mut summary }.push(
                    FeatureSummary {
                        column: name.to_string(),
                        level: level.map(Into::into),
                        estimates,
                        rows,
                    },
                );
            };
            let term = |group, x| {
                move |output| {
                    let [part, error] =
                        linear.term_estimate(output, Term { feature: id, group, x });
                    [part + self.offset_of(id), error]
                }
            };
            let is_numeric = source.kind == ColumnKind::Numbers;
            let group = source.place.map_or(LEVELS, |(place, _)| SHARED_GROUPS + place);
            match (role, source.place) {
                (Role::Column, Some((_, slot))) => {
                    if is_numeric {
                        add(None, *rows, &|output| linear.column_estimate(output, slot as usize));
                    }
                    let gaps = (self.now - source.first).saturating_sub(*rows);
                    if gaps > 0 {
                        add(Some("(unknown)"), gaps, &term(GAPS, 1.0));
                    }
                }
                // A word has no slope, so its own entry is that of being there.
                (Role::Column, None) if is_numeric && source.per_unit() == 0.0 => {
                    add(None, *rows, &term(PRESENCES, 1.0))
                }
                (Role::Column, None) if *rows < self.now => {
                    add(Some("(present)"), *rows, &term(PRESENCES, 1.0))
                }
                (Role::Slope(_), None) => {
                    let rows = self.features.all[column as usize].rows;
                    add(None, rows, &term(SLOPES, source.per_unit()))
                }
                (Role::Level(_), _) if !is_numeric => add(Some(text), *rows, &term(group, 1.0)),
                (Role::Level(_), Some(_)) => {
                    add(Some(text), *rows, &term(group, source.per_unit()))
                }
                _ => {}
            }
        }
        levels.sort_by(|a, b| a.column.cmp(&b.column));
        levels.chunk_by_mut(|a, b| a.column == b.column).for_each(widen_errors);
        summary.extend(levels);
        summary.sort_by_cached_key(|it| {
            (self.features.find(Role::Column, &it.column), it.level.clone())
        });
        summary
    }
}

/// No row can tell what a column's levels have in common from the shared coefficient. So their
/// true mean is that of so many draws around 0, whatever mean their estimates have.
fn widen_errors(levels: &mut [FeatureSummary]) {
    let count = levels.len() as f64;
    for output in 0..levels[0].estimates.len() {
        let squares: f64 =
            levels.iter().flat_map(|level| level.estimates[output]).map(|it| it * it).sum();
        let mean = levels.iter().map(|level| level.estimates[output][0]).sum::<f64>() / count;
        let shared = (squares / (count * (count - 1.0).max(1.0))).sqrt().hypot(mean);
        for [_, error] in levels.iter_mut().map(|level| &mut level.estimates[output]) {
            *error = error.hypot(shared);
        }
    }
}
