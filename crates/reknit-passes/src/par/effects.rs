//! What instructions, functions and loops do to the buffers that a kernel may write.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use reknit_ir::host::BufferKind;
use reknit_ir::{
    Atomic, Func, Function, Inst, Module, Op, Prim, Space, Span, Value, Var, VarData, set_of,
};

/// The atomics that fold a value in, so that their order does not matter.
pub const FOLDS: [(Prim, Atomic); 6] = [
    (Prim::Add, Atomic::Add),
    (Prim::Min, Atomic::Min),
    (Prim::Max, Atomic::Max),
    (Prim::And, Atomic::And),
    (Prim::Or, Atomic::Or),
    (Prim::Xor, Atomic::Xor),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    /// A write that commutes with others of its kind, and whose result is not used.
    Fold(Prim),
}

#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub buffer: Var,
    pub kind: Kind,
    pub span: Span,
}

impl Touch {
    /// What an instruction does to a buffer that may be written. `is_used` is about its result.
    pub fn of(module: &Module, inst: &Inst, is_used: bool) -> Option<Self> {
        let (buffer, kind) = match inst.op {
            Op::Load(var) | Op::Atomic(Atomic::Load, var) => (var, Kind::Read),
            Op::Store(var) => (var, Kind::Write),
            Op::Atomic(atomic, var) => {
                let fold = FOLDS.into_iter().find(|row| row.1 == atomic && !is_used);
                (var, fold.map_or(Kind::Write, |row| Kind::Fold(row.0)))
            }
            _ => return None,
        };
        let is_writable =
            matches!(module.vars[buffer].space, Space::Buffer(at) if at.kind == BufferKind::Write);
        is_writable.then_some(Self { buffer, kind, span: inst.span })
    }

    pub fn writes(&self) -> bool {
        self.kind != Kind::Read
    }
}

/// Whether an instruction other than a call does something that must happen just once.
pub fn acts(vars: &PrimaryMap<Var, VarData>, op: Op) -> bool {
    match op {
        Op::Store(var) => vars[var].space != Space::Local,
        Op::Call { .. } => false,
        _ => op.has_effect(),
    }
}

/// What some code does, its calls included.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// The first of each kind for each buffer.
    pub touches: Vec<Touch>,
    /// The first instruction that [`acts`].
    pub first_act: Option<Span>,
    pub first_par: Option<Span>,
    /// Whether it reads local memory.
    pub has_locals: bool,
}

impl Effects {
    pub fn add(&mut self, touch: Touch) {
        if !self.touches.iter().any(|old| (old.buffer, old.kind) == (touch.buffer, touch.kind)) {
            self.touches.push(touch);
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        for &touch in &other.touches {
            self.add(touch);
        }
        self.first_act = self.first_act.or(other.first_act);
        self.first_par = self.first_par.or(other.first_par);
        self.has_locals |= other.has_locals;
    }

    pub fn include(&mut self, module: &Module, summaries: &Summaries, inst: &Inst, is_used: bool) {
        match inst.op {
            Op::Call { callee, .. } => self.absorb(&summaries[callee]),
            Op::Load(var) => self.has_locals |= module.vars[var].space == Space::Local,
            op => self.first_act = self.first_act.or(acts(&module.vars, op).then_some(inst.span)),
        }
        if let Some(touch) = Touch::of(module, inst, is_used) {
            self.add(touch);
        }
    }

    /// A write to the buffer, if there is one.
    pub fn write(&self, buffer: Var) -> Option<Span> {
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
        for func in module.live_functions() {
            let function = &module.functions[func];
            let first_par =
                function.blocks.values().find_map(|block| Some(block.par.as_ref()?.span));
            let (mut effects, used) =
                (Effects { first_par, ..Effects::default() }, used_values(function));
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
    let by_ends = function.blocks.values().flat_map(|block| block.terminator.uses());
    set_of(function.insts().flat_map(|inst| inst.args.iter().copied()).chain(by_ends))
}
