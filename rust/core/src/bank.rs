//! Inverse matrices side by side in vector lanes.

use crate::error::Result;
use crate::kernels::buffer::zeros;
use crate::kernels::cholesky::Cholesky;
use crate::kernels::table::MAX_LANES;
use crate::kernels::triangle::{Downdate, size, sweep};
use crate::kernels::{Groups, Lanes, PerLane, Table, each_group};
use crate::state::{Reader, Writer, ensure};

/// Definiteness costs O(d^3) to check, so loading checks it on this many leading rows.
const CHECKED_ROWS: usize = 256;

/// From this dimension on, the triangles outgrow the first cache, and writing them costs the most.
const LARGE: usize = 100;

/// One symmetric matrix P for each lane.
///
/// A rank-one downdate waits for the next product and shares its pass over memory. Large matrices
/// are written only once for two downdates. Applying one sooner gives the same bits, so no caller
/// and no saved file can tell that it waited.
#[derive(Debug)]
pub struct Bank {
    triangles: Table,
    /// For each group, a ring that holds its waiting downdates and then its last product.
    slots: [Slot; 3],
    rings: [Ring; MAX_LANES / 4],
}

#[derive(Debug)]
struct Slot {
    q: Table,
    weights: PerLane,
}

impl Slot {
    #[inline(always)]
    fn downdate<L: Lanes>(&self, lanes: L) -> Downdate<'_, L> {
        Downdate { weight: lanes.read(&self.weights), q: lanes.of(&self.q) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Ring {
    /// The slot of the last product.
    head: usize,
    /// The slots just before it that hold a downdate.
    waiting: usize,
}

impl Ring {
    /// The older downdate's slot, the newer one's, and the product's.
    #[inline(always)]
    fn order<T>(self, [a, b, c]: [T; 3]) -> [T; 3] {
        match self.head {
            0 => [b, c, a],
            1 => [c, a, b],
            _ => [a, b, c],
        }
    }
}

impl Bank {
    /// Matrices of zeros.
    pub fn new(dim: usize, lanes: usize) -> Result<Self> {
        let slot =
            || Result::Ok(Slot { q: Table::zeros(dim, lanes)?, weights: PerLane::filled(0.0) });
        Ok(Self {
            triangles: Table::zeros(size(dim), lanes)?,
            slots: [slot()?, slot()?, slot()?],
            rings: Default::default(),
        })
    }

    /// The numbers that such a bank holds.
    pub fn footprint(dim: usize, lanes: usize) -> f64 {
        let dim = dim as f64;
        Groups::padded(lanes) as f64 * dim * (dim + 7.0) / 2.0
    }

    pub fn dim(&self) -> usize {
        self.slots[0].q.rows()
    }

    /// Compute `q = P vector` in each lane, and return `vector . q`.
    #[inline(always)]
    pub fn multiply<L: Lanes>(&mut self, lanes: L, vector: &[f64]) -> L::V {
        let ring = &mut self.rings[lanes.first() / 4];
        let [older, newer, head] = ring.order(self.slots.each_mut());
        let (triangle, product) =
            (lanes.of_mut(&mut self.triangles), &mut lanes.of_mut(&mut head.q)[..vector.len()]);
        let mut newer = newer.downdate(lanes);
        if ring.waiting == 0 {
            newer.weight = lanes.zero();
        }
        if L::WIDTH == 1 || vector.len() < LARGE {
            sweep::<L, _, 1, true>(
                lanes,
                triangle,
                [newer],
                vector,
                #[inline(always)]
                |&v| lanes.splat(v),
                product,
            );
            ring.waiting = 0;
        } else {
            lanes.outline(
                #[inline(always)]
                |lanes| {
                    if ring.waiting < 2 {
                        sweep::<L, _, 1, false>(
                            lanes,
                            triangle,
                            [newer],
                            vector,
                            #[inline(always)]
                            |&v| lanes.splat(v),
                            product,
                        );
                    } else {
                        let both = [older.downdate(lanes), newer];
                        sweep::<L, _, 2, true>(
                            lanes,
                            triangle,
                            both,
                            vector,
                            #[inline(always)]
                            |&v| lanes.splat(v),
                            product,
                        );
                        ring.waiting = 0;
                    }
                },
            );
        }
        lanes.sum_products(
            vector.len(),
            #[inline(always)]
            |i| (lanes.load(&product[i]), lanes.splat(vector[i])),
        )
    }

    /// The `q` of the last [`multiply`](Self::multiply), until its [`downdate`](Self::downdate).
    #[inline(always)]
    pub fn product<L: Lanes>(&self, lanes: L) -> &[L::Cell] {
        lanes.of(&self.slots[self.rings[lanes.first() / 4].head].q)
    }

    /// `P -= weight q q'`. Call it at most once after each [`multiply`](Self::multiply).
    #[inline(always)]
    pub fn downdate<L: Lanes>(&mut self, lanes: L, weight: L::V) {
        let ring = &mut self.rings[lanes.first() / 4];
        lanes.write(&mut self.slots[ring.head].weights, weight);
        *ring = Ring {
            head: if ring.head == 2 { 0 } else { ring.head + 1 },
            waiting: ring.waiting + 1,
        };
    }

    /// `product = P vectors`, where each lane has its own vector.
    #[inline(always)]
    pub fn multiply_each<L: Lanes>(
        &mut self,
        lanes: L,
        vectors: &[L::Cell],
        product: &mut [L::Cell],
    ) {
        let ring = &mut self.rings[lanes.first() / 4];
        let [older, newer, _] = ring.order(self.slots.each_ref());
        let triangle = lanes.of_mut(&mut self.triangles);
        if ring.waiting == 0 {
            return lanes.outline(
                #[inline(always)]
                |lanes| {
                    sweep::<L, _, 0, false>(
                        lanes,
                        triangle,
                        [],
                        vectors,
                        #[inline(always)]
                        |cell| lanes.load(cell),
                        product,
                    );
                },
            );
        }
        for slot in &[older, newer][2 - std::mem::take(&mut ring.waiting)..] {
            apply(lanes, triangle, slot, vectors, product);
        }
    }

    /// A group's packed lower triangles, up to date. This overwrites [`product`](Self::product).
    #[inline(always)]
    pub fn entries<L: Lanes>(&mut self, lanes: L) -> &mut [L::Cell] {
        let ring = &mut self.rings[lanes.first() / 4];
        let [older, newer, head] = ring.order(self.slots.each_mut());
        let triangle = lanes.of_mut(&mut self.triangles);
        for slot in &[older, newer][2 - std::mem::take(&mut ring.waiting)..] {
            apply(lanes, triangle, slot, lanes.of(&slot.q), lanes.of_mut(&mut head.q));
        }
        triangle
    }

    /// Overwrite one lane's packed lower triangle.
    pub fn set_matrix(&mut self, lane: usize, entries: impl IntoIterator<Item = f64>) {
        self.slots.iter_mut().for_each(|slot| slot.weights[lane] = 0.0);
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
            let ring = self.rings[lanes.first() / 4];
            for slot in &ring.order(self.slots.each_ref())[2 - ring.waiting..2] {
                apply(lanes, triangle, slot, lanes.of(&slot.q), lanes.of_mut(&mut unused));
            }
        });
        Ok(triangles)
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.table(&self.matrices()?)
    }

    /// Read matrices that are positive semidefinite, to rounding, with no entry above `largest`.
    pub fn restore(&mut self, input: &mut Reader, largest: f64) -> Result<()> {
        self.rings = Default::default();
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

/// Store one downdate, and set `product = P vectors` in the same pass.
#[inline(always)]
fn apply<L: Lanes>(
    lanes: L,
    triangle: &mut [L::Cell],
    slot: &Slot,
    vectors: &[L::Cell],
    product: &mut [L::Cell],
) {
    lanes.outline(
        #[inline(always)]
        |lanes| {
            sweep::<L, _, 1, true>(
                lanes,
                triangle,
                [slot.downdate(lanes)],
                vectors,
                #[inline(always)]
                |cell| lanes.load(cell),
                product,
            );
        },
    );
}
