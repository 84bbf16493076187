//! Inverse matrices side by side in vector lanes.

use crate::error::Result;
use crate::kernels::buffer::zeros;
use crate::kernels::cholesky::Cholesky;
use crate::kernels::triangle::{Downdate, size, sweep};
use crate::kernels::{Groups, Lanes, PerLane, Table, Vector, each_group};
use crate::state::{Reader, Writer, ensure};

/// Definiteness costs O(d^3) to check, so loading checks it on this many leading rows.
const CHECKED_ROWS: usize = 256;

/// One symmetric matrix P for each lane.
///
/// A rank-one downdate waits for the next product and shares its pass over memory. Applying it
/// sooner gives the same bits, so no caller and no saved file can tell that it waited.
#[derive(Debug)]
pub struct Bank {
    triangles: Table,
    products: Table,
    pending: Table,
    pending_weights: PerLane,
}

impl Bank {
    /// Matrices of zeros.
    pub fn new(dim: usize, lanes: usize) -> Result<Self> {
        Ok(Self {
            triangles: Table::zeros(size(dim), lanes)?,
            products: Table::zeros(dim, lanes)?,
            pending: Table::zeros(dim, lanes)?,
            pending_weights: PerLane::filled(0.0),
        })
    }

    /// The numbers that such a bank holds.
    pub fn footprint(dim: usize, lanes: usize) -> f64 {
        let dim = dim as f64;
        Groups::padded(lanes) as f64 * dim * (dim + 5.0) / 2.0
    }

    pub fn dim(&self) -> usize {
        self.products.rows()
    }

    /// Compute `q = P vector` in each lane, and return `vector . q`.
    #[inline(always)]
    pub fn multiply<L: Lanes>(&mut self, lanes: L, vector: &[f64]) -> L::V {
        let downdate =
            Downdate { weight: lanes.read(&self.pending_weights), q: lanes.of(&self.pending) };
        let product = &mut lanes.of_mut(&mut self.products)[..vector.len()];
        let triangle = lanes.of_mut(&mut self.triangles);
        sweep::<L, _, true>(
            lanes,
            triangle,
            downdate,
            vector,
            #[inline(always)]
            |&v| lanes.splat(v),
            product,
        );
        lanes.write(&mut self.pending_weights, lanes.zero());
        lanes.sum_products(
            vector.len(),
            #[inline(always)]
            |i| (lanes.load(&product[i]), lanes.splat(vector[i])),
        )
    }

    /// The `q` of the last [`multiply`](Self::multiply).
    #[inline(always)]
    pub fn product<L: Lanes>(&self, lanes: L) -> &[L::Cell] {
        lanes.of(&self.products)
    }

    /// `P -= weight q q'`. Call it at most once after each [`multiply`](Self::multiply).
    #[inline(always)]
    pub fn downdate<L: Lanes>(&mut self, lanes: L, weight: L::V) {
        lanes.of_mut(&mut self.pending).copy_from_slice(lanes.of(&self.products));
        lanes.write(&mut self.pending_weights, weight);
    }

    /// `product = P vectors`, where each lane has its own vector.
    #[inline(always)]
    pub fn multiply_each<L: Lanes>(
        &mut self,
        lanes: L,
        vectors: &[L::Cell],
        product: &mut [L::Cell],
    ) {
        lanes.outline(
            #[inline(always)]
            |lanes| {
                let downdate = Downdate {
                    weight: lanes.read(&self.pending_weights),
                    q: lanes.of(&self.pending),
                };
                let triangle = lanes.of_mut(&mut self.triangles);
                if self.pending_weights[lanes.first()..][..L::WIDTH]
                    .iter()
                    .any(|&weight| weight != 0.0)
                {
                    sweep::<L, _, true>(
                        lanes,
                        triangle,
                        downdate,
                        vectors,
                        #[inline(always)]
                        |cell| lanes.load(cell),
                        product,
                    );
                    lanes.write(&mut self.pending_weights, lanes.zero());
                } else {
                    sweep::<L, _, false>(
                        lanes,
                        triangle,
                        downdate,
                        vectors,
                        #[inline(always)]
                        |cell| lanes.load(cell),
                        product,
                    );
                }
            },
        );
    }

    /// A group's packed lower triangles, up to date. This overwrites [`product`](Self::product).
    #[inline(always)]
    pub fn entries<L: Lanes>(&mut self, lanes: L) -> &mut [L::Cell] {
        let weight = lanes.read(&self.pending_weights);
        let triangle = lanes.of_mut(&mut self.triangles);
        if weight.abs().largest() > 0.0 {
            let downdate = Downdate { weight, q: lanes.of(&self.pending) };
            settle(lanes, triangle, downdate, lanes.of_mut(&mut self.products));
            lanes.write(&mut self.pending_weights, lanes.zero());
        }
        triangle
    }

    /// Overwrite one lane's packed lower triangle.
    pub fn set_matrix(&mut self, lane: usize, entries: impl IntoIterator<Item = f64>) {
        self.pending_weights[lane] = 0.0;
        self.triangles.set_column(lane, entries);
    }

    /// Give one lane's matrix one value on its diagonal, and another off it.
    pub fn reset(&mut self, lane: usize, diagonal: f64, elsewhere: f64) {
        let rows =
            (0..self.dim()).flat_map(|i| std::iter::repeat_n(elsewhere, i).chain([diagonal]));
        self.set_matrix(lane, rows);
    }

    /// A copy of the packed lower triangles, up to date, with one in each column.
    pub fn matrices(&self) -> Result<Table> {
        let count = self.triangles.lanes();
        let mut triangles = Table::zeros(self.triangles.rows(), count)?;
        let mut unused = Table::zeros(self.dim(), count)?;
        each_group!(Groups::new(count), |lanes| {
            let triangle = lanes.of_mut(&mut triangles);
            triangle.copy_from_slice(lanes.of(&self.triangles));
            let downdate =
                Downdate { weight: lanes.read(&self.pending_weights), q: lanes.of(&self.pending) };
            settle(lanes, triangle, downdate, lanes.of_mut(&mut unused));
        });
        Ok(triangles)
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.table(&self.matrices()?)
    }

    /// Read matrices that are positive semidefinite, to rounding, with no entry above `largest`.
    pub fn restore(&mut self, input: &mut Reader, largest: f64) -> Result<()> {
        self.pending_weights = PerLane::filled(0.0);
        input.table(&mut self.triangles, -largest..=largest)?;
        let rows = self.dim().min(CHECKED_ROWS);
        let mut leading = zeros(size(rows))?;
        for lane in 0..self.triangles.lanes() {
            for (copy, entry) in leading.iter_mut().zip(self.triangles.column(lane)) {
                *copy = entry;
            }
            let lifted = |i, j| leading[size(i) + j] + if i == j { 1e-9 * largest } else { 0.0 };
            ensure(Cholesky::new(rows, lifted)?.is_some(), "a matrix is not positive definite")?;
        }
        Ok(())
    }
}

/// Apply a downdate with the kernel that a product would use, so that the rounding is the same.
#[inline(always)]
fn settle<L: Lanes>(
    lanes: L,
    triangle: &mut [L::Cell],
    downdate: Downdate<L>,
    unused: &mut [L::Cell],
) {
    lanes.outline(
        #[inline(always)]
        |lanes| {
            sweep::<L, _, true>(
                lanes,
                triangle,
                downdate,
                downdate.q,
                #[inline(always)]
                |cell| lanes.load(cell),
                unused,
            );
        },
    );
}
