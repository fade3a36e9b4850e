//! Fixes the loops that each convergent block belongs to.
//!
//! While a function is lowered, every block names the source loop around it. The regions that
//! follow from that, `goto` loops included, are then written back to the convergent blocks, so
//! that they stay the same when a pass takes edges away.

use reknit_cfg::{Cfg, Dominators, LoopKind, MAX_LOOP_DEPTH, Regions};
use reknit_ir::{Block, Function, Span};

use super::Lowerer;
use super::control::label_block;
use crate::Diagnostic;
use crate::check::SideEntry;
use crate::syntax::ast::Expr;

/// How many of a loop's entries an error shows.
const ENTRIES_SHOWN: usize = 4;

/// A source loop that a `goto` enters, and that holds a convergent operation.
pub(super) struct Entered {
    header: Block,
    entry: SideEntry,
    operation: Span,
}

fn several_entries(operation: Span, entries: impl Iterator<Item = Span>) -> Diagnostic {
    let error =
        Diagnostic::error(operation, "a convergent operation in a loop with more than one entry")
            .label("which lanes run this together is not defined")
            .note("lanes that enter a loop at different places have no iterations in common")
            .help("give the loop one entry, or move the operation out of it");
    entries
        .take(ENTRIES_SHOWN)
        .fold(error, |error, entry| error.also(entry, "the loop is entered here"))
}

/// Whether the meaning of a `#[uniform]` depends on the loops that a block belongs to: it speaks
/// of the lanes of one iteration, and of where they go when they leave the source loop.
fn has_claim(function: &Function, regions: &Regions, block: Block) -> bool {
    let (data, mut around) = (&function.blocks[block], regions.around(block));
    let is_uniform = |id| function.blocks[regions.header(id)].uniform_loop;
    (data.uniform_branch || !data.terminator.edges().is_empty() && around.clone().any(is_uniform))
        && around.all(|id| regions.kind(id) == LoopKind::Natural)
}

impl Lowerer<'_> {
    /// Notes a loop that has just been lowered, to the values from `first_value` on.
    pub(super) fn note_side_entry(&mut self, node: Expr, header: Block, first_value: usize) {
        if let Some(&entry) = self.tables.side_entries.get(&node) {
            let insts = &self.b.function.values.as_values_slice()[first_value..];
            let operation = insts.iter().find(|inst| inst.op.is_convergent()).map(|inst| inst.span);
            self.entered.extend(operation.map(|operation| Entered { header, entry, operation }));
        }
    }

    pub(super) fn settle_convergence(&mut self) {
        let is_reported = self.check_side_entries();
        let cfg = Cfg::new(self.b.function);
        let regions = Regions::new(&cfg);
        let function = &mut *self.b.function;
        let mut reported = cranelift_entity::EntitySet::new();
        for (block, region) in
            regions.undefined(&cfg).filter(|(_, region)| !is_reported && reported.insert(*region))
        {
            let operation =
                function.first_convergent(block).map_or(Span::default(), |inst| inst.span);
            // An entry with no label is the point after some statement; the jump there stands for it.
            let entries = regions.entries(region).iter().map(|&entry| {
                let from =
                    cfg.predecessors(entry).iter().find(|&&from| !regions.contains(region, from));
                function.blocks[entry]
                    .label
                    .unwrap_or(function.blocks[*from.unwrap_or(&entry)].span)
            });
            self.shared.errors.push(match regions.kind(region) {
                LoopKind::Flattened if regions.around(block).count() >= MAX_LOOP_DEPTH as usize => {
                    Diagnostic::error(
                        operation,
                        format!("a convergent operation may be in at most {MAX_LOOP_DEPTH} loops"),
                    )
                }
                _ => several_entries(operation, entries),
            });
        }
        function
            .name_regions(&cfg, &regions, |function, block| has_claim(function, &regions, block));
    }

    /// Reports the source loops with a second entry, and tells whether there were any. A loop
    /// that is entered only at one label, which every iteration passes once, just starts there.
    fn check_side_entries(&mut self) -> bool {
        if self.entered.is_empty() {
            return false;
        }
        let cfg = Cfg::new(self.b.function);
        let (dominators, loops) = (Dominators::new(&cfg), reknit_cfg::Loops::new(&cfg));
        let before = self.shared.errors.len();
        let mut starts = rustc_hash::FxHashMap::default();
        for Entered { header, entry, operation } in std::mem::take(&mut self.entered) {
            let label = label_block(entry.label);
            let blocks = &self.b.function.blocks;
            if entry.is_alone
                && dominators.dominates(label, header)
                && loops.entered_at(header).is_none()
            {
                starts.insert(header, label);
            } else if cfg.is_reachable(label) {
                self.fail(several_entries(
                    operation,
                    [header, label].into_iter().filter_map(|block| blocks[block].label),
                ));
            }
        }
        let blocks = &mut self.b.function.blocks;
        let around: Vec<_> =
            starts.iter().map(|(&header, &label)| (label, blocks[header].within)).collect();
        for (label, within) in around {
            blocks[label].within = within;
        }
        for within in blocks.values_mut().filter_map(|block| block.within.as_mut()) {
            *within = starts.get(within).copied().unwrap_or(*within);
        }
        self.shared.errors.len() > before
    }
}
