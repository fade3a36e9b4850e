//! The state with which one function is lowered. The methods that lower each kind of expression are
//! in the other files of this folder.
//!
//! Code is added to one block at a time, in the order in which it runs. A mutable variable is first
//! a *slot*, which may be set many times; at the end, SSA construction turns the slots into values.

mod aggregates;
mod assigned;
pub mod bundles;
mod calls;
mod control;
mod convergence;
mod counting;
mod entry;
mod equality;
mod expressions;
pub mod faults;
mod intrinsics;
mod iterators;
mod matching;
mod memory;
mod messages;
mod operators;
mod par;
mod patterns;
mod places;
mod shapes;
mod sized_by_overrides;
mod slices;
mod switch;
mod swizzles;
mod tiles;
mod views;

use cranelift_entity::PrimaryMap;
use reknit_cfg::Cfg;
use reknit_ir::ssa::{self, Slots};
use reknit_ir::{
    Block, Builder, Const, Func, Message, MessageData, Overrides, Slot, Span, Type, Value, Var,
    VarData,
};
use reknit_sema::{Instance, Program, Ty};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprId, Link};
use rustc_hash::FxHashMap;

use self::assigned::Demand;
use self::bundles::Bundle;
use self::control::Breakable;
use self::convergence::EnteredLoop;
use self::faults::Fault;
use self::memory::Declaration;
use self::places::{Home, Place};
use self::shapes::Choice;
use crate::Settings;
use crate::translate::Translations;
use crate::version::{Origin, Version};

/// How many operands a program may need beyond those that it spells out: members of arrays and
/// structs that are handled whole, and variables that are passed along edges.
const MOST_IMPLIED: usize = 4_000_000;

/// What the functions of a module share while they are lowered.
pub(crate) struct Shared {
    pub settings: Settings,
    /// The variables in memory.
    pub vars: PrimaryMap<Var, VarData>,
    /// The local and shared variables, by where they are declared. The versions of an instance use the
    /// same ones, or their number would multiply down the calls.
    declared: FxHashMap<Declaration, Var>,
    /// The variable that holds each constant which is indexed or borrowed.
    tables: FxHashMap<Const, Var>,
    /// The variable through which each buffer is viewed as each type of slice.
    views: FxHashMap<(Var, Type), Var>,
    /// The module's, which get the lengths of the variables that they size.
    pub overrides: Overrides,
    /// What each function is a version of, and the other way round.
    pub versions: PrimaryMap<Func, Version>,
    functions: FxHashMap<Version, Func>,
    pub messages: PrimaryMap<Message, MessageData>,
    pub errors: Vec<Diagnostic>,
    /// The changes that `par` loops make to locals from outside them.
    pub par_errors: Vec<Diagnostic>,
    /// See [`MOST_IMPLIED`].
    pub implied: usize,
    /// Where each variable of the present function is, by its number there. A variable is declared before
    /// it is named, so this need not be cleared between functions.
    homes: Vec<Home>,
}

impl Shared {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            vars: PrimaryMap::new(),
            declared: FxHashMap::default(),
            tables: FxHashMap::default(),
            views: FxHashMap::default(),
            overrides: Overrides::default(),
            versions: PrimaryMap::new(),
            functions: FxHashMap::default(),
            messages: PrimaryMap::new(),
            errors: Vec::new(),
            par_errors: Vec::new(),
            implied: 0,
            homes: Vec::new(),
        }
    }

    /// The function for a version. A new one joins the queue.
    pub fn function(&mut self, version: Version) -> Func {
        *self
            .functions
            .entry(version)
            .or_insert_with_key(|version| self.versions.push(version.clone()))
    }
}

/// What is being lowered.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Subject {
    Function,
    Constant,
    /// A size that depends on overrides. It must come to code with no branches.
    Formula,
}

