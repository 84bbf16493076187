//! What every algorithm shares: checking input, counting rounds and the certificate.

mod entries;
mod saved;

use super::algorithm::Setup;
use super::certificate::Certificate;
use super::rule::Rule;
use super::settings::Settings;
use crate::check;
use crate::domains::Frame;
use crate::error::{Error, Result, require};
use crate::experts::pool::{Expert, Family};
use crate::experts::round::Round;
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::vector::{assign, combine, dot, norm, norm_from, unrolled};

/// A gradient may pass `lipschitz` by this factor and be used as it is.
const ROUNDING: f64 = 1.0 + 1e-9;

/// An online learner: read its action, and give it the gradient there.
///
/// A call that returns an error has changed nothing.
#[derive(Clone, Debug)]
pub struct Learner {
    settings: Settings,
    /// Without one, a point is an offset from the start.
    frame: Option<Frame>,
    rule: Box<dyn Rule>,
    certificate: Certificate,
    rounds: u64,
    clipped_rounds: u64,
    /// The action in the user's units, and in the rule's.
    action: Vec<f64>,
    point: Vec<f64>,
    next: Vec<f64>,
    scaled: Vec<f64>,
    /// A separable rule moves the action in place, so the other vectors are empty.
    separable: bool,
    sorted: entries::Sorted,
}

/// All that a learner can be told of one loss.
#[derive(Clone, Copy, Debug)]
pub struct Feedback<'a> {
    /// Its gradient.
    pub gradient: &'a [f64],
    /// The earlier action at which a late gradient was taken. `None` is the current one.
    pub at: Option<&'a [f64]>,
    /// Its modulus, or 0. Only AOGD makes use of it.
    pub strong_convexity: f64,
}

impl Learner {
    /// A learner before its first round.
    pub fn new(settings: Settings) -> Result<Self> {
        settings.validate()?;
        let (dim, domain) = (settings.space.dim(), settings.space.domain());
        let mut action = match (&settings.start, domain) {
            (Some(start), _) => copied(start)?,
            (None, Some(domain)) => domain.center()?,
            (None, None) => zeros(dim)?,
        };
        check::vector("the domain's centre", &action, dim)?;
        check::in_range("the length of start", norm(&action) / 4.0)?;
        let frame = domain.map(Frame::new).transpose()?;
        let separable = settings.algorithm.is_separable();
        let width = if separable { 0 } else { dim };
        let mut point = zeros(width)?;
        if let Some(frame) = &frame {
            if settings.start.is_some() {
                frame.domain().project(&mut action)?; // It may be outside by rounding.
            }
            frame.enter(&action, &mut point);
            frame.shape().inspect(|shape| shape.clamp(&mut point));
        }
        let lipschitz = settings.lipschitz.unwrap_or(1.0);
        let setup = Setup {
            frame: frame.as_ref(),
            start: &point,
            action: &action,
            start_is_given: settings.start.is_some(),
            lipschitz,
        };
        let rule = settings.algorithm.rule(&setup)?;
        rule.separable().inspect(|rule| rule.publish(&mut action));
        Ok(Self {
            rule,
            certificate: Certificate::new(width, frame.as_ref())?,
            settings,
            frame,
            rounds: 0,
            clipped_rounds: 0,
            action,
            point,
            next: zeros(width)?,
            scaled: zeros(width)?,
            separable,
            sorted: entries::Sorted::default(),
        })
    }

    /// This round's action.
    #[inline]
    pub fn predict(&self) -> &[f64] {
        &self.action
    }

    /// Learn from the gradient of this round's loss at the action.
    pub fn update(&mut self, gradient: &[f64]) -> Result<()> {
        self.learn(Feedback { gradient, at: None, strong_convexity: 0.0 })
    }

    /// Learn from a late gradient, which was taken at an earlier action.
    ///
    /// The step starts from the current action. The certificate counts the earlier one.
    pub fn update_at(&mut self, gradient: &[f64], at: &[f64]) -> Result<()> {
        self.learn(Feedback { gradient, at: Some(at), strong_convexity: 0.0 })
    }

