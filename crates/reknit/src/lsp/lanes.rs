//! Shows what the uniformity analysis knows: the branches at which lanes may part, why a value differs between them,
//! and how each `par` loop is divided. All of it needs the IR, and so a program without errors.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use gen_lsp_types::{InlayHint, InlayHintParams};
use reknit_ir::{Func, Module, Op, Span};
use reknit_passes::analysis::uniformity::{Level, Uniformity, why_value_varies};
use reknit_passes::par::Division;
use reknit_syntax::Sources;

use super::analysis::{Places, Query};
use super::workspace::Workspace;
use crate::Options;
use crate::findings::describe;
use crate::pipeline::Session;

/// Only after this does a `par` loop's counter differ between lanes.
fn lower_par(module: &mut Module) -> Vec<Division> {
    Session::new(&Options::default()).lower_par(module)
}

/// Says among which lanes the value of the watched expression is the same, and why it is not in all. There is
/// nothing to say of code that no kernel reaches.
pub fn explain_value(mut module: Module, sources: &Sources, watched: Span) -> Option<String> {
    lower_par(&mut module);
    let uniformity = Uniformity::new(&module);
    // A generic function has a copy of the expression in each instance.
    let mut copies = Vec::new();
    module.visit_live(|func, inst| {
        if inst.op == Op::Uniform && inst.span == watched {
            copies.push((uniformity.value(func, inst.args[0]), func, inst.args[0]));
        }
    });
    let (level, func, value) = copies.into_iter().max()?;
    let mut text = String::from(match level {
        Level::Workgroup => {
            return Some("It is uniform: all lanes of a workgroup have the same value.".into());
        }
        Level::Subgroup => {
            "It varies between the subgroups of a workgroup, and is the same within each.\n"
        }
        Level::Varying => "It varies from lane to lane.\n",
    });
    for (span, cause) in why_value_varies(&module, func, value) {
        let place = sources.locate(span);
        let file = std::path::Path::new(place.file).file_name().unwrap_or_default().display();
        text += &format!("\n- {file}:{}: {}", place.line, describe(cause));
    }
    Some(text)
}

/// The conditions of the branches that the program's author wrote. The tests of `par` loops have hints of their own.
fn written_branches(module: &Module) -> HashSet<(Func, Span)> {
    let mut written = HashSet::new();
    for (func, function) in &module.functions {
        for block in function.blocks.values() {
            if block.terminator.edges().len() > 1 && block.par.is_none() {
                written.insert((func, block.span));
            }
        }
    }
    // All the code of a library function has the span of its call.
    module.visit_live(|_, inst| {
        if let Op::Call { callee, .. } = inst.op {
            written.remove(&(callee, inst.span));
        }
    });
    written
}

pub fn hints(workspace: &Workspace, params: &InlayHintParams) -> Option<Vec<InlayHint>> {
    let file = workspace.file(&params.text_document.uri);
    let analysis = Query::around(workspace, &file).analyse(|_| Some(()));
    let mut module = analysis.module?;
    let written = written_branches(&module);
    // The lowering of `par` moves some helpers' code into the kernels.
    let anywhere: HashSet<_> = written.iter().map(|&(_, span)| span).collect();
    let divisions = lower_par(&mut module);
    let is_kernel = |func| divisions.iter().any(|division| division.kernel == func);

    // Each hint stands after its span. For a helper's branch, it tells the worst over all calls.
    let uniformity = Uniformity::new(&module);
    let mut levels = BTreeMap::new();
    for func in module.live_functions() {
        for (block, data) in &module.functions[func].blocks {
            let is_written = written.contains(&(func, data.span))
                || is_kernel(func) && anywhere.contains(&data.span);
            if data.terminator.edges().len() > 1 && is_written {
                let level = levels.entry(data.span.end).or_insert(Level::Workgroup);
                *level = uniformity.branch(func, block).max(*level);
            }
        }
    }
    let mut labels = BTreeSet::new();
    for (end, level) in levels {
        match level {
            Level::Workgroup => {}
            Level::Subgroup => _ = labels.insert((end, "subgroups may part".to_owned())),
            Level::Varying => _ = labels.insert((end, "lanes may part".to_owned())),
        }
    }
    for Division { mark, levels, .. } in divisions {
        labels.insert((
            mark.span.end,
            if levels.is_empty() { "in sequence".into() } else { format!("par({levels})") },
        ));
    }

    let places = Places::new(workspace, &analysis.sources);
    let mut hints = Vec::new();
    for (end, label) in labels {
        if let Some((in_file, range)) = places.find(Span { start: end, end })
            && *in_file == file
            && (params.range.start..=params.range.end).contains(&range.end)
        {
            hints.push(InlayHint {
                position: range.end,
                label: label.into(),
                kind: None,
                text_edits: None,
                tooltip: None,
                padding_left: Some(true),
                padding_right: None,
                data: None,
            });
        }
    }
    Some(hints)
}
