//! The state with which one function is lowered. The methods that lower each kind of expression are
//! in the other files of this folder.
//!
//! Code is added to one block at a time, in the order in which it runs. A mutable variable is first
//! a *slot*, which may be set many times; at the end, SSA construction turns the slots into values.

mod assigned;
mod calls;
mod control;
mod convergence;
mod counting;
mod entry;
mod equality;
mod expressions;
pub mod faults;
mod memory;
mod messages;
mod operators;
mod par;
mod places;
mod slices;
mod switch;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use reknit_cfg::Cfg;
use reknit_ir::ssa::{self, Slots};
use reknit_ir::{
    Block, Builder, Const, Func, Message, MessageData, Slot, Span, Spec, Type, Value, Var, VarData,
};
use reknit_sema::{Local, Program, Ty};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprId, Item, Link};
use rustc_hash::FxHashMap;

use self::assigned::Demand;
use self::control::Breakable;
use self::convergence::EnteredLoop;
use self::faults::Fault;
use self::places::{Home, Place};
use crate::Settings;
use crate::instance::Instance;
use crate::translate::Translations;

/// How many operands a program may need beyond those that it spells out: members of arrays and
/// structs that are handled whole, and variables that are passed along edges.
const MOST_IMPLIED: usize = 4_000_000;

/// What the functions of a module share while they are lowered.
pub(crate) struct Shared {
    pub settings: Settings,
    /// The variables in memory.
    pub vars: PrimaryMap<Var, VarData>,
    /// The local and shared variables, by where they are declared. The instances of a helper use the
    /// same ones, or their number would multiply down the calls.
    pub declared: FxHashMap<(Span, Type), Var>,
    /// The variable that holds each constant which is indexed or borrowed.
    pub tables: FxHashMap<Const, Var>,
    /// The lengths of the shared variables that overrides size, before and after they are declared.
    pub local_lengths: FxHashMap<Local, Vec<Spec>>,
    pub lengths: SecondaryMap<Var, Vec<Spec>>,
    /// What each function of the module is an instance of, and the other way round.
    pub instances: PrimaryMap<Func, Instance>,
    pub functions: FxHashMap<Instance, Func>,
    pub messages: PrimaryMap<Message, MessageData>,
    pub errors: Vec<Diagnostic>,
    /// See [`MOST_IMPLIED`].
    pub implied: usize,
}

impl Shared {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            vars: PrimaryMap::new(),
            declared: FxHashMap::default(),
            tables: FxHashMap::default(),
            local_lengths: FxHashMap::default(),
            lengths: SecondaryMap::new(),
            instances: PrimaryMap::new(),
            functions: FxHashMap::default(),
            messages: PrimaryMap::new(),
            errors: Vec::new(),
            implied: 0,
        }
    }
}

/// What is being lowered.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Function(&'a Item<'a>),
    Constant,
    /// A size that depends on overrides. It must come to code with no branches.
    Formula,
}

pub(crate) struct Lowerer<'a, 'l> {
    pub program: &'l Program<'a>,
    pub translations: &'l mut Translations,
    pub shared: &'l mut Shared,
    /// Adds the instructions and the blocks.
    pub ir: Builder<'l>,
    pub subject: Subject<'a>,
    pub is_precise: bool,
    /// Whether the function has a `goto`.
    pub has_goto: bool,
    /// The value of everything that has the type `()`.
    pub unit: Value,
    /// Where each variable is, by its number in the function, once it has been declared.
    pub homes: Vec<Option<Home>>,
    pub slots: Slots,
    /// A stack of the operators that wait, in the chains of operators around this point.
    pub links: Vec<Link<'a>>,
    /// How many times a variable has been named. An expression that adds none is a constant one.
    pub mentions: u32,
    /// The loops and labelled blocks around this point, outermost first.
    pub breakables: Vec<Breakable>,
    /// The last block that was begun after a jump, and that nothing leads to.
    pub unreachable_block: Option<Block>,
    /// The partial result of each reduction of a `par` loop, by the place in its clause.
    pub partial_results: FxHashMap<ExprId, Place>,

