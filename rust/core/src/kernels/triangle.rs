//! Symmetric matrices, stored as their lower triangles row by row.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::isa::with_widest;
use super::{Lanes, Vector};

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

/// One pass over a group's triangles: apply the downdate if `APPLY`, and set `product = P vector`.
///
/// `get` turns an item of `vector` into a lane vector, so lanes may share it or have their own.
#[inline(always)]
pub fn sweep<L: Lanes, T: Pod, const APPLY: bool>(
    lanes: L,
    triangle: &mut [L::Cell],
    downdate: Downdate<L>,
    vector: &[T],
    get: impl Fn(&T) -> L::V + Copy,
    product: &mut [L::Cell],
) {
    let dim = vector.len();
    if L::WIDTH == 1 && dim >= 16 {
        let (weight, q) = (downdate.weight.sum(), cast_slice(downdate.q));
        let (triangle, product) = (cast_slice_mut(triangle), cast_slice_mut(product));
        return sweep_alone::<APPLY>(triangle, weight, q, cast_slice(vector), product);
    }
    for top in 0..dim % 4 {
        panel::<L, T, APPLY, 1>(lanes, top, triangle, downdate, vector, get, product);
    }
    for top in (dim % 4..dim).step_by(4) {
        panel::<L, T, APPLY, 4>(lanes, top, triangle, downdate, vector, get, product);
    }
}

/// [`sweep`] over `R` rows together, which share each load and store of a column's operands.
#[inline(always)]
fn panel<L: Lanes, T, const APPLY: bool, const R: usize>(
    lanes: L,
    top: usize,
    triangle: &mut [L::Cell],
    downdate: Downdate<L>,
    vector: &[T],
    get: impl Fn(&T) -> L::V,
    product: &mut [L::Cell],
) {
    let mut rest = &mut triangle[size(top)..];
    let rows: [_; R] = std::array::from_fn(
        #[inline(always)]
        |r| {
            rest.split_off_mut(..top + r + 1).expect("the row is in the triangle").split_at_mut(top)
        },
    );
    let (q, own_q) = downdate.q[..top + R].split_at(top);
    let (vector, own_vector) = vector[..top + R].split_at(top);
    let (product, own_product) = product[..top + R].split_at_mut(top);

    let [mut factors, mut own, mut sums] = [[lanes.zero(); R]; 3];
    for r in 0..R {
        factors[r] = -(downdate.weight * lanes.load(&own_q[r]));
        own[r] = get(&own_vector[r]);
    }
    for j in 0..top {
        let (q_j, vector_j) = (lanes.load(&q[j]), get(&vector[j]));
        let mut mirrored = lanes.load(&product[j]);
        for r in 0..R {
            let entry = updated::<L, APPLY>(lanes, &mut rows[r].0[j], factors[r], q_j);
            sums[r] = entry.fma(vector_j, sums[r]);
            mirrored = entry.fma(own[r], mirrored);
        }
        lanes.store(&mut product[j], mirrored);
    }
    for r in 0..R {
        for c in 0..r + 1 {
            let entry =
                updated::<L, APPLY>(lanes, &mut rows[r].1[c], factors[r], lanes.load(&own_q[c]));
            sums[r] = entry.fma(own[c], sums[r]);
            if c < r {
                sums[c] = entry.fma(own[r], sums[c]);
            }
        }
    }
    for r in 0..R {
        lanes.store(&mut own_product[r], sums[r]);
    }
}

#[inline(always)]
fn updated<L: Lanes, const APPLY: bool>(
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

/// [`sweep`] for one matrix, with its columns in the lanes.
fn sweep_alone<const APPLY: bool>(
    triangle: &mut [f64],
    weight: f64,
    q: &[f64],
    vector: &[f64],
    product: &mut [f64],
) {
    use super::lanes::One;
    with_widest!(|lanes| for (i, &own) in vector.iter().enumerate() {
        let (row, diagonal) = triangle[size(i)..size(i + 1)].split_at_mut(i);
        let factor = -(weight * q[i]);
        let (done, most) = row_part::<_, APPLY>(lanes, row, factor, q, own, vector, product);
        let (row, product) = (&mut row[done..], &mut product[done..]);
        let (_, rest) =
            row_part::<_, APPLY>(One, row, factor, &q[done..], own, &vector[done..], product);
        product[i - done] =
            most + rest + own * updated::<_, APPLY>(One, &mut diagonal[0], factor, q[i]);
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
                updated::<L, APPLY>(lanes, &mut row[j], lanes.splat(factor), lanes.load(&q[j]));
            let mirrored = entry.fma(lanes.splat(own), lanes.load(&product[j]));
            lanes.store(&mut product[j], mirrored);
            (entry, lanes.load(&vector[j]))
        },
    );
    (count * L::WIDTH, sum.sum())
}
