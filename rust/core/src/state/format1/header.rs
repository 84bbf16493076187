//! A domain as format 1 holds it, and the arguments that it becomes.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::state::writer::Writer;

/// An argument as format 2 encodes it.
#[derive(Serialize)]
pub enum Argument<'a> {
    Absent,
    Flag(bool),
    Count(u64),
    Number(f64),
    Array(Vec<usize>, &'a [f64]),
}

impl<'a> Argument<'a> {
    pub fn vector(values: Option<&'a [f64]>) -> Self {
        values.map_or(Self::Absent, |values| Self::Array(vec![values.len()], values))
    }
}

#[derive(Deserialize)]
pub enum Domain {
    Ball { dim: usize, radius: f64, center: Option<Vec<f64>> },
    Box { lower: Vec<f64>, upper: Vec<f64> },
    Simplex { dim: usize },
}

impl Domain {
    pub fn dim(&self) -> usize {
        match self {
            Self::Ball { dim, .. } | Self::Simplex { dim } => *dim,
            Self::Box { lower, .. } => lower.len(),
        }
    }

    pub fn write(&self, out: &mut Writer) -> Result<()> {
        let dim = ("dim", Argument::Count(self.dim() as u64));
        let (name, arguments) = match self {
            Self::Ball { radius, center, .. } => {
                let center = Argument::vector(center.as_deref());
                ("Ball", vec![dim, ("radius", Argument::Number(*radius)), ("center", center)])
            }
            Self::Box { lower, upper } => {
                let [lower, upper] = [lower, upper].map(|corner| Argument::vector(Some(corner)));
                ("Box", vec![("lower", lower), ("upper", upper)])
            }
            Self::Simplex { .. } => ("Simplex", vec![dim]),
        };
        out.record(name, 1, |out| out.put(&arguments))
    }
}
