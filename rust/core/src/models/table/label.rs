//! What a row is taught: a number, or a class.

use serde::{Deserialize, Serialize};

/// The name of a class. As in Python, `true` is 1 and `false` is 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Label {
    /// A boolean.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// Text.
    Text(String),
}

impl Label {
    #[inline]
    fn key(&self) -> Result<i64, &str> {
        match self {
            Self::Bool(flag) => Ok(i64::from(*flag)),
            Self::Integer(integer) => Ok(*integer),
            Self::Text(text) => Err(text),
        }
    }
}

impl PartialEq for Label {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

/// One row's target.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// For a regressor, a combiner or a binary classifier.
    Number(f64),
    /// For a classifier with classes.
    Class(&'a Label),
}

/// Many rows' targets.
#[derive(Clone, Debug)]
pub enum Targets {
    /// For a regressor, a combiner or a binary classifier.
    Numbers(Vec<f64>),
    /// For a classifier with classes.
    Classes {
        /// Each row's place in `labels`.
        codes: Vec<u32>,
        /// The labels.
        labels: Vec<Label>,
    },
}

impl Targets {
    pub(in crate::models) fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Classes { codes, .. } => codes.len(),
        }
    }

    /// Row t's. A code that is no place in the labels gives NaN, which models refuse.
    #[inline]
    pub fn get(&self, t: usize) -> Target<'_> {
        match self {
            Self::Numbers(numbers) => Target::Number(numbers[t]),
            Self::Classes { codes, labels } => {
                labels.get(codes[t] as usize).map_or(Target::Number(f64::NAN), Target::Class)
            }
        }
    }
}
