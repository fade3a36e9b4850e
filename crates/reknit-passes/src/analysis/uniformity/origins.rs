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

use super::parts::{PartLayout, PartSet};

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

/// The origin of each part of one value.
type ByPart = SmallVec<[Origin; 4]>;

/// The origins of all parts of a function's values.
pub(super) struct Origins {
    /// For the copies and the block parameters. Any other value is its own origin.
    table: FxHashMap<Value, ByPart>,
}

impl Origins {
    pub fn new(layout: &PartLayout, function: &Function, cfg: &Cfg) -> Self {
        let mut tracer = Tracer { layout, function, origins: Self { table: FxHashMap::default() } };
        // The first pass cannot know what the back edges pass, and so hopes for the best.
        let mut passed = Passed::new();
        add_passed(function, cfg, EdgeKind::Forward, &mut passed);
        tracer.pass(cfg, &passed);
        add_passed(function, cfg, EdgeKind::Back, &mut passed);
        for _ in 0..MOST_PASSES {
            if !tracer.pass(cfg, &passed) {
                return tracer.origins;
            }
        }
        // The hopeful guesses have not been confirmed, so none of them can be kept.
        Self { table: FxHashMap::default() }
    }

    /// The parts of a block parameter that the edges give different origins.
    pub fn merged(&self, layout: &PartLayout, function: &Function, param: Value) -> PartSet {
        let mut merged = PartSet::NONE;
        for part in layout.all(function[param].ty).iter() {
            if self.of(layout, function, param, part) == Origin::Part(param, part) {
                merged |= PartSet::one(part);
            }
        }
        merged
    }

    /// The parts in which two values of one type may differ.
    pub fn differing(
        &self,
        layout: &PartLayout,
        function: &Function,
        a: Value,
        b: Value,
    ) -> PartSet {
        let mut differing = PartSet::NONE;
        for part in layout.all(function[a].ty).iter() {
            if self.of(layout, function, a, part) != self.of(layout, function, b, part) {
                differing |= PartSet::one(part);
            }
        }
        differing
    }

    /// The origin of one part of a value.
    fn of(&self, layout: &PartLayout, function: &Function, value: Value, part: u32) -> Origin {
        if let Some(origins) = self.table.get(&value) {
            return origins[part as usize];
        }
        let bits = function.as_const(value).and_then(|constant| bits_of(layout, constant, part));
        bits.map_or(Origin::Part(value, part), Origin::Bits)
    }
}

/// The bits of one part of a constant, unless the part stands for several different numbers.
fn bits_of(layout: &PartLayout, constant: Const, part: u32) -> Option<u64> {
    let consts = &layout.module.consts;
    match &consts[constant] {
        ConstData::Bits(bits) => Some(*bits),
        ConstData::Zero => Some(0),
        ConstData::Undefined => None,
        ConstData::Members(members) => {
            // Find the member that has this part to itself. A value has at most 64 parts, so only
            // the first 64 members can.
            for (index, &member) in (0..u64::BITS).zip(members) {
                let window = layout.member(consts.ty(constant), Some(index));
                if window.overwritten().contains(part) {
                    return bits_of(layout, member, window.read(PartSet::one(part)).iter().next()?);
                }
            }
            None
        }
    }
}

/// Computes [`Origins`], in passes over the function until nothing changes.
struct Tracer<'a> {
    layout: &'a PartLayout<'a>,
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
                if self.layout.is_copy(function, &function[value]) {
                    let origins = self.of_copy(value);
                    has_changed |= self.set(value, origins);
                }
            }
        }
        has_changed
    }

    /// Stores a value's origins, and tells whether they changed.
    fn set(&mut self, value: Value, origins: ByPart) -> bool {
        self.origins.table.insert(value, origins.clone()) != Some(origins)
    }

    fn of(&self, value: Value, part: u32) -> Origin {
        self.origins.of(self.layout, self.function, value, part)
    }

    /// The origins that a value has unless it is found to be a copy.
    fn own(&self, value: Value) -> ByPart {
        let parts = self.layout.all(self.function[value].ty).iter();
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

    /// Each part of a copy has the origin of the part of an argument that it is taken from.
    fn of_copy(&self, value: Value) -> ByPart {
        let Self { function, layout, .. } = *self;
        let inst = &function[value];
        let mut origins = self.own(value);
        for (position, &arg) in inst.args.iter().enumerate() {
            for part in layout.all(function[arg].ty).iter() {
                for copy in layout.affected(function, inst, position, PartSet::one(part)).iter() {
                    origins[copy as usize] = self.of(arg, part);
                }
            }
        }
        origins
    }
}

/// The values that edges pass to each parameter.
type Passed = SecondaryMap<Value, SmallVec<[Value; 2]>>;

/// Which way an edge leads in reverse postorder.
#[derive(Clone, Copy, PartialEq)]
enum EdgeKind {
    Forward,
    Back,
}

/// Adds what the edges of one kind pass.
fn add_passed(function: &Function, cfg: &Cfg, wanted: EdgeKind, passed: &mut Passed) {
    for &from in cfg.order() {
        for edge in function.blocks[from].terminator.edges() {
            let is_back = cfg.rank(edge.target) <= cfg.rank(from);
            let kind = if is_back { EdgeKind::Back } else { EdgeKind::Forward };
            if kind == wanted {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    passed[param].push(arg);
                }
            }
        }
    }
}
