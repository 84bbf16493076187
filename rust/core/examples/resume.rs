//! Track a target, and go on from where the last run stopped.
//!
//! ```sh
//! cargo run --release --example resume -- learner.ufo
//! ```
//!
//! Python's `ufo_fast.load` opens the same file, and this program opens what Python saves.

use std::error::Error;
use std::path::PathBuf;

use ufo_core::algorithms::Ufo;
use ufo_core::domains::Ball;
use ufo_core::{Learner, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: resume FILE")?);
    let mut learner = if path.try_exists()? {
        Learner::load(&path)?
    } else {
        let domain = Ball::new(3, 1.0, None)?;
        Learner::new(Settings::new(Ufo { horizon: 10_000 }, domain).lipschitz(2.0))?
    };

    for _ in 0..1000 {
        // The loss is half the squared distance to the point whose coordinates are all 0.25.
        let gradient: Vec<f64> = learner.predict().iter().map(|x| x - 0.25).collect();
        learner.update(&gradient)?;
    }
    learner.save(&path)?;
    println!("After {} rounds the action is {:.4?}.", learner.rounds(), learner.predict());
    Ok(())
}
