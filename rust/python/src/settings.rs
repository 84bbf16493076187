//! A learner's settings, from and to the arguments of its Python class.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ufo_core::{Algorithm, Bettor, Ensemble, Settings};

use crate::arguments::{count, flag, number, size};
use crate::arrays::{Floats, new_array};
use crate::domain::{Domain, wrap};

pub fn from_arguments(kind: &str, arguments: &Bound<'_, PyDict>) -> PyResult<Settings> {
    let get = |name| arguments.as_any().get_item(name);
    let given = |name| PyResult::Ok(arguments.get_item(name)?.filter(|value| !value.is_none()));
    let real = |name| number(&get(name)?, name);
    let optional = |name| given(name)?.map(|value| number(&value, name)).transpose();
    let domain = || {
        let value = get("domain")?;
        let domain = value.cast::<Domain>().map_err(|_| {
            PyTypeError::new_err(format!(
                "domain must be a Ball, a Box or a Simplex, got {value:?}"
            ))
        })?;
        PyResult::Ok(domain.get().0.clone())
    };
    let ensemble = || {
        PyResult::Ok(Ensemble {
            domain: domain()?,
            lipschitz: real("lipschitz")?,
            horizon: count(&get("horizon")?, "horizon", 1)?,
        })
    };
    let bettor = || {
        PyResult::Ok(Bettor {
            dim: size(&get("dim")?, "dim")?,
            lipschitz: real("lipschitz")?,
            scale: real("scale")?,
        })
    };
    let algorithm = match kind {
        "UFO" => Algorithm::Ufo(ensemble()?),
        "PASS" => Algorithm::Pass(ensemble()?),
        "Maler" => Algorithm::Maler(ensemble()?),
        "MetaGrad" => Algorithm::MetaGrad(ensemble()?),
        "AutoUFO" => Algorithm::AutoUfo {
            domain: domain()?,
            newton: given("newton")?.map(|value| flag(&value, "newton")).transpose()?,
        },
        "OGD" => Algorithm::Ogd {
            domain: domain()?,
            lipschitz: real("lipschitz")?,
            strong_convexity: optional("strong_convexity")?,
        },
        "SOGD" => {
            Algorithm::Sogd { domain: domain()?, gamma: optional("gamma")?, delta: real("delta")? }
        }
        "S2OGD" => Algorithm::S2ogd {
            domain: domain()?,
            lipschitz: real("lipschitz")?,
            strong_convexity: real("strong_convexity")?,
        },
        "ONS" => Algorithm::Ons {
            domain: domain()?,
            lipschitz: real("lipschitz")?,
            exp_concavity: real("exp_concavity")?,
        },
        "AOGD" => Algorithm::Aogd { domain: domain()? },
        "ErfiPotential" => Algorithm::Erfi(bettor()?),
        "ExpPotential" => Algorithm::Exp(bettor()?),
        "KT" => Algorithm::Kt(bettor()?),
        _ => return Err(PyValueError::new_err(format!("there is no learner called {kind:?}"))),
    };
    let start =
        given("start")?.map(|start| Floats::vector(&start, "start", algorithm.dim())?.to_vec());
    let clip = given("clip")?.map_or(Ok(false), |value| flag(&value, "clip"))?;
    Ok(Settings { algorithm, start: start.transpose()?, clip })
}

/// The arguments, in the order of the class's signature.
pub fn to_arguments<'py>(py: Python<'py>, settings: &Settings) -> PyResult<Bound<'py, PyDict>> {
    let (arguments, algorithm) = (PyDict::new(py), &settings.algorithm);
    match algorithm.domain() {
        Some(domain) => arguments.set_item("domain", wrap(py, domain)?)?,
        None => arguments.set_item("dim", algorithm.dim())?,
    }
    if let Some(lipschitz) = algorithm.lipschitz() {
        arguments.set_item("lipschitz", lipschitz)?;
    }
    match algorithm {
        Algorithm::Ufo(e) | Algorithm::Pass(e) | Algorithm::Maler(e) | Algorithm::MetaGrad(e) => {
            arguments.set_item("horizon", e.horizon)?
        }
        Algorithm::AutoUfo { newton, .. } => arguments.set_item("newton", newton)?,
        Algorithm::Ogd { strong_convexity, .. } => {
            arguments.set_item("strong_convexity", strong_convexity)?
        }
        Algorithm::Sogd { gamma, delta, .. } => {
            arguments.set_item("gamma", gamma)?;
            arguments.set_item("delta", delta)?;
        }
        Algorithm::S2ogd { strong_convexity, .. } => {
            arguments.set_item("strong_convexity", strong_convexity)?
        }
        Algorithm::Ons { exp_concavity, .. } => {
            arguments.set_item("exp_concavity", exp_concavity)?
        }
        Algorithm::Aogd { .. } => {}
        Algorithm::Erfi(b) | Algorithm::Exp(b) | Algorithm::Kt(b) => {
            arguments.set_item("scale", b.scale)?
        }
    }
    arguments.set_item(
        "start",
        settings.start.as_ref().map(|start| new_array(py, start)).transpose()?,
    )?;
    if algorithm.lipschitz().is_some() {
        arguments.set_item("clip", settings.clip)?;
    }
    Ok(arguments)
}
