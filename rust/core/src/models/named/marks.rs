//! A table's whole columns are searched for once for each name and level, and not for each cell.

use std::ops::Range;

use super::features::Mark;
use super::{Schema, Workspace};
use crate::models::linear::LinearModel;
use crate::models::table::{NO_CODE, Table, Value};

/// Fewer levels than this stay in the cache.
const MANY_LEVELS: usize = 256;

/// Where one column found its name, and each of its levels by their codes.
#[derive(Debug, Default)]
pub struct Marks {
    pub name: Mark,
    levels: Vec<Mark>,
}

impl Marks {
    #[inline(always)]
    pub fn known_level(&self, code: u32) -> Option<&Mark> {
        self.levels.get(code as usize)
    }

    #[inline(always)]
    pub fn level(&mut self, code: u32) -> Option<&mut Mark> {
        if code as usize >= self.levels.len() && code != NO_CODE {
            self.levels.resize(code as usize + 1, Mark::default());
        }
        self.levels.get_mut(code as usize)
    }
}

impl Schema {
    /// Prefetch these rows' levels, so that no row waits for memory.
    pub fn warm(&self, linear: &LinearModel, table: &Table, rows: Range<usize>, work: &Workspace) {
        let columns = table.columns().unwrap_or_default().iter().zip(&work.marks);
        for ((_, cells), marks) in columns.filter(|(_, marks)| marks.levels.len() >= MANY_LEVELS) {
            for t in rows.clone() {
                if let Some(mark) = marks.known_level(cells.read(t, &mut Value::Unknown)) {
                    self.features.warm(mark.id);
                    linear.warm(mark.id);
                }
            }
        }
    }
}
