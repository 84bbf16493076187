//! A row becomes a dense part and terms. Nothing here changes the model.

use std::cell::RefCell;

use super::features::Role;
use super::marks::Marks;
use super::source::{ColumnKind, Source};
use super::usual::Plan;
use super::{GAPS, LEVELS, MOST_REGULAR, PRESENCES, SHARED_GROUPS, SLOPES, Schema, check};
use crate::error::Result;
use crate::models::linear::{LinearModel, Term};
use crate::models::table::{Row, Table, TableBuilder, Value};

/// What a cell's name turned out to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Found {
    /// The cell has no value, so it was not looked for.
    Gap,
    New,
    Column(u32),
}

impl Found {
    #[inline(always)]
    pub fn column(self) -> Option<u32> {
        if let Self::Column(column) = self { Some(column) } else { None }
    }
}

/// A row as the engine takes it. It is kept, to spare the next row its allocations and searches.
#[derive(Debug, Default)]
pub struct Workspace {
    pub x: Vec<f64>,
    /// A group's come together.
    pub terms: Vec<Term>,
    pub(super) columns: Vec<Found>,
    /// Whether every cell with a value is in a regular column.
    pub(super) is_settled: bool,
    /// Terms with no feature yet, and the cell that holds each one's text.
    pub(super) unlearnt: Vec<(Role, Option<usize>, Term)>,
    /// Whether each regular column is there.
    present: Vec<bool>,
    pub(super) marks: Vec<Marks>,
    pub(super) plan: Plan,
}

impl Workspace {
    /// One for the rows of this table, and no others. It searches once for each name and level.
    pub fn for_table(table: &Table) -> Self {
        let columns = table.columns().unwrap_or_default();
        Self { marks: columns.iter().map(|_| Marks::default()).collect(), ..Self::default() }
    }

    /// Lend this thread's, which is for any rows.
    #[inline]
    pub fn with_any<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local! {
            static WORKSPACE: RefCell<Workspace> = RefCell::default();
        }
        WORKSPACE.with_borrow_mut(work)
    }

    #[inline(always)]
    pub(super) fn group_terms(&mut self) {
        if !self.terms.is_sorted_by_key(|term| term.group) {
            self.terms.sort_by_key(|term| term.group);
        }
    }
}

impl Schema {
    /// Check a row, and encode it.
    #[inline]
    pub fn read(&self, linear: &LinearModel, row: &Row, work: &mut Workspace) -> Result<()> {
        match self.with_zeros(row) {
            None => self.resolve(row, work).map(|()| self.encode(linear, row, work)),
            Some(table) => {
                let row = &table.row(0);
                self.resolve(row, work).map(|()| self.encode(linear, row, work))
            }
        }
    }

    /// A sparse row with its zeros written out, in the usual columns that were learnt that way.
    #[inline(always)]
    pub(super) fn with_zeros(&self, row: &Row) -> Option<Box<Table>> {
        if row.is_sparse && self.has_zeros { self.write_zeros(row) } else { None }
    }

    #[cold]
    fn write_zeros(&self, row: &Row) -> Option<Box<Table>> {
        // Only if the regular columns are full can another have been left out of them.
        let all = &self.features.all;
        let others = if self.regular.len() < MOST_REGULAR { &[] } else { &all[..] };
        let others = others.iter().filter(|feature| {
            let is_usual =
                |it: &Source| it.place.is_none() && it.is_usual(None, feature.rows, self.now);
            feature.source.as_deref().is_some_and(is_usual)
        });
        let usual = self.regular.iter().map(|&column| &all[column as usize]).chain(others);
        let absent = usual.filter(|feature| {
            let has_zeros = |it: &Source| !it.omits_zeros && it.kind != ColumnKind::Text;
            feature.source.as_deref().is_some_and(has_zeros) && row.get(&feature.text).is_none()
        });
        let mut table = TableBuilder::default();
        table.push(&row.with(absent.map(|feature| (&*feature.text, Value::Number(0.0)))));
        Some(Box::new(table.finish()))
    }

