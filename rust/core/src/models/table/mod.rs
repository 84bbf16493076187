//! Rows by name, as their users hold them.

mod label;
mod row;

pub use self::label::{Label, Target, Targets};
pub use self::row::{NO_CODE, Row, Value};

use self::row::{check_count, check_names};
use crate::error::{Result, require};

/// One whole column.
#[derive(Clone, Debug)]
pub enum Cells {
    /// NaN is unknown.
    Numbers(Vec<f64>),
    /// Numbers in single precision.
    Singles(Vec<f32>),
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
            Self::Singles(numbers) => numbers.len(),
            Self::Integers(integers, unknown) => integers.len().min(unknown.len()),
            Self::Texts { codes, .. } => codes.len(),
            Self::Mixed(table) => table.len(),
        }
    }

    fn clear_blanks(&mut self) {
        let Self::Texts { codes, texts, .. } = self else { return };
        let are_blank: Vec<bool> = texts.iter().map(|it| Value::Text(it).is_unknown()).collect();
        if are_blank.contains(&true) {
            let is_blank = |code: &&mut u32| are_blank.get(**code as usize) == Some(&true);
            codes.iter_mut().filter(is_blank).for_each(|code| *code = NO_CODE);
        }
    }

    /// Whether its values are of one type, and all pass `test`. Of numbers, only the largest in
    /// size is tried.
    pub(super) fn are_alike_and(&self, test: impl Fn(Value) -> bool) -> bool {
        match self {
            Self::Numbers(all) => {
                test(Value::Number(all.iter().fold(f64::NAN, |a, b| a.max(b.abs()))))
            }
            Self::Singles(all) => test(all.iter().fold(f32::NAN, |a, b| a.max(b.abs())).into()),
            Self::Integers(_, unknown) => !unknown.contains(&false) || test(Value::Integer(0)),
            Self::Texts { texts, are_levels: true, .. } => {
                texts.iter().all(|it| test(Value::Level(it)))
            }
            Self::Texts { texts, .. } => texts.iter().all(|it| test(Value::Text(it))),
            Self::Mixed(_) => false,
        }
    }

    /// Write cell t in place, as a copy would wait for its parts. Returns its code.
    #[inline(always)]
    pub(super) fn read<'a>(&'a self, t: usize, value: &mut Value<'a>) -> u32 {
        match self {
            Self::Numbers(numbers) => *value = Value::Number(numbers[t]),
            Self::Singles(numbers) => *value = numbers[t].into(),
            Self::Integers(_, unknown) if unknown[t] => *value = Value::Unknown,
            Self::Integers(integers, _) => {
                *value = Value::Integer(integers[t].into());
                // A small id is its own code. Like any other, it is below the number of rows.
                let code = u32::try_from(integers[t]).ok();
                return code.filter(|&code| (code as usize) < integers.len()).unwrap_or(NO_CODE);
            }
            Self::Texts { codes, texts, are_levels } => {
                match texts.get(codes[t] as usize) {
                    None => *value = Value::Unknown,
                    Some(text) if *are_levels => *value = Value::Level(text),
                    Some(text) => *value = Value::Text(text),
                }
                return codes[t];
            }
            Self::Mixed(table) => {
                *value = table.row(t).cells().first().map_or(Value::Unknown, |cell| cell.1)
            }
        }
        NO_CODE
    }
}

/// Where a text lies in a [`TableBuilder`]'s.
type TextRange = (usize, usize);

#[derive(Clone, Copy, Debug)]
enum Stored {
    Plain(Value<'static>),
    Text(TextRange),
    Level(TextRange),
}

/// Makes a [`Table`] row by row, for rows that need not share their names.
#[derive(Clone, Debug, Default)]
pub struct TableBuilder {
    text: String,
    entries: Vec<(TextRange, Stored)>,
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
                Value::Rounded(number) => Stored::Plain(Value::Rounded(number)),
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
        let text = |(start, end): TextRange| &self.text[start..end];
        row.is_sparse = self.ends[t].1;
        row.cells.clear();
        row.codes.clear();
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
        for (name, cells) in &mut columns {
            cells.clear_blanks();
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
        match &self.layout {
            Layout::Rows(rows) => rows.read(t, row),
            Layout::Columns(columns) => {
                row.is_sparse = false;
                if row.codes.len() != columns.len() || row.cells.len() != columns.len() {
                    row.cells.resize(columns.len(), ("", Value::Unknown));
                    row.codes.resize(columns.len(), NO_CODE);
                }
                let places = row.cells.iter_mut().zip(&mut row.codes);
                for ((cell, code), (name, cells)) in places.zip(columns) {
                    cell.0 = name;
                    *code = cells.read(t, &mut cell.1);
                }
            }
        }
    }
}
