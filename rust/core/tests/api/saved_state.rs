//! Saving and loading, and files that Python saved.

use std::fs;
use std::path::Path;

use ufo_core::models::{Model, Task};
use ufo_core::{Error, Learner, state};

use crate::common::{gradients, learners};

#[test]
fn a_reload_at_every_round_changes_no_bit() {
    for settings in learners(5) {
        let [mut learner, mut reloaded] = [(); 2].map(|()| Learner::new(settings.clone()).unwrap());
        for gradient in gradients(200, 5).chunks(5) {
            reloaded = Learner::from_bytes(&reloaded.to_bytes().unwrap()).unwrap();
            learner.update(gradient).unwrap();
            reloaded.update(gradient).unwrap();
            assert_eq!(reloaded.predict(), learner.predict(), "{settings:?}");
        }
        assert_eq!(reloaded.to_bytes().unwrap(), learner.to_bytes().unwrap(), "{settings:?}");
    }
}

#[test]
fn a_file_is_replaced_whole_and_its_faults_are_told_apart() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("learner.ufo");
    assert!(matches!(Learner::load(&path), Err(Error::Io(_))));

    let mut learner = Learner::new(learners(2).remove(0)).unwrap();
    for rounds in 1..3 {
        learner.update(&[0.1, 0.2]).unwrap();
        learner.save(&path).unwrap();
        assert_eq!(Learner::load(&path).unwrap().rounds(), rounds);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

    let mut bytes = fs::read(&path).unwrap();
    bytes[8] += 1;
    assert!(matches!(Learner::from_bytes(&bytes), Err(Error::Damaged(_))));
    let (content, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(content).to_le_bytes();
    assert!(matches!(Learner::from_bytes(&bytes), Err(Error::NewerFormat(_))));
}

/// All the numbers in one field of a fixture's JSON, however they are nested.
fn field(json: &str, name: &str) -> Vec<f64> {
    let value = json.split('"').skip_while(|&part| part != name).nth(1).unwrap();
    value.split(|c| ":[], }\n".contains(c)).filter_map(|word| word.parse().ok()).collect()
}

/// What it serves before each update.
fn follow(bytes: &[u8], updates: &[f64]) -> ufo_core::Result<Vec<f64>> {
    let mut outputs = Vec::new();
    if Task::named(&state::kind(bytes)?, None).is_some() {
        let mut model = Model::from_bytes(bytes)?;
        for (y, x) in updates.chunks(model.dim() + 1).filter_map(<[f64]>::split_last) {
            outputs.push(model.predict(x)?);
            model.update(x, *y, 1.0)?;
        }
    } else {
        let mut learner = Learner::from_bytes(bytes)?;
        for gradient in updates.chunks(learner.dim()) {
            outputs.extend(learner.predict());
            learner.update(gradient)?;
        }
    }
    Ok(outputs)
}

#[test]
fn what_python_saved_goes_on_as_it_did_there() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/format-1");
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ufo"));
    assert!(paths.len() >= 13);
    for path in paths {
        let sequel = fs::read_to_string(path.with_extension("json")).unwrap();
        let outputs = follow(&fs::read(&path).unwrap(), &field(&sequel, "updates")).unwrap();
        let expected = field(&sequel, "outputs");
        assert!((1..=outputs.len()).contains(&expected.len()), "{path:?}");
        // Only the published rules are fixed past the next action.
        let fixed = if state::kind(&fs::read(&path).unwrap()).unwrap() == "AutoUFO" {
            3
        } else if Model::load(&path).is_ok() {
            1
        } else {
            usize::MAX
        };
        for (got, expected) in outputs.iter().zip(expected).take(fixed) {
            assert!((got - expected).abs() <= 1e-9 * expected.abs() + 1e-12, "{path:?}");
        }
    }
}
