//! AutoUFO of format 1, whose experts played in the domain itself, in one unit for all coordinates.

use super::header::Domain;
use crate::error::Result;
use crate::kernels::buffer::{filled, zeros};
use crate::kernels::triangle::size;
use crate::kernels::vector::distance;
use crate::state::reader::{Reader, ensure};
use crate::state::writer::Writer;

/// How a point of the old frame becomes one of the experts' ball: `(x / stretch - center) / unit`.
struct Move {
    stretch: Vec<f64>,
    center: f64,
    unit: f64,
    /// The domain's diameter in the old frame.
    diameter: f64,
}

impl Move {
    fn new(domain: &Domain) -> Result<Self> {
        let dim = domain.dim();
        let mut moved = Self { stretch: filled(dim, 1.0)?, center: 0.0, unit: 1.0, diameter: 1.0 };
        match domain {
            Domain::Ball { .. } => return Ok(moved),
            Domain::Box { lower, upper } => {
                let sides = || upper.iter().zip(lower).map(|(high, low)| high - low);
                let cube_size = (sides().filter(|&side| side > 0.0).count() as f64).sqrt();
                let size = distance(upper, lower).max(f64::MIN_POSITIVE);
                for (stretch, side) in moved.stretch.iter_mut().zip(sides()) {
                    *stretch = side / size * cube_size;
                }
            }
            Domain::Simplex { .. } => {
                moved.center = 1.0 / dim as f64;
                moved.diameter = if dim > 1 { std::f64::consts::SQRT_2 } else { 1.0 };
            }
        }
        let jung = moved.diameter * (dim as f64 / (2.0 * dim as f64 + 2.0)).sqrt();
        moved.unit = 2.0 * (1.06 * jung); // The diameter of the experts' ball.
        Ok(moved)
    }

    /// A point of the box's frame in the cube's. The old frame's rounding may dwarf a narrow side.
    fn in_cube(&self, point: &[f64]) -> Vec<f64> {
        let sides = self.stretch.iter().filter(|&&stretch| stretch > 0.0).count();
        let reach = 0.5 / (sides as f64).sqrt();
        let shrunk = |(x, &stretch): (&f64, &f64)| {
            if stretch > 0.0 { (x / stretch).clamp(-reach, reach) } else { 0.0 }
        };
        point.iter().zip(&self.stretch).map(shrunk).collect()
    }

    fn in_ball(&self, domain: &Domain, point: &[f64]) -> Vec<f64> {
        let point =
            if let Domain::Box { .. } = domain { self.in_cube(point) } else { point.to_vec() };
        point.iter().map(|x| (x - self.center) / self.unit).collect()
    }

    /// Rescale an inverse's rows and columns alike, to leave no coordinate freer than at first.
    fn inverse(&self, triangle: &mut [f64]) {
        let first_variance = (self.diameter / 4.0).powi(2);
        let factor = |(i, stretch): (usize, &f64)| {
            let most = (first_variance / triangle[size(i) + i].max(f64::MIN_POSITIVE)).sqrt();
            (1.0 / stretch).min(most.max(1.0)) / self.unit
        };
        let factors: Vec<f64> = self.stretch.iter().enumerate().map(factor).collect();
        for (i, row_factor) in factors.iter().enumerate() {
            for (entry, factor) in triangle[size(i)..][..=i].iter_mut().zip(&factors) {
                *entry = *entry * row_factor * factor;
            }
        }
    }

    /// Whether a gradient is as long in the new units as in the old.
    fn keeps_lengths(&self) -> bool {
        self.stretch.iter().all(|&stretch| stretch == 0.0 || (stretch - 1.0).abs() < 1e-9)
    }

    /// How much longer the gradients that built this inverse are in the new units, or 0 if none did.
    fn lengthening(&self, triangle: &[f64]) -> f64 {
        let first_variance = (self.diameter / 4.0).powi(2);
        let (mut old, mut new) = (0.0, 0.0);
        for (i, stretch) in self.stretch.iter().enumerate() {
            // A coordinate's variance shrinks as its squared gradients add up.
            let squares = first_variance / triangle[size(i) + i].max(1e-100) - 1.0;
            if squares > 1e-9 {
                old += squares;
                new += squares * stretch * stretch;
            }
        }
        if old > 0.0 { (new / old).sqrt() } else { 0.0 }
    }
}

