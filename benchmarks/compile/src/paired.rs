//! Tells apart two jobs that differ by less than the machine's speed drifts: each round runs both,
//! and the median of the rounds' ratios counts.

use std::time::{Duration, Instant};

use anyhow::Result;

const BUDGET: Duration = Duration::from_secs(5);
const LEAST_ROUNDS: usize = 21;

/// The times of two jobs.
pub struct Pair {
    /// The median of each.
    pub seconds: [f64; 2],
    /// The first over the second.
    pub ratio: f64,
    /// Where the median ratio lies with a confidence of 95%.
    pub interval: [f64; 2],
}

/// `job(side)` gives the seconds of side 0 or 1. After a round to warm up, the sides take turns in
/// going first.
pub fn compare(mut job: impl FnMut(usize) -> Result<f64>) -> Result<Pair> {
    job(0)?;
    job(1)?;
    let (start, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < LEAST_ROUNDS || start.elapsed() < BUDGET {
        let first = rounds.len() % 2;
        let mut round = [job(first)?, job(1 - first)?];
        round.rotate_left(first);
        rounds.push(round);
    }
    // The number of rounds below the true median is binomial, with a deviation of √n ÷ 2.
    let (middle, reach) = (rounds.len() / 2, rounds.len().isqrt() + 1);
    let ratios = sorted(rounds.iter().map(|[first, second]| first / second));
    Ok(Pair {
        seconds: [0, 1].map(|side| sorted(rounds.iter().map(|round| round[side]))[middle]),
        ratio: ratios[middle],
        interval: [ratios[middle - reach], ratios[middle + reach]],
    })
}

fn sorted(figures: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut figures: Vec<f64> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures
}