pub(crate) struct Lowerer<'a, 'l> {
    program: &'l Program<'a>,
    translations: &'l mut Translations,
    shared: &'l mut Shared,
    /// Adds the instructions and the blocks.
    ir: Builder<'l>,
    subject: Subject,
    /// The number that the function will have, what it is a version of, and its code.
    func: Func,
    instance: Instance,
    origin: Origin,
    body: &'a Expr<'a>,
    is_precise: bool,
    /// Whether the function has a `goto`.
    has_goto: bool,
    /// Whether it has an `unreachable!`, after which lanes go on with zeros.
    has_unreachable: bool,
    /// The value of everything that has the type `()`.
    unit: Value,
    slots: Slots,
    /// How many variables in memory it has made at each span.
    declared_at: FxHashMap<(Span, Type), u32>,
    /// A stack of the operators that wait, in the chains of operators around this point.
    links: Vec<Link<'a>>,
    /// How many times a variable has been named. An expression that adds none is a constant one.
    mentions: u32,
    /// The loops and labelled blocks around this point, outermost first.
    breakables: Vec<Breakable>,
    /// The last block that was begun after a jump, and that nothing leads to.
    unreachable_block: Option<Block>,
    /// The bundle that each [handle](Self::handle) stands for, until it is taken.
    handles: FxHashMap<Value, Bundle>,
    /// For each join that bundles meet in, the blocks that have brought one so far.
    arrivals: FxHashMap<Block, Vec<(Block, Bundle)>>,
    choices: Vec<Choice>,
    /// The pattern and the body of the innermost `par` loop around this point.
    par_loop: Option<[Span; 2]>,
    /// The partial result of each reduction of a `par` loop, by the place in its clause.
    partial_results: FxHashMap<ExprId, Place>,
    /// The flag of each variable that may be unassigned.
    flags: Vec<Slot>,

    // These are checked once the graph is whole.
    demands: Vec<Demand>,
    faults: Vec<Fault>,
    entered_loops: Vec<EnteredLoop>,
}

impl<'a, 'l> Lowerer<'a, 'l> {
    /// A lowerer for the version that is to be the function `func`, and whose code is `body`.
    pub fn new(
        program: &'l Program<'a>,
        translations: &'l mut Translations,
        shared: &'l mut Shared,
        mut ir: Builder<'l>,
        subject: Subject,
        func: Func,
        body: &'a Expr<'a>,
    ) -> Self {
        let Version { instance, origin, .. } = shared.versions[func];
        let label_count = program.names.goto_labels.get(&body.id).map_or(0, Vec::len);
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
            func,
            instance,
            origin,
            body,
            is_precise: program.instances[instance].is_precise,
            has_goto: label_count > 0,
            has_unreachable: program.has_unreachable.contains(body.id),
            slots: Slots::default(),
            declared_at: FxHashMap::default(),
            links: Vec::new(),
            mentions: 0,
            breakables: Vec::new(),
            unreachable_block: None,
            handles: FxHashMap::default(),
            arrivals: FxHashMap::default(),
            choices: Vec::new(),
            par_loop: None,
            partial_results: FxHashMap::default(),
            flags: Vec::new(),
            demands: Vec::new(),
            faults: Vec::new(),
            entered_loops: Vec::new(),
        }
    }

    #[cold]
    pub fn fail(&mut self, error: Diagnostic) {
        self.shared.errors.push(error);
    }

    /// What a type from the checker's tables comes to in this instance.
    #[inline]
    pub fn concrete(&self, ty: Ty) -> Ty {
        self.program.ty_in(self.instance, ty)
    }

    /// The type of an expression in this instance.
    #[inline]
    pub fn ty(&self, expr: &Expr) -> Ty {
        self.concrete(self.program.ty(expr))
    }

    /// The IR's form of a type.
    #[inline]
    pub fn translate(&mut self, ty: Ty) -> Type {
        self.translations.ty(self.program, self.ir.types, ty)
    }

    /// The IR's form of an expression's type.
    #[inline]
    pub fn type_of(&mut self, expr: &Expr) -> Type {
        self.translate(self.ty(expr))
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

    /// The present span, or in the library, that of the program's call.
    pub fn shown_span(&self) -> Span {
        if let Origin::Library { span, .. } = self.origin { span } else { self.ir.span }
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
