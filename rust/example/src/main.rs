//! Fit a rising curve, with a domain, a loss and a learner from outside `ufo-core`.
//!
//! ```sh
//! cargo run --release -p ufo-example
//! ```

mod dual_averaging;
mod log_cosh;
mod rising;
#[cfg(test)]
mod tests;

use ufo_core::algorithms::{AutoUfo, Sogd, Ufo};
use ufo_core::losses::AnyLoss;
use ufo_core::{Domain, Learner, Losses, Recording, Result, Settings, Trace};

use dual_averaging::DualAveraging;
use log_cosh::LogCosh;
use rising::Rising;

/// It dips once, so the best rising fit is 0.1, 0.4, 0.4 and 0.9.
const CURVE: [f64; 4] = [0.1, 0.5, 0.3, 0.9];
const ROUNDS: usize = 8000;

/// Each round asks for one point of the curve.
fn losses(loss: impl Into<AnyLoss>) -> Result<Losses<Vec<f64>>> {
    let dim = CURVE.len();
    let rows = (0..ROUNDS * dim).map(|n| f64::from(n / dim % dim == n % dim)).collect();
    let targets = CURVE.into_iter().cycle().take(ROUNDS).collect();
    Losses::new(loss, rows, dim, Some(targets), 0.0)
}

fn learners(domain: &Domain, lipschitz: f64) -> [Settings; 4] {
    [
        Settings::new(DualAveraging, domain.clone()).lipschitz(lipschitz),
        Settings::new(AutoUfo::default(), domain.clone()),
        Settings::new(Ufo { horizon: ROUNDS as u64 }, domain.clone()).lipschitz(lipschitz),
        Settings::new(Sogd::default(), domain.clone()),
    ]
}

fn main() -> Result<()> {
    let (domain, losses) = (Rising::new(CURVE.len())?.into(), losses(LogCosh)?);
    for settings in learners(&domain, losses.lipschitz(&domain)?) {
        let (mut learner, mut trace) = (Learner::new(settings)?, Trace::new(Recording::default())?);
        learner.run(&losses, &mut trace)?;
        let (name, action) = (learner.settings().algorithm.name(), learner.predict());
        println!("{name:>13} lost {:.1} and plays {action:.2?}", trace.total_loss());
    }
    Ok(())
}
