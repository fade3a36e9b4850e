//! Lowers the kernels, then the helpers that they reach.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::host::{Binding, BufferKind, Groups};
use reknit_ir::{
    Builder, Func, Function, Kernel, Module, Space, Terminator, Type, TypeData, Var, VarData,
};

use super::faults::{self, Fault};
use super::places::{Place, Root};
use super::slices::Window;
use super::{Instance, Lowerer, Shared};
use crate::Diagnostic;
use crate::check::{Local, LocalKind, Tables};
use crate::syntax::ast::{Ast, Item, ItemKind};

/// How many values the further instances of helpers may have in all.
const MOST_COPIED: usize = 1_000_000;

/// Adds the functions and kernels to the module. Bodies with errors are left empty.
pub fn lower(
    ast: &Ast,
    tables: &Tables,
    settings: crate::Settings,
    module: &mut Module,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let mut program = Program {
        ast,
        tables,
        module,
        shared: Shared { settings, ..Shared::default() },
        lowered: EntitySet::new(),
        copied: 0,
        faults: SecondaryMap::new(),
    };
    let functions = || ast.items.iter().filter(|(item, _)| tables.functions[*item].is_sound);
    for (item, _) in functions().filter(|(_, data)| data.is_kernel()) {
        let (function, buffers) = program.root(item);
        let (workgroup, push) = (tables.functions[item].workgroup, program.push_constants(item));
        program.module.kernels.push(Kernel {
            function,
            workgroup,
            overridden: tables.functions[item].overridden,
            buffers,
            push,
            groups: Groups::Given,
        });
    }
    program.finish();
    // The other helpers are lowered for their errors alone.
    let reached = (program.module.functions.len(), program.shared.vars.len());
    for (item, _) in functions() {
        if !program.lowered.contains(item) && program.copied <= MOST_COPIED {
            program.root(item);
            program.finish();
        }
    }
    faults::report(program.module, &mut program.shared, &program.faults);
    let Shared { vars, mut errors, lengths, messages, .. } = program.shared;
    (module.overrides.lengths, module.messages) = (lengths, messages);
    module.functions = std::mem::take(&mut module.functions)
        .into_iter()
        .map(|each| each.1)
        .take(reached.0)
        .collect();
    module.vars = vars.into_iter().map(|each| each.1).take(reached.1).collect();
    errors.sort_by(|a, b| (a.span(), a.message()).cmp(&(b.span(), b.message())));
    errors.dedup_by(|a, b| (a.span(), a.message()) == (b.span(), b.message()));
    diagnostics.append(&mut errors);
}

struct Program<'a> {
    ast: &'a Ast<'a>,
    tables: &'a Tables,
    module: &'a mut Module,
    shared: Shared,
    lowered: EntitySet<Item>,
    copied: usize,
    faults: SecondaryMap<Func, Vec<Fault>>,
}

impl Shared {
    /// The function for an instance. It is lowered later.
    pub(super) fn function(&mut self, instance: Instance) -> Func {
        *self
            .known
            .entry(instance)
            .or_insert_with_key(|instance| self.instances.push(instance.clone()))
    }
}

fn is_reference(tables: &Tables, local: Local) -> bool {
    matches!(tables.locals[local].kind, LocalKind::Reference { .. })
}

