//! Summarizes what instructions, functions and loops do to the buffers that a kernel may write.
//!
//! A *touch* is a read or a write of such a buffer. Touches decide where a team needs barriers, and
//! whether a loop can be `gang`. Buffers that are only read cannot cause a race, and are left out.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use reknit_ir::{
    Atomic, Func, Function, ImageOp, Inst, Module, Op, Prim, Space, Span, Type, Value, Var,
    VarData, set_of,
};

/// The atomics that fold a value in, so that their order does not matter.
const FOLDS: [(Prim, Atomic); 6] = [
    (Prim::Add, Atomic::Add),
    (Prim::Min, Atomic::Min),
    (Prim::Max, Atomic::Max),
    (Prim::And, Atomic::And),
    (Prim::Or, Atomic::Or),
    (Prim::Xor, Atomic::Xor),
];

/// The atomic that folds a value in with this operation, if there is one.
pub fn atomic_for(operation: Prim) -> Option<Atomic> {
    FOLDS.into_iter().find(|&(prim, _)| prim == operation).map(|(_, atomic)| atomic)
}

/// The same, if every device has an instruction for it on this type.
pub fn native_atomic_for(operation: Prim, ty: Type) -> Option<Atomic> {
    if ty == Type::F32 { None } else { atomic_for(operation) }
}

/// The operation with which an atomic folds a value in, if it does.
pub fn operation_of(fold: Atomic) -> Option<Prim> {
    FOLDS.into_iter().find(|&(_, atomic)| atomic == fold).map(|(prim, _)| prim)
}

/// What a touch does to its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TouchKind {
    Read,
    Write,
    /// A write that commutes with others of its kind, and whose result is not used.
    Fold(Prim),
}

/// An access to a buffer that the kernel may write.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub buffer: Var,
    pub kind: TouchKind,
    pub span: Span,
}

impl Touch {
    /// What an instruction does to a buffer that may be written. `is_used` is about its result.
    pub fn of(module: &Module, inst: &Inst, is_used: bool) -> Option<Self> {
        let (buffer, kind) = match inst.op {
            Op::Load(var) | Op::Atomic(Atomic::Load, var) => (var, TouchKind::Read),
            Op::Image(ImageOp::Load, var) => (var, TouchKind::Read),
            Op::Store(var) | Op::Image(ImageOp::Store, var) => (var, TouchKind::Write),
            Op::Atomic(atomic, var) => match operation_of(atomic) {
                Some(prim) if !is_used => (var, TouchKind::Fold(prim)),
                _ => (var, TouchKind::Write),
            },
            _ => return None,
        };
        // Folds through views of two widths would not commute.
        let is_view = module.vars[buffer].viewed.is_some();
        let kind = if is_view && kind != TouchKind::Read { TouchKind::Write } else { kind };
        let touch = Self { buffer: module.owner(buffer), kind, span: inst.span };
        module.vars[buffer].is_writable_buffer().then_some(touch)
    }

    /// Whether it changes the buffer, as a fold does too.
    pub fn writes(&self) -> bool {
        self.kind != TouchKind::Read
    }
}

/// Whether an instruction other than a call does something that must happen just once.
pub fn is_side_effect(vars: &PrimaryMap<Var, VarData>, op: Op) -> bool {
    match op {
        Op::Store(var) => vars[var].space != Space::Local,
        Op::Call { .. } => false,
        _ => op.has_effect(),
    }
}

/// What some code does, its calls included.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// The first touch of each kind for each buffer.
    pub touches: Vec<Touch>,
    /// The first instruction that is a [side effect](is_side_effect).
    pub first_side_effect: Option<Span>,
    /// The head of the first `par` loop.
    pub first_par: Option<Span>,
    /// Whether it reads local memory.
    pub reads_locals: bool,
}

impl Effects {
    /// Adds a touch, unless there is one of that kind for that buffer already.
    pub fn add(&mut self, touch: Touch) {
        if !self.touches.iter().any(|old| old.buffer == touch.buffer && old.kind == touch.kind) {
            self.touches.push(touch);
        }
    }

    /// Adds the effects of other code.
    pub fn absorb(&mut self, other: &Self) {
        for &touch in &other.touches {
            self.add(touch);
        }
        self.first_side_effect = self.first_side_effect.or(other.first_side_effect);
        self.first_par = self.first_par.or(other.first_par);
        self.reads_locals |= other.reads_locals;
    }

    /// Adds the effects of one instruction. `is_used` says whether anything uses its result.
    pub fn include(&mut self, module: &Module, summaries: &Summaries, inst: &Inst, is_used: bool) {
        match inst.op {
            Op::Call { callee, .. } => self.absorb(&summaries[callee]),
            Op::Load(var) => self.reads_locals |= module.vars[var].space == Space::Local,
            op if is_side_effect(&module.vars, op) => {
                self.first_side_effect.get_or_insert(inst.span);
            }
            _ => {}
        }
        if let Some(touch) = Touch::of(module, inst, is_used) {
            self.add(touch);
        }
    }

    /// A write to the buffer, if there is one.
    pub fn first_write(&self, buffer: Var) -> Option<Span> {
        self.touches
            .iter()
            .find(|touch| touch.buffer == buffer && touch.writes())
            .map(|touch| touch.span)
    }
}

/// The effects of each function, as the front end left it.
pub struct Summaries(SecondaryMap<Func, Effects>);

impl Summaries {
    pub fn new(module: &Module) -> Self {
        let mut summaries = Self(SecondaryMap::new());
        // Callees come first, so a call finds its summary.
        for func in module.live_functions() {
            let function = &module.functions[func];
            let first_par =
                function.blocks.values().find_map(|block| Some(block.par.as_ref()?.span));
            let mut effects = Effects { first_par, ..Effects::default() };
            let used = used_values(function);
            for &value in function.blocks.values().flat_map(|block| &block.insts) {
                effects.include(module, &summaries, &function[value], used.contains(value));
            }
            summaries.0[func] = effects;
        }
        summaries
    }
}

impl std::ops::Index<Func> for Summaries {
    type Output = Effects;

    fn index(&self, func: Func) -> &Effects {
        &self.0[func]
    }
}

/// The values that something uses.
pub fn used_values(function: &Function) -> EntitySet<Value> {
    let by_insts = function.insts().flat_map(|inst| inst.args.iter().copied());
    let by_terminators = function.blocks.values().flat_map(|block| block.terminator.uses());
    set_of(by_insts.chain(by_terminators))
}
