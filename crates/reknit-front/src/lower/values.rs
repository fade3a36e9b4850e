//! Expressions: the dispatch on their kind, literals, arrays and structs.

use reknit_ir::{Args, Op, Prim, Scalar, Space, Type, Value};

use super::Lowerer;
use super::memory::MOST_UNROLLED;
use super::places::Root;
use crate::Diagnostic;
use crate::check::Meaning;
use crate::syntax::ast::{Expr, Fields, Kind};

impl Lowerer<'_> {
    #[inline(always)]
    pub(super) fn value(&mut self, expr: Expr) -> Value {
        match self.ast[expr] {
            Kind::Name(_) => self.name(expr),
            _ => self.compound(expr),
        }
    }

    /// It only passes the node on, and so needs no frame.
    #[inline(never)]
    fn compound(&mut self, expr: Expr) -> Value {
        match self.ast[expr] {
            Kind::Int(value, _) => self.integer(expr, value.into()),
            Kind::Float(wide, narrow, _) => self.float(expr, wide, narrow),
            Kind::Binary(..) => self.chain(expr),
            Kind::Assign(prim, place, value) => self.assign(expr, prim, place, value),
            _ => self.other(expr),
        }
    }

    #[inline(never)]
    fn name(&mut self, expr: Expr) -> Value {
        match self.plain_variable(expr) {
            Some(Root::Slot(slot)) => self.get(slot),
            Some(Root::Value(value)) => value,
            _ => self.other(expr),
        }
    }

    #[inline(never)]
    fn other(&mut self, expr: Expr) -> Value {
        let ty = self.tables.types[expr];
        match (&self.ast[expr], self.tables.meanings[expr]) {
            (_, Meaning::Const(constant)) => self.b.constant(constant),
            (_, Meaning::Override(spec)) => self.at(expr).inst(Op::Override(spec), ty, &[]),
            (&Kind::Bool(value), _) => self.b.bits(Type::BOOL, value.into()),
            (&Kind::Unary(Prim::Neg, of), _) if let Kind::Int(value, _) = self.ast[of] => {
                self.integer(expr, -i128::from(value))
            }
            (&Kind::Unary(prim, of), _) => self.apply(expr, Op::Prim(prim), &[of]),
            (&Kind::Associated(_, Some(of)), _) => self.apply(expr, Op::FromBits, &[of]),
            (&Kind::Field(of, _), Meaning::Swizzle(picks)) => {
                let place = self.place(of);
                self.at(expr);
                let vector = self.read(&place);
                self.b.inst(Op::Swizzle(picks), ty, &[vector])
            }
            (Kind::Name(_) | Kind::Deref(_) | Kind::Field(..) | Kind::Index(..), _) => {
                let place = self.place(expr);
                self.at(expr);
                self.read(&place)
            }
            (&Kind::Cast(of, _), _) => {
                let value = self.value(of);
                self.at(expr).convert(value, ty)
            }
            (Kind::Call((_, args)) | Kind::Method((_, args)), meaning) => {
                self.call(expr, meaning, args)
            }
            (Kind::Vector(n, (_, args)), _) if args.len() == 1 => {
                let value = self.value(args[0]);
                self.at(expr).spread(value, *n)
            }
            (Kind::Vector(_, (_, members)) | &Kind::Array(members), _) => {
                self.apply(expr, Op::Construct, members)
            }
            (&Kind::Repeat(element, _), _) => self.repeat(expr, element),
            (Kind::Struct((_, fields)), _) => self.structure(expr, fields),
            (&Kind::Let(_, value), Meaning::Local(local)) => {
                let value = value.map(|value| self.value(value));
                self.at(expr);
                self.declare(local, value, self.may_skip());
                self.unit
            }
            (&Kind::Shared(name, _), Meaning::Local(local)) => {
                let place = self.variable(
                    self.ast.text(*name),
                    self.tables.locals[local].ty,
                    Space::Shared,
                    name.span,
                );
                if let (Some(lengths), Root::Memory(var)) =
                    (self.tables.lengths.get(&local), place.root)
                {
                    self.shared.lengths[var] = lengths.clone();
                }
                self.settle(local, place, false);
                self.unit
            }
            _ => self.control(expr),
        }
    }

    fn apply(&mut self, expr: Expr, op: Op, args: &[Expr]) -> Value {
        let args: Args = args.iter().map(|&arg| self.value(arg)).collect();
        let ty = self.tables.types[expr];
        self.at(expr).inst(op, ty, &args)
    }

    #[inline(never)]
    fn integer(&mut self, expr: Expr, value: i128) -> Value {
        let scalar = self.tables.types[expr].scalar().unwrap_or(Scalar::I32);
        if let Ok(small @ 0..) = i32::try_from(value) {
            return self.b.bits(scalar.into(), small as u64);
        }
        let (least, most) = scalar.range();
        if !(least..=most).contains(&value) {
            let error = Diagnostic::error(
                self.ast.span(expr),
                format!("this literal does not fit `{}`", scalar.name()),
            );
            self.fail(error.label(format!("the range is {least} to {most}")));
        }
        self.b.bits(scalar.into(), scalar.wrap(value))
    }

    #[inline(never)]
    fn float(&mut self, expr: Expr, wide: f64, narrow: f32) -> Value {
        let scalar = self.tables.types[expr].scalar().unwrap_or(Scalar::F32);
        let bits = if scalar == Scalar::F32 { narrow.to_bits().into() } else { scalar.round(wide) };
        if scalar.to_float(bits).is_infinite() {
            let error = Diagnostic::error(
                self.ast.span(expr),
                format!("this literal does not fit `{}`", scalar.name()),
            );
            self.fail(error.help(format!("for infinity, write `{}::INFINITY`", scalar.name())));
        }
        self.b.bits(scalar.into(), bits)
    }

    fn repeat(&mut self, expr: Expr, element: Expr) -> Value {
        let (value, ty) = (self.value(element), self.tables.types[expr]);
        let len = self.at(expr).types.member_count(ty);
        match self.b.function.as_const(value) {
            Some(constant) if self.b.consts.is_zero(constant) => {
                let zero = self.b.consts.zero(ty);
                self.b.constant(zero)
            }
            _ if len > MOST_UNROLLED && self.item.is_some() => self.fill(ty, value),
            _ if !self.afford(len as usize) => self.b.undefined(ty),
            _ => self.b.inst(Op::Construct, ty, &vec![value; len as usize]),
        }
    }

    /// The fields are evaluated in the order that they are written.
    fn structure(&mut self, expr: Expr, &Fields { given, base }: &Fields) -> Value {
        let ty = self.tables.types[expr];
        let count = self.at(expr).types.member_count(ty) as usize;
        if !self.afford(count - given.len()) {
            return self.b.undefined(ty);
        }
        let mut members = Args::from_elem(self.unit, count);
        for &(name, value) in given {
            let index = self.tables.fields[&(ty, name.symbol)];
            members[index as usize] = self.value(value);
        }
        if let Some(base) = base.map(|base| self.value(base)) {
            let unit = self.unit;
            for (index, member) in (0..).zip(&mut members).filter(|each| *each.1 == unit) {
                let ty = self.b.types.member(ty, index).unwrap_or(Type::UNIT);
                *member = self.at(expr).inst(Op::Extract(index), ty, &[base]);
            }
        }
        self.at(expr).inst(Op::Construct, ty, &members)
    }
}
