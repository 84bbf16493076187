//! Projection onto the shape's box or simplex from the entries of P, for all lanes at once.
//!
//! The nearest point to `z` is `z + P f`, where the force `f` pushes inwards from the walls that the
//! point touches and is 0 elsewhere. This is Lawson and Hanson's method for `f`, taking in all crossed
//! walls together. The lanes share one list of faces, and each masks those that it does not hold.

use std::array::from_fn;

use crate::domains::euclidean::between;
use crate::kernels::triangle::size;
use crate::kernels::{Lanes, Mask, Vector};

/// A wall that is crossed by less than this is left to the final clamp.
const ROUNDING: f64 = 1e-17;
/// Each pass gains distance, so a lane that fails to this often is circling on rounding errors.
const PATIENCE: f64 = 4.0;
/// A result beyond this can only come from an indefinite matrix.
const ABSURD: f64 = 1e100;
const VECTORS: usize = 6;

/// The cells of workspace that [`project`] needs.
pub fn cells(dim: f64) -> f64 {
    dim * VECTORS as f64 + (dim + 1.0) * (dim + 2.0) / 2.0
}

/// The least and the greatest value of each coordinate.
pub trait Walls: Copy {
    fn of(self, coordinate: usize) -> (f64, f64);
}

/// A centred box, by half of each side.
#[derive(Clone, Copy)]
pub struct Sides<'a>(pub &'a [f64]);

/// A simplex, whose sum P keeps.
#[derive(Clone, Copy)]
pub struct Floors;

impl Walls for Sides<'_> {
    #[inline(always)]
    fn of(self, coordinate: usize) -> (f64, f64) {
        (-self.0[coordinate], self.0[coordinate])
    }
}

impl Walls for Floors {
    #[inline(always)]
    fn of(self, _: usize) -> (f64, f64) {
        (0.0, ABSURD)
    }
}

#[inline(always)]
pub fn project<L: Lanes>(
    lanes: L,
    walls: impl Walls,
    matrix: &[L::Cell],
    points: &mut [L::Cell],
    mut work: &mut [L::Cell],
    faces: &mut [usize],
) {
    let dim = points.len();
    let [nearest, sides, forces, gaps, wanted, pivots]: [_; VECTORS] = from_fn(
        #[inline(always)]
        |_| work.split_off_mut(..dim).expect("the workspace has room"),
    );
    lanes.copy(nearest, points);
    for (side, force) in sides.iter_mut().zip(forces.iter_mut()) {
        lanes.store(side, lanes.zero());
        lanes.store(force, lanes.zero());
    }
    let mut set = ActiveSet {
        lanes,
        matrix,
        points,
        nearest,
        sides,
        forces,
        gaps,
        wanted,
        pivots,
        factor: work,
    };

    let (mut farthest, mut failures) = (lanes.splat(-1.0), lanes.zero());
    for _ in 0..10 * dim + 10 {
        let Some(count) = set.take_crossed(walls, failures.below(lanes.splat(PATIENCE)), faces)
        else {
            break;
        };
        let faces = &faces[..count];
        // Each step that falls short lets go of a face.
        for _ in 0..=count {
            set.solve(faces);
            if set.advance(faces) {
                break;
            }
        }
        let distance = set.push(faces);
        let gained = distance.above(farthest);
        (farthest, failures) =
            (gained.pick(distance, farthest), gained.pick(failures, failures + 1.0));
    }

    for (i, point) in points.iter_mut().enumerate() {
        let (low, high) = splat_walls(lanes, walls, i);
        let (x, side) = (lanes.load(&nearest[i]), lanes.load(&sides[i]));
        let x = x.abs().below(lanes.splat(ABSURD)).pick(x, lanes.load(point));
        let x = side.above(lanes.zero()).pick(low, side.below(lanes.zero()).pick(high, x));
        lanes.store(point, between(x, low, high));
    }
}

#[inline(always)]
fn splat_walls<L: Lanes>(lanes: L, walls: impl Walls, coordinate: usize) -> (L::V, L::V) {
    let (low, high) = walls.of(coordinate);
    (lanes.splat(low), lanes.splat(high))
}

