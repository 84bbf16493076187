//! A rule on a ball, played on any domain inside it (Cutkosky and Orabona, COLT 2018).
//!
//! The rule proposes y, and the action is its projection x. Of the gradient g, the rule sees g',
//! which lacks any part that would push y further out. Then `|g'| <= |g|`, and
//! `g.(x - u) <= g'.(y - u)` for every u in the domain, so its bound for convex losses carries over.

use crate::domains::{Ball, Cuboid, Domain, Frame, Shape, Simplex};
use crate::error::Result;
use crate::experts::points::restore_point;
use crate::experts::pool::{Expert, Family};
use crate::experts::round::Round;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{assign, combine, dot, norm, norm_from};
use crate::learners::algorithm::{Setup, Space};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer};

/// A proposal within this fraction of the diameter of its projection differs only by rounding.
const ROUNDING: f64 = 1e-12;
/// A published rule's ball over the domain's own. Rules do badly in one that only just holds it.
const MARGIN: f64 = 1.5;

#[derive(Clone, Debug)]
pub struct OneProjection<R> {
    frame: Frame,
    center: Vec<f64>,
    /// The frame's length of one length in the ball.
    unit: f64,
    /// The square of the longest gap between a proposal and its projection that may be error.
    noise: f64,
    /// The proposal and the next one, in the ball.
    proposal: Vec<f64>,
    next: Vec<f64>,
    gradient: Vec<f64>,
    rule: R,
}

impl<R> OneProjection<R> {
    /// The vectors that it holds.
    pub const VECTORS: usize = 4;

    /// Wrap the rule that `build` makes for a first point of the ball. `radius` is in the frame.
    pub fn new(
        frame: &Frame,
        start: &[f64],
        radius: f64,
        build: impl FnOnce(&[f64]) -> Result<R>,
    ) -> Result<Self> {
        let (center, unit, dim) = (frame.center()?, radius / Shape::RADIUS, start.len());
        let mut proposal = zeros(dim)?;
        assign(&mut proposal, start, &center, |x, center| (x - center) / unit);
        Shape::ball(dim, 1.0).clamp(&mut proposal); // Only rounding can have left it outside.
        let (rule, next, gradient) = (build(&proposal)?, zeros(dim)?, zeros(dim)?);
        let rounding = ROUNDING * frame.diameter() + 4.0 * f64::EPSILON * norm(&center);
        let noise = (rounding + frame.domain().resolution() / frame.unit()).powi(2);
        Ok(Self { frame: frame.clone(), center, unit, noise, proposal, next, gradient, rule })
    }

    /// Write a point of the ball in the frame's units.
    fn place(&self, proposal: &[f64], point: &mut [f64]) {
        assign(point, proposal, &self.center, |y, center| center + self.unit * y);
    }
}

impl<R: Rule + Clone> Rule for OneProjection<R> {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let (unit, outwards, gradient) = (self.unit, &mut self.next[..], &mut self.gradient[..]);
        assign(outwards, &self.proposal, &self.center, |y, center| center + unit * y);
        combine(outwards, round.point, |y, x| y - x);
        // Rounding takes y off a flat domain's plane. If g' followed it there, the error would grow.
        self.frame.domain().make_tangent(outwards);
        gradient.copy_from_slice(round.gradient);
        self.frame.domain().make_tangent(gradient);
        let (along, squared) = (dot(gradient, outwards), dot(outwards, outwards));
        let is_outside = squared > self.noise;
        if along < 0.0 && is_outside {
            let share = along / squared;
            combine(gradient, outwards, |g, outwards| g - share * outwards);
            // A rule that has no unit would take the rounding that is left for a faint gradient.
            if norm(gradient) <= ROUNDING * along.abs() / squared.sqrt() {
                gradient.fill(0.0);
            }
        }

        let squared = dot(gradient, gradient);
        let (point, length) = (&self.proposal[..], norm_from(squared, gradient));
        let before = self.frame.domain().may_fail().then(|| self.rule.clone());
        self.rule.step(&Round { point, gradient, length, squared, ..*round }, &mut self.next)?;
        self.place(&self.next, next);
        if let Err(error) = self.frame.project_near(next, round.point) {
            before.into_iter().for_each(|before| self.rule = before);
            return Err(error);
        }
        std::mem::swap(&mut self.proposal, &mut self.next);
        if along < 0.0 && !is_outside {
            self.rule.add_cost(-along / unit); // The action cost that much more than the proposal.
        }
        Ok(())
    }

    fn add_lateness(&mut self, excess: f64) {
        self.rule.add_lateness(excess / self.unit);
    }

    fn dynamic_regret_bound(&self, path_length: f64) -> Result<Option<f64>> {
        Ok(self.rule.dynamic_regret_bound(path_length / self.unit)?.map(|bound| bound * self.unit))
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.proposal)?;
        self.rule.save(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        restore_point(input, &Shape::ball(self.center.len(), 1.0), &mut self.proposal)?;
        self.rule.restore(input)
    }

    fn experts(&self) -> Result<Vec<Expert>> {
        let mut experts = self.rule.experts()?;
        for expert in &mut experts {
            let proposal = std::mem::replace(&mut expert.point, zeros(self.center.len())?);
            self.place(&proposal, &mut expert.point);
            self.frame.project(&mut expert.point)?;
            expert.rate /= self.unit;
        }
        Ok(experts)
    }

    fn each_family(&self, visit: &mut dyn FnMut(Family)) {
        self.rule.each_family(visit);
    }
}

/// A rule on a [`Shape`]: the domain's own if it has one, and otherwise a ball around it.
///
/// `build` gets the shape, the first point, and the user's length of one length in the shape.
pub fn on_any_domain<R: Rule + Clone>(
    setup: &Setup,
    build: impl FnOnce(&Shape, &[f64], f64) -> Result<R>,
) -> Result<Box<dyn Rule>> {
    let frame = setup.frame();
    if let Some(shape) = frame.shape() {
        return Ok(Box::new(build(shape, setup.start, frame.unit())?));
    }
    let ball = Shape::ball(setup.start.len(), 1.0);
    let radius = MARGIN * (frame.domain().radius() / frame.unit()).max(frame.diameter() / 2.0);
    let build = |start: &[f64]| build(&ball, start, radius / Shape::RADIUS * frame.unit());
    Ok(Box::new(OneProjection::new(frame, setup.start, radius, build)?))
}

/// Whether [`on_any_domain`] builds its rule on a ball.
pub fn plays_on_ball(domain: &Domain) -> bool {
    domain.downcast::<Cuboid>().is_none() && domain.downcast::<Simplex>().is_none()
}

/// The numbers that [`on_any_domain`] adds to its rule's.
pub fn reduction_footprint(space: &Space) -> f64 {
    let reduced =
        space.domain().is_some_and(|d| plays_on_ball(d) && d.downcast::<Ball>().is_none());
    if reduced { OneProjection::<()>::VECTORS as f64 * space.dim() as f64 } else { 0.0 }
}
