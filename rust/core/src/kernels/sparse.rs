//! Kernels on a vector that is given by its entries.

use super::isa::with_widest;
use super::vector::SHORT;
use super::{Lanes, Vector};

/// The bits that [`dot`](super::vector::dot) gives for the whole vector. Columns must increase.
///
/// Each product joins the chain that it would there. The zeros between them change no sum.
#[inline]
pub fn sparse_dot(columns: &[u32], values: &[f64], x: &[f64]) -> f64 {
    if x.len() < SHORT {
        return short_dot(columns, values, x);
    }
    with_widest!(|lanes| long_dot(lanes, columns, values, x))
}

/// The short kernel, on a stretch that starts at an even column and ends where x does.
#[inline(always)]
fn short_dot(columns: &[u32], values: &[f64], x: &[f64]) -> f64 {
    let (mut sums, mut odd_one) = ([0.0; 2], 0.0);
    for (&column, value) in columns.iter().zip(values) {
        let i = column as usize;
        *(if i < x.len() / 2 * 2 { &mut sums[i % 2] } else { &mut odd_one }) += value * x[i];
    }
    sums[0] + sums[1] + odd_one
}

#[inline(always)]
fn long_dot<L: Lanes>(lanes: L, columns: &[u32], values: &[f64], x: &[f64]) -> f64 {
    let (block, cells) = (4 * L::WIDTH, x.len() / L::WIDTH);
    let (blocks_end, cells_end) = (cells / 4 * block, cells * L::WIDTH);
    let (mut sums, mut taken) = ([0.0; 32], 0);
    for (&column, &value) in columns.iter().zip(values) {
        let i = column as usize;
        if i >= cells_end {
            break;
        }
        let sum = &mut sums[if i < blocks_end { i % block } else { i % L::WIDTH }];
        // One lane of a vector, which is fused exactly where the dense kernel's is.
        let mut cell = [0.0; 8];
        let found = lanes.splat(value).fma(lanes.splat(x[i]), lanes.splat(*sum));
        lanes.store(&mut lanes.cells_mut(&mut cell)[0], found);
        (*sum, taken) = (cell[0], taken + 1);
    }
    let chains = lanes.cells(&sums);
    let low = lanes.load(&chains[0]) + lanes.load(&chains[1]);
    let high = lanes.load(&chains[2]) + lanes.load(&chains[3]);
    (low + high).sum() + short_dot(&columns[taken..], &values[taken..], x)
}
