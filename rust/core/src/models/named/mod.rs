//! Rows by name become a dense part and diagonal terms, for the linear engine.
//!
//! A column that is nearly always there is *regular*: its gaps are features, it has a prior of its
//! own and, if numeric, it joins the full covariance. `docs/tables.md` explains the method.

mod admit;
mod check;
mod encode;
mod explain;
mod features;
mod leaps;
mod marks;
mod saved;
mod source;
mod usual;

use serde::{Deserialize, Serialize};

pub use self::check::Survey;
pub use self::encode::Workspace;

use self::encode::Found;
use self::features::{Features, Role};
use self::source::{ColumnKind, Source};
use super::linear::{Diagonal, LinearModel};
use super::table::Row;
use crate::check::MEMORY_LIMIT;
use crate::error::{Result, require};

/// The most regular columns of numbers, and also of categories.
const MOST_REGULAR: usize = 128;

// The groups that share a prior. Each regular column's levels make one more.
const GAPS: u32 = 0;
const PRESENCES: u32 = 1;
const SLOPES: u32 = 2;
const LEVELS: u32 = 3;
const SHARED_GROUPS: u32 = 4;

/// How rows by name are read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableSettings {
    /// Columns whose numbers are categories.
    pub categorical: Vec<String>,
    /// A column whose every value has its own intercept and slopes.
    pub by: Option<String>,
    /// The most columns, levels and slopes that are kept.
    pub max_features: usize,
}

impl Default for TableSettings {
    fn default() -> Self {
        Self { categorical: Vec::new(), by: None, max_features: 1 << 20 }
    }
}

/// What the last call did with the row that is to be learnt, and need not be done again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prepared {
    Nothing,
    /// Its columns were found, by [`Schema::check`].
    Checked,
    /// It was encoded, and the engine served it.
    Served,
}

/// All that a model knows of names.
#[derive(Clone, Debug)]
pub struct Schema {
    pub settings: TableSettings,
    features: Features,
    regular: Vec<u32>,
    /// The rows that it has been taught.
    now: u64,
    /// Whether some column may have learnt 0 as a value, which a sparse row leaves out.
    has_zeros: bool,
}

impl Schema {
    pub fn new(mut settings: TableSettings) -> Result<Self> {
        let most = settings.max_features;
        require!((1..=1 << 24).contains(&most), "max_features must be 1 to 2**24, got {most}");
        settings.categorical.sort_unstable();
        settings.categorical.dedup();
        settings
            .categorical
            .iter()
            .chain(&settings.by)
            .try_for_each(|name| Row::check_length(name))?;
        Ok(Self {
            settings,
            features: Features::default(),
            regular: Vec::new(),
            now: 0,
            has_zeros: false,
        })
    }

    /// Name the columns of a dense engine, which has learnt so many rows.
    pub fn of_columns(linear: &mut LinearModel, names: &[String], rows: u64) -> Result<Self> {
        let mut schema = Self { now: rows, ..Self::new(TableSettings::default())? };
        Self::equip(linear);
        for (j, name) in names.iter().enumerate() {
            require!(
                schema.features.find(Role::Column, name).is_none(),
                "the column {name:?} must not come twice"
            );
            let source = Source::new(ColumnKind::Numbers, 0, linear.typical(j));
            let column = schema.add(linear, Role::Column, name, Some(source));
            schema.regular.extend(column);
            linear.diagonals().for_each(Diagonal::add_group);
        }
        schema.features.all.iter_mut().for_each(|feature| feature.rows = rows);
        schema.number_places();
        Ok(schema)
    }

    /// Give an engine its diagonal.
    pub fn equip(linear: &mut LinearModel) {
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
}
