//! The projection of z onto a polytope, by Newton's method on the dual.
//!
//! With a multiplier for each row, the nearest point of the box is `x = clip(w)`, for
//! `w = z - A' multipliers`. So walls need no multipliers, and many may change in one step. The dual
//! is concave and piecewise quadratic, and its gradient is the rows' residuals `A x - b`.
//!
//! A working set of rows is solved as equalities, and then violated rows join it. A row leaves when
//! its multiplier reaches 0. The dual rises at each step, so no working set is solved twice.

use super::constraints::Constraints;
use crate::domains::euclidean::onto_box;
use crate::domains::metric::binary_unit;
use crate::domains::ramps::Ramps;
use crate::domains::workspace::{Workspace, with_workspace};
use crate::error::{Error, Result};
use crate::kernels::vector::{combine, dot};

/// A residual within this fraction of its row's terms is rounding.
const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// A row is a sum of others if they leave no more than this fraction of its length.
const DEPENDENT: f64 = 3e-14;
/// Rows that almost cancel can leave more than rounding. A search that stalls on them widens its
/// tolerance, by at most the first factor to accept a set, and the second to project onto it after.
pub const STRICT: f64 = 16.0;
pub const LENIENT: f64 = 16384.0;

impl Constraints {
    pub fn workspace(&self) -> [usize; 3] {
        let (dim, count) = (self.dim(), self.count());
        let matrices = count.saturating_mul(dim + dim.min(count));
        [dim, matrices.saturating_add(3 * dim + 7 * count), dim + count]
    }

    /// Replace `z` with its projection, and show `finish` the multipliers.
    ///
    /// The search starts on the face of `near`, a point of the set and its unit. The result depends only on the
    /// arguments. It fails if it finds no point that meets the constraints.
    pub fn project<R>(
        &self,
        z: &mut [f64],
        near: Option<(&[f64], f64)>,
        finish: impl FnOnce(&[f64]) -> R,
    ) -> Result<R> {
        with_workspace(self.workspace(), |workspace| {
            let mut solver = Solver::new(self, z, workspace);
            near.inspect(|&(near, unit)| solver.start_on_face(near, unit));
            if !solver.solve() {
                return Err(Error::invalid(
                    "the constraints are too nearly contradictory to project onto in float64",
                ));
            }
            solver.w.copy_from_slice(solver.x);
            Ok(finish(solver.multipliers))
        })
    }
}

struct Solver<'a> {
    constraints: &'a Constraints,
    ramps: &'a mut Ramps,
    widening: f64,
    w: &'a mut [f64],
    x: &'a mut [f64],
    multipliers: &'a mut [f64],
    /// All the rows, with the working set in the first `working` places.
    rows: &'a mut [usize],
    working: usize,
    /// The coordinates that are off their walls, in the first `free_count` places.
    free: &'a mut [usize],
    free_count: usize,

    // The rest is by place in `rows`. On the free coordinates the working rows are `L basis`, where
    // L is unit lower triangular, and the first `rank` rows of the basis are orthogonal.
    rank: usize,
    basis: &'a mut [f64],
    factor: &'a mut [f64],
    /// The squared lengths in the basis, and before it was made orthogonal.
    squares: &'a mut [f64],
    first_squares: &'a mut [f64],
    /// `L^-1` times the residuals, with 0 for any that is rounding.
    reduced: &'a mut [f64],
    tolerances: &'a mut [f64],
    residuals: &'a mut [f64],

    /// The step in the multipliers, and `A'` times it: in all coordinates and in the free ones.
    step: &'a mut [f64],
    slide: &'a mut [f64],
    free_slide: &'a mut [f64],
}

/// How steeply the dual rises along a step, and how far the step may go.
#[derive(Clone, Copy)]
struct Ascent {
    slope: f64,
    limit: f64,
}