    /// As [`update`](Self::update), with all that is known of the loss.
    #[inline]
    pub fn learn(&mut self, feedback: Feedback) -> Result<()> {
        if let Some(at) = feedback.at {
            self.settings.check_action("at", at)?;
        }
        self.learn_played(feedback)
    }

    /// As [`learn`](Self::learn), where `at` is known to have been an action.
    pub(super) fn learn_played(&mut self, feedback: Feedback) -> Result<()> {
        check::length("gradient", feedback.gradient, self.dim())?;
        check::nonnegative("strong_convexity", feedback.strong_convexity)?;
        if self.separable {
            return self.learn_all_entries(feedback);
        }
        unrolled(
            feedback.gradient.len(),
            #[inline(always)]
            |dim| self.step(Feedback { gradient: &feedback.gradient[..dim], ..feedback }),
        )
    }

    /// Refuse now the feedback that [`learn`](Self::learn) would refuse in any round.
    pub(super) fn check(&self, feedback: Feedback) -> Result<()> {
        check::length("gradient", feedback.gradient, self.dim())?;
        check::nonnegative("strong_convexity", feedback.strong_convexity)?;
        let length = norm(feedback.gradient);
        if self.fits(length) { Ok(()) } else { self.judge(feedback.gradient, length).map(drop) }
    }

    #[inline(always)]
    fn step(&mut self, Feedback { gradient, at, strong_convexity }: Feedback) -> Result<()> {
        let (dim, squared) = (gradient.len(), dot(gradient, gradient));
        let length = norm_from(squared, gradient);
        let too_long = !self.fits(length);
        let clipped = too_long && self.judge(gradient, length)?;
        let (number, point) = (self.rounds + 1, &self.point);
        let mut round =
            Round { number, point, gradient, length, squared, strong_convexity, rise: 1.0 };
        if let Some(bound) = self.settings.lipschitz {
            let factor = if too_long { clipping(length) } else { 1.0 / bound };
            let scaled = &mut self.scaled[..dim];
            combine(scaled, gradient, move |_, g| g * factor);
            (round.length, round.squared) = (length * factor, dot(scaled, scaled));
            round.gradient = scaled;
        }
        self.rule.step(&round, &mut self.next)?;

        std::mem::swap(&mut self.point, &mut self.next);
        self.publish(dim);
        if let Some(at) = at {
            let current = dot(gradient, &self.next);
            self.recall(at);
            self.rule.add_lateness(dot(gradient, &self.next) - current);
        }
        self.certificate.add(number, &mut self.next, gradient);
        self.rounds = number;
        self.clipped_rounds += u64::from(clipped);
        Ok(())
    }

    /// Whether a gradient of this length can be used as it is.
    #[inline(always)]
    fn fits(&self, length: f64) -> bool {
        length <= check::LARGEST
            && self.settings.lipschitz.is_none_or(|bound| length <= bound * ROUNDING)
    }

    /// Refuse a gradient that does not fit, or say whether shortening it counts as clipping.
    #[cold]
    fn judge(&self, gradient: &[f64], length: f64) -> Result<bool> {
        check::finite("gradient", gradient)?;
        let bound = self.settings.lipschitz.unwrap_or(f64::INFINITY);
        let clipped = length > bound * (1.0 + check::precision(gradient));
        require!(
            !clipped || self.settings.clip,
            "gradient has length {length:?}, but lipschitz is {bound:?}; \
             pass clip=True to scale it down, or use AutoUFO, which needs no bound"
        );
        check::in_range("the gradient's length", length).map(|()| clipped)
    }

    /// Put an earlier action, as a point, where the certificate will read it.
    #[inline(never)]
    fn recall(&mut self, action: &[f64]) {
        match (&self.frame, &self.settings.start) {
            (Some(frame), _) => frame.enter(action, &mut self.next),
            (None, Some(start)) => assign(&mut self.next, action, start, |x, start| x - start),
            (None, None) => self.next.copy_from_slice(action),
        }
    }

