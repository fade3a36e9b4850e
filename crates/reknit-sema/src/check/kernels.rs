//! What only a kernel's signature has: the size of its workgroup, and parameters that the host
//! supplies. A reference parameter is a buffer with a binding, and any other is a push constant.

use reknit_ir::host::{Binding, BufferKind};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Attribute, Function, ItemId, Param};
use rustc_hash::FxHashMap;

use super::Checker;
use super::items::MOST_FIELDS;
use crate::program::{LocalKind, Size};
use crate::types::TyKind;

/// How many lanes a workgroup may have. No device has nearly as many.
const MOST_LANES: u32 = 65_536;

impl<'a> Checker<'a, '_> {
    /// Applies a kernel's own rules to a signature whose types have been checked.
    pub(super) fn kernel_signature(&mut self, item: ItemId, kernel: &Function<'a>) {
        if let Some(result) = kernel.result {
            let error = Diagnostic::error(result.span, "a kernel has no result");
            self.fail(error.help("write it to a `&mut` buffer"));
        }
        // The value parameters become the fields of one struct.
        if let Some(param) = kernel.params.get(MOST_FIELDS) {
            self.refuse(
                param.pattern.span,
                format!("a kernel has at most {MOST_FIELDS} parameters"),
            );
        }
        let mut bindings = Vec::new();
        let mut taken = FxHashMap::default();
        for param in kernel.params {
            let ty = self.program.locals[self.program.declared_by(param.pattern)].ty;
            if self.program.types.summary(ty).has_bool {
                let error = Diagnostic::error(param.ty.span, "`bool` cannot cross to the host")
                    .note("it has no fixed size in memory")
                    .help("use `u32`, and compare it with 0");
                self.fail(error);
            }
            let Some(binding) = self.binding(param, bindings.len() as u32) else { continue };
            if let Some(first) = taken.insert((binding.set, binding.index), param.pattern.span) {
                let message =
                    format!("binding {} of set {} is used twice", binding.index, binding.set);
                let error = Diagnostic::error(param.pattern.span, message);
                self.fail(error.label("again here").also(first, "first here"));
            }
            bindings.push(binding);
        }
        self.program.functions[item].bindings = bindings;
    }

    /// Where the host binds a parameter, if it is a reference. Unless it has `#[binding]`, that is in
    /// set 0, at its `position` among the references.
    fn binding(&mut self, param: &Param<'a>, position: u32) -> Option<Binding> {
        let local = self.program.locals[self.program.declared_by(param.pattern)];
        let LocalKind::Reference { mutable } = local.kind else {
            self.no_attributes(param.attributes);
            return None;
        };
        // A uniform buffer is read-only, and has a fixed size.
        let may_be_uniform = !mutable && !matches!(self.kind(local.ty), TyKind::Slice(_));
        let kind = if mutable { BufferKind::Write } else { BufferKind::Read };
        let mut binding = Binding::new(0, position, kind);
        self.distinct(param.attributes.iter().map(|attribute| attribute.name), "given");
        for attribute in param.attributes {
            match (self.ast.text(attribute.name), attribute.args) {
                ("binding", [set, index]) => {
                    binding.set = self.number(set, 0..=u32::MAX, "a set's number").unwrap_or(0);
                    binding.index =
                        self.number(index, 0..=u32::MAX, "a binding's number").unwrap_or(position);
                }
                ("binding", _) => _ = self.refuse(attribute.span, "write `#[binding(set, n)]`"),
                ("uniform_buffer", []) if may_be_uniform => binding.kind = BufferKind::Uniform,
                _ => self.misplaced(attribute),
            }
        }
        Some(binding)
    }

    /// The sizes that `#[workgroup(x, y, z)]` gives. One that is left out is 1.
    pub(super) fn workgroup(&mut self, attribute: &Attribute<'a>) -> [Size; 3] {
        if !(1..=3).contains(&attribute.args.len()) {
            let message = "`#[workgroup]` takes one to three sizes, as in `#[workgroup(8, 8)]`";
            self.refuse(attribute.span, message);
        }
        let mut sizes = [Size::default(); 3];
        for (size, arg) in sizes.iter_mut().zip(attribute.args) {
            *size = self.size(arg, MOST_LANES, "a workgroup's size").unwrap_or_default();
        }
        let lanes: u64 = sizes.iter().map(|size| u64::from(size.default)).product();
        if lanes > MOST_LANES.into() {
            self.refuse(attribute.span, format!("a workgroup has at most {MOST_LANES} lanes"));
        }
        sizes
    }
}
