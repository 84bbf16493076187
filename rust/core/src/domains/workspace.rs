//! Scratch memory for projections. Threads share a domain, so each thread keeps its own.
//!
//! It grows once, and nothing is read from it that the same projection did not write.

use std::cell::RefCell;

use super::ramps::Ramps;
use crate::error::Result;
use crate::kernels::buffer::reserve;

#[derive(Default)]
pub struct Workspace {
    pub ramps: Ramps,
    pub numbers: Vec<f64>,
    pub indices: Vec<usize>,
}

thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());

/// Lend this thread's workspace, with a ramp for each of `dim` coordinates and at least these sizes.
pub fn with_workspace<R>(
    [dim, numbers, indices]: [usize; 3],
    work: impl FnOnce(&mut Workspace) -> Result<R>,
) -> Result<R> {
    WORKSPACE.with_borrow_mut(|workspace| {
        workspace.ramps.resize(dim)?;
        grow(&mut workspace.numbers, numbers)?;
        grow(&mut workspace.indices, indices)?;
        work(workspace)
    })
}

pub fn grow<T: Clone + Default>(items: &mut Vec<T>, len: usize) -> Result<()> {
    if items.len() < len {
        reserve(items, len - items.len())?;
        items.resize(len, T::default());
    }
    Ok(())
}
