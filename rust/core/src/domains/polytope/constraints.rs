//! A box and the linear constraints on it, in the form that the solver wants.

use super::solver::{LENIENT, STRICT};
use crate::check;
use crate::domains::convex_set::ConvexSet;
use crate::domains::cuboid::Cuboid;
use crate::domains::hull::Hull;
use crate::domains::metric::binary_unit;
use crate::error::{Error, Result, require};
use crate::kernels::buffer::{reserve, zeros};
use crate::kernels::vector::{dot, norm};
use crate::kinds::{Argument, Arguments, Named};

/// Linear constraints: one row of a matrix for each bound.
#[derive(Clone, Debug, Default)]
pub struct LinearRows {
    /// In row-major order.
    pub matrix: Vec<f64>,
    /// The right-hand sides.
    pub bounds: Vec<f64>,
}

/// The names of a matrix and of its bounds.
pub type Names = [&'static str; 2];
pub const AT_MOST: Names = ["A_ub", "b_ub"];
pub const EQUAL: Names = ["A_eq", "b_eq"];

impl LinearRows {
    /// One row may come as a vector, and its bound as a scalar.
    pub(super) fn read(given: &dyn Arguments, [a, b]: Names, dim: usize) -> Result<Self> {
        let (matrix, bounds) = match (given.array(a)?, given.array(b)?) {
            (Some(matrix), Some(bounds)) => (matrix, bounds),
            (None, None) => return Ok(Self::default()),
            _ => return Err(Error::invalid(format!("{a} and {b} must be given together"))),
        };
        let count = match matrix.shape[..] {
            [0] => 0,
            [columns] if columns == dim => 1,
            [count, columns] if columns == dim => count,
            _ => return Err(matrix.wrong_shape(a, &format!("(rows, {dim})"))),
        };
        if bounds.values.len() != count || !matches!(bounds.shape[..], [] | [_] | [_, 1]) {
            return Err(bounds.wrong_shape(b, &format!("({count},)")));
        }
        Ok(Self { matrix: matrix.values, bounds: bounds.values })
    }

    pub(super) fn arguments(&self, [a, b]: Names, dim: usize) -> Named<'_> {
        let given = !self.bounds.is_empty();
        let matrix = Argument::Array(vec![self.bounds.len(), dim], self.matrix[..].into());
        vec![(a, given.then_some(matrix).into()), (b, given.then_some(&self.bounds[..]).into())]
    }

    fn check(&self, [a, b]: Names, dim: usize) -> Result<()> {
        check::length(a, &self.matrix, self.bounds.len().saturating_mul(dim))?;
        check::finite_rows(a, &self.matrix, dim)?;
        check::finite(b, &self.bounds)
    }
}

/// The equalities come first. Each row is scaled, exactly, to a largest entry between 1 and 2.
#[derive(Clone, Debug)]
pub struct Constraints {
    pub walls: Cuboid,
    pub equalities: usize,
    matrix: Vec<f64>,
    pub bounds: Vec<f64>,
    /// The size of each row's terms over the set, which rounding is judged against.
    pub terms: Vec<f64>,
    /// Whether points of the box can have far larger terms than that.
    pub is_loose: bool,
    pub most_widening: f64,
}

pub const EMPTY: &str =
    "the domain is empty: no point between lower and upper meets the constraints";

impl Constraints {
    pub fn new(walls: &Cuboid, at_most: &LinearRows, equal: &LinearRows) -> Result<Self> {
        let dim = walls.dim();
        at_most.check(AT_MOST, dim)?;
        equal.check(EQUAL, dim)?;
        let (mut matrix, mut bounds) = (Vec::new(), Vec::new());
        reserve(&mut matrix, at_most.matrix.len() + equal.matrix.len())?;
        for rows in [equal, at_most] {
            for (row, bound) in rows.matrix.chunks(dim).zip(&rows.bounds) {
                let unit = binary_unit(row);
                matrix.extend(row.iter().map(|entry| entry / unit));
                bounds.push((bound / unit).clamp(-1e305, 1e305));
            }
        }
        let (terms, equalities) = (zeros(bounds.len())?, equal.bounds.len());
        let constraints = Self {
            walls: walls.clone(),
            equalities,
            matrix,
            bounds,
            terms,
            is_loose: true,
            most_widening: STRICT,
        };
        let bytes = 8.0 * constraints.workspace()[1] as f64;
        require!(
            bytes <= check::MEMORY_LIMIT,
            "{} constraints in {dim} dimensions would take more than the limit of 4 GiB",
            constraints.count()
        );
        Ok(constraints)
    }

    pub fn dim(&self) -> usize {
        self.walls.lower().len()
    }

    pub fn count(&self) -> usize {
        self.bounds.len()
    }

    #[inline(always)]
    pub fn row(&self, j: usize) -> &[f64] {
        &self.matrix[j * self.dim()..][..self.dim()]
    }

    /// Cut from the hull what each constraint rules out by itself.
    pub fn cut(&self, hull: &mut Hull) -> Result<()> {
        for j in 0..self.count() {
            hull.cut(self.row(j), self.bounds[j], 1.0)?;
            if j < self.equalities {
                hull.cut(self.row(j), self.bounds[j], -1.0)?;
            }
        }
        Ok(())
    }

    /// Whether `x` meets every row, to rounding or to within this distance.
    pub fn hold_at(&self, x: &[f64], distance: f64) -> bool {
        (0..self.count()).all(|j| {
            let row = self.row(j);
            let (residual, terms) = (dot(row, x) - self.bounds[j], self.terms[j]);
            let excess = if j < self.equalities { residual.abs() } else { residual };
            excess <= distance * norm(row) + 64.0 * f64::EPSILON * terms
        })
    }

    /// Judge rounding by the size of the points in this hull.
    pub fn measure_terms(&mut self, hull: &Hull) {
        let terms = |row: &[f64], sides: &mut dyn Iterator<Item = (f64, f64)>| -> f64 {
            row.iter().zip(sides).map(|(a, (low, high))| a.abs() * high.max(-low)).sum()
        };
        (self.is_loose, self.most_widening) = (false, LENIENT);
        for j in 0..self.count() {
            let in_box = terms(self.row(j), &mut self.walls.sides());
            let in_hull = terms(self.row(j), &mut hull.sides());
            let is_loose = in_box > 4.0 * in_hull;
            self.terms[j] = 2.0 * if is_loose { in_hull } else { in_box };
            self.is_loose |= is_loose;
        }
    }
}
