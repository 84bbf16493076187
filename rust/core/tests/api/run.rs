//! `run` is the update loop, however the rows are cut.

use ufo_core::losses::{Huber, Linear};
use ufo_core::{Learner, Losses, Recording, Trace};

use crate::common::{gradients, learners};

const DIM: usize = 5;
const ROUNDS: usize = 300;

#[test]
fn one_run_chunks_and_the_update_loop_give_the_same_bits() {
    let rows = gradients(ROUNDS, DIM);
    let targets = rows.chunks(DIM).map(|row| row[0] - row[1]).collect();
    let losses = Losses::new(Huber::new(1.0).unwrap(), rows, DIM, Some(targets), 0.0).unwrap();
    for settings in learners(DIM) {
        let mut looped = Learner::new(settings.clone()).unwrap();
        let (mut actions, mut paid) = (Vec::new(), Vec::new());
        for t in 0..ROUNDS {
            actions.extend_from_slice(looped.predict());
            paid.push(losses.value(t, looped.predict()).unwrap());
            looped.update(&losses.gradient(t, looped.predict()).unwrap()).unwrap();
        }
        for size in [1, 7, ROUNDS] {
            let mut learner = Learner::new(settings.clone()).unwrap();
            let mut trace = Trace::new(Recording { actions: true, ..Default::default() }).unwrap();
            for first in (0..ROUNDS).step_by(size) {
                let rows = first..ROUNDS.min(first + size);
                learner.run_while(&losses, rows, &mut trace, || true).unwrap();
            }
            assert_eq!((&trace.actions, &trace.losses), (&actions, &paid), "{settings:?}");
            assert_eq!(learner.to_bytes().unwrap(), looped.to_bytes().unwrap(), "{settings:?}");
        }
    }
}

#[test]
fn a_refused_row_is_named_and_the_earlier_ones_are_kept() {
    let mut rows = gradients(10, DIM);
    rows[6 * DIM] = 1e300;
    let losses = Losses::new(Linear, &rows, DIM, None, 0.0).unwrap();
    for settings in learners(DIM) {
        let [mut learner, mut twin] = [(); 2].map(|()| Learner::new(settings.clone()).unwrap());
        let mut trace = Trace::new(Recording::default()).unwrap();
        let refusal = learner.run(&losses, &mut trace).unwrap_err();
        assert!(refusal.to_string().starts_with("row 6: "), "{refusal}");
        assert_eq!((trace.rounds(), trace.losses.len()), (6, 6));
        rows.chunks(DIM).take(6).for_each(|gradient| twin.update(gradient).unwrap());
        assert_eq!(learner.to_bytes().unwrap(), twin.to_bytes().unwrap(), "{settings:?}");
    }
}
