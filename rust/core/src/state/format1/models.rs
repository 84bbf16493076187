//! The models of format 1. Their filters carry over whole, and so does the next prediction.
//!
//! What format 1 never held is estimated from its running loss. A second set of filters, which it
//! sometimes had on trial, is dropped.

use crate::error::Result;
use crate::state::reader::{Reader, ensure};
use crate::state::writer::Writer;

pub fn upgrade(name: &str, input: &mut Reader, out: &mut Writer) -> Result<()> {
    let quantile: Option<f64> = input.take()?;
    let header: (usize, u64, u64, Option<Vec<&str>>) = input.take()?;
    let dim = header.0;
    input.could_fill((dim as f64).powi(2))?;
    out.put(&(quantile.as_slice(), false, header))?;
    match name {
        "ForecastCombiner" => combiner(dim, input, out),
        _ => {
            out.put(&(None::<()>, false))?; // It has no classes, and its rows are dense.
            linear(dim, name == "Classifier", quantile, input, out)?;
            out.numbers(&[0.0, 0.0]) // Its mean loss starts here.
        }
    }
}

fn numbers(input: &mut Reader, count: usize) -> Result<Vec<f64>> {
    (0..count).map(|_| input.number(f64::MIN..=f64::MAX)).collect()
}

/// Each filter's vector in turn becomes each entry's cell in turn.
fn write_cells(vectors: &[f64], filters: usize, out: &mut Writer) -> Result<()> {
    let dim = vectors.len() / filters;
    (0..vectors.len()).try_for_each(|i| out.put(&vectors[i % filters * dim + i / filters]))
}

fn write_row_weights(rows: u64, mean: f64, out: &mut Writer) -> Result<()> {
    out.put(&(rows, mean, mean, 0.0))
}

fn write_empty_history(rows: u64, out: &mut Writer) -> Result<()> {
    out.put(&(rows, 0usize, 0.0))
}

/// A mixer whose debts give these weights.
fn write_mixer(weights: &[f64], noise: f64, rows: u64, out: &mut Writer) -> Result<()> {
    let largest = weights.iter().fold(0.0, |largest, weight| weight.max(largest));
    out.numbers(weights)?;
    for weight in weights {
        out.put(&((largest / weight.max(1e-100)).ln() * noise / 0.6).min(1e100))?;
    }
    out.numbers(&[noise, noise, 0.0, rows as f64, 0.0, 0.0, 0.0])
}

fn combiner(experts: usize, input: &mut Reader, out: &mut Writer) -> Result<()> {
    let (rows, mean_weight, noise, widest): (u64, f64, f64, f64) = input.take()?;
    let (trusts, drifted): ([f64; 4], [f64; 4]) = input.take()?;
    let points = numbers(input, 4 * experts)?;
    out.put(&(0u64, noise))?;
    write_row_weights(rows, mean_weight, out)?;
    // No expert's own record or error is known, but none was farther out than the widest row.
    (0..2 * experts).try_for_each(|i| out.put(&if i < experts { widest } else { 0.0 }))?;
    out.put(&(widest, 0.0, drifted))?;
    write_cells(&points, 4, out)?;
    out.raw(input.raw(16 * experts * (experts + 1))?)?;
    write_empty_history(rows, out)?;
    let total: f64 = trusts.iter().sum();
    write_mixer(&trusts.map(|trust| trust / total), f64::from(rows > 0), rows, out)
}

/// One set of eight filters, with the columns that they saw.
struct FilterSet<'a> {
    rows: u64,
    /// Six numbers for each feature, and then for the target.
    columns: Vec<f64>,
    points: Vec<f64>,
    covariances: &'a [u8],
    running_means: [f64; 8],
    weights: [f64; 8],
    loss: f64,
    mean_weight: f64,
    /// The last residuals, their multiples, and the variances of those.
    residuals: [[f64; 8]; 3],
    offset: f64,
}

impl<'a> FilterSet<'a> {
    fn read(features: usize, input: &mut Reader<'a>) -> Result<Self> {
        let (n, (rows, _fresh)) = (features + 1, input.take::<(u64, [bool; 8])>()?);
        let (columns, points) = (numbers(input, 6 * n)?, numbers(input, 8 * n)?);
        let covariances = input.raw(32 * n * (n + 1))?;
        let [running_means, weights, _deficits] = input.take()?;
        let [loss, _block_loss, mean_weight] = input.take()?;
        ensure(loss >= 0.0, "a number is out of range")?;
        let (residuals, offset) = input.take()?;
        Ok(Self {
            rows,
            columns,
            points,
            covariances,
            running_means,
            weights,
            loss,
            mean_weight,
            residuals,
            offset,
        })
    }
}

fn linear(
    features: usize,
    has_labels: bool,
    quantile: Option<f64>,
    input: &mut Reader,
    out: &mut Writer,
) -> Result<()> {
    let (_blocks, _block_rows, _on_trial, has_second_set, _lead_and_loss): (
        u64,
        usize,
        bool,
        bool,
        [f64; 2],
    ) = input.take()?;
    let old = FilterSet::read(features, input)?;
    if has_second_set {
        FilterSet::read(features, input)?;
    }

    // A quantile's loss gives its mean absolute error, and the part of that which a rare error is.
    let rare = quantile.map_or(1.0, |level| level.min(1.0 - level));
    let absolute = |loss: f64| (loss / rare).min(1e50);
    let (noise, variance) = match quantile {
        Some(_) => (rare.sqrt() * absolute(old.loss), absolute(old.loss).powi(2)),
        None if has_labels => (1.0, 1.0),
        None => (old.loss, old.loss),
    };

    out.put(&(old.rows / 64, 0u64, old.rows > 0))?; // Its first rows are not on trial.
    write_row_weights(old.rows, old.mean_weight, out)?;
    for (j, &[low, high, origin, last, unit, fence]) in old.columns.as_chunks().0.iter().enumerate()
    {
        if j < features {
            out.numbers(&[low, high, last, last, origin, last, origin, last, unit, unit, fence])?;
        } else if !has_labels {
            out.numbers(&[last, last, origin, unit, (4.0 * variance.sqrt()).min(1.0) * unit])?;
        }
    }

    let [residuals, multiples, variances] = old.residuals;
    let offsets: [f64; 8] =
        std::array::from_fn(|k| quantile.map_or(multiples[k] * residuals[k], |_| old.offset));
    out.put(&(offsets, residuals))?;
    write_cells(&old.points, 8, out)?;
    write_empty_history(old.rows, out)?;
    out.raw(old.covariances)?;
    out.put(&(old.running_means.map(absolute), [0.0; 8]))?;
    write_mixer(&old.weights, noise, old.rows, out)?;
    let prior = if has_labels { 5.0 } else { 100.0 };
    let precisions = variances.map(|variance| (1.0 / variance - prior).clamp(0.0, 1e100));
    out.put(&(multiples, precisions, [0.0; 8]))?;
    let events = (old.rows as f64 * rare).min(20.0);
    out.numbers(&[quantile.map_or(0.0, |_| absolute(old.loss)), rare.sqrt(), events, variance])
}
