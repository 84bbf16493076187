//! The learners of format 1. Their arguments gain names, and only AutoUFO's numbers change.

use super::auto_ufo;
use super::header::{Argument, Domain};
use crate::error::Result;
use crate::state::reader::{Reader, ensure};
use crate::state::writer::Writer;

/// The classes, in the order of format 1's variants.
const NAMES: [&str; 13] = [
    "UFO",
    "PASS",
    "Maler",
    "MetaGrad",
    "AutoUFO",
    "OGD",
    "SOGD",
    "S2OGD",
    "ONS",
    "AOGD",
    "ErfiPotential",
    "ExpPotential",
    "KT",
];

pub fn upgrade(name: &str, input: &mut Reader, out: &mut Writer) -> Result<()> {
    use Argument::{Absent, Count, Flag, Number};
    ensure(NAMES.get(input.take::<usize>()?) == Some(&name), "it names no class of format 1")?;
    let domain = if matches!(name, "ErfiPotential" | "ExpPotential" | "KT") {
        let dim: usize = input.take()?;
        ensure(dim > 0, "it has no coordinates")?;
        out.put(&dim)?;
        None
    } else {
        let domain: Domain = input.take()?;
        out.put(&0usize)?;
        domain.write(out)?;
        Some(domain)
    };

    let mut arguments = Vec::new();
    let has_lipschitz = !matches!(name, "AutoUFO" | "SOGD" | "AOGD");
    if has_lipschitz {
        arguments.push(("lipschitz", Number(input.take()?)));
    }
    let mut newton = None;
    match name {
        "UFO" | "PASS" | "Maler" | "MetaGrad" => arguments.push(("horizon", Count(input.take()?))),
        "AutoUFO" => {
            newton =
                auto_ufo::newton_argument(input.take()?, domain.as_ref().map_or(0, Domain::dim));
            arguments.push(("newton", newton.map_or(Absent, Flag)));
        }
        "OGD" => {
            arguments.push(("strong_convexity", input.take::<Option<_>>()?.map_or(Absent, Number)))
        }
        "SOGD" => {
            arguments.push(("gamma", input.take::<Option<_>>()?.map_or(Absent, Number)));
            arguments.push(("delta", Number(input.take()?)));
        }
        "S2OGD" => arguments.push(("strong_convexity", Number(input.take()?))),
        "ONS" => arguments.push(("exp_concavity", Number(input.take()?))),
        "AOGD" => {}
        _ => arguments.push(("scale", Number(input.take()?))),
    }
    let (start, clip): (Option<Vec<f64>>, bool) = input.take()?;
    arguments.push(("start", Argument::vector(start.as_deref())));
    if has_lipschitz {
        arguments.push(("clip", Flag(clip)));
    }
    out.put(&arguments)?;

    match domain {
        Some(domain) if name == "AutoUFO" => auto_ufo::upgrade(&domain, newton, input, out),
        _ => out.raw(input.rest()),
    }
}
