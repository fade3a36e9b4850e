//! The entry points, and what only a kernel has: the size of its workgroup, and parameters that the
//! host supplies. A reference parameter is a buffer with a binding, and any other is a push constant.
//!
//! A generic kernel is an entry point only through its named instances.

use reknit_ir::host::{Binding, BufferKind, Opaque};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, Function, Item, ItemId, ItemKind, Param, Path};
use rustc_hash::FxHashMap;

use super::Phase;
use super::data::MOST_FIELDS;
use crate::check::Checker;
use crate::check::body::BodyKind;
use crate::check::types::written::Omitted;
use crate::instance::{Code, Instance};
use crate::program::{Kernel, Size};
use crate::resolve::Definition;
use crate::types::{Parts, Ty, TyKind};

/// How many lanes a workgroup may have. No device has nearly as many.
const MOST_LANES: u32 = 65_536;

/// What a kernel's attributes say, for all its instances.
#[derive(Clone)]
struct Attributes {
    /// The sizes of the workgroup along x, y and z, as constants.
    workgroup: [Ty; 3],
    bindings: Vec<Binding>,
}

impl<'a> Checker<'a, '_> {
    pub(super) fn entry_points(&mut self, items: &[&'a Item<'a>]) {
        let mut attributes = FxHashMap::default();
        for item in self.names.all_items.iter().filter(|item| item.is_kernel()) {
            if let Some(kernel) = item.as_function() {
                let read = self
                    .in_head(item.id, item.name.span, |this| this.kernel_attributes(item, kernel));
                attributes.insert(item.id, read);
            }
        }
        let mut entries = items.to_vec();
        entries.retain(|item| {
            item.is_kernel()
                && item.generics.params.is_empty()
                && self.names.items[item.id].parent.is_none()
        });
        self.unique_for_host(&entries, "an entry point");
        for entry in entries {
            self.in_head(entry.id, entry.name.span, |this| {
                let (kernel, args) = match entry.kind {
                    ItemKind::KernelInstance(path) => this.kernel_of(path)?,
                    _ => (entry.id, Parts::new()),
                };
                let args = this.list(&args);
                let instance = this.instance(Code::Function(kernel), args, entry.name.span);
                this.explore(instance, entry.name.span);
                this.add_entry_point(entry, kernel, instance, attributes.get(&kernel)?.clone()?)
            });
        }
    }

    /// Reports two items in different modules that the host would know by one name.
    pub(super) fn unique_for_host(&mut self, items: &[&Item], what: &str) {
        let mut seen = FxHashMap::default();
        for item in items {
            let first = *seen.entry(item.name.symbol).or_insert(item);
            if self.names.items[first.id].scope != self.names.items[item.id].scope {
                let message = format!("`{}` is the name of {what} twice", self.ast.text(item.name));
                let error =
                    Diagnostic::error(item.name.span, message).also(first.name.span, "first here");
                self.fail(error.note("the host knows it by its name alone, without its module"));
            }
        }
    }

    /// The generic kernel and the arguments that a named instance gives.
    fn kernel_of(&mut self, path: Path<'a>) -> Option<(ItemId, Parts)> {
        let span = path.span();
        let kernel = match self.names.definitions[path.last().id] {
            Definition::Item(item) if self.ast.items[item].as_function().is_some() => item,
            Definition::Error => return None,
            _ => {
                self.refuse(span, "expected a kernel with a body");
                return None;
            }
        };
        let args = self.generic_args(kernel, Parts::new(), path.last(), Omitted::Default);
        let args: Parts = args.into_iter().map(|arg| self.normalize_now(arg, span)).collect();
        self.oblige_bounds(kernel, &args, span);
        self.meet_ready_obligations();
        (!self.body.has_errors).then_some((kernel, args))
    }

    fn add_entry_point(
        &mut self,
        entry: &Item,
        kernel: ItemId,
        instance: Instance,
        mut attributes: Attributes,
    ) -> Option<()> {
        let item = self.ast.items[kernel];
        if !self.program.instances[instance].is_sound {
            return None;
        }
        self.body.instance = Some(instance);
        let mut bindings = attributes.bindings.iter_mut();
        for (param, ty) in
            item.as_function()?.params.iter().zip(self.program.instances[instance].params.clone())
        {
            match self.kind(ty) {
                TyKind::Reference { referent, .. } if let Some(binding) = bindings.next() => {
                    self.check_bound_type(param, referent, binding);
                }
                _ => self.require_layout(ty, param.ty.span),
            }
        }
        let span = item
            .attributes
            .iter()
            .find(|each| self.ast.text(each.name) == "workgroup")
            .map_or(item.name.span, |each| each.span);
        let args = self.listed(self.program.instances[instance].args);
        let mut workgroup = [Size { default: 1, formula: None }; 3];
        for (size, written) in workgroup.iter_mut().zip(attributes.workgroup) {
            let value = self.apply(written, &args);
            let value = self.normalize_now(value, span);
            let TyKind::Const(value) = self.kind(value) else { return None };
            *size = Size::of(value);
            self.in_range(span, size.default.into(), 1..=MOST_LANES, "a workgroup's size")
                .then_some(())?;
        }
        let lanes: u64 = workgroup.iter().map(|size| u64::from(size.default)).product();
        if lanes > MOST_LANES.into() {
            self.refuse(span, format!("a workgroup has at most {MOST_LANES} lanes"));
        }
        if !self.body.has_errors {
            self.program.kernels.push(Kernel {
                name: entry.name,
                instance,
                workgroup,
                bindings: attributes.bindings,
            });
        }
        Some(())
    }

    /// Checks what a reference parameter refers to. If that is no buffer, its binding gets the right kind.
    fn check_bound_type(&mut self, param: &Param, ty: Ty, binding: &mut Binding) {
        let span = param.ty.span;
        let is_unsized = self.program.is_unsized(ty);
        if is_unsized && binding.kind == BufferKind::Uniform {
            self.has_no_size(ty, span);
            return;
        }
        // The library's only structs without a size are the opaque ones.
        if !is_unsized || self.program.library_struct(ty).is_none() {
            return self.require_layout(ty, span);
        }
        binding.kind = match (self.program.opaque(ty), binding.kind.is_writable()) {
            // Lowering finds out whether it is read at all.
            (Some(Opaque::Image(..)), true) => BufferKind::ReadWriteImage,
            (Some(Opaque::Image(..)), false) => BufferKind::ReadImage,
            (Some(Opaque::Sampler), false) => BufferKind::Sampler,
            (Some(_), false) => BufferKind::Texture,
            (Some(_), true) => {
                let error = Diagnostic::error(span, format!("{} cannot be written", self.show(ty)));
                self.fail(error.help(
                    "take it with `&`; only a storage image, such as `Image2d`, can be `&mut`",
                ));
                return;
            }
            (None, _) => {
                let error = Diagnostic::error(span, format!("there is no {}", self.show(ty)))
                    .help("an image takes a format, such as `Rgba8Unorm`, and a texture `f32`, `u32` or `i32`");
                self.fail(error);
                return;
            }
        };
    }

    /// Applies a kernel's own rules to its signature, and reads its attributes.
    fn kernel_attributes(&mut self, item: &Item<'a>, kernel: &Function<'a>) -> Attributes {
        self.demand(item.id, Phase::Head, item.name.span);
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
        for (param, ty) in kernel.params.iter().zip(self.listed(self.definitions.lists[item.id])) {
            if self.program.lone_variable(param.pattern).is_none() {
                self.refuse(
                    param.pattern.span,
                    "a kernel's parameter needs a name, by which the host knows it",
                );
            }
            let Some(binding) = self.binding(param, ty, bindings.len() as u32) else { continue };
            if let Some(first) = taken.insert((binding.set, binding.index), param.pattern.span) {
                let message =
                    format!("binding {} of set {} is used twice", binding.index, binding.set);
                let error = Diagnostic::error(param.pattern.span, message);
                self.fail(error.label("again here").also(first, "first here"));
            }
            bindings.push(binding);
        }
        Attributes { workgroup: self.workgroup(item), bindings }
    }

    /// Where the host binds a parameter, if it is a reference. Unless it has `#[binding]`, that is in
    /// set 0, at its `position` among the references.
    fn binding(&mut self, param: &Param<'a>, ty: Ty, position: u32) -> Option<Binding> {
        let TyKind::Reference { mutable, referent } = self.kind(ty) else {
            if ty != Ty::ERROR {
                self.no_attributes(param.attributes);
            }
            return None;
        };
        // A uniform buffer is read-only, and has a fixed size.
        let may_be_uniform = !mutable && !self.program.is_unsized(referent);
        let kind = if mutable { BufferKind::Write } else { BufferKind::Read };
        let mut binding = Binding::new(0, position, kind);
        self.distinct(param.attributes.iter().map(|attribute| attribute.name), "given");
        for attribute in param.attributes {
            match (self.ast.text(attribute.name), attribute.args) {
                ("binding", [set, index]) => {
                    binding.set = self.binding_number(set, "a set's number").unwrap_or(0);
                    binding.index =
                        self.binding_number(index, "a binding's number").unwrap_or(position);
                }
                ("binding", _) => _ = self.refuse(attribute.span, "write `#[binding(set, n)]`"),
                ("same_value_races", []) if mutable => self.allow_same_value_races(param.pattern),
                ("uniform_buffer", []) if may_be_uniform => binding.kind = BufferKind::Uniform,
                _ => self.misplaced(attribute),
            }
        }
        Some(binding)
    }

    fn binding_number(&mut self, expr: &'a Expr<'a>, what: &'static str) -> Option<u32> {
        let value = self.integer(BodyKind::Constant, expr, 0..=u32::MAX, what);
        if self.program.types.is_generic(value) {
            self.refuse(expr.span, format!("{what} cannot be generic"));
        }
        self.program.types.length(value)
    }

    /// The sizes that `#[workgroup(x, y, z)]` gives. One that is left out is 1, and with no attribute
    /// there are 64 lanes.
    fn workgroup(&mut self, item: &Item<'a>) -> [Ty; 3] {
        let mut sizes = [64, 1, 1].map(|size| self.number(size));
        for attribute in
            item.attributes.iter().filter(|each| self.ast.text(each.name) == "workgroup")
        {
            if !(1..=3).contains(&attribute.args.len()) {
                let message = "`#[workgroup]` takes one to three sizes, as in `#[workgroup(8, 8)]`";
                self.refuse(attribute.span, message);
            }
            for (size, arg) in sizes.iter_mut().zip(attribute.args) {
                *size = self.integer(BodyKind::Size, arg, 1..=MOST_LANES, "a workgroup's size");
            }
        }
        sizes
    }
}
