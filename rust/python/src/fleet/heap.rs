//! Returning a deleted fleet's memory to the system.
//!
//! glibc keeps what a thread allocated for that thread, so a fleet that workers built and one that
//! is loaded in its place would take twice the memory.

use super::Members;
use super::member::Handle;

/// Less does not repay a walk of the whole heap.
const LARGE_BYTES: usize = 32 << 20;

/// It allocates nothing, since deleting a fleet is how a program recovers from a `MemoryError`.
impl Drop for Members {
    fn drop(&mut self) {
        let fleet = self.shared.get_mut();
        if fleet.members().map(Handle::unshared_memory).sum::<usize>() < LARGE_BYTES {
            return;
        }
        // `malloc_trim` returns the gaps in a worker's heap, but not its free end, of up to 64 MB.
        // So each pass spares every eighth member, and the space between those is gaps.
        while !fleet.is_empty() {
            let mut seen = 0_usize;
            fleet.retain(|_, _| {
                seen += 1;
                seen.is_multiple_of(8)
            });
            // SAFETY: it has no preconditions.
            unsafe { libc::malloc_trim(0) };
        }
    }
}
