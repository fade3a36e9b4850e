//! Traces each part of a value back, through copies and block parameters, to where it was made.
//!
//! In SSA, assigning one field makes a new value of the whole struct:
//!
//! ```text
//! if local_index() > 0 { s.x = 1; }    // s1 = insert(s0, x, 1), and after the `if`, s2 = s0 or s1
//! for _ in 0..s.n { barrier(); }
//! ```
//!
//! Lanes disagree on which of the two `s2` is, but its `n` has one origin either way, so they agree
//! on that. The search is optimistic: a loop is taken to leave a part alone until it is seen not to.

use cranelift_entity::SecondaryMap;
use reknit_cfg::Cfg;
use reknit_ir::{Const, ConstData, Function, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::parts::{Anatomy, Parts};

/// Each nested loop may take two more passes. After so many, no parameter is looked through.
const MOST_PASSES: usize = 24;

/// Two parts with the same origin have the same value.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// A constant with these bits.
    Bits(u64),
    /// This part of an instruction that computes it, or of a parameter where several origins meet.
    Part(Value, u32),
}

type ByPart = SmallVec<[Origin; 4]>;

pub(super) struct Origins {
    /// For the copies and the block parameters. Any other value is its own origin.
    table: FxHashMap<Value, ByPart>,
}

impl Origins {
    pub fn new(anatomy: &Anatomy, function: &Function, cfg: &Cfg) -> Self {
        let mut tracer =
            Tracer { anatomy, function, origins: Self { table: FxHashMap::default() } };
        // The first pass cannot know what the back edges pass, and so hopes for the best.
        let mut passed = Passed::new();
        add_passed(function, cfg, false, &mut passed);
        tracer.pass(cfg, &passed);
        add_passed(function, cfg, true, &mut passed);
        for _ in 0..MOST_PASSES {
            if !tracer.pass(cfg, &passed) {
                return tracer.origins;
            }
        }
        Self { table: FxHashMap::default() }
    }

    /// The parts of a block parameter that the edges give different origins.
    pub fn merged(&self, anatomy: &Anatomy, function: &Function, param: Value) -> Parts {
        let mut merged = Parts::NONE;
        for part in anatomy.all(function[param].ty).iter() {
            if self.of(anatomy, function, param, part) == Origin::Part(param, part) {
                merged |= Parts::one(part);
            }
        }
        merged
    }

    /// The parts in which two values of one type may differ.
    pub fn differing(&self, anatomy: &Anatomy, function: &Function, a: Value, b: Value) -> Parts {
        let mut differing = Parts::NONE;
        for part in anatomy.all(function[a].ty).iter() {
            if self.of(anatomy, function, a, part) != self.of(anatomy, function, b, part) {
                differing |= Parts::one(part);
            }
        }
        differing
    }

    fn of(&self, anatomy: &Anatomy, function: &Function, value: Value, part: u32) -> Origin {
        if let Some(origins) = self.table.get(&value) {
            return origins[part as usize];
        }
        let bits = function.as_const(value).and_then(|constant| bits_of(anatomy, constant, part));
        bits.map_or(Origin::Part(value, part), Origin::Bits)
    }
}

/// The bits of one part of a constant, unless the part stands for several different numbers.
fn bits_of(anatomy: &Anatomy, constant: Const, part: u32) -> Option<u64> {
    let consts = &anatomy.module.consts;
    match &consts[constant] {
        ConstData::Bits(bits) => Some(*bits),
        ConstData::Zero => Some(0),
        ConstData::Undefined => None,
        ConstData::Members(members) => {
            // No more members than a value has parts can each have one of their own.
            for (index, &member) in (0..u64::BITS).zip(members) {
                let window = anatomy.member(consts.ty(constant), Some(index));
                if window.overwritten().contains(part) {
                    return bits_of(anatomy, member, window.read(Parts::one(part)).iter().next()?);
                }
            }
            None
        }
    }
}

struct Tracer<'a> {
    anatomy: &'a Anatomy<'a>,
    function: &'a Function,
    origins: Origins,
}

impl Tracer<'_> {
    /// Goes over the blocks once, and tells whether any origin changed. `passed` has the values
    /// that each parameter is given.
    fn pass(&mut self, cfg: &Cfg, passed: &Passed) -> bool {
        let function = self.function;
        let mut has_changed = false;
        for &block in cfg.order() {
            let data = &function.blocks[block];
            for &param in &data.params {
                let origins = self.of_param(param, &passed[param]);
                has_changed |= self.set(param, origins);
            }
            for &value in &data.insts {
                if self.anatomy.is_copy(function, &function[value]) {
                    let origins = self.of_copy(value);
                    has_changed |= self.set(value, origins);
                }
            }
        }
        has_changed
    }

    fn set(&mut self, value: Value, origins: ByPart) -> bool {
        self.origins.table.insert(value, origins.clone()) != Some(origins)
    }

    fn of(&self, value: Value, part: u32) -> Origin {
        self.origins.of(self.anatomy, self.function, value, part)
    }

    /// The origins that a value has unless it is found to be a copy.
    fn own(&self, value: Value) -> ByPart {
        let parts = self.anatomy.all(self.function[value].ty).iter();
        parts.map(|part| Origin::Part(value, part)).collect()
    }

    /// A part keeps its origin if all edges agree on it. One that a loop passes back to the
    /// parameter unchanged has no say.
    fn of_param(&self, param: Value, passed: &[Value]) -> ByPart {
        let mut origins = self.own(param);
        for (part, origin) in (0..).zip(&mut origins) {
            let own = *origin;
            let mut others = passed.iter().map(|&arg| self.of(arg, part)).filter(|&it| it != own);
            if let Some(first) = others.next()
                && others.all(|other| other == first)
            {
                *origin = first;
            }
        }
        origins
    }

    fn of_copy(&self, value: Value) -> ByPart {
        let (function, anatomy) = (self.function, self.anatomy);
        let inst = &function[value];
        let mut origins = self.own(value);
        for (position, &arg) in inst.args.iter().enumerate() {
            for part in anatomy.all(function[arg].ty).iter() {
                for copy in anatomy.affected(function, inst, position, Parts::one(part)).iter() {
                    origins[copy as usize] = self.of(arg, part);
                }
            }
        }
        origins
    }
}

/// The values that edges pass to each parameter.
type Passed = SecondaryMap<Value, SmallVec<[Value; 2]>>;

/// Adds what the edges pass that lead back in reverse postorder, or else what the others do.
fn add_passed(function: &Function, cfg: &Cfg, of_back_edges: bool, passed: &mut Passed) {
    for &from in cfg.order() {
        for edge in function.blocks[from].terminator.edges() {
            if (cfg.rank(edge.target) <= cfg.rank(from)) == of_back_edges {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    passed[param].push(arg);
                }
            }
        }
    }
}
