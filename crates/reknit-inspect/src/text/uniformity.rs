//! `--show uniformity`: each line that has code, with the lanes that agree there. Where a line
//! has several blocks, it gets the worst of their levels.

use std::collections::BTreeMap;

use reknit_passes::analysis::uniformity::Level;

use crate::subject::{Flow, Subject, cut, printable};

/// The characters of a line that are shown.
const WIDTH: usize = 100;

pub fn show(subject: &Subject) -> String {
    subject.each_function(|flow| table(subject, flow))
}

fn table(subject: &Subject, flow: &Flow) -> String {
    let mut levels = BTreeMap::<usize, [Option<Level>; 3]>::new();
    for facts in flow.cfg.order().iter().map(|&block| &flow[block]) {
        for part in &facts.parts {
            let worst = levels.entry(part.line).or_default();
            let branch = if part.has_branch { facts.branch } else { None };
            for (worst, level) in worst.iter_mut().zip([facts.control, part.value, branch]) {
                *worst = level.max(*worst);
            }
        }
    }
    let row = |[control, value, branch]: [&str; 3], number: &str, text: &str| {
        format!("{control:<11}{value:<11}{branch:<10}{number:>4} | {text}\n")
    };
    let rows = levels.into_iter().map(|(line, levels)| {
        let line = &subject.lines[line];
        let text = cut(&printable(&line.text), WIDTH);
        row(levels.map(|level| level.map_or("", name)), &line.number.to_string(), &text)
    });
    row(["control", "value", "branch"], "line", "source") + &rows.collect::<String>()
}

pub fn name(level: Level) -> &'static str {
    match level {
        Level::Workgroup => "workgroup",
        Level::Subgroup => "subgroup",
        Level::Varying => "varying",
    }
}
