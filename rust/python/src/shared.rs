//! The lock that lets threads share a learner or a model.
//!
//! Nobody waits for it while holding the GIL, and no Python runs under it. So it cannot deadlock
//! with the GIL, and a signal handler always finds it free of its own thread. Nor does a
//! forked child find it held: see `fork`.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pyo3::{PyResult, Python};
use ufo_core::fleet::Member;

use crate::errors::OrRaise;
use crate::fork;

/// Work that touches this many bytes is worth releasing the GIL for.
pub const HEAVY_BYTES: usize = 1 << 19;
/// A long call holds the lock for this long at a time.
const TURN: Duration = Duration::from_millis(2);
/// It returns to Python this often, for signals. Taking the GIL back may cost 5 ms.
const ABSENCE: Duration = Duration::from_millis(25);

pub struct Shared<T> {
    value: FairMutex<T>,
    /// Held from a snapshot until it is stored, so that an older one cannot replace a newer.
    storing: FairMutex<()>,
}

impl<T: Send> Shared<T> {
    pub fn new(value: T) -> Self {
        Self { value: FairMutex::new(value), storing: FairMutex::new(()) }
    }

    /// The value, for its only owner.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub fn get_mut(&mut self) -> &mut T {
        self.value.inner.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// The value, unless another thread has it. The caller must stay attached to Python.
    #[inline]
    pub fn if_free(&self) -> Option<MutexGuard<'_, T>> {
        self.value.inner.try_lock().ok()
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
        py.detach(|| self.in_turn(work))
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
                let unfinished =
                    self.in_turn(|value| turn(value, &mut Clock::start(round_bytes)))?;
                if !unfinished || left.elapsed() >= ABSENCE {
                    return Ok(());
                }
            }
        })
    }

    /// A copy of the value.
    pub fn cloned(&self, py: Python<'_>) -> PyResult<T>
    where
        T: Member,
    {
        let heavy = self.with(py, false, |value| value.memory()) >= HEAVY_BYTES;
        self.with(py, heavy, |value| value.try_clone()).or_raise()
    }

    /// Take a snapshot and store it, without the GIL. Snapshots are stored in the order taken,
    /// and other threads may use the value while one is.
    pub fn store<S, R: Send>(
        &self,
        py: Python<'_>,
        snapshot: impl FnOnce(&T) -> S + Send,
        store: impl FnOnce(S) -> R + Send,
    ) -> R {
        py.detach(|| {
            fork::postponed(|| {
                let _storing = self.storing.lock();
                let snapshot = snapshot(&self.value.lock());
                store(snapshot)
            })
        })
    }

    /// Wait for the value, and read it. The caller must be inside `fork::postponed`.
    pub fn read<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        read(&self.value.lock())
    }

    /// Wait for the value, and do `work` on it. The caller must be detached from Python.
    fn in_turn<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        fork::postponed(|| work(&mut self.value.lock()))
    }
}

struct FairMutex<T> {
    inner: Mutex<T>,
    /// Whoever waits holds this, so a busy thread cannot take the lock straight back.
    turnstile: Mutex<()>,
}

impl<T> FairMutex<T> {
    fn new(value: T) -> Self {
        Self { inner: Mutex::new(value), turnstile: Mutex::new(()) }
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        let _next_in_line = self.turnstile.lock();
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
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
