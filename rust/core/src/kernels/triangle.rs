//! Symmetric matrices, stored as their lower triangles row by row.

use std::array::from_fn;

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

/// One pass over a group's triangles, which sets `product = P vector`.
///
/// P is the stored matrix after the `K` downdates, in order, and is written back if `STORE`.
/// `get` turns an item of `vector` into a lane vector, so lanes may share it or have their own.
#[inline(always)]
pub fn sweep<L: Lanes, T: Pod, const K: usize, const STORE: bool>(
    lanes: L,
    triangle: &mut [L::Cell],
    downdates: [Downdate<L>; K],
    vector: &[T],
    get: impl Fn(&T) -> L::V + Copy,
    product: &mut [L::Cell],
) {
    let dim = vector.len();
    if L::WIDTH == 1 && dim >= 16 && K == usize::from(STORE) {
        let (weight, q) = downdates.first().map_or((0.0, cast_slice(vector)), |downdate| {
            (downdate.weight.sum(), cast_slice(downdate.q))
        });
        let (triangle, product) = (cast_slice_mut(triangle), cast_slice_mut(product));
        return sweep_alone::<STORE>(triangle, weight, q, cast_slice(vector), product);
    }
    let (triangle, product) = (&mut triangle[..size(dim)], &mut product[..dim]);
    match dim % 4 {
        1 => panel::<L, T, K, STORE, 1>(lanes, 0, triangle, downdates, vector, get, product),
        2 => panel::<L, T, K, STORE, 2>(lanes, 0, triangle, downdates, vector, get, product),
        3 => panel::<L, T, K, STORE, 3>(lanes, 0, triangle, downdates, vector, get, product),
        _ => {}
    }
    for block in 0..dim / 4 {
        panel::<L, T, K, STORE, 4>(
            lanes,
            dim % 4 + 4 * block,
            triangle,
            downdates,
            vector,
            get,
            product,
        );
    }
}

/// [`sweep`] over `R` rows together, which share each load and store of a column's operands.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "each index serves several arrays")]
fn panel<L: Lanes, T, const K: usize, const STORE: bool, const R: usize>(
    lanes: L,
    top: usize,
    triangle: &mut [L::Cell],
    downdates: [Downdate<L>; K],
    vector: &[T],
    get: impl Fn(&T) -> L::V,
    product: &mut [L::Cell],
) {
    let mut rest = &mut triangle[size(top)..];
    let rows: [_; R] = from_fn(
        #[inline(always)]
        |r| {
            rest.split_off_mut(..top + r + 1).expect("the row is in the triangle").split_at_mut(top)
        },
    );
    let q: [_; K] = from_fn(
        #[inline(always)]
        |k| downdates[k].q[..top + R].split_at(top),
    );
    let (vector, own_vector) = vector[..top + R].split_at(top);
    let (product, own_product) = product[..top + R].split_at_mut(top);

    let [mut own, mut sums] = [[lanes.zero(); R]; 2];
    let (mut factors, mut column) = ([[lanes.zero(); K]; R], [lanes.zero(); K]);
    for r in 0..R {
        own[r] = get(&own_vector[r]);
        for k in 0..K {
            factors[r][k] = -downdates[k].weight * lanes.load(&q[k].1[r]);
        }
    }
    for j in 0..top {
        for k in 0..K {
            column[k] = lanes.load(&q[k].0[j]);
        }
        let (vector_j, mut mirrored) = (get(&vector[j]), lanes.load(&product[j]));
        for r in 0..R {
            let entry = updated::<L, K, STORE>(lanes, &mut rows[r].0[j], factors[r], column);
            sums[r] = entry.fma(vector_j, sums[r]);
            mirrored = entry.fma(own[r], mirrored);
        }
        lanes.store(&mut product[j], mirrored);
    }
    for c in 0..R {
        for k in 0..K {
            column[k] = lanes.load(&q[k].1[c]);
        }
        for r in c..R {
            let entry = updated::<L, K, STORE>(lanes, &mut rows[r].1[c], factors[r], column);
            sums[r] = entry.fma(own[c], sums[r]);
            if c < r {
                sums[c] = entry.fma(own[r], sums[c]);
            }
        }
        lanes.store(&mut own_product[c], sums[c]);
    }
}

#[inline(always)]
fn updated<L: Lanes, const K: usize, const STORE: bool>(
    lanes: L,
    cell: &mut L::Cell,
    factors: [L::V; K],
    q: [L::V; K],
) -> L::V {
    let mut entry = lanes.load(cell);
    for k in 0..K {
        entry = factors[k].fma(q[k], entry);
    }
    if STORE {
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
            most + rest + own * downdated::<_, APPLY>(One, &mut diagonal[0], factor, q[i]);
    });
}

#[inline(always)]
fn downdated<L: Lanes, const APPLY: bool>(
    lanes: L,
    cell: &mut L::Cell,
    factor: L::V,
    q: L::V,
) -> L::V {
    if APPLY { updated::<L, 1, true>(lanes, cell, [factor], [q]) } else { lanes.load(cell) }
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
