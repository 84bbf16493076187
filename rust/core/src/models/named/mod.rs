//! Rows by name become a dense part and diagonal terms, for the linear engine.
//!
//! A column that is nearly always there is *regular*: its gaps are features, it has a prior of its
//! own and, if numeric, it joins the full covariance. `docs/tables.md` explains the method.

mod check;
mod explain;
mod features;
mod source;

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

pub use self::check::Survey;

use self::features::{Feature, Features, Role};
use self::source::{Kind, Source};
use super::linear::{Diagonal, Linear, Term};
use super::table::{Row, Value};
use crate::check::MEMORY_LIMIT;
use crate::error::{Result, require};
use crate::state::{Reader, Writer, as_damage, ensure};

/// The most regular columns of numbers, and also of categories.
const MOST_REGULAR: usize = 128;
/// Regular columns that have become rare are looked for this often.
const REVIEW_ROWS: u64 = 64;

// The groups that share a prior. Each regular column's levels make one more.
const GAPS: u32 = 0;
const PRESENCES: u32 = 1;
const SLOPES: u32 = 2;
const LEVELS: u32 = 3;
const SHARED_GROUPS: u32 = 4;

/// How rows by name are read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Columns whose numbers are categories.
    pub categorical: Vec<String>,
    /// A column whose every value has its own intercept and slopes.
    pub by: Option<String>,
    /// The most columns, levels and slopes that are kept.
    pub max_features: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { categorical: Vec::new(), by: None, max_features: 1 << 20 }
    }
}

/// A row as the engine takes it.
#[derive(Debug, Default)]
struct Encoded {
    /// The column of each cell that is known, and has a value.
    columns: Vec<Option<u32>>,
    /// Whether each regular column is there.
    present: Vec<bool>,
    x: Vec<f64>,
    terms: Vec<Term>,
    /// Terms with no feature yet, and the cell that holds each one's text.
    unlearnt: Vec<(Role, Option<usize>, Term)>,
}

/// What this thread's last call left in the workspace, of the row that is to be learnt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prepared {
    Nothing,
    /// After [`Schema::check`].
    Columns,
    /// After [`Schema::predict`].
    Encoded,
}

thread_local! {
    /// Workspace, which spares each row its allocations.
    static ENCODED: RefCell<Encoded> = RefCell::default();
}

/// All that a model knows of names.
#[derive(Clone, Debug)]
pub struct Schema {
    pub settings: Settings,
    features: Features,
    regular: Vec<u32>,
    /// The rows that it has been taught.
    now: u64,
}

impl Schema {
    pub fn new(mut settings: Settings) -> Result<Self> {
        let most = settings.max_features;
        require!((1..=1 << 24).contains(&most), "max_features must be 1 to 2**24, got {most}");
        settings.categorical.sort_unstable();
        settings.categorical.dedup();
        settings
            .categorical
            .iter()
            .chain(&settings.by)
            .try_for_each(|name| Row::check_length(name))?;
        Ok(Self { settings, features: Features::default(), regular: Vec::new(), now: 0 })
    }

    /// Name the columns of a dense engine, which has learnt so many rows.
    pub fn of_columns(linear: &mut Linear, names: &[String], rows: u64) -> Result<Self> {
        let mut schema = Self { now: rows, ..Self::new(Settings::default())? };
        Self::equip(linear);
        for (j, name) in names.iter().enumerate() {
            require!(
                schema.features.find(Role::Column, name).is_none(),
                "the column {name:?} must not come twice"
            );
            let source = Source::new(Kind::Numbers, 0, linear.typical(j));
            let column = schema.add(linear, Role::Column, name, Some(source));
            schema.regular.extend(column);
            linear.diagonals().for_each(Diagonal::add_group);
        }
        schema.features.all.iter_mut().for_each(|feature| feature.rows = rows);
        schema.number_places();
        Ok(schema)
    }

    /// Give an engine its diagonal.
    pub fn equip(linear: &mut Linear) {
        let mut diagonal = Diagonal::default();
        (0..SHARED_GROUPS).for_each(|_| diagonal.add_group());
        linear.set_diagonals(|| Ok(diagonal.clone())).expect("cloning succeeds");
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.features.memory()
    }

    /// The most features that the weights of this many outputs leave room for.
    fn room(outputs: usize) -> usize {
        MEMORY_LIMIT as usize / (outputs * Diagonal::FEATURE_BYTES)
    }

    /// Refuse more outputs than the features leave room for.
    pub fn check_room(&self, outputs: usize) -> Result<()> {
        let count = self.features.all.len();
        require!(
            count <= Self::room(outputs),
            "{outputs} classes of {count} features must fit in 4 GiB; lower max_features"
        );
        Ok(())
    }

    /// Check a row, and find its columns.
    #[inline]
    fn resolve(&self, row: &Row, columns: &mut Vec<Option<u32>>) -> Result<()> {
        // Most rows have the last one's names, so its columns are tried before the index.
        columns.resize(row.cells().len(), None);
        for (&(name, value), column) in row.cells().iter().zip(columns) {
            *column = match *column {
                _ if value.is_unknown() => None,
                Some(last) if self.features.is(last, Role::Column, name) => Some(last),
                _ => self.features.find(Role::Column, name),
            };
            check::cell(name, value, column.map(|column| self.features.source(column).kind))?;
        }
        Ok(())
    }

