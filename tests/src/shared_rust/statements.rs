//! Random statements.

use super::types::Ty;
use super::{Binding, Generator, Variable};

impl Generator {
    /// A few statements, and then one that notes each variable that is in sight.
    pub(super) fn statements(&mut self, depth: u32) -> String {
        let mut text = String::new();
        for _ in 0..self.rng.u32(1..=2 + 3 * depth) {
            text += &self.statement(depth);
            text += "\n";
        }
        for variable in self.in_sight.iter().rev().take(3 + 3 * depth as usize) {
            text += &format!("{}.noted(log);\n", variable.text);
        }
        text
    }

    fn block(&mut self, depth: u32) -> String {
        self.scoped(|this| format!("{{\n{}}}", this.statements(depth)))
    }

    fn statement(&mut self, depth: u32) -> String {
        let choice = self.rng.u32(0..if depth == 0 { 6 } else { 12 });
        let mutable = self.in_sight.iter().filter(|variable| variable.is_mutable);
        let mutable: Vec<_> = mutable.cloned().collect();
        match (choice, self.rng.choice(mutable)) {
            (0 | 1, Some(variable)) => {
                let place = self.part_of(variable);
                let is_number = matches!(place.ty, Ty::U32 | Ty::I32);
                let operator = if is_number && choice == 0 { "+=" } else { "=" };
                format!("{} {operator} {};", place.text, self.expression(&place.ty, 2))
            }
            (2, _) if let Some(helper) = self.rng.choice(&self.helpers).cloned() => {
                let argument = self.expression(&helper.param, 2);
                let ty = Ty::Option(Box::new(helper.payload));
                let name = self.declare(&ty, Binding::MutableValue);
                format!("let mut {name} = {}({argument}, log);", helper.name)
            }
            (6, _) => {
                let ty = self.ty(2);
                let value = self.expression(&ty, 2);
                let then = self.scoped(|this| {
                    let pattern = this.pattern(&ty, Some(Binding::Value));
                    format!("if let {pattern} = {value} {}", this.block(depth - 1))
                });
                format!("{then} else {}", self.block(depth - 1))
            }
            (7, _) => {
                let may_return_none = std::mem::replace(&mut self.may_return_none, false);
                let body = self.block(depth - 1);
                self.may_return_none = may_return_none;
                format!("twice(|| {body});")
            }
            (8.., Some(variable)) => self.scoped(|this| this.borrow(variable, depth - 1)),
            _ => {
                let ty = self.ty(2);
                let value = self.expression(&ty, 3);
                format!("let mut {} = {value};", self.declare(&ty, Binding::MutableValue))
            }
        }
    }

    /// A statement that changes a part of a variable through `&mut`.
    fn borrow(&mut self, variable: Variable, depth: u32) -> String {
        self.in_sight.retain(|other| other.text != variable.text);
        let Variable { text, ty, .. } = self.part_of(variable);
        if let Ty::Array(element, _) = &ty {
            let adapters = ["", ".rev()", ".skip(1)", ".step_by(2)", ".take(3).rev()"];
            let adapter = adapters[self.rng.usize(0..adapters.len())];
            let (index, name) = (self.new_name(), self.declare(element, Binding::MutableReference));
            let counter = format!("({index} as u32)");
            self.in_sight.push(Variable { text: counter, ty: Ty::U32, is_mutable: false });
            let elements = format!("{text}.iter_mut(){adapter}.enumerate()");
            return format!("for ({index}, {name}) in {elements} {}", self.block(depth));
        }
        if self.rng.bool() {
            let arms = self.arms(&ty, Binding::MutableReference, |this| this.block(depth));
            return format!("match &mut {text} {arms}");
        }
        let name = self.declare(&ty, Binding::MutableReference);
        format!("{{ let {name} = &mut {text}; {} }}", self.block(depth))
    }
}
