//! Inverse matrices side by side in vector lanes.

use std::mem::take;

use crate::error::Result;
use crate::kernels::buffer::zeros;
use crate::kernels::cholesky::Cholesky;
use crate::kernels::table::MAX_LANES;
use crate::kernels::triangle::{Downdate, apply, size, sweep};
use crate::kernels::{Groups, LaneTable, Lanes, Vector, each_group};

/// Definiteness costs O(d^3) to check, so loading checks it on this many leading rows.
const CHECKED_ROWS: usize = 256;

/// One symmetric matrix P for each lane.
///
/// A rank-one downdate waits for the next product and shares its pass over memory. Applying it
/// sooner gives the same bits, so no caller and no saved file can tell that it waited.
#[derive(Clone, Debug)]
pub struct Bank {
    triangles: LaneTable,
    /// The last product, and the `q` of the waiting downdate. A downdate swaps their roles.
    vectors: [LaneTable; 2],
    /// The weights of the waiting downdate. A fleet has many small banks, so this is no longer than needed.
    weights: Vec<f64>,
    turns: [Turn; MAX_LANES / 4],
}

/// Where one group of lanes stands.
#[derive(Clone, Copy, Debug, Default)]
struct Turn {
    swapped: bool,
    /// One bit for each part of the group whose downdate is waiting.
    waiting: u8,
}

impl Turn {
    /// The product, and the downdate's `q`.
    #[inline(always)]
    fn order<T>(self, [a, b]: [T; 2]) -> [T; 2] {
        if self.swapped { [b, a] } else { [a, b] }
    }

    /// Whether these lanes' downdate is waiting. The caller makes it, and other parts' still wait.
    #[inline(always)]
    fn settle<L: Lanes>(&mut self, lanes: L, weights: &mut Vec<f64>) -> bool {
        let was_waiting = self.waiting & lanes.seen() != 0;
        self.waiting &= !lanes.seen();
        lanes.write(weights, lanes.zero());
        was_waiting
    }
}

impl Bank {
    /// Matrices of zeros.
    pub fn new(dim: usize, lanes: usize) -> Result<Self> {
        Ok(Self {
            triangles: LaneTable::triangles(dim, lanes)?,
            vectors: [LaneTable::zeros(dim, lanes)?, LaneTable::zeros(dim, lanes)?],
            weights: zeros(Groups::padded(lanes))?,
            turns: Default::default(),
        })
    }

    /// The numbers that such a bank holds.
    pub fn footprint(dim: usize, lanes: usize) -> f64 {
        let dim = dim as f64;
        Groups::padded(lanes) as f64 * (1.0 + dim * (dim + 5.0) / 2.0)
    }

    pub fn dim(&self) -> usize {
        self.vectors[0].rows()
    }

    /// Compute `q = P vector` in each lane, and return `vector . q`.
    #[inline(always)]
    pub fn multiply<L: Lanes>(&mut self, lanes: L, vector: &[f64]) -> L::V {
        let turn = &mut self.turns[lanes.first() / 4];
        let [product, q] = turn.order(self.vectors.each_mut());
        let weight =
            if take(&mut turn.waiting) != 0 { lanes.read(&self.weights) } else { lanes.zero() };
        let (dim, product) = (vector.len(), lanes.rows_mut(product, vector.len()));
        sweep::<L, _, true>(
            lanes,
            lanes.rows_mut(&mut self.triangles, size(dim)),
            Downdate { weight, q: lanes.rows(q, dim) },
            vector,
            #[inline(always)]
            |part, &v| part.splat(v),
            product,
        );
        lanes.sum_products(
            dim,
            #[inline(always)]
            |i| (lanes.load(&product[i]), lanes.splat(vector[i])),
        )
    }

    /// The `q` of the last [`multiply`](Self::multiply), until its [`downdate`](Self::downdate).
    /// The caller gives the dimension, since the compiler may know it there.
    #[inline(always)]
    pub fn product<L: Lanes>(&self, lanes: L, dim: usize) -> &[L::Cell] {
        lanes.rows(self.turns[lanes.first() / 4].order(self.vectors.each_ref())[0], dim)
    }

    /// `P -= weight q q'`. Call it at most once after each [`multiply`](Self::multiply).
    #[inline(always)]
    pub fn downdate<L: Lanes>(&mut self, lanes: L, weight: L::V) {
        let turn = &mut self.turns[lanes.first() / 4];
        *turn = Turn { swapped: !turn.swapped, waiting: u8::MAX };
        lanes.write(&mut self.weights, weight);
    }

