//! Learners. An [`Algorithm`] builds a [`Rule`], and a [`Learner`] does all that rules share.

mod algorithm;
pub mod algorithms;
mod catalog;
mod certificate;
mod delay;
mod learner;
mod rule;
mod rules;
mod separable;
mod settings;
pub mod wrappers;

pub use algorithm::{Algorithm, AnyAlgorithm, Needs, Setup, Space};
pub use catalog::Catalog;
pub use delay::Delay;
pub use learner::{Feedback, Learner};
pub use rule::Rule;
pub use rules::potentials;
pub use separable::{Entries, Separable};
pub use settings::Settings;

pub use crate::experts::pool::{Expert, Family};
pub use crate::experts::round::Round;
