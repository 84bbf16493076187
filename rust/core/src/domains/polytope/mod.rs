//! A box under linear constraints.

mod constraints;
mod solver;

pub use constraints::LinearRows;
use constraints::{AT_MOST, Constraints, EMPTY, EQUAL};

use super::convex_set::{ConvexSet, slack};
use super::cuboid::Cuboid;
use super::hull::{Hull, Size};
use super::metric::binary_unit;
use crate::error::{Error, Result, require};
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::vector::{assign, combine, distance, dot, norm};
use crate::kinds::{Arguments, Kind, Named};

/// From this many diameters away, a point's last digits are a fair part of the whole set.
const FAR: f64 = 1e12;
/// A linear programme for each wall finds the least box around the set, if they are about this much
/// work in all. That is at most a few seconds, on dense and degenerate rows.
const WALL_WORK: f64 = 2e8;
/// Sizes are rounded up by this factor, which also keeps them off the powers of two that choose
/// a frame's unit, where another machine's rounding could choose another.
const ROUND_UP: f64 = 1.0 + 1e-9;

/// The points of a box that meet linear inequalities and equalities.
#[derive(Clone, Debug)]
pub struct Polytope {
    at_most: LinearRows,
    equal: LinearRows,
    constraints: Constraints,
    hull: Hull,
    /// Orthonormal directions in which the equalities allow no move.
    normals: Vec<f64>,
    center: Vec<f64>,
    size: Size,
}

impl Polytope {
    /// The points of `bounds` at which one set of rows is at most its bounds, and another equal.
    pub fn new(bounds: Cuboid, at_most: LinearRows, equal: LinearRows) -> Result<Self> {
        let constraints = Constraints::new(&bounds, &at_most, &equal)?;
        let (hull, mut center) = (Hull::new(&bounds)?, zeros(bounds.dim())?);
        // The point nearest the origin has the least rounding, so it is the strictest test.
        constraints.project(&mut center, None, |_| ()).map_err(|error| match error {
            Error::Invalid(_) => Error::invalid(EMPTY),
            other => other,
        })?;
        let (normals, size) = (Vec::new(), Size::default());
        let mut set = Self { at_most, equal, constraints, hull, normals, center, size };
        set.shrink_hull()?;
        set.constraints.measure_terms(&set.hull);

        let mut middle = copied(&set.hull.lower)?;
        combine(&mut middle, &set.hull.upper, f64::midpoint);
        set.constraints.project(&mut middle, None, |_| ())?;
        set.center = middle;
        let Size { radius, diameter } = set.hull.size(&set.center, |slope| set.least(slope))?;
        set.size = Size { radius: ROUND_UP * radius, diameter: ROUND_UP * diameter };
        // A vast box can hide a broken row in its rounding, until the hull has shrunk.
        require!(
            set.contains(&set.center)?,
            "the domain is empty, or so thin that rounding hides its points"
        );
        set.find_normals()?;
        Ok(set)
    }

    /// Steps are sized by the diameter, so a box that is far too wide must not set it.
    fn shrink_hull(&mut self) -> Result<()> {
        let (dim, count) = (self.dim() as f64, self.constraints.count() as f64);
        let rank = count.min(dim);
        let is_affordable = dim * rank * dim * (rank * rank + count + 100.0) <= WALL_WORK;
        loop {
            let before = self.hull.diagonal();
            self.constraints.cut(&mut self.hull)?;
            if is_affordable {
                self.move_walls_in()?;
            }
            // Each bound has the rounding of the box that it was found in.
            if self.hull.diagonal() >= before / 1e3 {
                return Ok(());
            }
        }
    }

    fn move_walls_in(&mut self) -> Result<()> {
        let mut slope = zeros(self.dim())?;
        // A wall that a known point touches cannot move.
        let (mut lowest, mut highest) = (copied(&self.center)?, copied(&self.center)?);
        for (i, sign) in (0..self.dim()).flat_map(|i| [(i, 1.0), (i, -1.0)]) {
            let (low, high) = (self.hull.lower[i], self.hull.upper[i]);
            if if sign > 0.0 { lowest[i] <= low } else { highest[i] >= high } {
                continue;
            }
            slope[i] = sign;
            let (least, point) = self.minimize(&slope)?;
            slope[i] = 0.0;
            let wall = if sign > 0.0 { &mut self.hull.lower[i] } else { &mut self.hull.upper[i] };
            *wall = (sign * least).clamp(low, high);
            combine(&mut lowest, &point, f64::min);
            combine(&mut highest, &point, f64::max);
        }
        Ok(())
    }

    fn find_normals(&mut self) -> Result<()> {
        let mut normal = zeros(self.dim())?;
        for j in 0..self.constraints.equalities {
            normal.copy_from_slice(self.constraints.row(j));
            let whole = self.drop_normal_part(&mut normal);
            let length = norm(&normal);
            // What is left of a redundant row is rounding, and points anywhere.
            if length > 1e-7 * whole {
                self.normals.extend(normal.iter().map(|entry| entry / length));
            }
        }
        Ok(())
    }

