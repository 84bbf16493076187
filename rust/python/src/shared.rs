//! The lock that lets threads share a learner or a model.
//!
//! Nobody waits for it while holding the GIL, and no Python runs under it. So it cannot deadlock
//! with the GIL, and a signal handler always finds it free of its own thread.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pyo3::Python;

/// Work that touches this many bytes is worth releasing the GIL for.
pub const HEAVY_BYTES: usize = 1 << 19;
/// A long call holds the lock for this long at a time.
const TURN: Duration = Duration::from_millis(2);
/// It returns to Python this often, for signals. Taking the GIL back may cost 5 ms.
const ABSENCE: Duration = Duration::from_millis(25);

pub struct Shared<T> {
    value: Mutex<T>,
    /// Whoever waits holds this, so a long call cannot take the lock straight back.
    turnstile: Mutex<()>,
}

impl<T: Send> Shared<T> {
    pub fn new(value: T) -> Self {
        Self { value: Mutex::new(value), turnstile: Mutex::new(()) }
    }

    /// The value, unless another thread has it.
    #[inline]
    pub fn if_free(&self) -> Option<MutexGuard<'_, T>> {
        self.value.try_lock().ok()
    }

    /// Do `work` on the value, without the GIL if it is heavy or has to wait.
    #[inline]
    pub fn with<R: Send>(
        &self,
        py: Python<'_>,
        heavy: bool,
        work: impl FnOnce(&mut T) -> R + Send,
    ) -> R {
        if !heavy && let Some(mut value) = self.if_free() {
            return work(&mut value);
        }
        py.detach(|| work(&mut self.wait()))
    }

    /// Do a stretch of a long job without the GIL, letting other threads in between turns.
    ///
    /// `turn` asks its clock after each round, and returns whether the job is unfinished.
    pub fn in_turns<E: Send>(
        &self,
        py: Python<'_>,
        round_bytes: usize,
        mut turn: impl FnMut(&mut T, &mut Clock) -> Result<bool, E> + Send,
    ) -> Result<(), E> {
        py.detach(|| {
            let left = Instant::now();
            loop {
                let mut value = self.wait();
                if !turn(&mut value, &mut Clock::start(round_bytes))? || left.elapsed() >= ABSENCE {
                    return Ok(());
                }
            }
        })
    }

    fn wait(&self) -> MutexGuard<'_, T> {
        let _next_in_line = self.turnstile.lock();
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Says when a turn is over. It reads the time only every so many rounds, as that costs a small one.
pub struct Clock {
    started: Instant,
    period: usize,
    countdown: usize,
}

impl Clock {
    fn start(round_bytes: usize) -> Self {
        let period = (HEAVY_BYTES / round_bytes.max(1)).clamp(1, 256);
        Self { started: Instant::now(), period, countdown: period }
    }

    #[inline]
    pub fn has_time(&mut self) -> bool {
        self.countdown -= 1;
        if self.countdown > 0 {
            return true;
        }
        self.countdown = self.period;
        self.started.elapsed() < TURN
    }
}
