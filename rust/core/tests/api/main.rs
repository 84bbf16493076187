//! The public API. It is one program, so that what the tests share is compiled once.

mod allocations;
mod common;
mod run;
mod saved_state;
