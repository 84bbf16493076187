//! What every algorithm shares: checking input, counting rounds, the certificate and saving.

use std::path::Path;
use std::sync::Arc;

use super::auto::Auto;
use super::certificate::Certificate;
use super::{Rule, Settings};
use crate::check;
use crate::domains::Frame;
use crate::error::{Error, Result, require};
use crate::experts::pool::{Expert, Pool};
use crate::experts::{Round, restore_point};
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::vector::{assign, combine, dot, norm, norm_from, unrolled};
use crate::state::{Reader, as_damage, ensure, open, read_file, seal, write_atomically};

/// A gradient may pass `lipschitz` by this factor, which is put down to rounding.
const ROUNDING: f64 = 1.0 + 1e-9;

/// An online learner: read its action, and give it the gradient there.
///
/// A call that returns an error has changed nothing.
#[derive(Debug)]
pub struct Learner {
    settings: Settings,
    lipschitz: Option<f64>,
    /// Without one, a point is an offset from the start.
    frame: Option<Arc<Frame>>,
    rule: Box<dyn Rule>,
    certificate: Certificate,
    rounds: u64,
    clipped_rounds: u64,
    /// The action in the user's units, and in the rule's.
    action: Vec<f64>,
    point: Vec<f64>,
    next: Vec<f64>,
    scaled: Vec<f64>,
}

impl Learner {
    /// A learner before its first round, from an [`Algorithm`](super::Algorithm) or full settings.
    pub fn new(settings: impl Into<Settings>) -> Result<Self> {
        let settings = settings.into();
        settings.validate()?;
        let (dim, domain) = (settings.algorithm.dim(), settings.algorithm.domain());
        let mut action = match (&settings.start, domain) {
            (Some(start), _) => copied(start)?,
            (None, Some(domain)) => domain.center()?,
            (None, None) => zeros(dim)?,
        };
        check::in_range("the length of start", norm(&action) / 4.0)?;
        let frame = domain.map(Frame::new).transpose()?.map(Arc::new);
        let mut point = zeros(dim)?;
        if let (Some(domain), Some(frame)) = (domain, &frame) {
            if settings.start.is_some() {
                domain.clamp(&mut action); // It may be outside by rounding.
            }
            frame.enter(&action, &mut point);
        }
        Ok(Self {
            lipschitz: settings.algorithm.lipschitz(),
            rule: settings.algorithm.rule(frame.clone(), &point)?,
            certificate: Certificate::new(dim, frame.is_some())?,
            settings,
            frame,
            rounds: 0,
            clipped_rounds: 0,
            action,
            point,
            next: zeros(dim)?,
            scaled: zeros(dim)?,
        })
    }

    /// This round's action.
    #[inline]
    pub fn predict(&self) -> &[f64] {
        &self.action
    }

    /// Learn from the gradient of this round's loss at the action.
    pub fn update(&mut self, gradient: &[f64]) -> Result<()> {
        self.update_with_modulus(gradient, 0.0)
    }

    /// As [`update`](Self::update), for a loss of known strong convexity. Only AOGD makes use of it.
    pub fn update_with_modulus(&mut self, gradient: &[f64], strong_convexity: f64) -> Result<()> {
        check::length("gradient", gradient, self.dim())?;
        check::nonnegative("strong_convexity", strong_convexity)?;
        unrolled(
            gradient.len(),
            #[inline(always)]
            |dim| self.learn(&gradient[..dim], strong_convexity),
        )
    }

    #[inline(always)]
    fn learn(&mut self, gradient: &[f64], strong_convexity: f64) -> Result<()> {
        let (dim, squared) = (gradient.len(), dot(gradient, gradient));
        let length = norm_from(squared, gradient);
        let too_long = self.lipschitz.is_some_and(|bound| length > bound * ROUNDING);
        if (too_long && !self.settings.clip) || length.is_nan() || length > check::LARGEST {
            self.refuse(gradient, length)?;
        }
        let number = self.rounds + 1;
        let point = &self.point;
        let mut round = Round { number, point, gradient, length, squared, strong_convexity };
        if let Some(bound) = self.lipschitz {
            let factor = if too_long { clipping(length) } else { 1.0 / bound };
            let scaled = &mut self.scaled[..dim];
            combine(scaled, gradient, |_, g| g * factor);
            (round.length, round.squared) = (length * factor, dot(scaled, scaled));
            round.gradient = scaled;
        }
        self.rule.step(&round, &mut self.next)?;

        std::mem::swap(&mut self.point, &mut self.next);
        self.publish(dim);
        self.certificate.add(number, &self.next, gradient);
        self.rounds = number;
        self.clipped_rounds += u64::from(too_long);
        Ok(())
    }

