//! Symmetric matrices, stored as their lower triangles row by row.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::isa::with_widest;
use super::lanes::One;
use super::{Lanes, Vector};

/// From this dimension on, a lone matrix is swept with its columns in the lanes.
const LONG: usize = 16;

/// The entries in a triangle of this many rows, which is also where the next row starts.
#[inline(always)]
pub const fn size(rows: usize) -> usize {
    rows * (rows + 1) / 2
}

/// The update `P -= weight q q'`, one for each lane.
#[derive(Clone, Copy)]
pub struct Downdate<'a, L: Lanes> {
    pub weight: L::V,
    pub q: &'a [L::Cell],
}

/// Make a downdate by itself, with the same bits as in a [`sweep`].
#[inline(always)]
pub fn apply<L: Lanes>(lanes: L, triangle: &mut [L::Cell], Downdate { weight, q }: Downdate<L>) {
    if L::WIDTH == 1 && q.len() >= LONG {
        return apply_alone(cast_slice_mut(triangle), weight.sum(), cast_slice(q));
    }
    for (i, own) in q.iter().enumerate() {
        lanes.add_scaled(&mut triangle[size(i)..size(i + 1)], -weight * lanes.load(own), q);
    }
}

/// One pass over a group's triangles, which first makes the downdate if `APPLY`, and sets
/// `product = P vector`.
///
/// `get` turns an item of `vector` into a lane vector, so lanes may share it or have their own.
#[inline(always)]
pub fn sweep<L: Lanes, T: Pod, const APPLY: bool>(
    lanes: L,
    triangle: &mut [L::Cell],
    downdate: Downdate<L>,
    vector: &[T],
    get: impl Fn(L::Part, &T) -> <L::Part as Lanes>::V + Copy,
    product: &mut [L::Cell],
) {
    let dim = vector.len();
    if L::WIDTH == 1 && dim >= LONG {
        let (weight, q) = (downdate.weight.sum(), cast_slice(downdate.q));
        let (triangle, product) = (cast_slice_mut(triangle), cast_slice_mut(product));
        return sweep_alone::<APPLY>(triangle, weight, q, cast_slice(vector), product);
    }
    let (triangle, product) = (&mut &mut triangle[..size(dim)], &mut product[..dim]);
    match dim % 4 {
        1 => panel::<L, T, APPLY, 1>(lanes, 0, triangle, downdate, vector, get, product),
        2 => panel::<L, T, APPLY, 2>(lanes, 0, triangle, downdate, vector, get, product),
        3 => panel::<L, T, APPLY, 3>(lanes, 0, triangle, downdate, vector, get, product),
        _ => {}
    }
    for block in 0..dim / 4 {
        let top = dim % 4 + 4 * block;
        panel::<L, T, APPLY, 4>(lanes, top, triangle, downdate, vector, get, product);
    }
}

/// [`sweep`] over the next `R` rows, which share each load and store of a column's operands.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "each index serves several arrays")]
fn panel<L: Lanes, T, const APPLY: bool, const R: usize>(
    lanes: L,
    top: usize,
    rest: &mut &mut [L::Cell],
    downdate: Downdate<L>,
    vector: &[T],
    get: impl Fn(L::Part, &T) -> <L::Part as Lanes>::V,
    product: &mut [L::Cell],
) {
    let rows: [_; R] = from_fn(
        #[inline(always)]
        |r| {
            rest.split_off_mut(..top + r + 1).expect("the row is in the triangle").split_at_mut(top)
        },
    );
    let (q, own_q) = downdate.q[..top + R].split_at(top);
    let (vector, own_vector) = vector[..top + R].split_at(top);
    let (product, own_product) = product[..top + R].split_at_mut(top);
    let mut weight = L::Cell::zeroed();
    lanes.store(&mut weight, -downdate.weight);

    for part in lanes.parts() {
        let [mut own, mut sums, mut factors] = [[part.zero(); R]; 3];
        for r in 0..R {
            own[r] = get(part, &own_vector[r]);
            factors[r] = part.load(&weight) * part.load(&own_q[r]);
        }
        for j in 0..top {
            let (q_j, vector_j) = (part.load(&q[j]), get(part, &vector[j]));
            let mut mirrored = part.load(&product[j]);
            for r in 0..R {
                let entry = downdated::<_, APPLY>(part, &mut rows[r].0[j], factors[r], q_j);
                sums[r] = entry.fma(vector_j, sums[r]);
                mirrored = entry.fma(own[r], mirrored);
            }
            part.store(&mut product[j], mirrored);
        }
        for c in 0..R {
            let q_c = part.load(&own_q[c]);
            for r in c..R {
                let entry = downdated::<_, APPLY>(part, &mut rows[r].1[c], factors[r], q_c);
                sums[r] = entry.fma(own[c], sums[r]);
                if c < r {
                    sums[c] = entry.fma(own[r], sums[c]);
                }
            }
            part.store(&mut own_product[c], sums[c]);
        }
    }
}

