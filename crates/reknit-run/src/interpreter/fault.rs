//! The error that stops the interpreter, and how its message names lanes and workgroups.

use std::fmt;

use reknit_ir::Span;

/// Why a run stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What happened, and to which lanes. A lane goes by its `local_index()`.
    pub message: String,
    /// Where it happened. It is empty if the fault is in the settings or the dispatch as a whole.
    pub span: Span,
    /// Other places that have a part in it, each with a note.
    pub related: Vec<(Span, String)>,
}

impl Fault {
    pub(super) fn out_of_memory() -> Self {
        let message = "there is not enough memory for the interpreter to check this run; \
            use smaller buffers, or a device";
        Self::new(message, Span::default())
    }

    pub(super) fn new(message: impl Into<String>, span: Span) -> Self {
        Self { message: message.into(), span, related: Vec::new() }
    }

    /// Adds a related place.
    pub(super) fn with(mut self, span: Span, note: impl Into<String>) -> Self {
        self.related.push((span, note.into()));
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

/// The coordinates of the `index`th cell in a grid, with x running fastest.
pub fn coordinates(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}

/// Names a workgroup: "workgroup 3", or "workgroup (3, 1, 0)" in a dispatch of several dimensions.
pub fn workgroup_name(index: u32, groups: [u32; 3]) -> String {
    match (groups, coordinates(index, groups)) {
        ([_, 1, 1], _) => format!("workgroup {index}"),
        (_, [x, y, z]) => format!("workgroup ({x}, {y}, {z})"),
    }
}

/// Names lanes that are given in rising order: "lane 3", or "lanes 0-3, 8". A long list is cut
/// short.
pub fn lane_names(lanes: &[u32]) -> String {
    const MOST_RUNS: usize = 6;
    let runs = lanes.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let mut runs: Vec<String> = runs.take(MOST_RUNS + 1).collect();
    if let Some(rest) = runs.get_mut(MOST_RUNS) {
        *rest = format!("... ({} in all)", lanes.len());
    }
    format!("{} {}", if lanes.len() == 1 { "lane" } else { "lanes" }, runs.join(", "))
}