impl<'a> Solver<'a> {
    fn new(constraints: &'a Constraints, z: &'a mut [f64], workspace: &'a mut Workspace) -> Self {
        let (dim, count) = (constraints.dim(), constraints.count());
        let mut numbers = &mut workspace.numbers[..];
        let mut take = |len| numbers.split_off_mut(..len).expect("the workspace was sized for it");
        let (free, rows) = workspace.indices[..dim + count].split_at_mut(dim);
        rows.iter_mut().enumerate().for_each(|(j, row)| *row = j);
        let multipliers = take(count);
        multipliers.fill(0.0);
        Self {
            constraints,
            ramps: &mut workspace.ramps,
            widening: 1.0,
            w: z,
            x: take(dim),
            multipliers,
            rows,
            working: constraints.equalities,
            free,
            free_count: 0,
            rank: 0,
            basis: take(count * dim),
            factor: take(count * dim.min(count)),
            squares: take(count),
            first_squares: take(count),
            reduced: take(count),
            tolerances: take(count),
            residuals: take(count),
            step: take(count),
            slide: take(dim),
            free_slide: take(dim),
        }
    }

    /// Take the multipliers that would be right if the answer lay on the same face as `near`.
    fn start_on_face(&mut self, near: &[f64], unit: f64) {
        combine(self.x, near, |_, near| unit * near);
        for place in self.working..self.rows.len() {
            let j = self.rows[place];
            if self.residual(j) >= -1e3 * ROUNDING * self.constraints.terms[j] {
                self.join(place);
            }
        }
        self.find_free(|x, _, (low, high)| (low < x) & (x < high));
        self.free[..self.free_count].iter().for_each(|&i| self.x[i] = self.w[i]);
        self.factorize();
        self.reduce_residuals();
        // An ill-conditioned face would give huge multipliers, whose rounding would stay in w.
        let sound = |k: &usize| self.squares[*k] > 1e-4;
        self.rank = (0..self.rank).take_while(sound).count();
        self.newton_step(1.0);
        for place in (0..self.working).rev() {
            let (j, multiplier) = (self.rows[place], self.step[place]);
            if self.is_inequality(place) && multiplier <= 0.0 {
                self.leave(place);
            } else {
                self.multipliers[j] = multiplier;
                combine(self.w, self.constraints.row(j), |w, a| w - multiplier * a);
            }
        }
    }

    fn solve(&mut self) -> bool {
        while self.widening <= self.constraints.most_widening {
            if self.search() {
                return self.x.iter().all(|x| x.is_finite());
            }
            self.widening *= 4.0;
        }
        false
    }

    /// False if it stalls.
    fn search(&mut self) -> bool {
        let (walls, size) = (&self.constraints.walls, self.x.len() + self.rows.len());
        for _ in 0..100 + 20 * size {
            self.x.copy_from_slice(self.w);
            onto_box(self.x, walls.lower(), walls.upper());
            match self.find_ascent() {
                Some(ascent) if !self.climb(ascent) => return false,
                None if !self.add_violated() => return true,
                _ => {}
            }
        }
        false
    }

    fn is_inequality(&self, place: usize) -> bool {
        self.rows[place] >= self.constraints.equalities
    }

    fn join(&mut self, place: usize) {
        self.rows.swap(place, self.working);
        self.working += 1;
    }

    fn leave(&mut self, place: usize) {
        self.multipliers[self.rows[place]] = 0.0;
        self.working -= 1;
        self.rows.swap(place, self.working);
    }

    fn residual(&self, j: usize) -> f64 {
        dot(self.constraints.row(j), self.x) - self.constraints.bounds[j]
    }

    /// The rounding in a residual. The set's own terms are enough, unless x is far outside it.
    fn tolerance(&self, j: usize) -> f64 {
        let terms = self.constraints.row(j).iter().zip(&*self.x);
        let here =
            if self.constraints.is_loose { terms.map(|(a, x)| (a * x).abs()).sum() } else { 0.0 };
        self.widening * ROUNDING * (self.constraints.terms[j] + here) + f64::MIN_POSITIVE
    }