    /// Returns the length that the vector had in the coordinates that can move.
    fn drop_normal_part(&self, vector: &mut [f64]) -> f64 {
        self.constraints.walls.make_tangent(vector);
        let length = norm(vector);
        // A second pass takes out the rounding of the first.
        for normal in [(); 2].iter().flat_map(|()| self.normals.chunks(self.dim())) {
            let share = dot(vector, normal);
            combine(vector, normal, |entry, normal| entry - share * normal);
        }
        length
    }

    /// A linear programme: a lower bound on `slope . u`, and the lowest point found.
    ///
    /// Ever longer projected steps reach a lowest point, and stay there. Each step's multipliers
    /// prove a bound by duality, and that of a step which does not move is exact.
    fn minimize(&self, slope: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (unit, diagonal) = (binary_unit(slope), self.hull.diagonal());
        let (mut point, mut next) = (copied(&self.center)?, zeros(self.dim())?);
        let (mut costs, mut best) = (zeros(self.dim())?, self.hull.least(slope));
        // The box may be far wider than the set, whose own size shows in its bounds.
        let bounds = self.constraints.bounds.iter();
        let scale = bounds.fold(norm(&point), |scale, bound| bound.abs().max(scale));
        let mut step = 16.0 * if scale > 0.0 { scale.min(diagonal) } else { diagonal };
        while step > 0.0 && step <= (16.0 * FAR * diagonal).min(1e300) {
            assign(&mut next, &point, slope, |x, slope| x - step * (slope / unit));
            let bound = self.constraints.project(&mut next, Some((&point, 1.0)), |multipliers| {
                costs.copy_from_slice(slope);
                let mut paid = 0.0;
                for (j, multiplier) in multipliers.iter().enumerate() {
                    let price = multiplier / step * unit;
                    combine(&mut costs, self.constraints.row(j), |cost, a| cost + price * a);
                    paid += price * self.constraints.bounds[j];
                }
                self.hull.least(&costs) - paid
            });
            let Ok(bound) = bound else { break }; // The bounds so far hold all the same.
            best = best.max(bound);
            std::mem::swap(&mut point, &mut next);
            if distance(&point, &next) <= 64.0 * f64::EPSILON * step {
                break;
            }
            step *= 64.0;
        }
        Ok((best, point))
    }

    fn project_from(&self, x: &mut [f64], near: Option<(&[f64], f64)>) -> Result<()> {
        if self.size.diameter == 0.0 {
            x.copy_from_slice(&self.center);
            return Ok(());
        }
        let farthest = (FAR * self.size.diameter).min(1e300);
        let gap = x.iter().zip(&self.center).fold(0.0, |gap, (x, c)| (x - c).abs().max(gap));
        if gap > farthest {
            combine(x, &self.center, |x, center| center + (x - center) / gap * farthest);
        }
        self.constraints.project(x, near, |_| ())
    }
}

impl Kind for Polytope {
    const NAME: &str = "Polytope";
    const VERSION: u32 = 1;

    /// If both corners are scalars, a matrix can give the dimension.
    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        let matrices = [given.array(AT_MOST[0])?, given.array(EQUAL[0])?];
        let columns = matrices.iter().flatten().filter_map(|matrix| matrix.shape.last());
        let bounds = Cuboid::read(given, columns.copied().find(|&columns| columns > 0))?;
        let rows = |names| LinearRows::read(given, names, bounds.dim());
        let (at_most, equal) = (rows(AT_MOST)?, rows(EQUAL)?);
        Self::new(bounds, at_most, equal)
    }

    fn arguments(&self) -> Named<'_> {
        let mut named = self.constraints.walls.arguments();
        named.extend(self.at_most.arguments(AT_MOST, self.dim()));
        named.extend(self.equal.arguments(EQUAL, self.dim()));
        named
    }
}

impl ConvexSet for Polytope {
    fn dim(&self) -> usize {
        self.center.len()
    }

    fn center(&self) -> Result<Vec<f64>> {
        copied(&self.center)
    }

    fn radius(&self) -> f64 {
        self.size.radius
    }

    fn project(&self, x: &mut [f64]) -> Result<()> {
        self.project_from(x, None)
    }

    fn project_near(&self, x: &mut [f64], near: &[f64], unit: f64) -> Result<()> {
        self.project_from(x, Some((near, unit)))
    }

    fn footprint(&self) -> f64 {
        ((2 * self.constraints.count() + 5) * self.dim() + self.normals.len()) as f64
    }

    fn diameter(&self) -> f64 {
        self.size.diameter
    }

    fn contains(&self, x: &[f64]) -> Result<bool> {
        let room = slack(self.size.diameter, norm(x));
        let mut sides = x.iter().zip(self.constraints.walls.sides());
        Ok(sides.all(|(x, (low, high))| (low - room..=high + room).contains(x))
            && self.constraints.hold_at(x, room))
    }

    fn least(&self, slope: &[f64]) -> Result<f64> {
        Ok(self.minimize(slope)?.0)
    }

    fn make_tangent(&self, gradient: &mut [f64]) {
        let whole = self.drop_normal_part(gradient);
        if self.size.diameter == 0.0 || norm(gradient) <= 8.0 * f64::EPSILON * whole {
            gradient.fill(0.0);
        }
    }

    fn may_fail(&self) -> bool {
        false
    }
}
