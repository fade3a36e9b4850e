//! Random expressions. Each may stand anywhere, since it has the parentheses that it could need.

use super::types::Ty;
use super::{Binding, Generator, Variable};

impl Generator {
    pub(super) fn expression(&mut self, ty: &Ty, depth: u32) -> String {
        if depth == 0 {
            return self.read(ty).unwrap_or_else(|| self.construct(ty, 0));
        }
        let depth = depth - 1;
        match self.rng.u32(0..16) {
            0 | 1 => format!("{}.noted(log)", self.expression(ty, depth)),
            2 => {
                let condition = self.expression(&Ty::Bool, depth);
                let (yes, no) = (self.expression(ty, depth), self.expression(ty, depth));
                format!("(if {condition} {{ {yes} }} else {{ {no} }})")
            }
            3 | 4 => {
                let selected = self.ty(2);
                let selector = self.expression(&selected, depth);
                let (sign, binding) =
                    [("", Binding::Value), ("&", Binding::Reference)][self.rng.usize(0..2)];
                let arms = self.arms(&selected, binding, |this| this.expression(ty, depth));
                format!("(match {sign}{selector} {arms})")
            }
            5 => {
                let from = self.ty(1);
                let argument = self.expression(&from, depth);
                format!("apply({argument}, {})", self.closure(&from, ty, depth))
            }
            6 => {
                let option = self.expression(&Ty::Option(Box::new(ty.clone())), depth);
                if self.may_return_none && self.rng.bool() {
                    return format!("{option}?");
                }
                format!("{option}.unwrap_or({})", self.expression(ty, depth))
            }
            7 => {
                let array = self.expression(&Ty::Array(Box::new(ty.clone()), 2), depth);
                format!("{array}[{}]", self.index(2, depth))
            }
            8..=11 => self.operation(ty, depth),
            12..=14 => self.construct(ty, depth),
            _ => self.expression(ty, 0),
        }
    }

    /// A closure of one parameter.
    fn closure(&mut self, from: &Ty, to: &Ty, depth: u32) -> String {
        let may_return_none = std::mem::replace(&mut self.may_return_none, false);
        let text = self.scoped(|this| {
            let name = this.declare(from, Binding::Value);
            format!("|{name}| {}", this.expression(to, depth))
        });
        self.may_return_none = may_return_none;
        text
    }

    fn index(&mut self, length: usize, depth: u32) -> String {
        format!("({} % {length}) as usize", self.expression(&Ty::U32, depth))
    }

    /// A field or an element of a place, or the place itself.
    pub(super) fn part_of(&mut self, place: Variable) -> Variable {
        let is_first = self.rng.bool();
        let (step, ty) = match place.ty.clone() {
            _ if self.rng.u32(0..3) == 0 => return place,
            Ty::Tuple(a, _) if is_first => (".0".into(), a),
            Ty::Tuple(_, b) => (".1".into(), b),
            Ty::Pair(field) => (if is_first { ".first" } else { ".second" }.into(), field),
            Ty::Array(element, length) => (format!("[(*log % {length}) as usize]"), element),
            _ => return place,
        };
        self.part_of(Variable { text: place.text + &step, ty: *ty, ..place })
    }

    /// A variable or a part of one that has this type, if a few tries find one.
    fn read(&mut self, ty: &Ty) -> Option<String> {
        for _ in 0..8 {
            let variable = self.rng.choice(&self.in_sight)?.clone();
            let part = self.part_of(variable);
            if part.ty == *ty {
                return Some(part.text);
            }
        }
        None
    }

    /// A literal, or a value that is put together from its parts.
    fn construct(&mut self, ty: &Ty, depth: u32) -> String {
        let choice = self.rng.u32(0..8);
        match ty {
            _ if choice == 0 => format!("<{ty} as Default>::default()"),
            Ty::U32 => format!("{}u32", self.rng.u32(0..16)),
            Ty::I32 => format!("({}i32)", self.rng.i32(-9..9)),
            Ty::Bool => self.rng.bool().to_string(),
            Ty::Tuple(a, b) => {
                format!("({}, {})", self.expression(a, depth), self.expression(b, depth))
            }
            Ty::Array(element, length) => {
                let all: Vec<_> = (0..*length).map(|_| self.expression(element, depth)).collect();
                format!("[{}]", all.join(", "))
            }
            Ty::Option(_) if choice == 1 => format!("{ty}::None"),
            Ty::Option(payload) => format!("Some({})", self.expression(payload, depth)),
            Ty::Pair(field) => {
                let second = self.expression(field, depth);
                format!("(Pair {{ second: {second}, first: {} }})", self.expression(field, depth))
            }
            Ty::Either(a, _) if choice < 5 => format!("{ty}::Left({})", self.expression(a, depth)),
            Ty::Either(_, b) => format!("({ty}::Right {{ value: {} }})", self.expression(b, depth)),
        }
    }

    /// An operator or a method that gives this type.
    fn operation(&mut self, ty: &Ty, depth: u32) -> String {
        let choice = self.rng.usize(0..6);
        let other = self.ty(1);
        match ty {
            Ty::U32 if choice == 0 => format!("{}.digest()", self.expression(&other, depth)),
            Ty::U32 | Ty::I32 => {
                let (a, b) = (self.expression(ty, depth), self.expression(ty, depth));
                match choice {
                    0 | 1 => format!("({a} + {b})"),
                    2 => format!("({a} * {b})"),
                    3 => format!("{a}.saturating_sub({b})"),
                    4 => format!("{a}.checked_div({b}).unwrap_or(9)"),
                    _ => format!("{a}.overflowing_mul({b}).0"),
                }
            }
            Ty::Bool => {
                let operator = ["&&", "||", "<", "==", "!=", "=="][choice];
                let operands = [&Ty::Bool, &Ty::Bool, &Ty::I32, &other, &other, &other][choice];
                let (a, b) = (self.expression(operands, depth), self.expression(operands, depth));
                format!("({a} {operator} {b})")
            }
            Ty::Array(element, length) => {
                let array = self.expression(&Ty::Array(Box::new(other.clone()), *length), depth);
                format!("{array}.map({})", self.closure(&other, element, depth))
            }
            Ty::Option(payload) => {
                let option = self.expression(&Ty::Option(Box::new(other.clone())), depth);
                match choice {
                    0 | 1 => format!("{option}.map({})", self.closure(&other, payload, depth)),
                    2 | 3 => format!("{option}.and_then({})", self.closure(&other, ty, depth)),
                    _ => {
                        format!("{option}.is_some().then_some({})", self.expression(payload, depth))
                    }
                }
            }
            _ => self.construct(ty, depth),
        }
    }
}
