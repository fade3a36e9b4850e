//! Views: `x.view::<U>()` is some bytes of a buffer, as a slice of another type.
//!
//! Each type that a buffer is viewed as gets a variable of its own, which is a slice over the whole
//! buffer. A view of a part of the buffer is then a [`Window`] on that variable. So it must start at a whole
//! number of `U`s, and what happens if it does not is what happens to a sub-slice out of range.

use reknit_ir::host::BufferKind;
use reknit_ir::layout::{Extents, Rules};
use reknit_ir::{Prim, Space, Type, TypeData, Value, Var, VarData};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::Expr;

use super::Lowerer;
use super::bundles::Bundle;
use super::places::{Place, Root};
use super::slices::Window;

/// So many times `stride` bytes.
#[derive(Clone, Copy)]
struct Steps {
    count: Value,
    stride: u64,
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

impl<'a> Lowerer<'a, '_> {
    /// What the reference leads to that the call `expr` gives.
    pub(crate) fn view(&mut self, expr: &Expr, receiver: &'a Expr<'a>) -> Bundle {
        let source = self.place(receiver);
        let slice = self.translate(self.program.types.peel(self.ty(expr)));
        self.at(expr);
        let var = self.variable_of(source.root);
        let Some(var) = var.filter(|&var| self.is_storage_buffer(var)) else {
            let mut error = Diagnostic::error(receiver.span, "only a storage buffer has views")
                .help("`bitcast` gives a value's bits as another type");
            if let Some(var) = var {
                error = error.also(self.shared.vars[var].span, "it is a part of this");
            }
            self.fail(error);
            return Bundle::Never;
        };
        let viewing = self.viewing_variable(var, slice);
        let mut view = self.memory(viewing);
        let is_whole_buffer = source.window.is_none()
            && source.ty == self.shared.vars[var].ty
            && matches!(self.ir.types[source.ty], TypeData::Slice(_));
        if !is_whole_buffer {
            view.window = Some(self.window_of_view(&source, slice));
        }
        Bundle::Data(view)
    }

    fn is_storage_buffer(&self, var: Var) -> bool {
        matches!(self.shared.vars[var].space, Space::Buffer(binding) if binding.kind != BufferKind::Uniform)
    }

    /// The variable through which the buffer of `var` is seen as a slice of this type.
    fn viewing_variable(&mut self, var: Var, slice: Type) -> Var {
        let vars = &mut self.shared.vars;
        let buffer = vars[var].viewed.unwrap_or(var);
        if vars[buffer].ty == slice {
            return buffer;
        }
        *self.shared.views.entry((buffer, slice)).or_insert_with(|| {
            let element = self.ir.types.member(slice, 0).map(|element| self.ir.types.name(element));
            let name = format!("{}.view::<{}>()", vars[buffer].name, element.unwrap_or_default());
            vars.push(VarData {
                name: name.into(),
                ty: slice,
                viewed: Some(buffer),
                ..vars[buffer]
            })
        })
    }

    /// The elements of a slice over the whole buffer that lie within a place.
    fn window_of_view(&mut self, source: &Place, slice: Type) -> Window {
        let extents = Extents::new(self.ir.types, Rules::Std430);
        let (source_stride, stride) = (extents[source.ty].stride, extents[slice].stride);
        let mut offset = self.steps_to(source, &extents);
        offset.extend(
            source.window.map(|window| Steps { count: window.start, stride: source_stride }),
        );
        let (start, misalignment) = self.divide_bytes(&offset, stride);
        let size = Steps { count: self.len(source), stride: source_stride };
        let (mut len, _) = self.divide_bytes(&[size], stride);

        let is_aligned = self.ir.binary_with(Prim::Eq, misalignment, 0);
        if self.shared.settings.bounds_checks {
            let zero = self.u32(0);
            len = self.ir.select(is_aligned, len, zero);
        } else if self.shared.settings.messages {
            let (bytes, _) = self.divide_bytes(&offset, 1);
            let text = format!(
                "the view is out of range: it starts at byte {{}}, which is no multiple of {stride}"
            );
            self.ensure(is_aligned, &text, &[bytes]);
        }
        Window { start, len, written_len: None }
    }

    /// The steps from the start of its variable to a place, without those of its window.
    fn steps_to(&mut self, place: &Place, extents: &Extents) -> Vec<Steps> {
        let var = match place.root {
            Root::Memory(var) => var,
            Root::Choice(choice) => {
                let count = self.for_each_choice(choice, place, Type::U32, |this, chosen| {
                    let steps = this.steps_to(chosen, extents);
                    this.divide_bytes(&steps, 1).0
                });
                return vec![Steps { count, stride: 1 }];
            }
            Root::Slot(_) | Root::Value(_) => unreachable!("the place is in a buffer"),
        };
        let mut ty = self.shared.vars[var].ty;
        let mut steps = Vec::new();
        for &index in &place.path {
            steps.push(
                match self
                    .known_member(ty, index)
                    .and_then(|field| extents[ty].offsets.get(field as usize))
                {
                    Some(&offset) => Steps { count: self.u32(1), stride: offset },
                    None => Steps {
                        count: self.ir.convert(index, Type::U32),
                        stride: extents[ty].stride,
                    },
                },
            );
            ty = self.member_type(ty, index);
        }
        steps
    }

    /// How many whole elements of `stride` bytes some steps pass, and a number that is zero if they leave
    /// nothing over. All is counted in the largest unit that fits, so most views need no division.
    fn divide_bytes(&mut self, steps: &[Steps], stride: u64) -> (Value, Value) {
        let unit = steps.iter().map(|each| each.stride).fold(stride, greatest_common_divisor);
        let mut units = self.u32(0);
        for each in steps {
            let product = self.ir.binary_with(Prim::Mul, each.count, each.stride / unit);
            units = self.ir.binary(Prim::Add, units, product);
        }
        if stride == unit {
            return (units, self.u32(0));
        }
        [Prim::Div, Prim::Rem].map(|prim| self.ir.binary_with(prim, units, stride / unit)).into()
    }
}
