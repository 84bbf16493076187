//! One batch, played on copies by any number of threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Batch, Rows};
use crate::error::{Error, Result, require};
use crate::kernels::buffer::{reserve, zeros};

/// What the members gave for each row: a loss, or a prediction.
#[derive(Clone, Debug, PartialEq)]
pub struct Outputs {
    /// Row by row, in the rows' order.
    pub values: Vec<f64>,
    /// The numbers for each row. Where a key has fewer, as it may have fewer classes, the rest are 0.
    pub width: usize,
}

/// The keys that are played and those that are left. It never touches the fleet.
#[derive(Debug)]
pub struct Job<M> {
    next: AtomicUsize,
    stopped: AtomicBool,
    played: Mutex<Vec<Option<Played<M>>>>,
    refusal: Mutex<Option<Error>>,
    /// The row of `refusal`. It is the lowest of any key's, whatever the threads' timing.
    refused_row: AtomicUsize,
}

type Played<M> = (M, Vec<f64>);

impl<M> Job<M> {
    /// The other methods must get the same `batch` and `rows`.
    pub fn new(batch: &Batch, rows: &impl Rows<M>) -> Result<Self> {
        let (keys, count) = (batch.rows(), rows.count());
        require!(keys == count, "keys must have one for each of the {count} rows, got {keys}");
        let mut played = Vec::new();
        reserve(&mut played, batch.keys().len())?;
        played.resize_with(batch.keys().len(), || None);
        Ok(Self {
            next: 0.into(),
            stopped: false.into(),
            played: played.into(),
            refusal: None.into(),
            refused_row: usize::MAX.into(),
        })
    }

    /// Play keys until none is left. `copy` gives the member of the key at a place in the batch.
    pub fn work(&self, batch: &Batch, rows: &impl Rows<M>, copy: impl Fn(usize) -> Result<M>) {
        let go_on = || !self.stopped.load(Relaxed);
        loop {
            let place = self.next.fetch_add(1, Relaxed);
            if place >= batch.keys().len() || !go_on() {
                return;
            }
            let own = batch.rows_of(place);
            if own[0] > self.refused_row.load(Relaxed) {
                return;
            }
            let play = |mut member| rows.play(&mut member, own, go_on).map(|out| (member, out));
            match copy(place).and_then(play) {
                Ok(played) => locked(&self.played)[place] = Some(played),
                Err(error) => self.refuse(error, own),
            }
        }
    }

    #[cold]
    fn refuse(&self, error: Error, own: &[usize]) {
        let within = error.refusal().and_then(|refusal| refusal.row);
        let row = own[(within.unwrap_or(0) as usize).min(own.len() - 1)];
        let mut refusal = locked(&self.refusal);
        if row < self.refused_row.fetch_min(row, Relaxed) {
            *refusal = Some(error.at_row(row as u64));
        }
    }

    /// Make every [`work`](Self::work) return after its current row.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Once all work has returned: each key's new member and the outputs, or the first refusal.
    pub fn finish(&self, batch: &Batch) -> Result<(Vec<M>, Outputs)> {
        let played = std::mem::take(&mut *locked(&self.played));
        locked(&self.refusal).take().map_or(Ok(()), Err)?;
        let played: Vec<_> = played.into_iter().map_while(|played| played).collect();
        let is_whole = played.len() == batch.keys().len() && !self.stopped.load(Relaxed);
        require!(is_whole, "the batch was stopped before its end");

        let width_of = |place: usize| played[place].1.len() / batch.rows_of(place).len();
        let width = (0..played.len()).map(width_of).max().unwrap_or(1);
        let mut values = zeros(batch.rows().saturating_mul(width))?;
        for (place, (_, outputs)) in played.iter().enumerate() {
            let own = outputs.chunks(width_of(place).max(1));
            for (&row, output) in batch.rows_of(place).iter().zip(own) {
                values[row * width..].iter_mut().zip(output).for_each(|(to, from)| *to = *from);
            }
        }
        Ok((played.into_iter().map(|(member, _)| member).collect(), Outputs { values, width }))
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