    /// Check a row, and find its columns.
    pub(super) fn resolve(&self, row: &Row, work: &mut Workspace) -> Result<()> {
        let (features, mut is_settled) = (&self.features, true);
        work.columns.resize(row.cells().len(), Found::Gap);
        for (cell, ((name, value), found)) in row.cells().iter().zip(&mut work.columns).enumerate()
        {
            if value.is_gap() {
                *found = Found::Gap;
                continue;
            }
            let find = || features.find(Role::Column, name);
            let column = match (work.marks.get_mut(cell), *found) {
                (Some(marks), _) => features.recall(&mut marks.name, find),
                // Most rows have the last one's names, so its columns are tried before the index.
                (_, Found::Column(last)) if features.is(last, Role::Column, name) => Some(last),
                _ => find(),
            };
            let source = column.map(|column| features.source(column));
            check::cell(name, value, source.map(|source| source.kind))?;
            is_settled &= source.is_some_and(|source| source.place.is_some());
            *found = match column {
                _ if source.is_some_and(|it| it.omits_zeros) && value.is_zero() => Found::Gap,
                Some(column) => Found::Column(column),
                None => Found::New,
            };
        }
        work.is_settled = is_settled;
        Ok(())
    }

    /// Encode a row whose columns were found.
    pub(super) fn encode(&self, linear: &LinearModel, row: &Row, work: &mut Workspace) {
        let Workspace { columns, x, terms, unlearnt, marks, .. } = work;
        let (features, cells, mut regulars) = (&self.features, row.cells(), 0);
        terms.clear();
        unlearnt.clear();
        x.resize(linear.dim(), 0.0);
        let by =
            self.settings.by.as_deref().and_then(|by| cells.iter().position(|cell| cell.0 == by));
        let by = by.filter(|&cell| columns[cell].column().is_some());
        let by = by.map(|cell| (cell, cells[cell].1.level()));
        for (cell, ((_, value), found)) in cells.iter().zip(&*columns).enumerate() {
            let Found::Column(column) = *found else { continue };
            let (source, level) = (features.source(column), Role::Level(column));
            let group = source.place.map_or(LEVELS, |(place, _)| SHARED_GROUPS + place);
            let mut add = |feature, role, cell, group, x| match feature {
                Some(feature) => terms.push(Term { feature, group, x }),
                None => unlearnt.push((role, cell, Term { feature: 0, group, x })),
            };
            let number = if source.kind == ColumnKind::Numbers { value.number() } else { None };
            match (number, source.place) {
                (None, _) => {
                    let find = || features.find(level, &value.level());
                    let feature = match marks.get_mut(cell).and_then(|it| it.level(row.codes[cell]))
                    {
                        Some(mark) => features.recall(mark, find),
                        None => find(),
                    };
                    add(feature, level, Some(cell), group, 1.0);
                }
                (Some(number), Some((_, slot))) => {
                    x[slot as usize] = number;
                    if let Some((cell, key)) = &by {
                        let standard = source.standard(number);
                        add(features.find(level, key), level, Some(*cell), group, standard);
                    }
                }
                (Some(number), None) if source.varies() => {
                    let slope = Role::Slope(column);
                    add(features.find(slope, ""), slope, None, SLOPES, source.standard(number));
                }
                (Some(_), None) => {}
            }
            match source.place {
                Some(_) => regulars += 1,
                // To be there says nothing of a column that always is.
                None if features.all[column as usize].rows >= self.now => {}
                None => terms.push(Term { feature: column, group: PRESENCES, x: 1.0 }),
            }
        }
        if regulars < self.regular.len() {
            self.encode_gaps(linear, row, work);
        }
        work.group_terms();
    }

    /// Encode the regular columns that a row lacks.
    fn encode_gaps(&self, linear: &LinearModel, row: &Row, work: &mut Workspace) {
        let Workspace { columns, present, x, terms, .. } = work;
        present.clear();
        present.resize(self.regular.len(), false);
        for column in columns.iter().filter_map(|found| found.column()) {
            if let Some((place, _)) = self.features.source(column).place {
                present[place as usize] = true;
            }
        }
        for (&column, _) in self.regular.iter().zip(&*present).filter(|(_, present)| !**present) {
            let source = self.features.source(column);
            if let (ColumnKind::Numbers, Some((_, slot))) = (source.kind, source.place) {
                let name = &self.features.all[column as usize].text;
                if source.omits_zeros && row.get(name).map_or(row.is_sparse, Value::is_zero) {
                    x[slot as usize] = 0.0;
                    continue;
                }
                x[slot as usize] = linear.filler(slot as usize);
            }
            terms.push(Term { feature: column, group: GAPS, x: 1.0 });
        }
    }
}
