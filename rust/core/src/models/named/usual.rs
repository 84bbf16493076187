//! A short way for a table's *usual* row, which has a known value in each regular column and no
//! other cell. It needs no names and no text, and leaves what `read` and `admit` would.

use super::admit::REVIEW_ROWS;
use super::source::ColumnKind;
use super::{SHARED_GROUPS, Schema, Workspace};
use crate::models::linear::{LARGEST, Term};
use crate::models::table::{Table, Value};

/// Where a table holds each regular column.
#[derive(Debug, Default)]
pub struct Plan {
    /// The regular columns that it was made for.
    regular: Vec<u32>,
    /// For each, its place in the table, and among the numeric ones if it is one. It is empty if no
    /// row can be usual.
    places: Vec<(usize, Option<usize>)>,
}

impl Schema {
    /// Make the plan for a table, unless this model made it and `is_kept`, and it still holds.
    #[inline]
    pub fn plan(&self, table: &Table, is_kept: bool, work: &mut Workspace) {
        if is_kept && work.plan.regular == self.regular {
            return;
        }
        let columns = table.columns().unwrap_or_default();
        let place = |&column: &u32| {
            let (source, name) =
                (self.features.source(column), &self.features.all[column as usize].text);
            let cell = columns.binary_search_by(|it| it.0.as_str().cmp(name)).ok()?;
            let (_, slot) = source.place.filter(|_| !source.omits_zeros)?;
            Some((cell, (source.kind == ColumnKind::Numbers).then_some(slot as usize)))
        };
        let fits = self.settings.by.is_none() && work.marks.len() == self.regular.len();
        let places = fits.then(|| self.regular.iter().map(place).collect::<Option<_>>()).flatten();
        work.plan = Plan { regular: self.regular.clone(), places: places.unwrap_or_default() };
    }

    /// Encode row t of the planned table, if it is usual. Returns whether it was.
    #[inline(always)]
    pub fn read_usual(&self, table: &Table, t: usize, work: &mut Workspace) -> bool {
        let Workspace { plan, marks, x, terms, .. } = work;
        if plan.places.is_empty() || self.now % REVIEW_ROWS == REVIEW_ROWS - 1 {
            return false;
        }
        let columns = table.columns().unwrap_or_default();
        x.clear();
        terms.clear();
        for (group, &(cell, slot)) in (SHARED_GROUPS..).zip(&plan.places) {
            let (cells, mut value) = (&columns[cell].1, Value::Unknown);
            if slot.is_some() {
                cells.read(t, &mut value);
                match value.number() {
                    Some(number) if number.abs() <= LARGEST => x.push(number),
                    _ => return false,
                }
            } else {
                let mark = marks[cell].known_level(cells.read(t, &mut value));
                let Some(mark) = mark.filter(|mark| self.features.holds(mark)) else {
                    return false;
                };
                terms.push(Term { feature: mark.id, group, x: 1.0 });
            }
        }
        true
    }

    /// Count the usual row that was just read.
    #[inline(always)]
    pub fn admit_usual(&mut self, work: &Workspace) {
        self.now = self.now.saturating_add(1);
        for (&column, &(_, slot)) in self.regular.iter().zip(&work.plan.places) {
            self.features.touch(column, self.now);
            if let Some(slot) = slot {
                self.features.take_number(column, work.x[slot]);
            }
        }
        for term in &work.terms {
            self.features.touch(term.feature, self.now);
        }
    }
}
