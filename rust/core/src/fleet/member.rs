//! What a fleet can hold.

use crate::error::Result;
use crate::kernels::buffer::require_room;
use crate::learners::Learner;
use crate::models::Model;

/// A member, or a handle on one, that can be saved.
pub trait Saves {
    /// Its whole state, in the saved format.
    fn saved(&self) -> Result<Vec<u8>>;
}

/// A learner or a model.
pub trait Member: Saves + Clone + Send + Sync {
    /// About how many bytes it holds.
    fn memory(&self) -> usize;

    /// A clone that is refused memory aborts, so this asks for that memory first.
    fn try_clone(&self) -> Result<Self> {
        require_room(self.memory()).map(|()| self.clone())
    }
}

impl Saves for Learner {
    fn saved(&self) -> Result<Vec<u8>> {
        self.to_bytes()
    }
}

impl Member for Learner {
    fn memory(&self) -> usize {
        self.memory()
    }
}

impl Saves for Model {
    fn saved(&self) -> Result<Vec<u8>> {
        self.to_bytes()
    }
}

impl Member for Model {
    fn memory(&self) -> usize {
        self.memory()
    }
}
