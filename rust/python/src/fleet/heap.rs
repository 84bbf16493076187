//! Returning a deleted fleet's memory to the system.
//!
//! glibc keeps what a thread allocated for that thread, so a fleet that workers built and one that
//! is loaded in its place would take twice the memory.

use ufo_core::fleet::Fleet;

use super::Members;
use super::member::Handle;

/// Less does not repay a walk of the whole heap.
const LARGE_BYTES: usize = 32 << 20;

impl Drop for Members {
    fn drop(&mut self) {
        let fleet = self.shared.get_mut();
        if super::memory(fleet) >= LARGE_BYTES {
            let members = fleet.iter().map(|(_, member)| member.clone()).collect();
            *fleet = Fleet::new(self.template.clone());
            release(members);
        }
    }
}

/// `malloc_trim` returns the gaps in a worker's heap, but not its free end, of up to 64 MB. So each
/// pass spares every eighth member, and the space between those is gaps.
fn release(mut members: Vec<Handle>) {
    while !members.is_empty() {
        members = members.into_iter().skip(7).step_by(8).collect();
        // SAFETY: it has no preconditions.
        unsafe { libc::malloc_trim(0) };
    }
}