    /// Check a lone row that is to be learnt.
    #[inline]
    pub fn check(&self, row: &Row) -> Result<()> {
        ENCODED.with_borrow_mut(|Encoded { columns, .. }| {
            self.resolve(row, columns)?;
            let mut cells = row.cells().iter().zip(&*columns);
            if cells.all(|(cell, column)| column.is_some() || cell.1.is_unknown()) {
                return Ok(());
            }
            let mut survey = Survey::default();
            survey.take(self, row, None)?;
            survey.finish()
        })
    }

    fn encode(&self, linear: &Linear, row: &Row, encoded: &mut Encoded) {
        let Encoded { columns, present, x, terms, unlearnt } = encoded;
        let cells = row.cells();
        terms.clear();
        unlearnt.clear();
        present.clear();
        present.resize(self.regular.len(), false);
        x.clear();
        x.extend((0..linear.dim()).map(|j| linear.typical(j)));
        let by =
            self.settings.by.as_deref().and_then(|by| cells.iter().position(|cell| cell.0 == by));
        let by =
            by.filter(|&cell| columns[cell].is_some()).map(|cell| (cell, cells[cell].1.level()));
        let mut add = |terms: &mut Vec<Term>, role, (cell, text): (_, &str), group, x| match self
            .features
            .find(role, text)
        {
            Some(feature) => terms.push(Term { feature, group, x }),
            None => unlearnt.push((role, cell, Term { feature: 0, group, x })),
        };
        for (cell, (&(_, value), column)) in cells.iter().zip(&*columns).enumerate() {
            let Some(column) = *column else { continue };
            let (source, level) = (self.features.source(column), Role::Level(column));
            let number = value.number().filter(|_| source.kind == Kind::Numbers);
            let group = source.place.map_or(LEVELS, |(place, _)| SHARED_GROUPS + place);
            match (number, source.place) {
                (None, _) => add(terms, level, (Some(cell), &value.level()), group, 1.0),
                (Some(number), Some((_, slot))) => {
                    x[slot as usize] = number;
                    if let Some((cell, key)) = &by {
                        add(terms, level, (Some(*cell), key), group, source.standard(number));
                    }
                }
                (Some(number), None) if source.per_unit() > 0.0 => {
                    add(terms, Role::Slope(column), (None, ""), SLOPES, source.standard(number))
                }
                (Some(_), None) => {}
            }
            let feature = &self.features.all[column as usize];
            match source.place {
                Some((place, _)) => present[place as usize] = true,
                // To be there says nothing of a column that always is.
                None if feature.rows >= self.now => {}
                None => terms.push(Term { feature: column, group: PRESENCES, x: 1.0 }),
            }
        }
        for (&column, _) in self.regular.iter().zip(&*present).filter(|(_, present)| !**present) {
            let (source, name) =
                (self.features.source(column), &*self.features.all[column as usize].text);
            let is_listed = || cells.binary_search_by_key(&name, |cell| cell.0).is_ok();
            match source.place {
                Some((_, slot))
                    if row.is_sparse && source.kind == Kind::Numbers && !is_listed() =>
                {
                    x[slot as usize] = 0.0
                }
                _ => terms.push(Term { feature: column, group: GAPS, x: 1.0 }),
            }
        }
    }

    #[inline]
    pub fn predict(&self, linear: &Linear, row: &Row, predictions: &mut [f64]) -> Result<()> {
        ENCODED.with_borrow_mut(|encoded| {
            self.resolve(row, &mut encoded.columns)?;
            self.encode(linear, row, encoded);
            encoded.terms.sort_by_key(|term| term.group);
            linear.predict(&encoded.x, &encoded.terms, predictions);
            Ok(())
        })
    }

    /// Take in a checked row's names and levels, and let `learn` have it encoded.
    pub fn learn<T>(
        &mut self,
        linear: &mut Linear,
        row: &Row,
        prepared: Prepared,
        learn: impl FnOnce(&mut Linear, &[f64], &[Term]) -> T,
    ) -> Result<T> {
        ENCODED.with_borrow_mut(|encoded| {
            if prepared == Prepared::Nothing {
                self.resolve(row, &mut encoded.columns)?;
            }
            self.now = self.now.saturating_add(1);
            if self.admit_columns(linear, row, &mut encoded.columns)?
                || prepared != Prepared::Encoded
            {
                self.encode(linear, row, encoded);
            }
            self.admit_terms(linear, row, encoded);
            encoded.terms.sort_by_key(|term| term.group);
            Ok(learn(linear, &encoded.x, &encoded.terms))
        })
    }

    fn add(
        &mut self,
        linear: &mut Linear,
        role: Role,
        text: &str,
        source: Option<Source>,
    ) -> Option<u32> {
        let (text, source) = (text.into(), source.map(Box::new));
        let most = self.settings.max_features.min(Self::room(linear.outputs()));
        let id =
            self.features.add(Feature { role, text, rows: 1, last: self.now, source }, most)?;
        linear.diagonals().for_each(|diagonal| diagonal.reset(id));
        Some(id)
    }

