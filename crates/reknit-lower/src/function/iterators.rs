//! The head of a `for` that is more than a plain range, such as `a.iter().zip(&b).enumerate().rev()`.
//!
//! Every source and adaptor that a `for` takes can tell how many items it has, and give the n-th at once.
//! So the loop counts from 0 like any other, and each iteration works its item out from the counter.

use reknit_ir::{Prim, Type, Value};
use reknit_sema::{Adaptor, Meaning, TyKind};
use reknit_syntax::ast::{self, Expr, ExprKind, Pattern};

use super::Lowerer;
use super::bundles::Bundle;
use super::counting::Range;
use super::places::Place;

/// How to get an item from its position.
pub(crate) enum Items {
    /// The numbers from this one up.
    Numbers(Value),
    /// The elements of an array or a slice in memory. A pattern takes them by value or by reference.
    Elements(Place),
    Enumerate(Box<Items>),
    Zip(Box<Items>, Box<Items>),
    /// Other items, at the position `last - n`, `n * step` or `n + skipped`.
    Moved(Prim, Value, Box<Items>),
}

/// How many items there are.
#[derive(Clone, Copy)]
enum Count {
    Len(Value),
    /// `0..=u32::MAX` has more than its type can count. So with such a range, this is whether there are
    /// any, and if so the last position.
    Last {
        any: Value,
        last: Value,
    },
}