impl Program<'_> {
    /// Queues a function with a buffer for each reference parameter.
    fn root(&mut self, item: Item) -> (Func, Vec<Var>) {
        let info = &self.tables.functions[item];
        let unbound = std::iter::repeat(&const { Binding::new(0, 0, BufferKind::Write) });
        let references = info.params.iter().filter(|&&local| is_reference(self.tables, local));
        let buffers =
            references.zip(info.bindings.iter().chain(unbound)).map(|(&local, &binding)| {
                let local = &self.tables.locals[local];
                let (name, span) = (self.ast.text(local.name).into(), local.name.span);
                self.shared.vars.push(VarData {
                    name,
                    ty: local.ty,
                    space: Space::Buffer(binding),
                    span,
                })
            });
        let buffers: Vec<Var> = buffers.collect();
        (
            self.shared.function((
                item,
                buffers.iter().map(|&var| (var, Default::default(), false)).collect(),
            )),
            buffers,
        )
    }

    fn push_constants(&mut self, item: Item) -> Option<Var> {
        let values = self.tables.functions[item]
            .params
            .iter()
            .filter(|&&local| !is_reference(self.tables, local));
        let values = values.map(|&local| &self.tables.locals[local]);
        let fields: Box<[_]> =
            values.map(|local| (self.ast.text(local.name).into(), local.ty)).collect();
        let name = self.ast.items[item].name;
        (!fields.is_empty()).then(|| {
            let ty = self
                .module
                .types
                .intern(TypeData::Struct(format!("{}_values", self.ast.text(name)).into(), fields));
            self.shared.vars.push(VarData {
                name: "values".into(),
                ty,
                space: Space::Push,
                span: name.span,
            })
        })
    }

    /// Lowers the instances that wait, and those that they call.
    fn finish(&mut self) {
        while let Some(instance) =
            self.shared.instances.get(self.module.functions.next_key()).cloned()
        {
            let (item, Module { types, consts, functions, kernels, .. }) =
                (instance.0, &mut *self.module);
            let (name, info) = (self.ast.items[item].name, &self.tables.functions[item]);
            let mut function =
                Function::new(self.ast.text(name), info.result.unwrap_or(Type::UNIT));
            if info.is_sound && self.copied <= MOST_COPIED {
                // The kernels are the first functions.
                let push = kernels.get(functions.len()).and_then(|kernel| kernel.push);
                function.reserve(self.ast.items[item].node_count());
                let builder = Builder::new(types, consts, &mut function);
                self.faults[functions.next_key()] =
                    Lowerer::new(self.ast, self.tables, &mut self.shared, builder, Some(item))
                        .function(instance, push);
                self.copied +=
                    if self.lowered.insert(item) { 0 } else { function.values.len() + 50 };
                if self.copied > MOST_COPIED {
                    let error = Diagnostic::error(
                        name.span,
                        "this helper is called with references to too many variables",
                    );
                    self.shared.errors.push(error.note(
                        "a helper is compiled once for each set of variables that it is given",
                    ));
                }
            }
            functions.push(function);
        }
    }
}

impl Lowerer<'_> {
    /// Lowers the whole function, and gives the faults that are errors if their code can run.
    fn function(mut self, (item, referents): Instance, push: Option<Var>) -> Vec<Fault> {
        let ItemKind::Function { body, .. } = self.ast.items[item].kind else { return Vec::new() };
        let (entry, info) = (self.b.block, &self.tables.functions[item]);
        let (mut referents, mut position) = (referents.into_iter(), 0);
        for &local in &info.params {
            let (ty, span) = (self.tables.locals[local].ty, self.tables.locals[local].name.span);
            self.b.span = span;
            if let Some((var, steps, is_part)) =
                referents.by_ref().take(is_reference(self.tables, local).into()).next()
            {
                let mut place = self.memory(var);
                for step in steps {
                    let index = match step {
                        Some(field) => self.u32(field),
                        None => self.b.function.add_param(entry, Type::U32, span),
                    };
                    self.step(&mut place, index);
                }
                if is_part {
                    let [start, len] =
                        [(); 2].map(|()| self.b.function.add_param(entry, Type::U32, span));
                    place.window = Some(Window { start, len, written_len: None });
                }
                self.settle(local, place, false);
            } else if let Some(var) = push {
                let path = [self.u32(position)].into_iter().collect();
                position += 1;
                if self.tables.locals[local].is_used {
                    let value = self.read(&Place { path, ..Place::new(Root::Memory(var), ty) });
                    self.declare(local, Some(value), false);
                } else {
                    self.declare(local, None, false);
                }
            } else {
                let value = self.b.function.add_param(entry, ty, span);
                self.declare(local, Some(value), false);
            }
        }
        let result = self.value(body);
        self.b.span.end = self.ast.span(body).end;
        self.b.span.start = self.b.span.end - 1;
        self.b
            .end(Terminator::Return(Some(result).filter(|_| self.b.function.result != Type::UNIT)));

        let (cfg, has_flags) = (self.b.function.shape(), !self.demands.is_empty());
        self.leave_slots(&cfg);
        let mut blocks = self.b.function.blocks.values();
        if info.is_convergent || blocks.any(|block| block.uniform_branch || block.uniform_loop) {
            self.settle_convergence();
        } else {
            self.b.function.blocks.values_mut().for_each(|block| block.within = None);
        }
        self.b.function.sort_blocks_in(&cfg);
        if has_flags {
            self.b.function.prune_params();
        }
        self.b.function.shrink_to_fit();
        self.sorted_faults(&cfg)
    }
}
