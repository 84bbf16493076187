//! `ufo_fast._core`: array conversion, classes and error mapping. It holds no mathematics.

mod arguments;
mod arrays;
mod checksum;
mod domain;
mod errors;
mod fleet;
mod fork;
mod indices;
mod keywords;
mod labels;
mod learner;
mod losses;
mod model;
mod projection;
mod recorder;
mod rows;
mod shared;
mod sparse;
mod state;
mod tables;

use pyo3::prelude::*;
use ufo_core::learners::potentials;

use errors::OrRaise;

/// The instruction set in use: the one that `UFO_FAST_SIMD` names, or else the best.
#[pyfunction]
fn simd_level() -> PyResult<&'static str> {
    ufo_core::simd_level().or_raise()
}

/// The instruction sets that this processor has, best first.
#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    ufo_core::simd_levels()
}

/// The length of the "erfi" or "exp" action in round t, for a scale of 1 and |S| = s.
#[pyfunction]
fn potential_bet(name: &str, t: f64, s: f64) -> f64 {
    potentials::bet(if name == "erfi" { potentials::erfi } else { potentials::exp }, 1.0, t, s)
}

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        arrays::as_float_array,
        checksum::crc32,
        domain::Domain,
        errors::NewerFormatError,
        fleet::{Batch, Job, Members, checked_key},
        learner::Learner,
        losses::Loss,
        model::Model,
        potential_bet,
        recorder::Recorder,
        simd_level, simd_levels,
        state::{read_file, saved_kind},
        tables::Level,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        super::simd_level()?; // A wrong UFO_FAST_SIMD stops the import.
        #[cfg(unix)]
        super::fork::register_hooks()?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