/// The inverse of the highest rate, from a reader that is at the number of rates.
fn first_inverse(mut input: Reader, dim: usize) -> Result<Vec<f64>> {
    let (rates, _highest) = rates(&mut input)?;
    numbers(&mut input, rates * (3 + 2 * dim))?;
    numbers(&mut input, size(dim))
}

/// The number of rates, and the highest.
fn rates(input: &mut Reader) -> Result<(usize, f64)> {
    let (count, highest) = input.take()?;
    ensure((1..=24).contains(&count), "the number of rates is out of range")?;
    Ok((count, highest))
}

fn numbers(input: &mut Reader, count: usize) -> Result<Vec<f64>> {
    input.could_fill(count as f64)?;
    let mut values = zeros(count)?;
    input.numbers(&mut values, f64::MIN..=f64::MAX).map(|()| values)
}

/// The `newton` that gives a learner the experts that it had: `None` gave none above 256 dimensions.
pub fn newton_argument(saved: Option<bool>, dim: usize) -> Option<bool> {
    saved.or((dim > 256).then_some(false))
}

/// Convert all that follows the settings, where `newton` is from [`newton_argument`].
pub fn upgrade(
    domain: &Domain,
    newton: Option<bool>,
    input: &mut Reader,
    out: &mut Writer,
) -> Result<()> {
    let (dim, has_newton) = (domain.dim(), newton != Some(false));
    out.put(&input.take::<[u64; 2]>()?)?;
    let point = numbers(input, dim)?;
    out.numbers(&point)?;
    out.numbers(&numbers(input, 2 + 2 * dim)?)?; // The certificate.

    let moved = Move::new(domain)?;
    if let Domain::Box { .. } = domain {
        out.numbers(&moved.in_cube(&point))?;
    }
    // A lull was shallower than it now has to be, so none is carried over, and G is settled.
    let ([rounds, _breaches, _lull], [bound, level, _, _]): ([u64; 3], [f64; 4]) = input.take()?;
    let factor = if moved.keeps_lengths() {
        1.0
    } else if has_newton {
        moved.lengthening(&first_inverse(input.clone(), dim)?)
    } else {
        0.0 // G is found afresh.
    };
    let [bound, level] = [bound, level].map(|length| (length * factor).clamp(0.0, 1e300));
    out.put(&([rounds, 0, 0], [bound; 3], [level, 0.0, 0.0]))?;
    if !matches!(domain, Domain::Ball { .. }) {
        out.numbers(&moved.in_ball(domain, &point))?;
    }

    let (rates, highest) = rates(input)?;
    out.put(&(rates, highest))?;
    let weights_and_points = |points, input: &mut Reader, out: &mut Writer| {
        out.numbers(&numbers(input, rates)?)?;
        (0..points).try_for_each(|_| out.numbers(&moved.in_ball(domain, &numbers(input, dim)?)))
    };
    weights_and_points(rates, input, out)?;
    let curvatures = numbers(input, rates)?;
    for curvature in &curvatures {
        out.put(&(curvature * moved.unit * moved.unit))?;
    }
    if has_newton {
        weights_and_points(rates, input, out)?;
        // A strong expert's curvature has grown by the trace of what its rate's matrix has.
        let first = (4.0 / moved.diameter).powi(2);
        let trace = |rung: usize| (curvatures[rung] - first).max(0.0) * moved.unit * moved.unit;
        // Of the matrices, the one whose rate is nearest to the shared one's is kept.
        let kept = ((highest / 8.0).log(4.0).round() as usize).min(rates - 1);
        (0..rates).chain([kept]).try_for_each(|rung| out.put(&trace(rung)))?;
        for rung in 0..rates {
            let mut triangle = numbers(input, size(dim))?;
            if rung == kept {
                moved.inverse(&mut triangle);
                out.numbers(&triangle)?;
            }
        }
    }
    weights_and_points(1, input, out)?;
    out.raw(input.rest())
}
