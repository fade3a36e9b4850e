//! `--show uniformity`: each line that has code, with the lanes that agree there. Where a line
//! has several blocks, it gets the worst of their levels.

use std::collections::BTreeMap;

use reknit_passes::analysis::uniformity::Level;

use crate::subject::{Flow, Subject, cut, printable};

/// The characters of a line that are shown.
const WIDTH: usize = 100;

/// The worst levels on one line; `None` where the line has no such thing.
#[derive(Default)]
struct LineLevels {
    /// The lanes that reach the line together.
    control: Option<Level>,
    /// The lanes that agree on what it computes.
    value: Option<Level>,
    /// The lanes that take its branch in the same way.
    branch: Option<Level>,
}

/// A table for each function.
pub fn show(subject: &Subject) -> String {
    subject.each_function(|flow| table(subject, flow))
}

fn table(subject: &Subject, flow: &Flow) -> String {
    let mut levels = BTreeMap::<usize, LineLevels>::new();
    for info in flow.cfg.order().iter().map(|&block| &flow[block]) {
        for part in &info.parts {
            let worst = levels.entry(part.line).or_default();
            worst.control = worst.control.max(info.control);
            worst.value = worst.value.max(part.value);
            if part.has_branch {
                worst.branch = worst.branch.max(info.branch);
            }
        }
    }
    let row = |[control, value, branch]: [&str; 3], number: &str, text: &str| {
        format!("{control:<11}{value:<11}{branch:<10}{number:>4} | {text}\n")
    };
    let rows = levels.into_iter().map(|(line, LineLevels { control, value, branch })| {
        let line = &subject.lines[line];
        let text = cut(&printable(&line.text), WIDTH);
        let levels = [control, value, branch].map(|level| level.map_or("", name));
        row(levels, &line.number.to_string(), &text)
    });
    row(["control", "value", "branch"], "line", "source") + &rows.collect::<String>()
}

fn name(level: Level) -> &'static str {
    match level {
        Level::Workgroup => "workgroup",
        Level::Subgroup => "subgroup",
        Level::Varying => "varying",
    }
}
