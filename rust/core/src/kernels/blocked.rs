//! One symmetric matrix, as the 4 x 4 blocks on and below its diagonal.
//!
//! Rows are padded with zeros to whole blocks, so a pass has no ragged ends.

use std::mem::take;

use super::buffer::Aligned;
use super::isa::with_four;
use super::triangle::{downdated, size};
use super::vector::combine;
use super::{LaneTable, Lanes, Vector};
use crate::error::Result;

type BlockRow = [f64; 4];
type Block = [BlockRow; 4];

/// The matrix P. As in a [`Bank`](super::bank::Bank), a downdate waits for the next product.
#[derive(Clone, Debug)]
pub struct Blocked {
    dim: usize,
    blocks: Aligned,
    /// `P -= v v'` is due for this v, if `waiting`.
    downdate: Aligned,
    waiting: bool,
    operand: Aligned,
}

impl Blocked {
    /// A multiple of the identity.
    pub fn new(dim: usize, diagonal: f64) -> Result<Self> {
        let mut matrix = Self {
            dim,
            blocks: Aligned::zeros(16 * size(dim.div_ceil(4)))?,
            downdate: Self::vector(dim)?,
            waiting: false,
            operand: Self::vector(dim)?,
        };
        (0..dim).for_each(|i| matrix.blocks[place(i, i)] = diagonal);
        Ok(matrix)
    }

    /// Room for a product.
    pub fn vector(dim: usize) -> Result<Aligned> {
        Aligned::zeros(dim.next_multiple_of(4))
    }

    /// The numbers that such a matrix holds.
    pub fn footprint(dim: usize) -> f64 {
        let padded = 4.0 * dim.div_ceil(4) as f64;
        padded * (padded + 8.0) / 2.0
    }

    /// `product = P operand`
    pub fn multiply(&mut self, operand: &[f64], product: &mut Aligned) {
        self.operand[..self.dim].copy_from_slice(operand);
        let blocks = self.blocks.as_chunks_mut().0.as_chunks_mut().0;
        let (v, operand) = (self.downdate.as_chunks().0, self.operand.as_chunks().0);
        let (product, waiting) = (product.as_chunks_mut().0, take(&mut self.waiting));
        with_four!(|lanes| if waiting {
            sweep::<_, true>(lanes, blocks, v, operand, product);
        } else {
            sweep::<_, false>(lanes, blocks, v, operand, product);
        });
    }

    /// `P -= weight q q'`. Call it at most once after each [`multiply`](Self::multiply).
    #[inline(always)]
    pub fn downdate(&mut self, weight: f64, q: &Aligned) {
        // With the weight split evenly, the blocks on the diagonal stay exactly symmetric.
        let root = weight.sqrt();
        combine(&mut self.downdate, q, |_, q| root * q);
        self.waiting = true;
    }

    /// Become a copy of a matrix of the same size.
    pub fn copy_from(&mut self, other: &Self) {
        self.blocks.copy_from_slice(&other.blocks);
        self.downdate.copy_from_slice(&other.downdate);
        self.waiting = other.waiting;
    }

    /// A copy of the packed lower triangle, up to date.
    pub fn triangle(&self) -> Result<LaneTable> {
        let mut triangle = LaneTable::triangles(self.dim, 1)?;
        with_four!(|lanes| {
            for (copy, (i, j)) in triangle.column_mut(0).zip(lower(self.dim)) {
                *copy = self.blocks[place(i, j)];
                if self.waiting {
                    let (left, right) = (-self.downdate[i], self.downdate[j]);
                    *copy = lanes.splat(left).fma(lanes.splat(right), lanes.splat(*copy)).largest();
                }
            }
        });
        Ok(triangle)
    }

    /// Overwrite it with a packed lower triangle.
    pub fn set_triangle(&mut self, triangle: &[f64]) {
        for (&entry, (i, j)) in triangle.iter().zip(lower(self.dim)) {
            self.blocks[place(i, j)] = entry;
            if i / 4 == j / 4 {
                self.blocks[place(j, i)] = entry;
            }
        }
        self.waiting = false;
    }
}

/// The rows and columns of a packed lower triangle.
fn lower(dim: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..dim).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

#[inline(always)]
fn place(row: usize, column: usize) -> usize {
    16 * (size(row / 4) + column / 4) + 4 * (row % 4) + column % 4
}

/// One pass, which first makes the downdate if `APPLY`. A block also serves as its mirror image.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "each index serves several arrays")]
fn sweep<L: Lanes<Cell = BlockRow>, const APPLY: bool>(
    lanes: L,
    mut blocks: &mut [Block],
    v: &[BlockRow],
    operand: &[BlockRow],
    product: &mut [BlockRow],
) {
    let (v, product) = (&v[..operand.len()], &mut product[..operand.len()]);
    for i in 0..operand.len() {
        let panel = blocks.split_off_mut(..i + 1).expect("the panel is in the matrix");
        let [mut own, mut factors, mut sums] = [[lanes.zero(); 4]; 3];
        for r in 0..4 {
            (own[r], factors[r]) = (lanes.splat(operand[i][r]), -lanes.splat(v[i][r]));
        }
        for j in 0..i {
            let (v_j, operand_j) = (lanes.load(&v[j]), lanes.load(&operand[j]));
            let mut mirrored = lanes.load(&product[j]);
            for r in 0..4 {
                let row = downdated::<L, APPLY>(lanes, &mut panel[j][r], factors[r], v_j);
                sums[r] = row.fma(operand_j, sums[r]);
                mirrored = row.fma(own[r], mirrored);
            }
            lanes.store(&mut product[j], mirrored);
        }
        let (v_i, mut total) = (lanes.load(&v[i]), lanes.zero());
        for r in 0..4 {
            total =
                downdated::<L, APPLY>(lanes, &mut panel[i][r], factors[r], v_i).fma(own[r], total);
        }
        let ([a, b], [c, d]) = (sums[0].sums(sums[1]), sums[2].sums(sums[3]));
        lanes.store(&mut product[i], total + lanes.load(&[a, b, c, d]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_and_downdates_are_exact_on_whole_numbers() {
        for dim in 1..14 {
            let (mut matrix, mut q) =
                (Blocked::new(dim, 3.0).unwrap(), Blocked::vector(dim).unwrap());
            let g: Vec<f64> = (1..=dim).map(|i| i as f64).collect();
            matrix.multiply(&g, &mut q);
            matrix.downdate(4.0, &q);
            let entry = |i: usize, j: usize| 3.0 * f64::from(i == j) - 36.0 * g[i] * g[j];
            let triangle: Vec<f64> = matrix.triangle().unwrap().column(0).collect();
            assert!(lower(dim).map(|(i, j)| entry(i, j)).eq(triangle.iter().copied()));

            let mut loaded = Blocked::new(dim, 0.0).unwrap();
            loaded.set_triangle(&triangle);
            for matrix in [&mut matrix, &mut loaded] {
                matrix.multiply(&vec![1.0; dim], &mut q);
                assert!((0..dim).all(|i| q[i] == (0..dim).map(|j| entry(i, j)).sum::<f64>()));
            }
        }
    }
}
