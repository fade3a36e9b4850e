//! Converts arrays and structs between the [`Form`] that they have in a buffer and that of values.
//!
//! The two forms are different types in SPIR-V, so a load or a store copies the whole member by
//! member. That copy is saved where a loaded value is only taken apart, or where a value is built
//! only to be stored. Such a value keeps the buffer's form:
//!
//! ```text
//! let p = points[i];                      // only `p.x` and `p.y` are used
//! points[i] = Point { x: p.y, y: p.x };   // the new struct is only stored
//! ```

use reknit_ir::{Op, Type, Value};
use spirv::{Op as Spv, Word};

use super::function::FunctionEmitter;
use super::types::Form;
use crate::stream::MOST_IDS;

impl FunctionEmitter<'_, '_> {
    /// Chooses the values that keep a buffer's form. None of them is passed through a phi.
    pub(super) fn choose_forms(&mut self) {
        let function = self.function;
        let forms = &mut self.forms;
        // The candidates are the values that are loaded, and those that are built and stored.
        let is_aggregate = |value: Value| function[value].ty.scalar().is_none();
        for &value in function.blocks.values().flat_map(|block| &block.insts) {
            let (var, held) = match (function[value].op, function[value].args.last()) {
                (Op::Load(var), _) => (var, value),
                (Op::Store(var), Some(&stored)) if function[stored].op == Op::Construct => {
                    (var, stored)
                }
                _ => continue,
            };
            if is_aggregate(held) && self.emitter.form(var) != Form::default() {
                forms.insert(held, self.emitter.form(var));
            }
        }
        if forms.is_empty() {
            return;
        }
        // Any use but taking a member or storing needs the plain form, and so does a phi.
        for inst in function.insts() {
            if !matches!(inst.op, Op::Extract(_) | Op::Store(_)) {
                for arg in &inst.args {
                    forms.remove(arg);
                }
            }
        }
        let passed = function.blocks.values().flat_map(|block| block.terminator.uses());
        let carried = self.carried.values().flatten().map(|carried| carried.value);
        for value in passed.chain(carried) {
            forms.remove(&value);
        }
    }

    /// The form that was chosen for a value.
    pub(super) fn form_of(&self, value: Value) -> Form {
        self.forms.get(&value).copied().unwrap_or_default()
    }

    /// Writes an instruction that builds a value in a buffer's form, or takes a member from one.
    /// For any other instruction it writes nothing, and returns `None`.
    pub(super) fn in_buffer_form(&mut self, value: Value) -> Option<Word> {
        let inst = &self.function[value];
        let plain = Form::default();
        match inst.op {
            Op::Extract(member) => {
                let form = *self.forms.get(&inst.args[0])?;
                let ty = self.emitter.type_in(inst.ty, form);
                let whole = self.arg(inst.args[0]);
                let part = self.emitter.stream.value(Spv::CompositeExtract, ty, &[whole, member]);
                Some(self.change_form(part, inst.ty, form, plain))
            }
            Op::Construct => {
                let form = *self.forms.get(&value)?;
                let parts = inst.args.iter().map(|&arg| {
                    let id = self.arg(arg);
                    self.change_form(id, self.function[arg].ty, plain, form)
                });
                let parts: Vec<Word> = parts.collect();
                let ty = self.emitter.type_in(inst.ty, form);
                Some(self.emitter.stream.value(Spv::CompositeConstruct, ty, &parts))
            }
            _ => None,
        }
    }

    /// Turns a value of one form into the other, member by member.
    pub(super) fn change_form(&mut self, id: Word, ty: Type, from: Form, to: Form) -> Word {
        if from == to {
            return id;
        }
        let [old, new] = [from, to].map(|form| self.emitter.type_in(ty, form));
        // A module with too many ids is refused, and each further copy could take a million.
        if old == new || self.emitter.stream.bound > MOST_IDS {
            return id;
        }
        // A scalar or a vector differs between two forms only if one holds floats as their bits.
        if ty.scalar().is_some() {
            return self.emitter.stream.value(Spv::Bitcast, new, &[id]);
        }
        let module = self.emitter.module;
        let members = (0..).zip(module.types.members(ty)).map(|(index, member)| {
            let member_type = self.emitter.type_in(member, from);
            let part = self.emitter.stream.value(Spv::CompositeExtract, member_type, &[id, index]);
            self.change_form(part, member, from, to)
        });
        let members: Vec<Word> = members.collect();
        self.emitter.stream.value(Spv::CompositeConstruct, new, &members)
    }
}
