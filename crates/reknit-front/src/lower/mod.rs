//! Lowers checked syntax to SSA. `if`, loops and `goto` all become plain branches; the only trace
//! of a source loop is the header that its convergent blocks name.
//!
//! SPIR-V cannot pass a pointer into a buffer, so a helper is lowered once for each set of
//! variables that its references lead into, and takes the indices as values.
//!
//! The errors that need the graph come from here too: definite assignment, constants that are out
//! of range, and convergent operations in loops with several entries.

mod assigned;
mod calls;
mod constant;
mod contents;
mod control;
mod convergence;
mod counting;
mod equality;
mod faults;
mod formula;
mod functions;
mod instance;
mod matching;
mod memory;
mod messages;
mod operators;
mod par;
mod places;
mod slices;
mod values;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use reknit_cfg::Cfg;
use reknit_ir::ssa::{self, Slots};
use reknit_ir::{Block, Builder, Const, Func, Slot, Span, Type, Value, Var, VarData};
use rustc_hash::FxHashMap;

pub use self::constant::Evaluator;
pub use self::functions::lower;
use self::instance::Instance;
use crate::Diagnostic;
use crate::check::Tables;
use crate::syntax::ast::{Ast, Expr, Item, Link};

/// How many operands a program may need beyond those that it spells out: members of arrays and
/// structs that are handled whole, and variables that are passed along edges.
const MOST_IMPLIED: usize = 4_000_000;

/// What the functions of a module share.
#[derive(Default)]
struct Shared {
    vars: PrimaryMap<Var, VarData>,
    /// The instances of a helper share its local memory, or they would multiply down the calls.
    declared: FxHashMap<(Span, Type), Var>,
    tables: FxHashMap<Const, Var>,
    instances: PrimaryMap<Func, Instance>,
    known: FxHashMap<Instance, Func>,
    errors: Vec<Diagnostic>,
    /// See [`MOST_IMPLIED`].
    implied: usize,
    settings: crate::Settings,
    lengths: SecondaryMap<Var, Vec<reknit_ir::Spec>>,
    messages: PrimaryMap<reknit_ir::Message, reknit_ir::MessageData>,
}

/// The state of one function.
struct Lowerer<'a> {
    ast: &'a Ast<'a>,
    tables: &'a Tables,
    shared: &'a mut Shared,
    b: Builder<'a>,
    /// `None` in a constant.
    item: Option<Item>,
    /// Whether this is a size that depends on overrides, which cannot have branches.
    is_formula: bool,
    is_precise: bool,
    unit: Value,
    /// By the number of each variable.
    homes: Vec<Option<places::Home>>,
    slots: Slots,
    /// The operators that wait, of the chains around this point.
    links: Vec<Link>,
    demands: Vec<assigned::Demand>,
    faults: Vec<faults::Fault>,
    /// How many times a variable has been named. An expression that adds none is a constant.
    mentions: u32,
    breakables: Vec<control::Breakable>,
    /// See [`control::label_block`].
    labels: &'a [Expr],
    /// The last block that was begun behind a jump.
    nowhere: Option<Block>,
    entered: Vec<convergence::Entered>,
    reductions: par::Reductions,
}

impl<'a> Lowerer<'a> {
    fn new(
        ast: &'a Ast<'a>,
        tables: &'a Tables,
        shared: &'a mut Shared,
        mut b: Builder<'a>,
        item: Option<Item>,
    ) -> Self {
        let nodes = item.map_or(0, |item| ast.items[item].node_count());
        let labels = item.map_or(&[][..], |item| &tables.functions[item].labels);
        for _ in labels {
            b.function.add_block();
        }
        Self {
            unit: b.undefined(Type::UNIT),
            ast,
            tables,
            shared,
            b,
            item,
            is_formula: false,
            is_precise: item.is_some_and(|item| tables.functions[item].is_precise),
            homes: Vec::new(),
            slots: Slots::with_capacity(nodes / 4),
            links: Vec::new(),
            demands: Vec::new(),
            faults: Vec::new(),
            mentions: 0,
            breakables: Vec::new(),
            labels,
            nowhere: None,
            entered: Vec::new(),
            reductions: par::Reductions::default(),
        }
    }

    #[cold]
    fn fail(&mut self, error: Diagnostic) {
        self.shared.errors.push(error);
    }

    /// Counts operands towards [`MOST_IMPLIED`], and tells whether there is room for them.
    fn afford(&mut self, operands: usize) -> bool {
        let before = self.shared.implied;
        self.shared.implied += operands;
        if (before..self.shared.implied).contains(&MOST_IMPLIED) {
            let note = format!(
                "members of arrays and structs that are handled whole, and variables times the \
                 paths on which they meet, may number {MOST_IMPLIED}"
            );
            self.fail(
                Diagnostic::error(self.b.span, "the program grows too large here").note(note),
            );
        }
        self.shared.implied <= MOST_IMPLIED
    }

    /// Makes a node the source of what is added next.
    fn at(&mut self, expr: Expr) -> &mut Builder<'a> {
        self.b.span = self.ast.span(expr);
        &mut self.b
    }

    fn u32(&mut self, value: u32) -> Value {
        self.b.bits(Type::U32, value.into())
    }

    #[inline]
    fn get(&mut self, slot: Slot) -> Value {
        self.slots.get(self.b.function, self.b.block, slot)
    }

    #[inline]
    fn set(&mut self, slot: Slot, value: Value) {
        self.slots.set(self.b.block, slot, value);
    }

    /// Turns slots into values, and reports the variables that may not be assigned.
    fn leave_slots(&mut self, cfg: &Cfg) {
        let slots = std::mem::take(&mut self.slots);
        if !slots.is_empty() {
            let plan =
                ssa::Plan::new(cfg, &slots, MOST_IMPLIED.saturating_sub(self.shared.implied));
            if self.afford(plan.arguments) {
                let renamed = plan.apply(self.b.function, self.b.consts);
                self.check_demands(cfg, &renamed);
            }
        }
    }

    /// Lowers a node, and tells whether it is a constant expression.
    #[inline]
    fn maybe_constant(&mut self, expr: Expr) -> (Value, bool) {
        let before = self.mentions;
        let value = self.value(expr);
        (value, self.mentions == before && self.b.function.as_const(value).is_some())
    }
}
