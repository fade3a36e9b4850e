//! Makes the module: an entry point for each kernel, with a variable for each of its buffers and one for
//! its push constants, and the functions that those reach.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use reknit_ir::host::{Binding, BufferKind, Groups};
use reknit_ir::{Func, ImageOp, Kernel, Module, Op, Space, Span, TypeData, Var, VarData};
use reknit_sema::{Code, Instance, Program, Ty, TyKind};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::Param;

use crate::Settings;
use crate::function::{Subject, faults};
use crate::queue::{Queue, Tables};
use crate::translate::{Translations, size_formula};
use crate::version::{Access, Origin, Shape, Version};

/// Adds the functions and the kernels to a module, and the errors in them to `diagnostics`.
pub(crate) fn lower_kernels(
    program: &Program,
    module: &mut Module,
    translations: &mut Translations,
    settings: Settings,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let mut queue = Queue::new(settings);
    let tables =
        &mut Tables { program, translations, types: &mut module.types, consts: &mut module.consts };
    for (position, kernel) in program.kernels.iter().enumerate() {
        let (function, buffers) = add_root(
            &mut queue,
            tables,
            kernel.instance,
            &kernel.bindings,
            Origin::Kernel(position),
        );
        for &buffer in &buffers {
            if reknit_syntax::is_in_library(queue.shared.vars[buffer].span) {
                queue.shared.vars[buffer].span = kernel.name.span;
            }
        }
        let push = push_constants(&mut queue, tables, kernel);
        queue.push_blocks.push(push);
        let sizes = kernel.workgroup;
        let is_overridden = sizes.iter().any(|size| size.formula.is_some());
        let overridden =
            is_overridden.then(|| sizes.map(|size| size_formula(&mut module.overrides, size)));
        let workgroup = sizes.map(|size| size.default);
        module.kernels.push(Kernel {
            function,
            span: kernel.name.span,
            params: params(program, kernel.instance)
                .iter()
                .map(|param| param.name.into())
                .collect(),
            workgroup,
            overridden,
            buffers,
            push,
            groups: Groups::Given,
        });
    }
    // An override's formula is known before any code, and the other lengths are added below.
    queue.shared.overrides = std::mem::take(&mut module.overrides);
    queue.lower_all(tables, Subject::Function);
    let (reached_functions, reached_vars) = (queue.functions.len(), queue.shared.vars.len());

    // The helpers that no kernel reaches are lowered for their errors alone, and then dropped.
    for &helper in &program.plain_helpers {
        let data = &program.instances[helper];
        let takes_buffers = |&ty: &Ty| match program.types[ty] {
            TyKind::Reference { referent, .. } => !program.types.is_indirect(referent),
            _ => !program.types.is_indirect(ty),
        };
        if data.is_sound_throughout
            && data.params.iter().all(takes_buffers)
            && !queue.lowered.contains(helper)
            && !queue.has_given_up()
        {
            add_root(&mut queue, tables, helper, &[], Origin::Helper);
            queue.lower_all(tables, Subject::Function);
        }
    }
    faults::report(
        tables.types,
        tables.consts,
        &mut queue.functions,
        &mut queue.shared,
        &queue.faults,
    );
    let Queue { functions, mut shared, .. } = queue;
    module.functions = first(functions, reached_functions);
    module.vars = first(shared.vars, reached_vars);
    // A later stage may add variables, which must not inherit the lengths of those that were dropped.
    shared.overrides.lengths.resize(reached_vars);
    module.overrides = shared.overrides;
    module.messages = shared.messages;
    mark_unread_images(module);
    diagnostics.extend(shared.errors);
    // Where the checker's rules for `par` find a fault, they say it better.
    if !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(shared.par_errors);
    }
}

/// Gives the images that are never loaded their own kind, since far more formats allow that use.
fn mark_unread_images(module: &mut Module) {
    let is_written_image = |data: &VarData| matches!(data.space, Space::Buffer(binding) if binding.kind == BufferKind::ReadWriteImage);
    if !module.vars.values().any(is_written_image) {
        return;
    }
    let mut loaded = EntitySet::new();
    for inst in module.functions.values().flat_map(|function| function.insts()) {
        if let Op::Image(ImageOp::Load, image) = inst.op {
            loaded.insert(image);
        }
    }
    for (var, data) in &mut module.vars {
        if is_written_image(data)
            && !loaded.contains(var)
            && let Space::Buffer(binding) = &mut data.space
        {
            binding.kind = BufferKind::WriteImage;
        }
    }
}

/// The first so many entries of a table.
fn first<K: EntityRef, V>(table: PrimaryMap<K, V>, count: usize) -> PrimaryMap<K, V> {
    table.into_iter().map(|(_, entry)| entry).take(count).collect()
}

/// A parameter of an instance of a function.
struct TypedParam<'a> {
    name: &'a str,
    span: Span,
    ty: Ty,
    has_same_value_races: bool,
}

fn params<'a>(program: &Program<'a>, instance: Instance) -> Vec<TypedParam<'a>> {
    let data = &program.instances[instance];
    let Code::Function(item) = data.code else { return Vec::new() };
    let written: &[Param] =
        program.ast.items[item].as_function().map_or(&[], |function| function.params);
    let mut all = Vec::new();
    for (param, &ty) in written.iter().zip(&data.params) {
        let local = program.lone_variable(param.pattern);
        all.push(TypedParam {
            name: local.map_or("_", |local| program.ast.text(program.locals[local].name)),
            span: param.pattern.span,
            ty,
            has_same_value_races: local
                .is_some_and(|local| program.same_value_races.contains(local)),
        });
    }
    all
}

/// Queues a function that nothing calls, with a new buffer for each reference parameter.
fn add_root(
    queue: &mut Queue,
    tables: &mut Tables,
    instance: Instance,
    bindings: &[Binding],
    origin: Origin,
) -> (Func, Vec<Var>) {
    let program = tables.program;
    let (mut buffers, mut shapes) = (Vec::new(), Vec::new());
    for TypedParam { name, span, ty, has_same_value_races } in params(program, instance) {
        let TyKind::Reference { mutable, referent } = program.types[ty] else { continue };
        // A helper has no bindings. A buffer that may be written allows it every access.
        let binding =
            bindings.get(buffers.len()).copied().unwrap_or(Binding::new(0, 0, BufferKind::Write));
        let ty = tables.translations.ty(program, tables.types, referent);
        let data = VarData::new(name, ty, Space::Buffer(binding), span);
        let buffer = queue.shared.vars.push(VarData { has_same_value_races, ..data });
        buffers.push(buffer);
        let is_slice = matches!(program.types[referent], TyKind::Slice(_));
        shapes.push(Shape::whole(buffer, Access { is_mutable: mutable, is_slice }));
    }
    (queue.shared.function(Version { instance, shapes, origin }), buffers)
}

/// The block of push constants with a kernel's value parameters, if it has any.
fn push_constants(
    queue: &mut Queue,
    tables: &mut Tables,
    kernel: &reknit_sema::Kernel,
) -> Option<Var> {
    let program = tables.program;
    let mut fields = Vec::new();
    for TypedParam { name, ty, .. } in params(program, kernel.instance) {
        if !program.types.is_indirect(ty) {
            fields.push((name.into(), tables.translations.ty(program, tables.types, ty)));
        }
    }
    if fields.is_empty() {
        return None;
    }
    let type_name = format!("{}_values", program.ast.text(kernel.name));
    let ty = tables.types.intern(TypeData::Struct(type_name.into(), fields.into()));
    Some(queue.shared.vars.push(VarData::new("values", ty, Space::Push, kernel.name.span)))
}
