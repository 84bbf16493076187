//! A rule for a still target, mixed with gradient steps of many constant sizes.
//!
//! The weights are ML-Poly's, on sums that fade. Gradients are at most 1 long.

mod delay_bias;
mod mean_square;

use delay_bias::DelayBias;
use mean_square::MeanSquare;

use crate::domains::Shape;
use crate::error::Result;
use crate::experts::mixture::add_points;
use crate::experts::points::{restore_point, restore_points, starting_points};
use crate::experts::pool::Family;
use crate::experts::round::Round;
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::lanes::One;
use crate::kernels::vector::{combine, dot};
use crate::kernels::{LaneTable, Lanes, PerLane, Vector, each_group};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer};

/// Each size of step has a plain expert, and one that is also drawn toward the action.
const SIZES: usize = 8;
const LANES: usize = 2 * SIZES;
/// A typical step crosses the domain in m rounds. This is the least m, and each next is 4 times it.
const FIRST_CROSSING: f64 = 8.0;
/// A drawn expert goes this power of `FIRST_CROSSING / m` of the way to the action.
const PULL: f64 = 0.7;
/// A score fades over this many rounds and m more, or over `STILL_WINDOW`.
const WINDOW: f64 = 256.0;
const STILL_WINDOW: f64 = 1024.0;
/// Luck would give each step some weight, so the still rule starts ahead, and counts for several.
const HEAD_START: f64 = -0.25;
const STILL_HEAD_START: f64 = 1.0;
const STILL_PRIOR: f64 = 4.0;
/// The still rule always has this much, so the weights never sum to 0.
const LEAST_WEIGHT: f64 = 1e-3;
/// Each round adds this to the squares, so that gains of rounding's size earn nothing.
const LEAST_SQUARE: f64 = 1e-12;
/// Adding and then taking this away rounds to 0 whatever would fade into a subnormal number.
const TINY: f64 = 1e-100;

/// How an expert has done against the action: fading sums of its gains, and of their squares.
#[derive(Clone, Copy, Debug, Default)]
struct Score<V> {
    gains: V,
    squares: V,
}

impl<V: Vector> Score<V> {
    #[inline(always)]
    fn add<L: Lanes<V = V>>(&mut self, lanes: L, gain: V, kept: V) {
        self.gains = self.gains.fma(kept, gain) + TINY - TINY;
        self.squares = self.squares.fma(kept, gain.fma(gain, lanes.splat(LEAST_SQUARE)));
    }

    /// `head_start` is in standard deviations of the sum.
    #[inline(always)]
    fn weight<L: Lanes<V = V>>(self, lanes: L, head_start: f64) -> V {
        let lead = self.squares.sqrt().fma(lanes.splat(head_start), self.gains);
        lead.max(lanes.zero()) / self.squares.max(lanes.splat(LEAST_SQUARE))
    }
}

#[derive(Clone, Debug)]
pub struct Tracking<R> {
    shape: Shape,
    mean_square: MeanSquare,
    /// Events too rare for that mean to remember have proved real, so G sizes the steps.
    has_rare_events: bool,
    /// What the last gradient was multiplied by, to be of the usual size.
    per_rms: f64,
    delay_bias: DelayBias,
    points: LaneTable,
    /// For each lane: its step, its pull, the share of its score that a round keeps, and that score.
    steps: PerLane,
    pulls: PerLane,
    kept: PerLane,
    gains: PerLane,
    squares: PerLane,
    still: R,
    still_point: Vec<f64>,
    still_score: Score<f64>,
    spare: Vec<f64>,
}

impl<R> Tracking<R> {
    /// The vectors that it holds.
    pub const VECTORS: usize = LANES + 2;

    /// Mix `still`, which plays in `shape` too, with steps that begin at `start`.
    pub fn new(shape: &Shape, start: &[f64], still: R) -> Result<Self> {
        let [mut steps, mut pulls, mut kept, gains, squares] = [PerLane::filled(0.0); 5];
        for lane in 0..LANES {
            let ratio = (1u64 << (2 * (lane % SIZES))) as f64;
            let crossing = FIRST_CROSSING * ratio;
            steps[lane] = shape.diameter() / crossing;
            pulls[lane] = if lane < SIZES { 0.0 } else { ratio.powf(-PULL) };
            kept[lane] = 1.0 - 1.0 / (WINDOW + crossing);
        }
        Ok(Self {
            shape: shape.clone(),
            mean_square: MeanSquare::default(),
            has_rare_events: false,
            per_rms: 1.0,
            delay_bias: DelayBias::default(),
            points: starting_points(shape, start, LANES)?,
            steps,
            pulls,
            kept,
            gains,
            squares,
            still,
            still_point: copied(start)?,
            still_score: Score::default(),
            spare: zeros(start.len())?,
        })
    }

    #[inline(always)]
    fn still_weight(&self) -> f64 {
        STILL_PRIOR * self.still_score.weight(One, STILL_HEAD_START) + LEAST_WEIGHT
    }

    fn step_weight(&self, lane: usize) -> f64 {
        Score { gains: self.gains[lane], squares: self.squares[lane] }.weight(One, HEAD_START)
    }

