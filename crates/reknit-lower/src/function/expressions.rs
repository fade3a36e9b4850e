//! Where the lowering of an expression starts, and the expressions that build values: literals,
//! vectors, arrays and structs.

use reknit_ir::{Args, Op, Scalar, Type, Value};
use reknit_sema::{ConstValue, Meaning, TyKind, literal_out_of_range, prim_of_unary};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind, StructLiteral, UnaryOp};

use super::memory::MOST_UNROLLED;
use super::places::Root;
use super::{Lowerer, Subject};

impl<'a> Lowerer<'a, '_> {
    /// Adds the code for an expression, and gives its value.
    #[inline]
    pub(crate) fn value(&mut self, expr: &'a Expr<'a>) -> Value {
        // The commonest kinds are told apart here, since the function for the rest has a large frame.
        match expr.kind {
            ExprKind::Path(_) => self.path(expr),
            ExprKind::Int { value, .. } => self.integer(expr, value.into()),
            ExprKind::Float { wide, narrow, .. } => self.float(expr, wide, narrow),
            ExprKind::Binary { .. } => self.chain(expr),
            _ => self.other_value(expr),
        }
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
            ExprKind::Unary { op, operand } => {
                self.apply(expr, Op::Prim(prim_of_unary(op)), &[operand])
            }
            ExprKind::Cast { value, .. } => {
                let value = self.value(value);
                let ty = self.type_of(expr);
                self.at(expr).convert(value, ty)
            }
            ExprKind::Field { base, .. }
                if let Meaning::Swizzle(picks) = self.program.meaning(expr) =>
            {
                let vector = self.read_place(base, expr);
                let ty = self.type_of(expr);
                self.ir.inst(Op::Swizzle(picks), ty, &[vector])
            }
            ExprKind::Deref(_) | ExprKind::Field { .. } | ExprKind::Index { .. } => {
                self.read_place(expr, expr)
            }
            ExprKind::Call { args, .. } | ExprKind::MethodCall { args, .. } => {
                self.call(expr, args)
            }
            ExprKind::Vector { size, args: [only], .. } => {
                let value = self.value(only);
                self.at(expr).splat(value, size.into())
            }
            ExprKind::Vector { args: members, .. } | ExprKind::Array(members) => {
                self.apply(expr, Op::Construct, members)
            }
            ExprKind::Repeat { element, .. } => self.repeat(expr, element),
            ExprKind::Struct(literal) => self.struct_literal(expr, literal),
            ExprKind::Assign { op, place, value } => {
                self.assign(expr, op, place, value);
                self.unit
            }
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
            ExprKind::Text(_) | ExprKind::Borrow { .. } | ExprKind::Range(_) | ExprKind::Error => {
                unreachable!("the checker refuses this as a value")
            }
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
            Some(Root::Memory(_)) | None => self.other_path(expr),
        }
    }

    #[inline(never)]
    fn other_path(&mut self, expr: &'a Expr<'a>) -> Value {
        let ty = self.type_of(expr);
        match self.program.meaning(expr) {
            Meaning::Constant(ConstValue::Scalar(bits)) => self.ir.bits(ty, bits),
            Meaning::Constant(ConstValue::Interned(constant)) => self.ir.constant(constant),
            Meaning::Override(id) => {
                let op = Op::Override(self.translations.overrides[id]);
                self.at(expr).inst(op, ty, &[])
            }
            _ => self.read_place(expr, expr),
        }
    }

    /// Lowers an expression that is one instruction on the values of its children.
    pub(crate) fn apply(&mut self, expr: &Expr, op: Op, children: &[&'a Expr<'a>]) -> Value {
        let args: Args = children.iter().map(|child| self.value(child)).collect();
        let ty = self.type_of(expr);
        self.at(expr).inst(op, ty, &args)
    }

    fn literal_type(&self, literal: &Expr) -> Scalar {
        self.program.ty(literal).scalar().expect("a literal is a number")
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

    /// `[element; len]`.
    fn repeat(&mut self, expr: &Expr, element: &'a Expr<'a>) -> Value {
        let value = self.value(element);
        let ty = self.type_of(expr);
        let len = self.at(expr).types.member_count(ty);
        let is_zero = self
            .ir
            .function
            .as_const(value)
            .is_some_and(|constant| self.ir.consts.is_zero(constant));
        if is_zero {
            // One constant stands for all zeros, whatever the length.
            let zero = self.ir.consts.zero(ty);
            self.ir.constant(zero)
        } else if len > MOST_UNROLLED && matches!(self.subject, Subject::Function(_)) {
            self.fill(ty, value)
        } else if self.afford(len as usize) {
            self.ir.inst(Op::Construct, ty, &vec![value; len as usize])
        } else {
            self.ir.undefined(ty)
        }
    }

    /// The fields are evaluated in the order that they are written, and `..base` last.
    fn struct_literal(&mut self, expr: &Expr, literal: &StructLiteral<'a>) -> Value {
        let types = &self.program.types;
        let TyKind::Struct(item) = types[self.program.ty(expr)] else {
            unreachable!("the checker lets only a struct be written so")
        };
        let ty = self.type_of(expr);
        let count = types.fields(item).len();
        self.at(expr);
        if !self.afford(count - literal.fields.len()) {
            return self.ir.undefined(ty);
        }
        let mut given = vec![None; count];
        for field in literal.fields {
            let index =
                types.field_index(item, field.name.symbol).expect("the checker found the field");
            given[index as usize] = Some(self.value(field.value));
        }
        let base = literal.base.map(|base| self.value(base));
        self.at(expr);
        let mut members = Args::new();
        for ((index, field), given) in (0..).zip(types.fields(item)).zip(given) {
            members.push(given.unwrap_or_else(|| {
                let base = base.expect("without a base, every field is given");
                let field_ty = self.translate(field.ty);
                self.ir.inst(Op::Extract(index), field_ty, &[base])
            }));
        }
        self.ir.inst(Op::Construct, ty, &members)
    }
}
