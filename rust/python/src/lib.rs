//! `ufo_fast._core`.
