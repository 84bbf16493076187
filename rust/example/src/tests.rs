//! The three kinds work with each other, and with those of `ufo-core`.

use ufo_core::Error;
use ufo_core::domains::Cuboid;
use ufo_core::learners::Catalog;
use ufo_core::losses::Squared;

use super::*;

fn rising() -> Domain {
    Rising::new(CURVE.len()).unwrap().into()
}

fn trained(settings: Settings, losses: &Losses<Vec<f64>>) -> Learner {
    let mut learner = Learner::new(settings).unwrap();
    learner.run(losses, &mut Trace::new(Recording::default()).unwrap()).unwrap();
    learner
}

#[test]
fn every_learner_finds_the_best_action_for_every_loss_and_domain() {
    let cube = Cuboid::new(vec![0.0; 4], vec![1.0; 4]).unwrap().into();
    for (domain, best) in [(rising(), [0.1, 0.4, 0.4, 0.9]), (cube, CURVE)] {
        for losses in [losses(LogCosh), losses(Squared)].map(Result::unwrap) {
            for settings in learners(&domain, losses.lipschitz(&domain).unwrap()) {
                let learner = trained(settings, &losses);
                let action = learner.predict();
                assert!(domain.contains(action).unwrap());
                let close = action.iter().zip(best).all(|(x, best)| (x - best).abs() < 0.06);
                assert!(close, "{action:?} from {:?}", learner.settings());
            }
        }
    }
}

#[test]
fn the_certificate_is_the_regret_on_a_linear_loss() {
    let gradient = [0.3, -0.5, 0.4, -0.2];
    for settings in learners(&rising(), 1.0) {
        let (mut learner, mut paid) = (Learner::new(settings).unwrap(), 0.0);
        for _ in 0..100 {
            paid += learner.predict().iter().zip(gradient).map(|(x, g)| x * g).sum::<f64>();
            learner.update(&gradient).unwrap();
        }
        // The best action is 0, 1, 1 and 1.
        assert!((learner.regret_bound(0.0, None).unwrap() - (paid + 30.0)).abs() < 1e-9);
    }
}

#[test]
fn saved_state_opens_with_a_catalog_and_is_from_a_newer_release_without() {
    let catalog = Catalog::default().with_algorithm::<DualAveraging>().with_domain::<Rising>();
    for settings in learners(&rising(), 1.0) {
        let mut learner = trained(settings, &losses(LogCosh).unwrap());
        let bytes = learner.to_bytes().unwrap();
        assert!(matches!(Learner::from_bytes(&bytes), Err(Error::NewerFormat(_))));

        let mut others = [Learner::from_bytes_with(&bytes, &catalog).unwrap(), learner.clone()];
        learner.update(&[0.1, 0.2, -0.3, 0.0]).unwrap();
        for other in &mut others {
            std::thread::scope(|threads| {
                threads.spawn(|| other.update(&[0.1, 0.2, -0.3, 0.0]).unwrap());
            });
            assert_eq!(other.to_bytes().unwrap(), learner.to_bytes().unwrap());
        }
    }
}