struct ActiveSet<'a, L: Lanes> {
    lanes: L,
    matrix: &'a [L::Cell],
    /// `z`. This and the next three are indexed by coordinate.
    points: &'a [L::Cell],
    /// `z + P f`.
    nearest: &'a mut [L::Cell],
    /// The sign that a force may have: 1 at a lower wall, -1 at an upper one, and 0 if none is held.
    sides: &'a mut [L::Cell],
    forces: &'a mut [L::Cell],
    /// The way from `z` to the wall. This and the rest are indexed by face.
    gaps: &'a mut [L::Cell],
    /// The forces that would close every gap.
    wanted: &'a mut [L::Cell],
    /// The inverses of the pivots. A zero masks the face.
    pivots: &'a mut [L::Cell],
    factor: &'a mut [L::Cell],
}

impl<L: Lanes> ActiveSet<'_, L> {
    /// Hold the walls that open lanes have crossed. If there are any, list and count all held faces.
    #[inline(always)]
    fn take_crossed(
        &mut self,
        walls: impl Walls,
        open: <L::V as Vector>::Mask,
        faces: &mut [usize],
    ) -> Option<usize> {
        let (lanes, zero, one) = (self.lanes, self.lanes.zero(), self.lanes.splat(1.0));
        let (mut count, mut crossed) = (0, zero.above(zero));
        for (i, cell) in self.sides.iter_mut().enumerate() {
            let (low, high) = splat_walls(lanes, walls, i);
            let (x, side) = (lanes.load(&self.nearest[i]), lanes.load(cell));
            let free = open & side.abs().below(one);
            let (under, over) = (free & x.below(low - ROUNDING), free & x.above(high + ROUNDING));
            let side = under.pick(one, over.pick(-one, side));
            lanes.store(cell, side);
            crossed = crossed | under | over;
            lanes.store(
                &mut self.gaps[count],
                side.below(zero).pick(high, low) - lanes.load(&self.points[i]),
            );
            faces[count] = i;
            count += usize::from(side.abs().above(zero).any());
        }
        crossed.any().then_some(count)
    }

    /// Solve `P wanted = gaps` on the held faces by `L D L'`, with the gaps as a last row of P.
    #[inline(always)]
    fn solve(&mut self, faces: &[usize]) {
        let (lanes, zero, count) = (self.lanes, self.lanes.zero(), faces.len());
        for (i, &face) in faces.iter().enumerate() {
            let source = &self.matrix[size(face)..];
            for (entry, &other) in self.factor[size(i)..size(i + 1)].iter_mut().zip(faces) {
                lanes.store(entry, lanes.load(&source[other]));
            }
        }
        lanes.copy(&mut self.factor[size(count)..][..count], self.gaps);

        // Rows hold L D until their turn comes, and L afterwards.
        for (j, &face) in faces.iter().enumerate() {
            let (row, mut below) = self.factor[size(j)..size(count + 1)].split_at_mut(j + 1);
            let original = lanes.load(&row[j]);
            let row = &mut row[..j];
            let mut pivot = original;
            for (entry, inverse) in row.iter_mut().zip(self.pivots.iter()) {
                let ratio = lanes.load(entry) * lanes.load(inverse);
                pivot = (-ratio).fma(lanes.load(entry), pivot);
                lanes.store(entry, ratio);
            }
            let held = lanes.load(&self.sides[face]).abs().above(zero);
            let sound = pivot.above(
                original.abs().fma(lanes.splat(f64::EPSILON), lanes.splat(f64::MIN_POSITIVE)),
            );
            lanes.store(&mut self.pivots[j], (held & sound).pick(lanes.splat(1.0) / pivot, zero));

            let mut top = j + 1;
            while top + 4 <= count + 1 {
                eliminate::<L, 4>(lanes, row, &mut below, top);
                top += 4;
            }
            match count + 1 - top {
                3 => eliminate::<L, 3>(lanes, row, &mut below, top),
                2 => eliminate::<L, 2>(lanes, row, &mut below, top),
                1 => eliminate::<L, 1>(lanes, row, &mut below, top),
                _ => {}
            }
        }

        let wanted = &mut self.wanted[..count];
        for ((force, gap), inverse) in
            wanted.iter_mut().zip(&self.factor[size(count)..]).zip(self.pivots.iter())
        {
            lanes.store(force, lanes.load(gap) * lanes.load(inverse));
        }
        for j in (1..count).rev() {
            let force = lanes.load(&wanted[j]);
            lanes.add_scaled(&mut wanted[..j], -force, &self.factor[size(j)..]);
        }
    }

    /// Move the forces towards those wanted until one would pull, and let go of its wall.
    ///
    /// Returns whether every lane went the whole way.
    #[inline(always)]
    fn advance(&mut self, faces: &[usize]) -> bool {
        let (lanes, zero, never) = (self.lanes, self.lanes.zero(), self.lanes.splat(2.0));
        let mut pulls = zero.above(zero);
        for (&face, wanted) in faces.iter().zip(self.wanted.iter()) {
            pulls = pulls | (lanes.load(wanted) * lanes.load(&self.sides[face])).below(zero);
        }
        if !pulls.any() {
            for (&face, wanted) in faces.iter().zip(self.wanted.iter()) {
                lanes.store(&mut self.forces[face], lanes.load(wanted));
            }
            return true;
        }

        let (limits, mut step) = (&mut *self.pivots, lanes.splat(1.0));
        for ((&face, wanted), cell) in faces.iter().zip(self.wanted.iter()).zip(limits.iter_mut()) {
            let (force, wanted) = (lanes.load(&self.forces[face]), lanes.load(wanted));
            let limit = (wanted * lanes.load(&self.sides[face]))
                .below(zero)
                .pick(force / (force - wanted), never);
            lanes.store(cell, limit);
            step = step.min(limit);
        }
        for ((&face, wanted), limit) in faces.iter().zip(self.wanted.iter()).zip(limits.iter()) {
            let (force, side) = (lanes.load(&self.forces[face]), lanes.load(&self.sides[face]));
            let kept = lanes.load(limit).above(step);
            lanes.store(
                &mut self.forces[face],
                kept.pick(step.fma(lanes.load(wanted) - force, force), zero),
            );
            lanes.store(&mut self.sides[face], kept.pick(side, zero));
        }
        false
    }

    /// Set `nearest = z + P f`, and return its squared distance from `z`.
    #[inline(always)]
    fn push(&mut self, faces: &[usize]) -> L::V {
        let lanes = self.lanes;
        lanes.copy(self.nearest, self.points);
        for (&face, force) in faces.iter().zip(self.wanted.iter()) {
            let force = lanes.load(force);
            let (before, after) = self.nearest.split_at_mut(face);
            lanes.add_scaled(before, force, &self.matrix[size(face)..]);
            let mut place = size(face) + face;
            for (offset, cell) in after.iter_mut().enumerate() {
                lanes.store(cell, force.fma(lanes.load(&self.matrix[place]), lanes.load(cell)));
                place += face + offset + 1;
            }
        }
        lanes.dot(&self.wanted[..faces.len()], self.gaps)
    }
}

/// Finish column `row.len()` of the `R` rows from `top` on, and take them off the front of `below`.
#[inline(always)]
fn eliminate<L: Lanes, const R: usize>(
    lanes: L,
    row: &[L::Cell],
    below: &mut &mut [L::Cell],
    top: usize,
) {
    let column = row.len();
    let rows: [_; R] = from_fn(
        #[inline(always)]
        |r| {
            &mut below.split_off_mut(..top + r + 1).expect("the row is in the triangle")
                [..column + 1]
        },
    );
    let mut sums: [_; R] = from_fn(
        #[inline(always)]
        |r| lanes.load(&rows[r][column]),
    );
    for (c, ratio) in row.iter().enumerate() {
        let ratio = -lanes.load(ratio);
        for r in 0..R {
            sums[r] = ratio.fma(lanes.load(&rows[r][c]), sums[r]);
        }
    }
    for r in 0..R {
        lanes.store(&mut rows[r][column], sums[r]);
    }
}