    /// Add the worst of the violated rows to the working set, and say whether there were any.
    fn add_violated(&mut self) -> bool {
        let (others, mut worst) = (self.working..self.rows.len(), 0.0);
        for place in others.clone() {
            let residual = self.residual(self.rows[place]);
            let violated = residual > 0.0 && residual > self.tolerance(self.rows[place]);
            self.residuals[place] = if violated { residual } else { 0.0 };
            worst = self.residuals[place].max(worst);
        }
        if worst == 0.0 {
            return false;
        }
        // More rows than free coordinates would only leave again, a step for each.
        self.find_free(|x, w, (low, high)| (x == w) & (low < high));
        let least = if self.working + 1 < self.free_count { worst / 2.0 } else { worst };
        let most = self.free_count.max(self.working + 1);
        for place in others {
            if self.residuals[place] >= least && self.working < most {
                self.join(place);
            }
        }
        true
    }

    /// List the coordinates whose x, w and walls pass a test.
    fn find_free(&mut self, is_free: impl Fn(f64, f64, (f64, f64)) -> bool) {
        let mut count = 0;
        for (i, side) in self.constraints.walls.sides().enumerate() {
            self.free[count] = i;
            count += usize::from(is_free(self.x[i], self.w[i], side));
        }
        self.free_count = count;
    }

    /// The length of a row of L.
    fn stride(&self) -> usize {
        self.x.len().min(self.rows.len())
    }

    /// Gram and Schmidt's method, taking the longest row next so that L stays small.
    fn factorize(&mut self) {
        let (n, stride) = (self.free_count, self.stride());
        for k in 0..self.working {
            let (row, kept) = (self.constraints.row(self.rows[k]), &mut self.basis[k * n..][..n]);
            kept.iter_mut().zip(&*self.free).for_each(|(kept, &i)| *kept = row[i]);
            self.squares[k] = dot(kept, kept);
            self.first_squares[k] = self.squares[k];
        }
        self.rank = 0;
        for k in 0..self.working.min(n) {
            let longest = (k..self.working)
                .filter(|&j| self.squares[j] > DEPENDENT * DEPENDENT * self.first_squares[j])
                .max_by(|&i, &j| self.squares[i].total_cmp(&self.squares[j]));
            let Some(longest) = longest else { break };
            // Near ties keep their order, or twin rows would take turns to undo each other.
            let longest = if 2.0 * self.squares[k] > self.squares[longest] { k } else { longest };
            self.rows.swap(k, longest);
            self.squares.swap(k, longest);
            self.first_squares.swap(k, longest);
            swap_rows(self.basis, n, k, longest);
            swap_rows(self.factor, stride, k, longest);
            let (pivot, later) = self.basis[k * n..].split_at_mut(n);
            for (j, row) in (k + 1..self.working).zip(later.chunks_exact_mut(n)) {
                let share = dot(row, pivot) / self.squares[k];
                self.factor[j * stride + k] = share;
                if share != 0.0 {
                    combine(row, pivot, |entry, pivot| entry - share * pivot);
                    self.squares[j] = dot(row, row);
                }
            }
            self.rank += 1;
        }
    }

    fn reduce_residuals(&mut self) {
        for k in 0..self.working {
            let factors = &self.factor[k * self.stride()..][..k.min(self.rank)];
            let inherited = factors.iter().zip(&*self.tolerances).map(|(l, t)| l.abs() * t);
            self.tolerances[k] = self.tolerance(self.rows[k]) + inherited.fold(0.0, f64::max);
            self.residuals[k] =
                self.residual(self.rows[k]) - dot(factors, &self.residuals[..factors.len()]);
            let is_rounding = self.residuals[k].abs() <= self.tolerances[k];
            self.reduced[k] = if is_rounding { 0.0 } else { self.residuals[k] };
        }
    }

