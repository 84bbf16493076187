//! Every learner on every domain, and gradients to play them on.

use ufo_core::{Algorithm, Bettor, Domain, Ensemble};

pub fn algorithms(dim: usize) -> Vec<Algorithm> {
    let lipschitz = 1.0;
    let bettor = Bettor { dim, lipschitz, scale: 1.0 };
    let mut all =
        [Algorithm::Erfi, Algorithm::Exp, Algorithm::Kt].map(|kind| kind(bettor.clone())).to_vec();
    let domains = [
        Domain::ball(dim, 0.7, Some(vec![0.2; dim])),
        Domain::cuboid(vec![-0.5; dim], vec![0.1; dim]),
        Domain::simplex(dim),
    ];
    for domain in domains.map(Result::unwrap) {
        let domain = || domain.clone();
        let ensemble = || Ensemble { domain: domain(), lipschitz, horizon: 100_000 };
        all.extend([
            Algorithm::Ufo(ensemble()),
            Algorithm::Pass(ensemble()),
            Algorithm::Maler(ensemble()),
            Algorithm::MetaGrad(ensemble()),
            Algorithm::AutoUfo { domain: domain(), newton: None },
            Algorithm::AutoUfo { domain: domain(), newton: Some(false) },
            Algorithm::Ogd { domain: domain(), lipschitz, strong_convexity: None },
            Algorithm::Ogd { domain: domain(), lipschitz, strong_convexity: Some(0.5) },
            Algorithm::Sogd { domain: domain(), gamma: None, delta: 1.0 },
            Algorithm::S2ogd { domain: domain(), lipschitz, strong_convexity: 0.5 },
            Algorithm::Ons { domain: domain(), lipschitz, exp_concavity: 0.5 },
            Algorithm::Aogd { domain: domain() },
        ]);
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
