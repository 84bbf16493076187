//! The loop that plays a learner against losses.

use std::ops::Range;

use crate::check;
use crate::error::{Error, Result, require};
use crate::kernels::buffer::zeros;
use crate::learners::{Entries, Learner};
use crate::losses::Losses;
use crate::trace::Trace;

impl Learner {
    /// Play every row, and add the rounds to `trace`.
    ///
    /// An error names the row, counted from the start of the trace. Earlier rounds are kept, and
    /// every late gradient has arrived by the end.
    pub fn run(&mut self, losses: &Losses<impl AsRef<[f64]>>, trace: &mut Trace) -> Result<()> {
        let mut outcome = self.run_while(losses, 0..losses.len(), trace, || true).map(drop);
        while trace.delay.waiting() > 0 {
            outcome = outcome.and(trace.delay.deliver(self));
        }
        outcome
    }

    /// As [`run`](Self::run), on some rows, and asking after each whether to go on.
    ///
    /// Returns the rows that are left. Late gradients stay in the trace's [`Delay`](crate::Delay).
    pub fn run_while(
        &mut self,
        losses: &Losses<impl AsRef<[f64]>>,
        mut rows: Range<usize>,
        trace: &mut Trace,
        mut go_on: impl FnMut() -> bool,
    ) -> Result<Range<usize>> {
        if rows.is_empty() {
            return Ok(rows);
        }
        require!(rows.end <= losses.len(), "rows must end by {}, got {rows:?}", losses.len());
        require!(
            losses.dim() == self.dim(),
            "losses must have dim {}, as the learner does, got {}",
            self.dim(),
            losses.dim()
        );
        trace.reserve(self, rows.len())?;
        if self.is_separable() && losses.has_sparse_gradients() {
            return self.run_entries(losses, rows, trace, go_on);
        }
        let mut gradient = zeros(self.dim())?;
        for t in rows.by_ref() {
            self.play(losses, t, &mut gradient, trace)
                .map_err(|error| error.at_row(trace.rounds()))?;
            if !go_on() {
                break;
            }
        }
        Ok(rows)
    }

    #[inline(always)]
    fn play(
        &mut self,
        losses: &Losses<impl AsRef<[f64]>>,
        t: usize,
        gradient: &mut [f64],
        trace: &mut Trace,
    ) -> Result<()> {
        let loss = check::representable("the loss", losses.evaluate(t, self.predict(), gradient)?)?;
        let outcome = trace.record(self, loss, gradient, losses.strong_convexity());
        outcome.map_err(|error| blame_overflow(error, gradient))
    }

    /// The loop of [`run_while`](Self::run_while), at the cost of the rows' entries.
    #[inline(never)]
    fn run_entries(
        &mut self,
        losses: &Losses<impl AsRef<[f64]>>,
        mut rows: Range<usize>,
        trace: &mut Trace,
        mut go_on: impl FnMut() -> bool,
    ) -> Result<Range<usize>> {
        let mut gradient = Vec::new();
        for t in rows.by_ref() {
            if t + 1 < losses.len() {
                self.fetch(losses.columns(t + 1));
            }
            let mut play = || {
                let (loss, columns) = losses.evaluate_entries(t, self.predict(), &mut gradient)?;
                let loss = check::representable("the loss", loss)?;
                let entries = Entries { indices: Some(columns), gradient: &gradient, at: None };
                let outcome = trace.record_around(self, loss, |learner, delay| {
                    delay.send_entries(learner, entries)
                });
                outcome.map_err(|error| blame_overflow(error, &gradient))
            };
            play().map_err(|error| error.at_row(trace.rounds()))?;
            if !go_on() {
                break;
            }
        }
        Ok(rows)
    }
}

/// The rows were finite, so a gradient that is not has overflowed.
#[cold]
fn blame_overflow(error: Error, gradient: &[f64]) -> Error {
    check::first_non_finite(gradient).map_or(error, |_| Error::overflow("the gradient"))
}
