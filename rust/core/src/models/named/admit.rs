//! What a row that is learnt does to the names: counts, new features, and which columns are regular.

use std::borrow::Cow;

use super::features::{Feature, Role};
use super::source::{ColumnKind, Source};
use super::{Found, MOST_REGULAR, PRESENCES, Prepared, SHARED_GROUPS, Schema, Workspace, check};
use crate::error::Result;
use crate::models::linear::{Diagonal, LinearModel, Term};
use crate::models::table::{Row, Value};

/// Regular columns that have become rare are looked for this often.
pub(super) const REVIEW_ROWS: u64 = 64;

impl Schema {
    /// Take in a checked row's names and levels, and leave it encoded. Returns whether that is
    /// just as it was served.
    #[inline]
    pub fn admit(
        &mut self,
        linear: &mut LinearModel,
        row: &Row,
        prepared: Prepared,
        work: &mut Workspace,
    ) -> Result<bool> {
        let filled = self.with_zeros(row);
        let row = filled.as_ref().map(|table| table.row(0)).map_or(Cow::Borrowed(row), Cow::Owned);
        if prepared == Prepared::Nothing || (prepared == Prepared::Checked && filled.is_some()) {
            self.resolve(&row, work)?;
        }
        self.now = self.now.saturating_add(1);
        for column in work.columns.iter().filter_map(|found| found.column()) {
            self.features.touch(column, self.now);
        }
        let is_due = !work.is_settled || self.now.is_multiple_of(REVIEW_ROWS);
        let has_changed = is_due && self.admit_columns(linear, &row, &mut work.columns)?;
        let is_encoded = prepared == Prepared::Served && !has_changed;
        if !is_encoded {
            self.encode(linear, &row, work);
        }
        for term in work.terms.iter().filter(|term| term.group > PRESENCES) {
            self.features.touch(term.feature, self.now);
        }
        if !work.unlearnt.is_empty() {
            self.admit_terms(linear, &row, work);
        }
        self.take_numbers(&row, &work.columns);
        Ok(is_encoded && work.unlearnt.is_empty())
    }

    pub(super) fn add(
        &mut self,
        linear: &mut LinearModel,
        role: Role,
        text: &str,
        source: Option<Source>,
    ) -> Option<u32> {
        self.has_zeros |= source.as_ref().is_some_and(|source| !source.omits_zeros);
        let most = self.settings.max_features.min(Self::room(linear.outputs()));
        let id = self.features.add(Feature::new(role, text, self.now, source), most)?;
        linear.diagonals().for_each(|diagonal| diagonal.reset(id));
        Some(id)
    }

    /// Returns whether the columns may have changed.
    fn admit_columns(
        &mut self,
        linear: &mut LinearModel,
        row: &Row,
        columns: &mut [Found],
    ) -> Result<bool> {
        let mut has_new = false;
        let (mut promoted, mut counts) =
            (Vec::new(), [self.regular.len() - linear.dim(), linear.dim()]);
        for (&(name, value), found) in row.cells().iter().zip(columns) {
            if *found == Found::New {
                let kind = self.settings.kind_of(name, value);
                // "n/a" must not make text, for good, of a column of numbers.
                if kind == ColumnKind::Text && check::is_gap_word(&value.level()) {
                    continue;
                }
                has_new = true;
                let mut source = Source::new(kind, self.now - 1, value.number().unwrap_or(0.0));
                source.omits_zeros = row.is_sparse;
                let added = self.add(linear, Role::Column, name, Some(source));
                *found = added.map_or(Found::New, Found::Column);
            }
            let Found::Column(column) = *found else { continue };
            let (source, rows) =
                (self.features.source(column), self.features.all[column as usize].rows);
            let count = &mut counts[usize::from(source.kind == ColumnKind::Numbers)];
            if source.place.is_none()
                && *count < MOST_REGULAR
                && source.is_usual(value.number(), rows, self.now)
            {
                promoted.push(column);
                *count += 1;
            }
        }
        let is_due = !promoted.is_empty() || self.now.is_multiple_of(REVIEW_ROWS);
        Ok((is_due && self.review(linear, &promoted)?) || has_new)
    }

    /// Make these columns regular, and no longer those that have become rare. Returns whether
    /// there were any.
    #[cold]
    fn review(&mut self, linear: &mut LinearModel, promoted: &[u32]) -> Result<bool> {
        let features = &self.features;
        let (rare, kept): (Vec<u32>, Vec<u32>) = self.regular.iter().partition(|&&column| {
            features.source(column).is_rare(features.all[column as usize].rows, self.now)
        });
        if rare.is_empty() && promoted.is_empty() {
            return Ok(false);
        }
        let numeric = |columns: &[u32]| -> Vec<&Source> {
            let sources = columns.iter().map(|&column| features.source(column));
            sources.filter(|source| source.kind == ColumnKind::Numbers).collect()
        };
        let slots: Vec<usize> =
            numeric(&kept).iter().filter_map(|source| Some(source.place?.1 as usize)).collect();
        let starts: Vec<f64> = numeric(promoted).iter().map(|source| source.mean).collect();
        linear.rearrange(&slots, &starts)?;
        for &column in rare.iter().rev() {
            let (place, _) = self.features.source_mut(column).place.take().expect("it was regular");
            linear.diagonals().for_each(|each| each.remove_group((SHARED_GROUPS + place) as usize));
        }
        promoted.iter().for_each(|_| linear.diagonals().for_each(Diagonal::add_group));
        for &column in rare.iter().chain(promoted) {
            self.features.forget_leap(column);
            let slope = self.features.find(Role::Slope(column), "");
            for feature in slope.into_iter().chain([column]) {
                linear.diagonals().for_each(|diagonal| diagonal.reset(feature));
            }
        }
        self.regular = [&kept, promoted].concat();
        self.number_places();
        Ok(true)
    }

    /// Returns how many regular columns are numeric.
    pub(super) fn number_places(&mut self) -> usize {
        let mut slot = 0;
        for (place, &column) in (0..).zip(&self.regular) {
            let source = self.features.source_mut(column);
            source.place = Some((place, slot));
            slot += u32::from(source.kind == ColumnKind::Numbers);
        }
        slot as usize
    }

    fn admit_terms(&mut self, linear: &mut LinearModel, row: &Row, work: &mut Workspace) {
        for &(role, cell, term) in &work.unlearnt {
            let text = cell.map_or(Value::Unknown, |cell| row.cells()[cell].1).level();
            let feature = self.add(linear, role, &text, None);
            // A level of the cell's own column is marked now, which spares its next row a search.
            if let Some(cell) = cell.filter(|&cell| work.columns[cell].column() == role.column())
                && let Some(mark) =
                    work.marks.get_mut(cell).and_then(|it| it.level(row.codes[cell]))
            {
                self.features.recall(mark, || feature);
            }
            work.terms.extend(feature.map(|feature| Term { feature, ..term }));
        }
        work.group_terms();
    }

    #[inline(always)]
    fn take_numbers(&mut self, row: &Row, columns: &[Found]) {
        for ((_, value), found) in row.cells().iter().zip(columns) {
            if let (Some(number), Found::Column(column)) = (value.number(), *found) {
                self.features.take_number(column, number);
            }
        }
    }
}