    // These are checked once the graph is whole.
    pub demands: Vec<Demand>,
    pub faults: Vec<Fault>,
    pub entered_loops: Vec<EnteredLoop>,
}

impl<'a, 'l> Lowerer<'a, 'l> {
    pub fn new(
        program: &'l Program<'a>,
        translations: &'l mut Translations,
        shared: &'l mut Shared,
        mut ir: Builder<'l>,
        subject: Subject<'a>,
    ) -> Self {
        let (size, label_count, is_precise) = match subject {
            Subject::Function(item) => (
                item.size as usize,
                program.names.goto_labels[item.id].len(),
                program.functions[item.id].is_precise,
            ),
            Subject::Constant | Subject::Formula => (0, 0, false),
        };
        // A `goto` may come before its label, so those blocks are made first. See `label_block`.
        for _ in 0..label_count {
            ir.function.add_block();
        }
        Self {
            unit: ir.undefined(Type::UNIT),
            program,
            translations,
            shared,
            ir,
            subject,
            is_precise,
            has_goto: label_count > 0,
            homes: Vec::new(),
            slots: Slots::with_capacity(size / 4),
            links: Vec::new(),
            mentions: 0,
            breakables: Vec::new(),
            unreachable_block: None,
            partial_results: FxHashMap::default(),
            demands: Vec::new(),
            faults: Vec::new(),
            entered_loops: Vec::new(),
        }
    }

    #[cold]
    pub fn fail(&mut self, error: Diagnostic) {
        self.shared.errors.push(error);
    }

    /// The IR's form of a type.
    #[inline]
    pub fn translate(&mut self, ty: Ty) -> Type {
        self.translations.ty(self.program, self.ir.types, ty)
    }

    /// The IR's form of an expression's type.
    #[inline]
    pub fn type_of(&mut self, expr: &Expr) -> Type {
        self.translate(self.program.ty(expr))
    }

    /// Counts operands towards [`MOST_IMPLIED`], and tells whether there is room for them.
    pub fn afford(&mut self, operands: usize) -> bool {
        let before = self.shared.implied;
        self.shared.implied += operands;
        // Only the step that passes the limit is reported.
        if (before..self.shared.implied).contains(&MOST_IMPLIED) {
            let note = format!(
                "members of arrays and structs that are handled whole, and variables times the \
                 paths on which they meet, may number {MOST_IMPLIED}"
            );
            self.fail(
                Diagnostic::error(self.ir.span, "the program grows too large here").note(note),
            );
        }
        self.shared.implied <= MOST_IMPLIED
    }

    /// Makes an expression the source of the instructions that are added next.
    pub fn at(&mut self, expr: &Expr) -> &mut Builder<'l> {
        self.ir.span = expr.span;
        &mut self.ir
    }

    /// A constant of type `u32`.
    pub fn u32(&mut self, value: u32) -> Value {
        self.ir.bits(Type::U32, value.into())
    }

    pub fn new_block(&mut self) -> Block {
        self.ir.function.add_block()
    }

    /// The value that a slot has at this point.
    #[inline]
    pub fn get(&mut self, slot: Slot) -> Value {
        self.slots.get(self.ir.function, self.ir.block, slot)
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, value: Value) {
        self.slots.set(self.ir.block, slot, value);
    }

    /// Turns the slots into SSA values, and reports the variables that may not be assigned.
    pub fn construct_ssa(&mut self, cfg: &Cfg) {
        let slots = std::mem::take(&mut self.slots);
        if slots.is_empty() {
            return;
        }
        let plan = ssa::Plan::new(cfg, &slots, MOST_IMPLIED.saturating_sub(self.shared.implied));
        if self.afford(plan.arguments) {
            let renamed = plan.apply(self.ir.function, self.ir.consts);
            self.check_demands(cfg, &renamed);
        }
    }

    /// Lowers an expression, and tells whether its author wrote it as a constant. With
    /// `let n = 0;` the value of `n` is known too, but as in Rust, `x / n` is no error.
    #[inline]
    pub fn maybe_constant(&mut self, expr: &'a Expr<'a>) -> (Value, bool) {
        let before = self.mentions;
        let value = self.value(expr);
        (value, self.mentions == before && self.ir.function.as_const(value).is_some())
    }
}