    /// Choose a step on the working set, unless that is solved.
    fn find_ascent(&mut self) -> Option<Ascent> {
        let is_met = |k| self.residual(self.rows[k]).abs() <= self.tolerance(self.rows[k]);
        if (0..self.working).all(is_met) {
            return None;
        }
        self.find_free(|x, w, (low, high)| (x == w) & (low < high));
        self.factorize();
        self.reduce_residuals();
        let size = |k: &usize| self.reduced[*k].abs();
        let worst = (self.rank..self.working).max_by(|i, j| size(i).total_cmp(&size(j)));
        // The rounding in L passes a little of the other residuals on, so those are met first.
        let passed_on = 1e-6 * (0..self.rank).map(|k| size(&k)).fold(0.0, f64::max);
        if let Some(k) = worst.filter(|k| size(k) > passed_on) {
            // No move of the free coordinates can meet this row and the others. Along this ray they
            // stay still, until another comes off its wall or a multiplier reaches 0.
            self.step[..self.working].fill(0.0);
            self.step[k] = self.reduced[k].signum();
            self.free_slide[..self.free_count].fill(0.0);
            self.substitute_back();
            // Stopping a little short keeps rounding from carrying it along a flat stretch.
            let slope = self.reduced[k].abs() - self.tolerances[k] / 2.0;
            return Some(Ascent { slope, limit: f64::INFINITY });
        }
        let reduced = &self.reduced[..self.rank];
        if reduced.iter().all(|&residual| residual == 0.0) {
            return None;
        }
        // The step is in units of its own size, so that no square leaves the range.
        let unit = binary_unit(reduced);
        self.newton_step(unit);
        let gains =
            (0..self.rank).map(|k| self.reduced[k] / unit * self.reduced[k] / self.squares[k]);
        Some(Ascent { slope: gains.sum(), limit: unit })
    }

    /// The step, over `unit`, that meets the independent rows if no coordinate meets a wall.
    fn newton_step(&mut self, unit: f64) {
        let n = self.free_count;
        self.step[..self.working].fill(0.0);
        self.free_slide[..n].fill(0.0);
        for k in 0..self.rank {
            let share = self.reduced[k] / unit / self.squares[k];
            self.step[k] = share;
            combine(&mut self.free_slide[..n], &self.basis[k * n..], |sum, a| sum + share * a);
        }
        self.substitute_back();
    }

    /// Turn a step along the basis into one along the rows.
    fn substitute_back(&mut self) {
        for k in (1..self.working).rev() {
            let (share, factors) = (self.step[k], &self.factor[k * self.stride()..]);
            combine(&mut self.step[..k.min(self.rank)], factors, |step, l| step - share * l);
        }
    }

    /// Go along the step while the dual rises. False if it rises for ever, as on an empty set.
    fn climb(&mut self, Ascent { slope, mut limit }: Ascent) -> bool {
        let mut blocking = None;
        self.slide.fill(0.0);
        for k in 0..self.working {
            let (j, step) = (self.rows[k], self.step[k]);
            if step < 0.0 && self.is_inequality(k) && self.multipliers[j] / -step < limit {
                (limit, blocking) = (self.multipliers[j] / -step, Some(k));
            }
            if step != 0.0 {
                combine(self.slide, self.constraints.row(j), |sum, a| sum + step * a);
            }
        }
        // The basis gives these without the cancellation between nearly dependent rows.
        for (&i, &slide) in self.free[..self.free_count].iter().zip(&*self.free_slide) {
            self.slide[i] = slide;
        }
        let coordinates = self.w.iter().zip(&*self.slide).zip(self.constraints.walls.sides());
        self.ramps.set(coordinates.map(|((&w, &slide), side)| (w, slide, side)));
        let length = self.ramps.reach(slope, limit);

        combine(self.w, self.slide, |w, slide| w - length * slide);
        for k in 0..self.working {
            let floor = if self.is_inequality(k) { 0.0 } else { f64::MIN };
            let multiplier = &mut self.multipliers[self.rows[k]];
            *multiplier = (*multiplier + length * self.step[k]).max(floor);
        }
        match blocking {
            Some(k) if length == limit => self.leave(k),
            _ => return length > 0.0,
        }
        true
    }
}

/// Swap two rows of a matrix, of which `first` is not the later.
fn swap_rows(matrix: &mut [f64], stride: usize, first: usize, second: usize) {
    if first < second {
        let (before, after) = matrix.split_at_mut(second * stride);
        before[first * stride..][..stride].swap_with_slice(&mut after[..stride]);
    }
}
