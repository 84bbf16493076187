//! The part of `benchmarks/soak.py` that must see UFO's experts in every round.
//!
//! It loads the UFO in the file that its argument names, plays the gradients on standard input
//! (little-endian `f64`) and saves it again. For each Newton expert it prints the lower triangle of
//! the sum of `u u'`, where `u` is its surrogate's gradient in units of `eta G / 2^48`. The sums are
//! in whole numbers, so they are exact for up to 2^30 rounds.

use std::error::Error;
use std::io::{self, BufRead, BufReader, Read};

use ufo_core::Learner;

const UNIT: f64 = (1u64 << 48) as f64;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("expected the path of a saved UFO")?;
    let mut learner = Learner::load(&path)?;
    let lipschitz = learner.settings().lipschitz.ok_or("expected a UFO")?;
    let dim = learner.dim();
    let mut sums = vec![vec![0i128; dim * (dim + 1) / 2]; learner.experts()?.len() / 3];
    let (mut gradient, mut whole) = (vec![0.0; dim], vec![0i64; dim]);

    let mut input = BufReader::with_capacity(1 << 16, io::stdin());
    while !input.fill_buf()?.is_empty() {
        for value in &mut gradient {
            let mut bytes = [0; 8];
            input.read_exact(&mut bytes)?;
            *value = f64::from_le_bytes(bytes);
        }
        let experts = learner.experts()?;
        let newton = experts.iter().filter(|expert| expert.family == "newton");
        for (expert, sum) in newton.zip(&mut sums) {
            let gaps = expert.point.iter().zip(learner.predict()).map(|(y, x)| y - x);
            let linear: f64 = gaps.zip(&gradient).map(|(gap, g)| gap * g).sum();
            let factor = (1.0 + 2.0 * expert.rate * linear) * UNIT / lipschitz;
            whole.iter_mut().zip(&gradient).for_each(|(u, g)| *u = (factor * g) as i64);
            add_square(sum, &whole);
        }
        learner.update(&gradient)?;
    }
    learner.save(&path)?;
    println!("{sums:?}");
    Ok(())
}

fn add_square(triangle: &mut [i128], vector: &[i64]) {
    for (i, &a) in vector.iter().enumerate() {
        for (entry, &b) in triangle[i * (i + 1) / 2..].iter_mut().zip(&vector[..=i]) {
            *entry += i128::from(a) * i128::from(b);
        }
    }
}
