//! Rows by name, as their users hold them.

mod label;
mod row;

pub use self::label::{Label, Target, Targets};
pub use self::row::{Row, Value};

use self::row::{check_count, check_names};
use crate::error::{Result, require};

/// One whole column.
#[derive(Clone, Debug)]
pub enum Cells {
    /// NaN is unknown.
    Numbers(Vec<f64>),
    /// Whole numbers, which stay exact as ids, and whether each is unknown.
    Integers(Vec<i64>, Vec<bool>),
    /// Each row's place among some texts.
    Texts {
        /// A code that is no place in `texts` is unknown.
        codes: Vec<u32>,
        /// The texts.
        texts: Vec<String>,
        /// Whether the column's type says that they are categories.
        are_levels: bool,
    },
    /// Values of any kinds: the only column of this table, whatever its name.
    Mixed(Table),
}

impl Cells {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Integers(integers, unknown) => integers.len().min(unknown.len()),
            Self::Texts { codes, .. } => codes.len(),
            Self::Mixed(table) => table.len(),
        }
    }

    /// Whether its values are of one type, and all pass `test`.
    pub(super) fn are_alike_and(&self, test: impl Fn(Value) -> bool) -> bool {
        match self {
            Self::Texts { texts, are_levels: true, .. } => {
                texts.iter().all(|it| test(Value::Level(it)))
            }
            Self::Texts { texts, .. } => texts.iter().all(|it| test(Value::Text(it))),
            Self::Mixed(_) => false,
            _ => (0..self.len()).all(|t| test(self.get(t))),
        }
    }

    #[inline(always)]
    fn get(&self, t: usize) -> Value<'_> {
        match self {
            Self::Numbers(numbers) => Value::Number(numbers[t]),
            Self::Integers(_, unknown) if unknown[t] => Value::Unknown,
            Self::Integers(integers, _) => Value::Integer(integers[t].into()),
            Self::Texts { codes, texts, are_levels } => match texts.get(codes[t] as usize) {
                None => Value::Unknown,
                Some(text) if *are_levels => Value::Level(text),
                Some(text) => Value::Text(text),
            },
            Self::Mixed(table) => {
                table.row(t).cells().first().map_or(Value::Unknown, |cell| cell.1)
            }
        }
    }
}

/// Where a text lies in a [`TableBuilder`]'s.
type Span = (usize, usize);

#[derive(Clone, Copy, Debug)]
enum Stored {
    Plain(Value<'static>),
    Text(Span),
    Level(Span),
}

/// Makes a [`Table`] row by row, for rows that need not share their names.
#[derive(Clone, Debug, Default)]
pub struct TableBuilder {
    text: String,
    entries: Vec<(Span, Stored)>,
    /// Where each row's entries end, and whether it is sparse.
    ends: Vec<(usize, bool)>,
}

impl TableBuilder {
    /// Add a copy of a row.
    pub fn push(&mut self, row: &Row) {
        let mut keep = |text: &str| {
            self.text.push_str(text);
            (self.text.len() - text.len(), self.text.len())
        };
        self.entries.extend(row.cells().iter().map(|&(name, value)| {
            let stored = match value {
                Value::Unknown => Stored::Plain(Value::Unknown),
                Value::Number(number) => Stored::Plain(Value::Number(number)),
                Value::Integer(integer) => Stored::Plain(Value::Integer(integer)),
                Value::Text(text) => Stored::Text(keep(text)),
                Value::Level(text) => Stored::Level(keep(text)),
            };
            (keep(name), stored)
        }));
        self.ends.push((self.entries.len(), row.is_sparse));
    }

    /// The rows so far.
    pub fn finish(self) -> Table {
        Table { rows: self.ends.len(), layout: Layout::Rows(self) }
    }

    fn read<'a>(&'a self, t: usize, row: &mut Row<'a>) {
        let start = t.checked_sub(1).map_or(0, |before| self.ends[before].0);
        let text = |(start, end): Span| &self.text[start..end];
        row.is_sparse = self.ends[t].1;
        row.cells.extend(self.entries[start..self.ends[t].0].iter().map(|&(name, stored)| {
            let value = match stored {
                Stored::Plain(value) => value,
                Stored::Text(span) => Value::Text(text(span)),
                Stored::Level(span) => Value::Level(text(span)),
            };
            (text(name), value)
        }));
    }
}

#[derive(Clone, Debug)]
enum Layout {
    /// In the order of their names.
    Columns(Vec<(String, Cells)>),
    Rows(TableBuilder),
}

/// Many rows by name.
#[derive(Clone, Debug)]
pub struct Table {
    rows: usize,
    layout: Layout,
}

impl Table {
    /// From whole columns, in any order.
    pub fn from_columns(rows: usize, mut columns: Vec<(String, Cells)>) -> Result<Self> {
        check_count(columns.len())?;
        columns.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        check_names(columns.iter().map(|(name, _)| name.as_str()))?;
        for (name, cells) in &columns {
            require!(
                cells.len() == rows,
                "column {name:?} must have {rows} rows, got {}",
                cells.len()
            );
        }
        Ok(Self { rows, layout: Layout::Columns(columns) })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// Its columns, if it was made of them.
    pub(super) fn columns(&self) -> Option<&[(String, Cells)]> {
        if let Layout::Columns(columns) = &self.layout { Some(columns) } else { None }
    }

    /// Row t.
    pub fn row(&self, t: usize) -> Row<'_> {
        let mut row = Row::default();
        self.read(t, &mut row);
        row
    }

    /// Overwrite `row` with row t.
    #[inline]
    pub fn read<'a>(&'a self, t: usize, row: &mut Row<'a>) {
        row.cells.clear();
        match &self.layout {
            Layout::Rows(rows) => rows.read(t, row),
            Layout::Columns(columns) => {
                row.is_sparse = false;
                row.cells.resize(columns.len(), ("", Value::Unknown));
                for (cell, (name, cells)) in row.cells.iter_mut().zip(columns) {
                    cell.0 = name;
                    cell.1 = cells.get(t);
                }
            }
        }
    }
}
