//! Arrays and structs have one type in a buffer and another as values, and are copied between the
//! two by member. The copy is saved where a loaded value is only taken apart, or where a value is
//! built only to be stored: those keep the buffer's form.

use reknit_ir::{Op, Type, Value};
use spirv::{Op as Spv, Word};

use super::function::Body;
use super::types::Form;
use crate::stream::MOST_IDS;

impl Body<'_, '_> {
    /// Chooses the values that keep a buffer's form. None of them is passed through a phi.
    pub(super) fn choose_forms(&mut self) {
        let (function, forms) = (self.function, &mut self.forms);
        let is_aggregate = |value: Value| function[value].ty.scalar().is_none();
        for &value in function.blocks.values().flat_map(|block| &block.insts) {
            let (var, held) = match (function[value].op, function[value].args.last()) {
                (Op::Load(var), _) => (var, value),
                (Op::Store(var), Some(&stored)) if function[stored].op == Op::Construct => {
                    (var, stored)
                }
                _ => continue,
            };
            if is_aggregate(held) && self.e.form(var) != Form::default() {
                forms.insert(held, self.e.form(var));
            }
        }
        if forms.is_empty() {
            return;
        }
        for inst in
            function.insts().filter(|inst| !matches!(inst.op, Op::Extract(_) | Op::Store(_)))
        {
            for arg in &inst.args {
                forms.remove(arg);
            }
        }
        let passed = function.blocks.values().flat_map(|block| block.terminator.uses());
        let carried = self.carried.values().flatten().map(|pair| pair.0);
        for value in passed.chain(carried) {
            forms.remove(&value);
        }
    }

    pub(super) fn form_of(&self, value: Value) -> Form {
        self.forms.get(&value).copied().unwrap_or_default()
    }

    /// Writes an instruction that builds a value in a buffer's form, or takes a member from one.
    pub(super) fn in_form(&mut self, value: Value) -> Option<Word> {
        let (inst, plain) = (&self.function[value], Form::default());
        match inst.op {
            Op::Extract(member) => {
                let form = *self.forms.get(&inst.args[0])?;
                let (ty, whole) = (self.e.type_in(inst.ty, form), self.arg(inst.args[0]));
                let part = self.e.stream.value(Spv::CompositeExtract, ty, &[whole, member]);
                Some(self.reform(part, inst.ty, form, plain))
            }
            Op::Construct => {
                let form = *self.forms.get(&value)?;
                let parts = inst.args.iter().map(|&arg| {
                    let id = self.arg(arg);
                    self.reform(id, self.function[arg].ty, plain, form)
                });
                let parts: Vec<Word> = parts.collect();
                let ty = self.e.type_in(inst.ty, form);
                Some(self.e.stream.value(Spv::CompositeConstruct, ty, &parts))
            }
            _ => None,
        }
    }

    /// Turns a value of one form into the other, member by member.
    pub(super) fn reform(&mut self, id: Word, ty: Type, from: Form, to: Form) -> Word {
        if from == to {
            return id;
        }
        let [old, new] = [from, to].map(|form| self.e.type_in(ty, form));
        // A module with too many ids is refused, and each further copy could take a million.
        if old == new || self.e.stream.bound > MOST_IDS {
            return id;
        } else if ty.scalar().is_some() {
            return self.e.stream.value(Spv::Bitcast, new, &[id]);
        }
        let module = self.e.module;
        let members = (0..).zip(module.types.members(ty)).map(|(index, member)| {
            let member_type = self.e.type_in(member, from);
            let part = self.e.stream.value(Spv::CompositeExtract, member_type, &[id, index]);
            self.reform(part, member, from, to)
        });
        let members: Vec<Word> = members.collect();
        self.e.stream.value(Spv::CompositeConstruct, new, &members)
    }
}
