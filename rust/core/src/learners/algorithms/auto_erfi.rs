//! AutoErfi: the erfi potential in each coordinate, with no radius and no gradient bound.

use crate::check;
use crate::error::{Result, require};
use crate::kinds::{Argument, Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::bettor::{Bettor, Stake};
use crate::learners::rules::bettors::Bettors;

/// For when there is no natural domain, or the gradients are sparse.
#[derive(Clone, Debug, Default)]
pub struct AutoErfi {
    /// The least that each coordinate may be.
    pub lower: Option<Limit>,
    /// The most that each coordinate may be.
    pub upper: Option<Limit>,
    /// The size of the first bets. `None` is 1/2, or less where the gradients are long.
    pub scale: Option<f64>,
}

/// A bound on the coordinates, which may be infinite.
#[derive(Clone, Debug)]
pub enum Limit {
    /// One for all of them.
    All(f64),
    /// One for each.
    Each(Vec<f64>),
}

impl Kind for AutoErfi {
    const NAME: &str = "AutoErfi";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        let (lower, upper) = (Limit::read(given, "lower")?, Limit::read(given, "upper")?);
        Ok(Self { lower, upper, scale: given.number("scale")? })
    }

    fn arguments(&self) -> Named<'_> {
        let (lower, upper) = (self.lower.as_ref().into(), self.upper.as_ref().into());
        vec![("lower", lower), ("upper", upper), ("scale", self.scale.into())]
    }
}

impl Algorithm for AutoErfi {
    fn needs(&self) -> Needs {
        Needs { domain: false, lipschitz: false }
    }

    fn is_separable(&self) -> bool {
        true
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        let limits = [&self.lower, &self.upper].map(|limit| matches!(limit, Some(Limit::Each(_))));
        let numbers = size_of::<Bettor>() / 8 + limits.into_iter().filter(|&each| each).count();
        numbers as f64 * space.dim() as f64
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        if let Some(scale) = self.scale {
            check::positive("scale", scale)?;
            check::in_range("scale", scale)?;
        }
        let dim = setup.action.len();
        let lower = Limit::by_coordinate(self.lower.as_ref(), "lower", dim, f64::NEG_INFINITY)?;
        let upper = Limit::by_coordinate(self.upper.as_ref(), "upper", dim, f64::INFINITY)?;
        let bettor = |i: usize| -> Result<Bettor> {
            let (start, lower, upper) = (setup.action[i], lower(i), upper(i));
            require!(lower <= upper, "lower must be at most upper, got {lower:?} and {upper:?}");
            let bettor = Bettor::new(start, lower, upper);
            check::in_range("the nearest point between lower and upper", bettor.start / 4.0)?;
            if setup.start_is_given {
                bettor.check_action("start", start)?;
            }
            Ok(bettor)
        };
        let bettors = (0..dim).map(|i| bettor(i).map_err(|error| error.at_column(i)));
        Ok(Box::new(Bettors::new(bettors, Stake::new(self.scale))?))
    }
}

impl Limit {
    fn read(given: &dyn Arguments, name: &str) -> Result<Option<Self>> {
        // Saved state holds a scalar only as a number, and Python gives either as an array.
        let array = match given.array(name) {
            Ok(Some(array)) => array,
            Ok(None) => return Ok(None),
            Err(error) => return Ok(given.number(name).map_err(|_| error)?.map(Self::All)),
        };
        match array.shape.len() {
            0 => Ok(Some(Self::All(array.values[0]))),
            1 => Ok(Some(Self::Each(array.values))),
            _ => Err(array.wrong_shape(name, "() or (dim,)")),
        }
    }

    fn by_coordinate<'a>(
        limit: Option<&'a Self>,
        name: &str,
        dim: usize,
        absent: f64,
    ) -> Result<impl Fn(usize) -> f64 + use<'a>> {
        if let Some(Self::Each(values)) = limit {
            check::length(name, values, dim)?;
        }
        Ok(move |i: usize| match limit {
            None => absent,
            Some(Self::All(value)) => *value,
            Some(Self::Each(values)) => values[i],
        })
    }
}

impl<'a> From<&'a Limit> for Argument<'a> {
    fn from(limit: &'a Limit) -> Self {
        match limit {
            Limit::All(value) => (*value).into(),
            Limit::Each(values) => values[..].into(),
        }
    }
}