    /// Returns whether the columns may have changed.
    fn admit_columns(
        &mut self,
        linear: &mut Linear,
        row: &Row,
        columns: &mut [Option<u32>],
    ) -> Result<bool> {
        let mut has_new = false;
        columns.iter().flatten().for_each(|&column| self.features.touch(column, self.now));
        let (mut promoted, mut counts) =
            (Vec::new(), [self.regular.len() - linear.dim(), linear.dim()]);
        for (&(name, value), column) in row.cells().iter().zip(columns) {
            if column.is_none() && !value.is_unknown() {
                let kind = self.settings.kind_of(name, value);
                // "n/a" must not make text, for good, of a column of numbers.
                if kind == Kind::Text && check::is_gap_word(&value.level()) {
                    continue;
                }
                has_new = true;
                let source = Source::new(kind, self.now - 1, value.number().unwrap_or(0.0));
                *column = self.add(linear, Role::Column, name, Some(source));
            }
            let Some(column) = *column else { continue };
            let (source, rows) =
                (self.features.source(column), self.features.all[column as usize].rows);
            let count = &mut counts[usize::from(source.kind == Kind::Numbers)];
            if source.place.is_none()
                && *count < MOST_REGULAR
                && source.is_usual(value.number(), rows, self.now)
            {
                promoted.push(column);
                *count += 1;
            }
        }
        if !promoted.is_empty() || self.now.is_multiple_of(REVIEW_ROWS) {
            return self.review(linear, &promoted).map(|()| true);
        }
        Ok(has_new)
    }

    /// Make these columns regular, and no longer those that have become rare.
    #[cold]
    fn review(&mut self, linear: &mut Linear, promoted: &[u32]) -> Result<()> {
        let features = &self.features;
        let (rare, kept): (Vec<u32>, Vec<u32>) = self.regular.iter().partition(|&&column| {
            features.source(column).is_rare(features.all[column as usize].rows, self.now)
        });
        if rare.is_empty() && promoted.is_empty() {
            return Ok(());
        }
        let numeric = |columns: &[u32]| -> Vec<&Source> {
            let sources = columns.iter().map(|&column| features.source(column));
            sources.filter(|source| source.kind == Kind::Numbers).collect()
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
            let slope = self.features.find(Role::Slope(column), "");
            for feature in slope.into_iter().chain([column]) {
                linear.diagonals().for_each(|diagonal| diagonal.reset(feature));
            }
        }
        self.regular = [&kept, promoted].concat();
        self.number_places();
        Ok(())
    }

    /// Returns how many regular columns are numeric.
    fn number_places(&mut self) -> usize {
        let mut slot = 0;
        for (place, &column) in (0..).zip(&self.regular) {
            let source = self.features.source_mut(column);
            source.place = Some((place, slot));
            slot += u32::from(source.kind == Kind::Numbers);
        }
        slot as usize
    }

    fn admit_terms(&mut self, linear: &mut Linear, row: &Row, encoded: &mut Encoded) {
        for term in encoded.terms.iter().filter(|term| term.group > PRESENCES) {
            self.features.touch(term.feature, self.now);
        }
        for &(role, cell, term) in &encoded.unlearnt {
            let text = cell.map_or(Value::Unknown, |cell| row.cells()[cell].1).level();
            let feature = self.add(linear, role, &text, None);
            encoded.terms.extend(feature.map(|feature| Term { feature, ..term }));
        }
        for (&(_, value), column) in row.cells().iter().zip(&encoded.columns) {
            if let (Some(number), Some(column)) = (value.number(), *column) {
                let rows = self.features.all[column as usize].rows;
                let source = self.features.source_mut(column);
                if source.kind == Kind::Numbers {
                    source.take(number, rows);
                }
            }
        }
    }

    pub fn save(&self, linear: &Linear, out: &mut Writer) -> Result<()> {
        let Features { all, hand, .. } = &self.features;
        out.put(&(&self.settings, self.now, all, hand, &self.regular))?;
        linear.save_diagonals(out)
    }

    pub fn restore(linear: &mut Linear, input: &mut Reader) -> Result<Self> {
        let (settings, now, all, hand, regular) = input.take()?;
        let features = Features::restore(all, hand, now)?;
        let mut schema = Self { features, regular, now, ..Self::new(settings).map_err(as_damage)? };
        let (count, groups) = (schema.features.all.len(), schema.regular.len());
        let is_column = |(place, column): (usize, &u32)| {
            let feature = schema.features.all.get(*column as usize);
            feature.is_some_and(|it| it.source.is_some())
                && !schema.regular[..place].contains(column)
        };
        let are_columns = groups <= MOST_REGULAR + linear.dim()
            && schema.regular.iter().enumerate().all(is_column);
        ensure(are_columns && schema.number_places() == linear.dim(), "its columns are unsound")?;
        linear
            .set_diagonals(|| Diagonal::restore(input, count, SHARED_GROUPS as usize + groups))?;
        Ok(schema)
    }
}
