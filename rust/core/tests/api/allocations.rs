//! A round allocates nothing, and `memory` tells the truth.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ufo_core::losses::Linear;
use ufo_core::models::{Model, Task};
use ufo_core::{Blocks, Learner, Losses, Recording, Settings, Trace};

use crate::common::{gradients, learners};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static BYTES_HELD: Cell<isize> = const { Cell::new(0) };
}

/// It counts for each thread, so tests may run side by side.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to `System` unchanged, and the counters never allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES_HELD.set(BYTES_HELD.get() + layout.size() as isize);
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES_HELD.set(BYTES_HELD.get() - layout.size() as isize);
        // SAFETY: `pointer` came from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn allocations(work: impl FnOnce()) -> u64 {
    ufo_core::simd_level().unwrap(); // Choosing the instruction set allocates, once.
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

fn wakes_rates(settings: &Settings) -> bool {
    matches!(settings.algorithm.name(), "AutoUFO" | "Tracker")
}

/// Whether the action or an expert is on the boundary, so that a step outwards leaves the domain.
fn is_bound(learner: &Learner) -> bool {
    let Some(domain) = learner.settings().space.domain() else { return true };
    let center = domain.center().unwrap();
    let outwards = |point: &[f64]| -> Vec<f64> {
        point.iter().zip(&center).map(|(x, middle)| x + 1e-6 * (x - middle)).collect()
    };
    let experts = learner.experts().unwrap();
    let has_newton = learner.families().iter().any(|family| family.name == "newton");
    let costliest = experts.iter().filter(|expert| expert.family == "newton" || !has_newton);
    let mut points = costliest.map(|expert| &expert.point[..]).chain([learner.predict()]);
    points.any(|point| !domain.contains(&outwards(point)).unwrap())
}

#[test]
fn a_round_allocates_only_to_wake_or_retire_a_rate() {
    // Every gradient is equally long, so a rate changes only by waking or retiring.
    let rates = |learner: &Learner| -> Vec<f32> {
        learner.experts().unwrap().iter().map(|expert| expert.rate as f32).collect()
    };
    for dim in [2, 9, 40] {
        for settings in learners(dim) {
            let mut learner = Learner::new(settings.clone()).unwrap();
            let (mut bound_rounds, mut regroupings) = (0, 0);
            for gradient in gradients(600, dim).chunks(dim) {
                let before = rates(&learner);
                if allocations(|| learner.update(gradient).unwrap()) > 0 {
                    assert!(wakes_rates(&settings), "{settings:?}");
                    // Tracker does not show its experts.
                    assert!(before.is_empty() || rates(&learner) != before, "{settings:?}");
                    regroupings += 1;
                }
                bound_rounds += u32::from(is_bound(&learner));
            }
            assert!(regroupings <= 10, "{regroupings} for {settings:?}");
            // The first two hide their experts, and the portfolio learners can stay inside.
            let name = settings.algorithm.name();
            let inside = matches!(name, "Ader" | "Tracker" | "EG" | "PortfolioONS" | "SoftBayes");
            assert!(bound_rounds > 0 || inside, "the constraint never bound {settings:?}");
        }
    }
}

#[test]
fn a_long_run_allocates_as_often_as_a_short_one() {
    let count = |settings: &Settings, rounds| {
        let losses = Losses::new(Linear, gradients(rounds, 9), 9, None, 0.0).unwrap();
        let mut learner = Learner::new(settings.clone()).unwrap();
        let mut trace = Trace::new(Recording {
            blocks: Blocks::Every(3),
            actions: true,
            weights: true,
            ..Default::default()
        })
        .unwrap();
        allocations(|| learner.run(&losses, &mut trace).unwrap())
    };
    for settings in learners(9).iter().filter(|settings| !wakes_rates(settings)) {
        assert_eq!(count(settings, 600), count(settings, 1), "{settings:?}");
    }
}

#[test]
fn a_model_allocates_nothing_for_a_row() {
    let tasks = [None, Some(0.9)]
        .into_iter()
        .flat_map(|quantile| [Task::Regressor { quantile }, Task::ForecastCombiner { quantile }]);
    for task in tasks.chain([Task::Classifier]) {
        let mut model = Model::new(task.clone(), 9).unwrap();
        for x in gradients(600, 9).chunks(9) {
            let count = allocations(|| {
                model.predict(x).unwrap();
                model.update(x, f64::from(x[1] > x[2]), 1.0).unwrap();
            });
            assert_eq!(count, 0, "{task:?} in row {}", model.rounds());
        }
    }
}

#[test]
fn memory_is_what_a_learner_holds() {
    for dim in [3, 100] {
        for settings in learners(dim) {
            let mut learner = Box::new(Learner::new(settings.clone()).unwrap());
            gradients(50, dim).chunks(dim).for_each(|gradient| learner.update(gradient).unwrap());
            let (reported, before) = (learner.memory() as f64, BYTES_HELD.get());
            drop(learner);
            let held = (before - BYTES_HELD.get()) as f64;
            // The domain's numbers are shared with `settings`, and so are not freed.
            let shared = settings.space.domain().map_or(0.0, |domain| 8.0 * domain.footprint());
            let slack = 0.05 * held + 2500.0;
            assert!(
                (reported - shared - held).abs() < slack,
                "{reported} for {held}: {}",
                settings.algorithm.name()
            );
        }
    }
}

#[test]
fn memory_is_what_a_model_holds() {
    fn copied<T: Clone + Send + Sync>(value: &T) -> T {
        value.clone()
    }
    let band = Task::Band { quantiles: vec![0.1, 0.9] };
    for task in [band, Task::Classifier, Task::ForecastCombiner { quantile: None }] {
        for (dim, delay) in [(2, 0), (2, 48), (50, 0), (50, 200)] {
            let mut model = Box::new(Model::new(task.clone(), dim).unwrap());
            model.run(&gradients(300, dim), &[1.0; 300], None, delay).unwrap();
            assert_eq!(copied(&*model).to_bytes().unwrap(), model.to_bytes().unwrap());
            let (reported, before) = (model.memory() as f64, BYTES_HELD.get());
            drop(model);
            let held = (before - BYTES_HELD.get()) as f64;
            assert!((reported / held - 1.0).abs() < 0.03, "{reported} for {held}: {task:?}");
        }
    }
}