    #[cold]
    fn refuse(&self, gradient: &[f64], length: f64) -> Result<()> {
        check::finite("gradient", gradient)?;
        match self.lipschitz {
            Some(bound) if !self.settings.clip => Err(Error::invalid(format!(
                "gradient has length {length:?}, but lipschitz is {bound:?}; \
                 pass clip=True to scale it down, or use AutoUFO, which needs no bound"
            ))),
            _ => check::in_range("the gradient's length", length),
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
        let bound = match (&self.frame, radius) {
            (Some(frame), None) => self.certificate.within(frame, self.rounds, strong_convexity)?,
            (None, Some(radius)) => {
                check::nonnegative("radius", radius)?;
                require!(
                    strong_convexity == 0.0,
                    "strong_convexity must be 0 for {name}, got {strong_convexity:?}"
                );
                self.certificate.near_start(radius)
            }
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

    /// An ensemble's experts: strong, then Newton, then convex, each from its highest rate down.
    pub fn experts(&self) -> Result<Vec<Expert>> {
        let bound = self.lipschitz.or(self.rule.own_bound()).unwrap_or(1.0);
        self.rule.pool().map_or(Ok(Vec::new()), |pool| pool.experts(bound))
    }

    /// The names of an ensemble's families of experts.
    pub fn families(&self) -> impl Iterator<Item = &'static str> {
        self.rule.pool().into_iter().flat_map(Pool::families).map(|(name, _)| name)
    }

    /// The total weight of each of the [`families`](Self::families).
    pub fn family_weights(&self) -> impl Iterator<Item = f64> {
        self.rule.pool().into_iter().flat_map(Pool::family_weights)
    }

    /// The bytes of memory that it holds, workspace included.
    pub fn memory(&self) -> usize {
        let awake = self.rule.pool().map_or(0, Pool::rate_count);
        size_of::<Self>() + size_of_val(&*self.rule) + 8 * self.settings.footprint(awake) as usize
    }

    /// Its whole state, in the saved format.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        seal(|out| {
            out.record(self.settings.algorithm.name(), 1, |out| {
                out.put(&self.settings)?;
                out.put(&[self.rounds, self.clipped_rounds])?;
                out.numbers(&self.point)?;
                self.certificate.save(out)?;
                self.rule.save(out)
            })
        })
    }

    /// The learner that [`to_bytes`](Self::to_bytes) saved, in this release or an earlier one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        open(bytes, |record| record.read(1, |input| Self::restore(record.name, input)))
    }

    fn restore(kind: &str, input: &mut Reader) -> Result<Self> {
        let settings: Settings = input.take()?;
        ensure(kind == settings.algorithm.name(), "it does not hold a learner")?;
        settings.validate().map_err(as_damage)?;
        input.could_fill(settings.footprint(Auto::FIRST_RATES))?;
        let mut learner = Self::new(settings).map_err(as_damage)?;

        let [rounds, clipped_rounds] = input.take()?;
        ensure(clipped_rounds <= rounds && rounds < 1 << 63, "a count of rounds is out of range")?;
        (learner.rounds, learner.clipped_rounds) = (rounds, clipped_rounds);
        match &learner.frame {
            Some(frame) => restore_point(input, frame, &mut learner.point)?,
            None => input.numbers(&mut learner.point, f64::MIN..=f64::MAX)?,
        }
        if rounds > 0 {
            learner.publish(learner.dim());
        }
        let domain = learner.settings.algorithm.domain();
        ensure(
            domain.is_none_or(|domain| domain.contains(&learner.action)),
            "the action is outside the domain",
        )?;
        learner.certificate.restore(input)?;
        learner.rule.restore(input)?;
        Ok(learner)
    }

    /// Write its state to a file. A crash leaves the old file or the new one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), &self.to_bytes()?)
    }

    /// The learner that [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&read_file(path.as_ref())?)
    }
}

/// As a call, this stays a branch, so that other rounds need not wait for the gradient's length.
#[cold]
#[inline(never)]
fn clipping(length: f64) -> f64 {
    1.0 / length
}