/// Read an entry, after adding `factor q` to it if `APPLY`.
#[inline(always)]
pub(super) fn downdated<L: Lanes, const APPLY: bool>(
    lanes: L,
    cell: &mut L::Cell,
    factor: L::V,
    q: L::V,
) -> L::V {
    let mut entry = lanes.load(cell);
    if APPLY {
        entry = factor.fma(q, entry);
        lanes.store(cell, entry);
    }
    entry
}

/// [`apply`] for one matrix, in the vectors of [`sweep_alone`].
fn apply_alone(triangle: &mut [f64], weight: f64, q: &[f64]) {
    with_widest!(|lanes| for (i, own) in q.iter().enumerate() {
        let (row, factor) = (&mut triangle[size(i)..size(i + 1)], -(weight * own));
        let most = lanes.cells_mut(&mut row[..i]);
        lanes.add_scaled(most, lanes.splat(factor), lanes.cells(q));
        let done = size_of_val(most) / size_of::<f64>();
        One.add_scaled(&mut row[done..], factor, &q[done..]);
    });
}

/// [`sweep`] for one matrix, with its columns in the lanes.
fn sweep_alone<const APPLY: bool>(
    triangle: &mut [f64],
    weight: f64,
    q: &[f64],
    vector: &[f64],
    product: &mut [f64],
) {
    with_widest!(|lanes| for (i, &own) in vector.iter().enumerate() {
        let (row, diagonal) = triangle[size(i)..size(i + 1)].split_at_mut(i);
        let factor = -(weight * q[i]);
        let (done, most) = row_part::<_, APPLY>(lanes, row, factor, q, own, vector, product);
        let (row, product) = (&mut row[done..], &mut product[done..]);
        let (_, rest) =
            row_part::<_, APPLY>(One, row, factor, &q[done..], own, &vector[done..], product);
        product[i - done] =
            most + rest + own * downdated::<_, APPLY>(One, &mut diagonal[0], factor, q[i]);
    });
}

/// The whole cells of one row. Returns the entries covered, and their share of the row's product.
#[inline(always)]
fn row_part<L: Lanes, const APPLY: bool>(
    lanes: L,
    row: &mut [f64],
    factor: f64,
    q: &[f64],
    own: f64,
    vector: &[f64],
    product: &mut [f64],
) -> (usize, f64) {
    let row = lanes.cells_mut(row);
    let count = row.len();
    let (q, vector) = (&lanes.cells(q)[..count], &lanes.cells(vector)[..count]);
    let product = &mut lanes.cells_mut(product)[..count];
    let sum = lanes.sum_products(
        count,
        #[inline(always)]
        |j| {
            let entry =
                downdated::<L, APPLY>(lanes, &mut row[j], lanes.splat(factor), lanes.load(&q[j]));
            let mirrored = entry.fma(lanes.splat(own), lanes.load(&product[j]));
            lanes.store(&mut product[j], mirrored);
            (entry, lanes.load(&vector[j]))
        },
    );
    (count * L::WIDTH, sum.sum())
}