impl<'a> Lowerer<'a, '_> {
    /// Evaluates the head of a `for`. It gives the range to count over, and unless that is all there is to it,
    /// how to get an item from the counter.
    pub(crate) fn head_of_for(&mut self, head: &'a Expr<'a>) -> (Range, Option<Items>) {
        if self.program.counted_steps(head).is_some_and(|steps| steps <= 1) {
            return (self.range(head), None);
        }
        let ty = self.position_type(head);
        let (items, count) = self.items(head, ty);
        let [zero, one] = [0, 1].map(|number| self.at(head).bits(ty, number));
        let (low, high, inclusive) = match count {
            Count::Len(len) => (zero, len, false),
            // `1..=0` is empty.
            Count::Last { any, last } => (
                self.ir.prim(Prim::Select, &[one, zero, any]),
                self.ir.prim(Prim::Select, &[zero, last, any]),
                true,
            ),
        };
        (Range { low, high, inclusive, stride: None, descends: false }, Some(items))
    }

    /// Declares the variables of a `for` in one iteration.
    pub(crate) fn bind_item(
        &mut self,
        pattern: &'a Pattern<'a>,
        items: Option<&Items>,
        counter: Value,
    ) {
        match (items, self.program.lone_variable(pattern)) {
            (None, Some(local)) if !self.is_indirect_local(local) => {
                self.declare(local, Some(counter), false)
            }
            (None, _) => self.bind(pattern, &Bundle::Data(self.whole(counter)), false),
            (Some(items), _) => {
                let item = self.item(items, counter);
                self.bind(pattern, &item, false);
            }
        }
    }

    /// `u32`, or `u64` if the head has a range that wide.
    fn position_type(&mut self, head: &Expr) -> Type {
        match (head.kind, self.program.meaning(head)) {
            (ExprKind::Range(ast::Range { start: Some(start), .. }), _) => {
                self.ty(start).scalar().map_or(Type::U32, |scalar| scalar.unsigned().into())
            }
            (ExprKind::MethodCall { args, .. }, Meaning::Adaptor(adaptor))
                if adaptor != Adaptor::Elements =>
            {
                let sources = if adaptor == Adaptor::Zip { args } else { &args[..1] };
                sources.iter().map(|source| self.position_type(source)).max().unwrap_or(Type::U32)
            }
            _ => Type::U32,
        }
    }

    fn items(&mut self, expr: &'a Expr<'a>, ty: Type) -> (Items, Count) {
        match (expr.kind, self.program.meaning(expr)) {
            (ExprKind::Range(range), _) => self.numbers(expr, range, ty),
            (ExprKind::MethodCall { method, args }, Meaning::Adaptor(Adaptor::Elements)) => {
                let by_reference = match self.program.ast.text(method.name) {
                    "into_iter" => None,
                    name => Some(name == "iter_mut"),
                };
                self.elements(args[0], by_reference, ty)
            }
            (ExprKind::MethodCall { args, .. }, Meaning::Adaptor(adaptor)) => {
                let (items, count) = self.items(args[0], ty);
                self.adapt(expr, adaptor, items, count, args, ty)
            }
            _ => self.elements(expr, None, ty),
        }
    }

    fn numbers(&mut self, expr: &Expr, range: ast::Range<'a>, ty: Type) -> (Items, Count) {
        let start = self.value(range.start.expect("the checker requires a start"));
        let own = self.ir.ty(start);
        let (_, greatest) = own.scalar().expect("a bound is an integer").range();
        let end = match range.end {
            Some(end) => self.value(end),
            None => self.ir.bits(own, greatest as u64),
        };
        let is_inclusive = range.inclusive || range.end.is_none();
        self.at(expr);
        let top = if is_inclusive { end } else { self.ir.prim(Prim::Max, &[start, end]) };
        let distance = self.ir.prim(Prim::Sub, &[top, start]);
        let distance = self.ir.convert(distance, self.unsigned_scalar(start).into());
        let distance = self.ir.convert(distance, ty);
        let count = if is_inclusive {
            Count::Last { any: self.ir.prim(Prim::Le, &[start, end]), last: distance }
        } else {
            Count::Len(distance)
        };
        (Items::Numbers(start), count)
    }

    /// The elements of an array or a slice. `by_reference` says whether a method borrows it, and if mutably.
    fn elements(
        &mut self,
        source: &'a Expr<'a>,
        by_reference: Option<bool>,
        ty: Type,
    ) -> (Items, Count) {
        let mut place = self.place(source);
        self.at(source);
        let mutable = match (by_reference, self.program.types[self.ty(source)]) {
            (Some(mutable), _) | (None, TyKind::Reference { mutable, .. }) => mutable,
            _ if self.program.steady_arrays.contains(source.id) => false,
            // The loop goes over the array as it is now, whatever its body does to it.
            _ => {
                let copy = self.read(&place);
                place = self.whole(copy);
                false
            }
        };
        let place = self.in_memory(place, mutable);
        let len = self.len(&place);
        (Items::Elements(place), Count::Len(self.ir.convert(len, ty)))
    }

    /// Whether there are any items, and the position of the last.
    fn last_of(&mut self, count: Count) -> (Value, Value) {
        match count {
            Count::Last { any, last } => (any, last),
            Count::Len(len) => {
                let [zero, one] = [0, 1].map(|number| self.ir.bits(self.ir.ty(len), number));
                (self.ir.prim(Prim::Ne, &[len, zero]), self.ir.prim(Prim::Sub, &[len, one]))
            }
        }
    }

    fn shorter(&mut self, a: Count, b: Count) -> Count {
        if let (Count::Len(a), Count::Len(b)) = (a, b) {
            return Count::Len(self.ir.prim(Prim::Min, &[a, b]));
        }
        let ((a_any, a_last), (b_any, b_last)) = (self.last_of(a), self.last_of(b));
        Count::Last {
            any: self.ir.prim(Prim::And, &[a_any, b_any]),
            last: self.ir.prim(Prim::Min, &[a_last, b_last]),
        }
    }

    fn adapt(
        &mut self,
        expr: &Expr,
        adaptor: Adaptor,
        items: Items,
        count: Count,
        args: &[&'a Expr<'a>],
        ty: Type,
    ) -> (Items, Count) {
        let items = Box::new(items);
        let amount = match adaptor {
            Adaptor::Elements | Adaptor::Copied => return (*items, count),
            Adaptor::Enumerate => return (Items::Enumerate(items), count),
            Adaptor::Zip => {
                let (others, other_count) = self.items(args[1], ty);
                self.at(expr);
                return (Items::Zip(items, Box::new(others)), self.shorter(count, other_count));
            }
            Adaptor::Rev => return (Items::Moved(Prim::Sub, self.last_of(count).1, items), count),
            Adaptor::StepBy => self.step_size(args[1]),
            Adaptor::Take | Adaptor::Skip => self.value(args[1]),
        };
        let amount = self.at(expr).convert(amount, ty);
        match (adaptor, count) {
            (Adaptor::Take, _) => (*items, self.shorter(count, Count::Len(amount))),
            (Adaptor::Skip, Count::Len(len)) => {
                let longer = self.ir.prim(Prim::Max, &[len, amount]);
                (
                    Items::Moved(Prim::Add, amount, items),
                    Count::Len(self.ir.prim(Prim::Sub, &[longer, amount])),
                )
            }
            (Adaptor::Skip, Count::Last { any, last }) => {
                let has_more = self.ir.prim(Prim::Le, &[amount, last]);
                let count = Count::Last {
                    any: self.ir.prim(Prim::And, &[any, has_more]),
                    last: self.ir.prim(Prim::Sub, &[last, amount]),
                };
                (Items::Moved(Prim::Add, amount, items), count)
            }
            _ => {
                let (any, last) = self.last_of(count);
                let last = self.ir.prim(Prim::Div, &[last, amount]);
                let count = match count {
                    Count::Last { .. } => Count::Last { any, last },
                    Count::Len(_) => {
                        let [zero, one] = [0, 1].map(|number| self.ir.bits(ty, number));
                        let len = self.ir.prim(Prim::Add, &[last, one]);
                        Count::Len(self.ir.prim(Prim::Select, &[zero, len, any]))
                    }
                };
                (Items::Moved(Prim::Mul, amount, items), count)
            }
        }
    }

    fn item(&mut self, items: &Items, position: Value) -> Bundle {
        match items {
            &Items::Numbers(first) => {
                let offset = self.ir.convert(position, self.ir.ty(first));
                let number = self.ir.prim(Prim::Add, &[first, offset]);
                Bundle::Data(self.whole(number))
            }
            Items::Elements(all) => {
                let mut place = all.clone();
                let mut index = self.ir.convert(position, Type::U32);
                if let Some(window) = place.window.take() {
                    index = self.offset(window, index);
                }
                self.step(&mut place, index);
                Bundle::Data(place)
            }
            Items::Enumerate(inner) => {
                let index = self.ir.convert(position, Type::U32);
                Bundle::Group(vec![Bundle::Data(self.whole(index)), self.item(inner, position)])
            }
            Items::Zip(first, second) => {
                Bundle::Group(vec![self.item(first, position), self.item(second, position)])
            }
            Items::Moved(prim, amount, inner) => {
                let operands =
                    if *prim == Prim::Sub { [*amount, position] } else { [position, *amount] };
                let position = self.ir.prim(*prim, &operands);
                self.item(inner, position)
            }
        }
    }
}