    /// Turn the point into the action.
    #[inline(always)]
    fn publish(&mut self, dim: usize) {
        let (point, action) = (&self.point[..dim], &mut self.action[..dim]);
        match (&self.frame, &self.settings.start) {
            (Some(frame), _) => frame.leave(point, action),
            (None, Some(start)) => assign(action, start, point, |a, b| a + b),
            (None, None) => action.copy_from_slice(point),
        }
    }

    /// What it was built from.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of coordinates.
    #[inline]
    pub fn dim(&self) -> usize {
        self.action.len()
    }

    /// The updates that it has accepted.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    /// The updates whose gradient it scaled down.
    pub fn clipped_rounds(&self) -> u64 {
        self.clipped_rounds
    }

    /// A bound on the regret so far, if each loss was `strong_convexity`-strongly convex.
    ///
    /// It is against the best point of the domain. An unconstrained learner needs a `radius`
    /// instead, and its bound is against the best point that near to its start.
    pub fn regret_bound(&self, strong_convexity: f64, radius: Option<f64>) -> Result<f64> {
        check::nonnegative("strong_convexity", strong_convexity)?;
        let name = self.settings.algorithm.name();
        radius.map_or(Ok(()), |radius| check::nonnegative("radius", radius))?;
        require!(
            self.frame.is_some() || strong_convexity == 0.0,
            "strong_convexity must be 0 for {name}, got {strong_convexity:?}"
        );
        if let Some(rule) = self.rule.separable() {
            return check::representable("the regret bound", rule.regret_bound(radius)?);
        }
        let bound = match (&self.frame, radius) {
            (Some(frame), None) => self.certificate.within(frame, self.rounds, strong_convexity)?,
            (None, Some(radius)) => self.certificate.near_start(radius),
            (Some(_), Some(radius)) => {
                return Err(Error::invalid(format!(
                    "{name} has a domain, so it takes no radius, got {radius:?}"
                )));
            }
            (None, None) => {
                return Err(Error::invalid(format!(
                    "{name} has no domain, so it needs the radius, about its start, to compare within"
                )));
            }
        };
        check::representable("the regret bound", bound)
    }

    /// A bound on the regret so far, against every path in the domain that is at most this long.
    ///
    /// Only [`Tracker`](super::algorithms::Tracker) keeps the sums that it needs.
    pub fn dynamic_regret_bound(&self, path_length: f64) -> Result<f64> {
        check::nonnegative("path_length", path_length)?;
        let (name, unit) =
            (self.settings.algorithm.name(), self.frame.as_ref().map_or(1.0, Frame::unit));
        let bound = self.rule.dynamic_regret_bound((path_length / unit).min(check::LARGEST))?;
        let lacking = || Error::invalid(format!("{name} has no dynamic regret bound; Tracker has"));
        check::representable("the regret bound", unit * bound.ok_or_else(lacking)?)
    }

    /// An ensemble's experts, family by family, each from its highest rate down.
    pub fn experts(&self) -> Result<Vec<Expert>> {
        let mut experts = self.rule.experts()?;
        for expert in &mut experts {
            expert.rate /= self.settings.lipschitz.unwrap_or(1.0);
            if let Some(frame) = &self.frame {
                frame.leave(&copied(&expert.point)?, &mut expert.point);
                expert.rate /= frame.unit();
            }
        }
        Ok(experts)
    }

    /// An ensemble's families of experts.
    pub fn families(&self) -> Vec<Family> {
        let mut families = Vec::new();
        self.each_family(|family| families.push(family));
        families
    }

    /// Show `visit` each of the [`families`](Self::families), without allocating.
    pub fn each_family(&self, mut visit: impl FnMut(Family)) {
        self.rule.each_family(&mut visit);
    }

    /// The bytes of memory that it holds, workspace included.
    pub fn memory(&self) -> usize {
        let mut rates = 0;
        self.each_family(|family| rates = family.experts.max(rates));
        size_of::<Self>() + size_of_val(&*self.rule) + 8 * self.settings.footprint(rates) as usize
    }
}

/// As a call, this stays a branch, so that other rounds need not wait for the gradient's length.
#[cold]
#[inline(never)]
fn clipping(length: f64) -> f64 {
    1.0 / length
}
