//! Keeps a fork from copying a held lock, or a half-played round, into the child.
//!
//! Python forks only while no other thread is attached to the interpreter. A thread that takes a
//! lock while detached postpones forks until it lets go, which it does without needing Python.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

/// The threads inside `postponed`, plus `FORK` for each fork that waits or is under way.
///
/// It is no `RwLock`, whose queue of waiting threads would itself be copied into the child.
static COUNT: AtomicUsize = AtomicUsize::new(0);
const FORK: usize = 1 << (usize::BITS / 2);
const PAUSE: Duration = Duration::from_micros(100);

/// Do `work` with no fork in the middle of it. It must not wait for Python, or call this again.
pub fn postponed<R>(work: impl FnOnce() -> R) -> R {
    struct Inside;
    impl Drop for Inside {
        fn drop(&mut self) {
            COUNT.fetch_sub(1, SeqCst);
        }
    }

    while COUNT.fetch_update(SeqCst, SeqCst, |count| (count < FORK).then_some(count + 1)).is_err() {
        sleep(PAUSE);
    }
    let _inside = Inside;
    work()
}

/// Make every fork wait for `postponed` work.
///
/// The hooks of `os.register_at_fork` would not do: other hooks and signal handlers run between
/// them and the fork, and may use a learner.
#[cfg(unix)]
pub fn register_hooks() -> std::io::Result<()> {
    extern "C" fn before() {
        COUNT.fetch_add(FORK, SeqCst);
        while !COUNT.load(SeqCst).is_multiple_of(FORK) {
            sleep(PAUSE);
        }
    }
    extern "C" fn in_parent() {
        COUNT.fetch_sub(FORK, SeqCst);
    }
    extern "C" fn in_child() {
        COUNT.store(0, SeqCst);
    }

    // SAFETY: the hooks only count and sleep, and Python never unloads an extension module.
    match unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } {
        0 => Ok(()),
        code => Err(std::io::Error::from_raw_os_error(code)),
    }
}
