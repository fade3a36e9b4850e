//! Where the lowering of an expression starts, and the expressions that build values: literals,
//! constants, vectors and arrays.

use reknit_ir::{Args, Op, Scalar, Type, Value};
use reknit_sema::{ConstValue, Meaning, Ty, TyKind, literal_out_of_range, prim_of_unary};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind, UnaryOp};

use super::memory::MOST_UNROLLED;
use super::places::Root;
use super::{Lowerer, Subject};

impl<'a> Lowerer<'a, '_> {
    /// Adds the code for an expression, and gives its value, or for a reference, that of its referent.
    #[inline]
    pub(crate) fn value(&mut self, expr: &'a Expr<'a>) -> Value {
        // The commonest kinds are told apart here, since the function for the rest has a large frame.
        let value = match expr.kind {
            ExprKind::Path(_) => self.path(expr),
            ExprKind::Int { value, .. } => self.integer(expr, value.into()),
            ExprKind::Float { wide, narrow, .. } => self.float(expr, wide, narrow),
            ExprKind::Binary { .. } => self.chain(expr),
            _ => self.other_value(expr),
        };
        if self.shared.settings.watched == Some(expr.id) {
            let ty = self.type_of(expr);
            self.at(expr).inst(Op::Uniform, ty, &[value]);
        }
        value
    }

    fn other_value(&mut self, expr: &'a Expr<'a>) -> Value {
        match expr.kind {
            ExprKind::Path(_)
            | ExprKind::Int { .. }
            | ExprKind::Float { .. }
            | ExprKind::Binary { .. } => self.value(expr),
            ExprKind::Bool(value) => self.ir.bits(Type::BOOL, value.into()),
            // The sign belongs to the literal, since 2147483648 does not fit an `i32`.
            ExprKind::Unary {
                op: UnaryOp::Neg,
                operand: &Expr { kind: ExprKind::Int { value, .. }, .. },
            } => self.integer(expr, -i128::from(value)),
            ExprKind::Unary { operand, .. }
                if let Meaning::Call(_) = self.program.meaning(expr) =>
            {
                self.call(expr, &[operand])
            }
            ExprKind::Unary { op, operand } => {
                self.apply(expr, Op::Prim(prim_of_unary(op)), &[operand])
            }
            ExprKind::Cast { value: operand, .. } => {
                let mut value = self.value(operand);
                let ty = self.type_of(expr);
                self.at(expr);
                if let TyKind::Named { item, .. } = self.program.types[self.ty(operand)] {
                    value = self.discriminant(value, item);
                }
                self.ir.convert(value, ty)
            }
            ExprKind::Field { base, .. }
                if let Meaning::Swizzle(picks) = self.program.meaning(expr) =>
            {
                let vector = self.read_place(base, expr);
                let ty = self.type_of(expr);
                self.ir.inst(Op::Swizzle(picks), ty, &[vector])
            }
            ExprKind::Borrow { .. }
            | ExprKind::Deref(_)
            | ExprKind::Field { .. }
            | ExprKind::Index { .. } => self.read_place(expr, expr),
            ExprKind::Call { args, .. } | ExprKind::MethodCall { args, .. } => {
                self.call(expr, args)
            }
            ExprKind::Vector { size, args: [only], .. } => {
                let value = self.value(only);
                self.at(expr).splat(value, size.into())
            }
            ExprKind::Array(elements) if self.type_of(elements[0]) == Type::UNIT => {
                for element in elements {
                    self.value(element);
                }
                let ty = self.type_of(expr);
                self.zero(ty)
            }
            ExprKind::Vector { args: members, .. } | ExprKind::Array(members) => {
                self.apply(expr, Op::Construct, members)
            }
            ExprKind::Repeat { element, .. } => {
                let (value, ty) = (self.value(element), self.type_of(expr));
                self.at(expr);
                self.repeat(ty, value)
            }
            ExprKind::Tuple(members) => self.construct_from(expr, None, members),
            ExprKind::Struct(literal) => self.struct_literal(expr, literal),
            ExprKind::Matches { value, pattern } => {
                let bundle = self.bundle(value);
                self.test(pattern, &bundle, &Vec::new())
                    .unwrap_or_else(|| self.ir.bits(Type::BOOL, 1))
            }
            ExprKind::Try(value) => self.try_expr(expr, value),
            ExprKind::Assign { op, place, value } => {
                self.assign(expr, op, place, value);
                self.unit
            }
            _ if self.is_indirect(expr) => self.read_place(expr, expr),
            _ => self.control(expr),
        }
    }

    /// Lowers a block, a branch, a loop or a jump. If its type has no values in the IR, this gives a
    /// [handle](Self::handle).
    pub(crate) fn control(&mut self, expr: &'a Expr<'a>) -> Value {
        match expr.kind {
            ExprKind::Macro { kind, args } => self.macro_call(expr, kind, args),
            ExprKind::Block(block) => self.block(expr, block),
            ExprKind::If { .. } => self.conditional(expr),
            ExprKind::Match { selector, arms } => self.match_expr(expr, selector, arms),
            ExprKind::Loop { condition, body } => self.while_loop(expr, condition, body),
            ExprKind::For(parts) => match parts.par {
                Some(par) => self.par_loop(expr, parts, par),
                None => self.for_loop(expr, parts),
            },
            ExprKind::Break { value, .. } => self.break_expr(expr, value),
            ExprKind::Continue(_) => self.continue_expr(expr),
            ExprKind::Goto(_) => self.goto_expr(expr),
            ExprKind::Return(value) => self.return_expr(expr, value),
            // A call that would give a reference has been reported in its callee.
            ExprKind::Call { .. }
            | ExprKind::MethodCall { .. }
            | ExprKind::Binary { .. }
            | ExprKind::Unary { .. } => self.stand_in(expr),
            _ => unreachable!("the checker refuses this as a value"),
        }
    }

    /// Reads a place, with `source` as the source of the instructions.
    fn read_place(&mut self, place: &'a Expr<'a>, source: &Expr) -> Value {
        let place = self.place(place);
        self.at(source);
        self.read(&place)
    }

    fn path(&mut self, expr: &'a Expr<'a>) -> Value {
        match self.plain_variable(expr) {
            Some(Root::Slot(slot)) => self.get(slot),
            Some(Root::Value(value)) => value,
            _ => self.other_path(expr),
        }
    }

    #[inline(never)]
    fn other_path(&mut self, expr: &'a Expr<'a>) -> Value {
        match self.program.meaning(expr) {
            Meaning::Local(_) => self.read_place(expr, expr),
            Meaning::Constant(constant) => self.constant(constant, self.ty(expr)),
            Meaning::NumberConstant(which, owner) => {
                let scalar =
                    self.concrete(owner).scalar().expect("only numbers have these constants");
                let ty = self.type_of(expr);
                self.ir.bits(ty, which.bits(scalar))
            }
            Meaning::Override(id) => {
                let (op, ty) = (Op::Override(self.translations.overrides[id]), self.type_of(expr));
                self.at(expr).inst(op, ty, &[])
            }
            Meaning::Construct(item) => self.construct_from(expr, Some(item), &[]),
            Meaning::Call(_) => self.call(expr, &[]),
            // The name of a function, whose type says all there is to it.
            _ => self.unit,
        }
    }

    /// What a constant from the checker's tables comes to in this instance.
    pub(crate) fn constant_value(&self, constant: Ty) -> ConstValue {
        let TyKind::Const(value) = self.program.types[self.concrete(constant)] else {
            unreachable!("an instance knows its constants")
        };
        value
    }

    /// The same as a value, whose type is `ty`.
    pub(crate) fn constant(&mut self, constant: Ty, ty: Ty) -> Value {
        let ty = self.translate(ty);
        match self.constant_value(constant) {
            _ if ty == Type::UNIT => self.unit,
            ConstValue::Scalar(bits) | ConstValue::Formula { default: bits, .. } => {
                self.ir.bits(ty, bits)
            }
            ConstValue::Interned(constant) => self.ir.constant(constant),
            ConstValue::Computed(_) => unreachable!("its uses are calls"),
        }
    }

    /// Lowers an expression that is one instruction on the values of its children.
    pub(crate) fn apply(&mut self, expr: &Expr, op: Op, children: &[&'a Expr<'a>]) -> Value {
        let args: Args = children.iter().map(|child| self.value(child)).collect();
        let ty = self.type_of(expr);
        self.at(expr).inst(op, ty, &args)
    }

    fn literal_type(&self, literal: &Expr) -> Scalar {
        self.ty(literal).scalar().expect("a literal is a number")
    }

    fn integer(&mut self, expr: &Expr, value: i128) -> Value {
        let scalar = self.literal_type(expr);
        if let Some(error) = literal_out_of_range(expr.span, value, scalar) {
            self.fail(error);
        }
        self.ir.bits(scalar.into(), scalar.wrap(value))
    }

    fn float(&mut self, expr: &Expr, wide: f64, narrow: f32) -> Value {
        let scalar = self.literal_type(expr);
        let bits = if scalar == Scalar::F32 { narrow.to_bits().into() } else { scalar.round(wide) };
        if scalar.to_float(bits).is_infinite() {
            let name = scalar.name();
            let error = Diagnostic::error(expr.span, format!("this literal does not fit `{name}`"));
            self.fail(error.help(format!("for infinity, write `{name}::INFINITY`")));
        }
        self.ir.bits(scalar.into(), bits)
    }

    /// The array of type `ty` with one value in all elements.
    pub(crate) fn repeat(&mut self, ty: Type, value: Value) -> Value {
        let len = self.ir.types.member_count(ty);
        let is_zero = self.ir.ty(value) == Type::UNIT
            || self
                .ir
                .function
                .as_const(value)
                .is_some_and(|constant| self.ir.consts.is_zero(constant));
        if is_zero {
            // One constant stands for all zeros, whatever the length.
            let zero = self.ir.consts.zero(ty);
            self.ir.constant(zero)
        } else if len > MOST_UNROLLED && self.subject == Subject::Function {
            self.fill(ty, value)
        } else if self.afford(len as usize) {
            self.ir.inst(Op::Construct, ty, &vec![value; len as usize])
        } else {
            self.ir.undefined(ty)
        }
    }
}
