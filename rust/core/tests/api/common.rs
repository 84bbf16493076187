//! Every learner on every domain, and gradients to play them on.

use ufo_core::algorithms::*;
use ufo_core::domains::{Ball, CappedSimplex, Cuboid, L1Ball, LinearRows, Polytope, Simplex};
use ufo_core::learners::AnyAlgorithm;
use ufo_core::{Domain, Settings, Space};

fn domains(dim: usize) -> Vec<Domain> {
    let caps = Cuboid::new(vec![0.0; dim], vec![0.6; dim]).unwrap();
    let odd = LinearRows { matrix: (0..dim).map(|i| (i % 2) as f64).collect(), bounds: vec![0.45] };
    let all = LinearRows { matrix: vec![1.0; dim], bounds: vec![1.0] };
    vec![
        Ball::new(dim, 0.7, Some(vec![0.2; dim])).unwrap().into(),
        Cuboid::new(vec![-0.5; dim], vec![0.1; dim]).unwrap().into(),
        Simplex::new(dim).unwrap().into(),
        CappedSimplex::new(caps.clone(), 1.0).unwrap().into(),
        L1Ball::new(dim, 0.7, Some(vec![0.2; dim])).unwrap().into(),
        Polytope::new(caps, odd, all).unwrap().into(),
    ]
}

fn algorithms() -> Vec<AnyAlgorithm> {
    let horizon = 100_000;
    vec![
        Ufo { horizon }.into(),
        Pass { horizon }.into(),
        Maler { horizon }.into(),
        MetaGrad { horizon }.into(),
        AutoUfo { newton: None }.into(),
        AutoUfo { newton: Some(false) }.into(),
        Ogd { strong_convexity: None }.into(),
        Ogd { strong_convexity: Some(0.5) }.into(),
        Sogd::default().into(),
        S2ogd { strong_convexity: 0.5 }.into(),
        Ons { exp_concavity: 0.5 }.into(),
        Aogd.into(),
        Tracker.into(),
        Ader { horizon }.into(),
        FixedStep { step: 0.1 }.into(),
        Eg { rate: 0.5 }.into(),
        PortfolioOns::default().into(),
        SoftBayes.into(),
        ErfiPotential { scale: 1.0 }.into(),
        ExpPotential { scale: 1.0 }.into(),
        Kt { scale: 1.0 }.into(),
        AutoErfi::default().into(),
    ]
}

pub fn learners(dim: usize) -> Vec<Settings> {
    let algorithms = algorithms();
    for entry in ALGORITHMS {
        assert!(algorithms.iter().any(|found| found.name() == entry.name), "add {}", entry.name);
    }
    let mut all = Vec::new();
    for algorithm in algorithms {
        let needs = algorithm.needs();
        let portfolio = ["EG", "PortfolioONS", "SoftBayes"].contains(&algorithm.name());
        let spaces = match needs.domain {
            true if portfolio => vec![Simplex::new(dim).unwrap().into()],
            true => domains(dim).into_iter().map(Space::Within).collect(),
            false => vec![Space::Unbounded(dim)],
        };
        for space in spaces {
            let settings = Settings::new(algorithm.clone(), space);
            all.push(if needs.lipschitz { settings.lipschitz(1.0) } else { settings });
        }
    }
    all
}

/// Rows of length 0.9. They drift one way and then the other, so constraints bind and let go.
pub fn gradients(rounds: usize, dim: usize) -> Vec<f64> {
    let mut all = Vec::new();
    for t in 0..rounds {
        let drift = if 3 * t < 2 * rounds { 1.0 } else { -1.0 };
        let noise = |i: usize| ((t * dim + i) as f64).powi(2).sin();
        let row: Vec<f64> = (0..dim).map(|i| noise(i) + drift * (i as f64).cos()).collect();
        let length = row.iter().map(|g| g * g).sum::<f64>().sqrt();
        all.extend(row.iter().map(|g| 0.9 * g / length));
    }
    all
}