    /// Take from each expert what it gained only by moving while the last gradient waited.
    #[cold]
    fn discount_lateness(&mut self, round: &Round) {
        let (per_rms, along) = (self.per_rms, |point| dot(point, round.gradient));
        let still_speed = (along(&self.still_point) - along(&self.spare)).max(0.0) * per_rms;
        let squared = round.squared * per_rms * per_rms;
        let mut total = self.still_weight();
        let mut speed = total * still_speed;
        for lane in 0..LANES {
            let weight = self.step_weight(lane);
            total += weight;
            speed += weight * self.steps[lane] * squared;
        }
        let (lateness, steps) = self.delay_bias.admit(speed / total);
        let across = self.shape.diameter() * round.length * per_rms;
        let correct = |gains: &mut f64, squares: &mut f64, speed: f64| {
            let change = lateness - (steps * speed).min(across);
            *gains += change;
            *squares += change * change;
        };
        correct(&mut self.still_score.gains, &mut self.still_score.squares, still_speed);
        for lane in 0..LANES {
            correct(&mut self.gains[lane], &mut self.squares[lane], self.steps[lane] * squared);
        }
    }

    /// Join the still rule, which has just started again.
    #[cold]
    fn start_again(&mut self, next: &mut [f64]) {
        std::mem::swap(&mut self.still_point, &mut self.spare);
        for lane in 0..LANES {
            self.points.column_mut(lane).zip(&self.still_point).for_each(|(y, x)| *y = *x);
        }
        [self.gains, self.squares] = [PerLane::filled(0.0); 2];
        (self.still_score, self.has_rare_events) = (Score::default(), true);
        (self.delay_bias, self.per_rms) = (DelayBias::default(), 0.0);
        next.copy_from_slice(&self.still_point);
    }

    /// Judge and move a group of experts. Add their weighted points to `sum`, and return their weight.
    #[inline(always)]
    fn descend<L: Lanes>(&mut self, lanes: L, round: &Round, per_rms: f64, sum: &mut [f64]) -> f64 {
        let (step, pull) = (lanes.read(&self.steps) * -per_rms, lanes.read(&self.pulls));
        let points = lanes.rows_mut(&mut self.points, sum.len());
        let [mut gain, mut squares] = [lanes.zero(); 2];
        for ((cell, &x), &g) in points.iter_mut().zip(round.point).zip(round.gradient) {
            let (y, g) = (lanes.load(cell), lanes.splat(g));
            let gap = lanes.splat(x) - y;
            gain = gap.fma(g, gain);
            let moved = pull.fma(gap, step.fma(g, y)) + TINY - TINY;
            squares = moved.fma(moved, squares);
            lanes.store(cell, moved);
        }
        let mut score =
            Score { gains: lanes.read(&self.gains), squares: lanes.read(&self.squares) };
        score.add(lanes, gain * per_rms, lanes.read(&self.kept));
        let weight = score.weight(lanes, HEAD_START);
        lanes.write(&mut self.gains, score.gains);
        lanes.write(&mut self.squares, score.squares);
        self.shape.clamp_lanes(lanes, points, squares);
        add_points(lanes, [(weight, &self.points)], sum);
        weight.sum()
    }
}

impl<R: Rule + Clone> Rule for Tracking<R> {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        self.still.step(&Round { point: &self.still_point, ..*round }, &mut self.spare)?;
        if round.rise == f64::INFINITY {
            self.start_again(next);
            return Ok(());
        }
        let per_rms = if self.has_rare_events {
            1.0
        } else {
            1.0 / self.mean_square.admit(round.squared, round.rise)
        };
        self.per_rms = per_rms;
        if self.delay_bias.lateness != 0.0 {
            self.discount_lateness(round);
        }
        combine(&mut self.still_point, round.point, |y, x| x - y);
        let gain = dot(&self.still_point, round.gradient) * per_rms;
        std::mem::swap(&mut self.still_point, &mut self.spare);

        let mut total = 0.0;
        each_group!(self.points.groups(), |lanes| lanes.unrolled(
            next.len(),
            #[inline(always)]
            |dim| total += self.descend(lanes, &round.cut(dim), per_rms, &mut next[..dim])
        ));
        self.still_score.add(One, gain, 1.0 - 1.0 / STILL_WINDOW);
        let weight = self.still_weight();
        let per_total = 1.0 / (total + weight);
        combine(next, &self.still_point, |sum, y| (sum + weight * y) * per_total);
        Ok(())
    }

    fn add_lateness(&mut self, excess: f64) {
        self.delay_bias.lateness = excess * self.per_rms;
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&self.has_rare_events)?;
        self.mean_square.save(out)?;
        self.delay_bias.save(out)?;
        out.table(&self.points)?;
        out.numbers(&self.gains[..LANES])?;
        out.numbers(&self.squares[..LANES])?;
        out.numbers(&[self.still_score.gains, self.still_score.squares])?;
        out.numbers(&self.still_point)?;
        self.still.save(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.has_rare_events = input.take()?;
        self.mean_square.restore(input)?;
        self.delay_bias.restore(input)?;
        restore_points(input, &self.shape, &mut self.points)?;
        input.numbers(&mut self.gains[..LANES], -1e12..=1e12)?;
        input.numbers(&mut self.squares[..LANES], 0.0..=1e12)?;
        self.still_score.gains = input.number(-1e12..=1e12)?;
        self.still_score.squares = input.number(0.0..=1e12)?;
        restore_point(input, &self.shape, &mut self.still_point)?;
        self.still.restore(input)
    }

    fn each_family(&self, visit: &mut dyn FnMut(Family)) {
        let mut rates = 0;
        self.still.each_family(&mut |family| rates = family.experts);
        let [plain, drawn]: [f64; 2] =
            [0..SIZES, SIZES..LANES].map(|lanes| lanes.map(|lane| self.step_weight(lane)).sum());
        let still = self.still_weight();
        for (name, experts, weight) in
            [("still", rates, still), ("plain", SIZES, plain), ("drawn", SIZES, drawn)]
        {
            visit(Family { name, experts, weight: weight / (still + plain + drawn) });
        }
    }
}
