//! Markdown tables, and ratios that know whether they meet a target.

use std::fmt::{self, Display};

/// Starts a table. `columns` is its first row, with ` | ` between the cells.
pub fn head(title: &str, columns: &str) {
    println!(
        "\n### {title}\n\n| {columns} |\n|---|{}",
        "--:|".repeat(columns.matches('|').count())
    );
}

pub fn row(cells: &[&dyn Display]) {
    println!("| {} |", cells.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "));
}

pub fn time(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.2} s"),
        0.01.. => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{:.2} ms", seconds * 1e3),
    }
}

/// A quotient, or a bound on it if one side was stopped.
#[derive(Clone, Copy)]
pub enum Ratio {
    Exactly(f64),
    Above(f64),
    Below(f64),
    Unknown,
}
use Ratio::{Above, Below, Exactly, Unknown};

impl Ratio {
    /// Each side comes with whether it is exact, rather than a lower bound.
    pub fn bounded(top: (f64, bool), bottom: (f64, bool)) -> Self {
        let quotient = top.0 / bottom.0;
        match (top.1, bottom.1) {
            (true, true) => Exactly(quotient),
            (false, true) => Above(quotient),
            (true, false) => Below(quotient),
            (false, false) => Unknown,
        }
    }

    pub fn at_least(self, target: f64) -> String {
        self.judged(
            matches!(self, Exactly(x) | Above(x) if x >= target),
            matches!(self, Exactly(x) | Below(x) if x < target),
        )
    }

    pub fn at_most(self, target: f64) -> String {
        self.judged(
            matches!(self, Exactly(x) | Below(x) if x <= target),
            matches!(self, Exactly(x) | Above(x) if x > target),
        )
    }

    fn judged(self, met: bool, missed: bool) -> String {
        match (met, missed) {
            (true, _) => self.to_string(),
            (_, true) => format!("**{self} miss**"),
            _ => format!("**{self} undecided**"),
        }
    }
}

impl Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exactly(x) => write!(f, "{x:.2}"),
            Above(x) => write!(f, "> {x:.2}"),
            Below(x) => write!(f, "< {x:.2}"),
            Unknown => write!(f, "?"),
        }
    }
}