    /// `product = P vectors`, where each lane has its own vector.
    #[inline(always)]
    pub fn multiply_each<L: Lanes>(
        &mut self,
        lanes: L,
        vectors: &[L::Cell],
        product: &mut [L::Cell],
    ) {
        let turn = &mut self.turns[lanes.first() / 4];
        let [_, q] = turn.order(self.vectors.each_ref());
        let downdate = Downdate { weight: lanes.read(&self.weights), q: lanes.of(q) };
        let triangle = lanes.of_mut(&mut self.triangles);
        if turn.settle(lanes, &mut self.weights) {
            sweep_each::<L, true>(lanes, triangle, downdate, vectors, product);
        } else {
            sweep_each::<L, false>(lanes, triangle, downdate, vectors, product);
        }
    }

    /// A group's packed lower triangles, up to date.
    #[inline(always)]
    pub fn entries<L: Lanes>(&mut self, lanes: L) -> &mut [L::Cell] {
        let turn = &mut self.turns[lanes.first() / 4];
        let [_, q] = turn.order(self.vectors.each_ref());
        let triangle = lanes.of_mut(&mut self.triangles);
        let downdate = Downdate { weight: lanes.read(&self.weights), q: lanes.of(q) };
        if turn.settle(lanes, &mut self.weights) {
            apply(lanes, triangle, downdate);
        }
        triangle
    }

    /// Entry `(i, i)` of a group's matrices, up to date.
    #[inline(always)]
    pub fn diagonal<L: Lanes>(&self, lanes: L, i: usize) -> L::V {
        let turn = self.turns[lanes.first() / 4];
        let entry = lanes.load(&lanes.of(&self.triangles)[size(i) + i]);
        if turn.waiting == 0 {
            return entry;
        }
        let q = lanes.load(&lanes.of(turn.order(self.vectors.each_ref())[1])[i]);
        (-lanes.read(&self.weights) * q).fma(q, entry)
    }

    /// Overwrite one lane's packed lower triangle.
    pub fn set_matrix(&mut self, lane: usize, entries: impl IntoIterator<Item = f64>) {
        self.weights[lane] = 0.0;
        self.triangles.set_column(lane, entries);
    }

    /// Give one lane's matrix one value on its diagonal, and another off it.
    pub fn reset(&mut self, lane: usize, diagonal: f64, elsewhere: f64) {
        let rows =
            (0..self.dim()).flat_map(|i| std::iter::repeat_n(elsewhere, i).chain([diagonal]));
        self.set_matrix(lane, rows);
    }

    /// A copy of the packed lower triangles, up to date, with one in each column.
    pub fn matrices(&self) -> Result<LaneTable> {
        let mut triangles = LaneTable::triangles(self.dim(), self.triangles.lanes())?;
        each_group!(self.triangles.groups(), |lanes| {
            let triangle = lanes.of_mut(&mut triangles);
            triangle.copy_from_slice(lanes.of(&self.triangles));
            let turn = self.turns[lanes.first() / 4];
            if turn.waiting != 0 {
                let q = lanes.of(turn.order(self.vectors.each_ref())[1]);
                apply(lanes, triangle, Downdate { weight: lanes.read(&self.weights), q });
            }
        });
        Ok(triangles)
    }

    /// The packed lower triangles, for a caller that replaces every entry.
    pub fn overwrite(&mut self) -> &mut LaneTable {
        self.turns = Default::default();
        &mut self.triangles
    }

    /// Whether matrices that were just overwritten are positive definite, given `lift` on the diagonal.
    pub fn is_semidefinite(&self, lift: f64) -> Result<bool> {
        let rows = self.dim().min(CHECKED_ROWS);
        let mut leading = zeros(size(rows))?;
        for lane in 0..self.triangles.lanes() {
            for (copy, entry) in leading.iter_mut().zip(self.triangles.column(lane)) {
                *copy = entry;
            }
            let lifted = |i, j| leading[size(i) + j] + if i == j { lift } else { 0.0 };
            if Cholesky::new(rows, lifted)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// [`sweep`] with a vector for each lane, out of line because projections are large already.
#[inline(always)]
fn sweep_each<L: Lanes, const APPLY: bool>(
    lanes: L,
    triangle: &mut [L::Cell],
    downdate: Downdate<L>,
    vectors: &[L::Cell],
    product: &mut [L::Cell],
) {
    lanes.outline(
        #[inline(always)]
        |lanes| {
            sweep::<L, _, APPLY>(
                lanes,
                triangle,
                downdate,
                vectors,
                #[inline(always)]
                |part, cell| part.load(cell),
                product,
            );
        },
    );
}
