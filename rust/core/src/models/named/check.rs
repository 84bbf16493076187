//! What rows by name must not hold.

use std::collections::BTreeMap;

use super::features::Role;
use super::source::ColumnKind;
use super::{Found, Schema, TableSettings, Workspace};
use crate::error::{Error, Result};
use crate::models::linear::LARGEST;
use crate::models::table::{Row, Table, Value};

/// How people write a gap. Such a cell says nothing of whether its column holds numbers.
const GAP_WORDS: [&str; 9] = ["", "na", "n/a", "n.a", "nan", "null", "none", "missing", "unknown"];

/// From here on, a float stands for more than one whole number.
const ROUNDED: f64 = (1u64 << 53) as f64;

pub(super) fn is_gap_word(text: &str) -> bool {
    let bare = text.trim_matches(|each: char| !each.is_alphanumeric());
    GAP_WORDS.iter().any(|word| word.eq_ignore_ascii_case(bare))
}

impl TableSettings {
    /// The kind of a column that starts with this value.
    pub(super) fn kind_of(&self, name: &str, value: Value) -> ColumnKind {
        let is_listed = self.categorical.binary_search_by(|each| each.as_str().cmp(name)).is_ok();
        match value {
            _ if is_listed || self.by.as_deref() == Some(name) => ColumnKind::Levels,
            Value::Level(_) => ColumnKind::Levels,
            Value::Text(_) => ColumnKind::Text,
            _ => ColumnKind::Numbers,
        }
    }
}

/// Refuse a value that no column can hold, or one of this kind cannot.
#[inline(always)]
pub(super) fn cell(name: &str, value: &Value, kind: Option<ColumnKind>) -> Result<()> {
    let must = match (value, kind) {
        (Value::Number(number) | Value::Rounded(number), _) if number.abs() > LARGEST => {
            "be finite, and at most 1e300 in size"
        }
        (Value::Number(number), Some(ColumnKind::Levels)) if number.abs() >= ROUNDED => {
            return Err(merged(name, value, "a float of 2**53 or more"));
        }
        (Value::Rounded(_), Some(ColumnKind::Levels)) => {
            return Err(merged(name, value, "a float32 of 2**24 or more, or a float16 of 2**11"));
        }
        (Value::Text(_) | Value::Level(_), Some(ColumnKind::Numbers)) => {
            "hold numbers, as it began with one"
        }
        (Value::Number(_) | Value::Rounded(_) | Value::Integer(_), Some(ColumnKind::Text)) => {
            "hold text, as it began with text"
        }
        (Value::Text(text) | Value::Level(text), _) => {
            return Row::check_length(text).map_err(|error| in_column(name, error));
        }
        _ => return Ok(()),
    };
    Err(refusal(name, *value, must))
}

#[cold]
fn in_column(name: &str, error: Error) -> Error {
    Error::invalid(format!("column {name:?}: {error}"))
}

#[cold]
fn merged(name: &str, value: &Value, what: &str) -> Error {
    Error::invalid(format!(
        "a category in column {name:?} must not be {what}, which may have merged two ids, got \
         {value}; read it as whole numbers or text"
    ))
}

#[cold]
fn refusal(name: &str, value: Value, must: &str) -> Error {
    let is_mixed = value.number().is_none_or(|number| number.abs() <= LARGEST);
    let offer = if is_mixed {
        format!("; if it holds categories, pass categorical=[{name:?}]")
    } else {
        String::new()
    };
    Error::invalid(format!("column {name:?} must {must}, got {value}{offer}"))
}

/// Whether text is digits with only signs, separators, an exponent, currency or percent marks.
fn is_numeral(text: &str) -> bool {
    let is_plain = || text.trim().replace(',', ".").parse::<f64>().is_ok();
    let letters = text.chars().filter(|each| each.is_alphabetic()).take(2).count();
    letters < 2 && text.contains(|each: char| each.is_ascii_digit()) && (letters == 0 || is_plain())
}

impl Schema {
    /// Check a lone row that is to be learnt.
    #[inline]
    pub fn check(&self, row: &Row, work: &mut Workspace) -> Result<()> {
        self.resolve(row, work)?;
        if work.is_settled || !work.columns.contains(&Found::New) {
            return Ok(());
        }
        let mut survey = Survey::default();
        survey.take(self, row, None)?;
        survey.finish()
    }

    /// Whether whole columns show that a [`Survey`] would pass. It reads each distinct text once.
    pub fn surely_takes(&self, table: &Table) -> bool {
        table.columns().is_some_and(|columns| {
            columns.iter().all(|(name, cells)| {
                let column = self.features.find(Role::Column, name);
                let known = column.map(|column| self.features.source(column).kind);
                cells.are_alike_and(|value| {
                    let kind = known.unwrap_or_else(|| self.settings.kind_of(name, value));
                    let is_new_text = known.is_none() && kind == ColumnKind::Text;
                    let is_suspect = is_new_text && is_numeral(&value.level());
                    value.is_unknown() || (cell(name, &value, Some(kind)).is_ok() && !is_suspect)
                })
            })
        })
    }
}

/// A column that a call brings for the first time.
#[derive(Debug)]
struct Newcomer {
    kind: ColumnKind,
    numerals: u64,
    words: u64,
    /// The first value that is a numeral, and the first that is not, with their rows.
    examples: [Option<(Option<u64>, String)>; 2],
}

/// Checks the rows of one call, before any is learnt.
#[derive(Debug, Default)]
pub struct Survey<'a> {
    newcomers: BTreeMap<&'a str, Newcomer>,
}

impl<'a> Survey<'a> {
    /// Check one more row, which has this number if there are many.
    #[inline]
    pub fn take(&mut self, schema: &Schema, row: &Row<'a>, t: Option<u64>) -> Result<()> {
        for &(name, value) in row.cells().iter().filter(|(_, value)| !value.is_unknown()) {
            if let Some(column) = schema.features.find(Role::Column, name) {
                cell(name, &value, Some(schema.features.source(column).kind))?;
                continue;
            }
            let newcomer = self.newcomers.entry(name).or_insert_with(|| {
                let kind = schema.settings.kind_of(name, value);
                Newcomer { kind, numerals: 0, words: 0, examples: [None, None] }
            });
            cell(name, &value, Some(newcomer.kind))?;
            if let (ColumnKind::Text, Value::Text(text)) = (newcomer.kind, value) {
                let (is_gap, is_numeral) = (is_gap_word(text), is_numeral(text));
                newcomer.numerals += u64::from(is_numeral);
                newcomer.words += u64::from(!is_numeral && !is_gap);
                newcomer.examples[usize::from(!is_numeral)]
                    .get_or_insert_with(|| (t, value.to_string()));
            }
        }
        Ok(())
    }

    /// Refuse a new text column that looks like numbers.
    #[inline]
    pub fn finish(self) -> Result<()> {
        for (name, Newcomer { numerals, words, examples, .. }) in self.newcomers {
            let ([Some((first, numeral)), other], true) = (examples, numerals > words) else {
                continue;
            };
            let (t, other) =
                other.map_or((first, String::new()), |(t, other)| (t, format!(" but for {other}")));
            let error = Error::invalid(format!(
                "column {name:?} is text that looks like numbers, such as {numeral},{other}; read it as \
                 numbers or, if it holds categories, pass categorical=[{name:?}]"
            ).replace(",;", ";"));
            return Err(t.into_iter().fold(error, Error::at_row));
        }
        Ok(())
    }
}
