//! Fixes the loops that each convergent block belongs to, which decide the lanes that run it together.
//!
//! While a function is lowered, every block names the source loop around it. The regions that follow
//! from that, loops made by `goto` included, are then written back to the convergent blocks. So they
//! stay the same when a later pass takes edges away.
//!
//! Lanes that enter a loop at different places have no iterations in common, so a convergent
//! operation in such a loop is an error.

use cranelift_entity::EntitySet;
use reknit_cfg::{Cfg, Dominators, Loop, LoopKind, Loops, MAX_LOOP_DEPTH, Regions};
use reknit_ir::{Block, Function, Span};
use reknit_sema::SideEntry;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::Expr;
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::control::label_block;

/// How many of a loop's entries an error shows.
const ENTRIES_SHOWN: usize = 4;

/// A source loop that a `goto` enters, and that holds a convergent operation.
pub(crate) struct EnteredLoop {
    header: Block,
    entry: SideEntry,
    /// The first such operation.
    operation: Span,
}

fn several_entries(operation: Span, entries: impl Iterator<Item = Span>) -> Diagnostic {
    let mut error =
        Diagnostic::error(operation, "a convergent operation in a loop with more than one entry")
            .label("which lanes run this together is not defined")
            .note("lanes that enter a loop at different places have no iterations in common")
            .help("give the loop one entry, or move the operation out of it");
    for entry in entries.take(ENTRIES_SHOWN) {
        error = error.also(entry, "the loop is entered here");
    }
    error
}

/// The error for a convergent `block` in a `region` that has no iterations to speak of.
fn undefined_region(
    function: &Function,
    cfg: &Cfg,
    regions: &Regions,
    region: Loop,
    block: Block,
) -> Diagnostic {
    let operation = function.first_convergent(block).map_or(Span::default(), |inst| inst.span);
    let is_too_deep = regions.around(block).count() >= MAX_LOOP_DEPTH as usize;
    if regions.kind(region) == LoopKind::Flattened && is_too_deep {
        let message = format!("a convergent operation may be in at most {MAX_LOOP_DEPTH} loops");
        return Diagnostic::error(operation, message);
    }
    let entries = regions.entries(region).iter().map(|&entry| {
        // An entry with no label is the point after some statement. The jump there stands for it.
        let from = cfg.predecessors(entry).iter().find(|&&from| !regions.contains(region, from));
        function.blocks[entry].label.unwrap_or(function.blocks[*from.unwrap_or(&entry)].span)
    });
    several_entries(operation, entries)
}

/// Whether the meaning of a `#[uniform]` depends on the loops that a block belongs to. It speaks of
/// the lanes of one iteration, and of where they go when they leave the source loop.
fn has_uniform_claim(function: &Function, regions: &Regions, block: Block) -> bool {
    let data = &function.blocks[block];
    let is_uniform = |region| function.blocks[regions.header(region)].uniform_loop;
    let branches_in_uniform_loop =
        !data.terminator.edges().is_empty() && regions.around(block).any(is_uniform);
    (data.uniform_branch || branches_in_uniform_loop)
        && regions.around(block).all(|region| regions.kind(region) == LoopKind::Natural)
}

impl Lowerer<'_, '_> {
    /// Notes a loop that has just been lowered, to the values from `first_value` on, if a `goto`
    /// enters it and it holds a convergent operation.
    pub(crate) fn note_side_entry(
        &mut self,
        source_loop: &Expr,
        header: Block,
        first_value: usize,
    ) {
        let Some(&entry) = self.program.names.side_entries.get(&source_loop.id) else { return };
        let insts = &self.ir.function.values.as_values_slice()[first_value..];
        if let Some(inst) = insts.iter().find(|inst| inst.op.is_convergent()) {
            self.entered_loops.push(EnteredLoop { header, entry, operation: inst.span });
        }
    }

    /// Once the graph is whole, reports the operations that have no defined lanes, and marks the rest.
    pub(crate) fn settle_convergence(&mut self) {
        let errors_before = self.shared.errors.len();
        self.check_side_entries();
        let is_reported = self.shared.errors.len() > errors_before;

        let function = &mut *self.ir.function;
        let cfg = Cfg::new(function);
        let regions = Regions::new(&cfg);
        let mut seen = EntitySet::new();
        for (block, region) in regions.undefined(&cfg) {
            if !is_reported && seen.insert(region) {
                self.shared.errors.push(undefined_region(function, &cfg, &regions, region, block));
            }
        }
        function.name_regions(&cfg, &regions, |function, block| {
            has_uniform_claim(function, &regions, block)
        });
    }

    /// Reports the source loops that have a second entry.
    ///
    /// `goto 'a; loop { x(); 'a: y(); }` has only one: it is entered at a label that every iteration
    /// passes once. Such a loop is taken to start there.
    fn check_side_entries(&mut self) {
        if self.entered_loops.is_empty() {
            return;
        }
        let cfg = Cfg::new(self.ir.function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg);
        // For the header of each such loop, the label at which it really starts.
        let mut starts = FxHashMap::default();
        for EnteredLoop { header, entry, operation } in std::mem::take(&mut self.entered_loops) {
            let label = label_block(entry.label);
            if entry.is_alone
                && dominators.dominates(label, header)
                && loops.entered_at(header).is_none()
            {
                starts.insert(header, label);
            } else if cfg.is_reachable(label) {
                let entries = [header, label].map(|block| self.ir.function.blocks[block].label);
                self.fail(several_entries(operation, entries.into_iter().flatten()));
            }
        }

        // The label takes the header's part: it is within the loop around, and the rest is within it.
        let blocks = &mut self.ir.function.blocks;
        let around: Vec<_> =
            starts.iter().map(|(&header, &label)| (label, blocks[header].within)).collect();
        for (label, within) in around {
            blocks[label].within = within;
        }
        for within in blocks.values_mut().filter_map(|block| block.within.as_mut()) {
            if let Some(&label) = starts.get(within) {
                *within = label;
            }
        }
    }
}
