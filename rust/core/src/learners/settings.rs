//! What a user chooses.

use std::sync::Arc;

use super::algorithm::{AnyAlgorithm, Space};
use super::catalog::Catalog;
use super::rules::ladder::Ladder;
use crate::check;
use crate::domains::Frame;
use crate::error::{Result, require};
use crate::kinds::{Arguments, Entry, Named, SavedArguments};
use crate::state::{Reader, Writer, as_damage};

/// An algorithm, where it plays, and the options that all algorithms share.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The update rule, with its own arguments.
    pub algorithm: AnyAlgorithm,
    /// A domain, or only a dimension.
    pub space: Space,
    /// G, a bound on the gradients' length, for an algorithm that needs one.
    pub lipschitz: Option<f64>,
    /// The first action. `None` is the domain's centre, or the origin.
    pub start: Option<Vec<f64>>,
    /// Whether to scale down a gradient longer than `lipschitz`, instead of refusing it.
    pub clip: bool,
    /// The coordinates' labels, where `None` is one that has none. They are only kept and saved.
    pub labels: Option<Arc<[Option<String>]>>,
}

impl Settings {
    /// An algorithm in a domain or in [`Space::Unbounded`], with no other option.
    pub fn new(algorithm: impl Into<AnyAlgorithm>, space: impl Into<Space>) -> Self {
        let (algorithm, space) = (algorithm.into(), space.into());
        Self { algorithm, space, lipschitz: None, start: None, clip: false, labels: None }
    }

    /// Give the bound on the gradients' length.
    pub fn lipschitz(self, bound: f64) -> Self {
        Self { lipschitz: Some(bound), ..self }
    }

    /// Give the first action.
    pub fn start(self, action: Vec<f64>) -> Self {
        Self { start: Some(action), ..self }
    }

    /// Scale down a gradient that is too long.
    pub fn clip(self) -> Self {
        Self { clip: true, ..self }
    }

    /// The settings that [`arguments`](Self::arguments) gave, or that a user passed by name.
    pub fn from_arguments(
        entry: &Entry<AnyAlgorithm>,
        space: Space,
        given: &dyn Arguments,
    ) -> Result<Self> {
        Ok(Self {
            lipschitz: given.number("lipschitz")?,
            algorithm: (entry.build)(given)?,
            start: given.vector("start", space.dim())?,
            clip: given.flag("clip")?.unwrap_or(false),
            labels: None,
            space,
        })
    }

    /// All but the space, by name.
    pub fn arguments(&self) -> Named<'_> {
        let mut named = self.algorithm.named_arguments();
        named.push(("start", self.start.as_deref().into()));
        if let Some(lipschitz) = self.lipschitz {
            named.insert(0, ("lipschitz", lipschitz.into()));
            named.push(("clip", self.clip.into()));
        }
        named
    }

    /// Check all that must hold before anything is allocated.
    pub(super) fn validate(&self) -> Result<()> {
        let (name, needs, dim) = (self.algorithm.name(), self.algorithm.needs(), self.space.dim());
        let demand = |needed| if needed { "needs" } else { "takes no" };
        require!(
            needs.domain == self.space.domain().is_some(),
            "{name} {} domain",
            if needs.domain { "needs a" } else { "takes no" }
        );
        require!(
            needs.lipschitz == self.lipschitz.is_some(),
            "{name} {} lipschitz",
            demand(needs.lipschitz)
        );
        require!(needs.lipschitz || !self.clip, "{name} has no lipschitz to clip to");
        check::dimension(dim)?;
        if let Some(lipschitz) = self.lipschitz {
            check::positive("lipschitz", lipschitz)?;
            check::in_range("lipschitz", lipschitz)?;
        }
        self.start.iter().try_for_each(|start| self.check_action("start", start))?;
        let numbers = self.footprint(Ladder::PLANNED_RATES);
        let advice = if numbers > 100.0 * dim as f64 {
            "SOGD and AutoUFO(newton=False) take O(d) memory"
        } else {
            "use fewer dimensions"
        };
        require!(
            8.0 * numbers <= check::MEMORY_LIMIT,
            "{name} in {dim} dimensions would take {:.1} GiB, and the limit is 4 GiB; {advice}",
            8.0 * numbers / f64::from(1 << 30)
        );
        Ok(())
    }

    /// Refuse what could not be an action.
    pub(super) fn check_action(&self, name: &str, action: &[f64]) -> Result<()> {
        check::vector(name, action, self.space.dim())?;
        require!(
            self.space.domain().map_or(Ok(true), |domain| domain.contains(action))?,
            "{name} must lie in the domain, got {}; domain.project({name}) gives the nearest point",
            check::preview(action)
        );
        Ok(())
    }

    /// The numbers that the learner holds, where this many rates are awake.
    pub(super) fn footprint(&self, rates: usize) -> f64 {
        // The learner has 4 vectors, and the certificate 1, or 3 with a domain.
        let (vectors, domain) = self.space.domain().map_or((5, 0.0), |d| (7, Frame::footprint(d)));
        // A separable rule needs only the action beside it.
        let vectors = if self.algorithm.is_separable() { 1 } else { vectors };
        let vectors = vectors + usize::from(self.start.is_some());
        vectors as f64 * self.space.dim() as f64
            + domain
            + self.algorithm.footprint(&self.space, rates)
    }

    pub(super) fn save(&self, out: &mut Writer) -> Result<()> {
        match &self.space {
            Space::Within(domain) => out.put(&0usize).and_then(|()| domain.save(out))?,
            Space::Unbounded(dim) => out.put(dim)?,
        }
        SavedArguments::write(&self.arguments(), out)
    }

    pub(super) fn restore(
        entry: &Entry<AnyAlgorithm>,
        input: &mut Reader,
        catalog: &Catalog,
    ) -> Result<Self> {
        let space = match input.take()? {
            0 => Space::Within(catalog.domain(input.record()?)?),
            dim => Space::Unbounded(dim),
        };
        let arguments = SavedArguments::read(input)?;
        let settings = Self::from_arguments(entry, space, &arguments).map_err(as_damage)?;
        input.could_fill(settings.footprint(Ladder::FIRST_RATES)).map(|()| settings)
    }
}
