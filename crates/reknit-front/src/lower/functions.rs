//! Lowers the kernels, and then the [instances](super::instance) of the helpers that they reach.
//!
//! A call only reserves a function's number for its instance. The instances are lowered in the
//! order of those numbers, so the queue is simply the ones that the module does not have yet.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use reknit_ir::host::{Binding, BufferKind, Groups};
use reknit_ir::{
    Builder, Func, Function, Kernel, Module, Space, Span, Terminator, Type, TypeData, Value, Var,
    VarData,
};

use super::faults::{self, Fault};
use super::instance::{Instance, Referent, Step};
use super::places::{Place, Root};
use super::slices::Window;
use super::{Lowerer, Shared};
use crate::check::{Local, LocalKind, Tables};
use crate::syntax::ast::{Ast, Item, ItemKind};
use crate::{Diagnostic, Settings};

/// How many values the further instances of helpers may have in all. A chain of helpers that each
/// call the next with two variables has exponentially many.
const MOST_COPIED: usize = 1_000_000;

/// What an instance counts for beyond its values, so that empty ones are limited too.
const VALUES_AN_INSTANCE: usize = 50;

/// Adds the functions and kernels to the module. Bodies with errors are left empty.
pub fn lower(
    ast: &Ast,
    tables: &Tables,
    settings: Settings,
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
    let sound_functions = || ast.items.keys().filter(|&item| tables.functions[item].is_sound);
    for item in sound_functions() {
        if ast.items[item].is_kernel() {
            program.add_kernel(item);
        }
    }
    program.lower_queue();
    let reached_functions = program.module.functions.len();
    let reached_vars = program.shared.vars.len();

    // The helpers that no kernel reaches are lowered for their errors alone, and then dropped.
    for item in sound_functions() {
        if !program.lowered.contains(item) && program.copied <= MOST_COPIED {
            program.queue_with_buffers(item);
            program.lower_queue();
        }
    }
    faults::report(program.module, &mut program.shared, &program.faults);
    let Shared { vars, mut errors, lengths, messages, .. } = program.shared;
    module.functions = first(std::mem::take(&mut module.functions), reached_functions);
    module.vars = first(vars, reached_vars);
    module.overrides.lengths = lengths;
    module.messages = messages;

    // Each instance of a helper finds the same errors.
    errors.sort_by(|a, b| (a.span(), a.message()).cmp(&(b.span(), b.message())));
    errors.dedup_by(|a, b| (a.span(), a.message()) == (b.span(), b.message()));
    diagnostics.append(&mut errors);
}

/// The first so many entries of a table.
fn first<K: EntityRef, V>(table: PrimaryMap<K, V>, count: usize) -> PrimaryMap<K, V> {
    table.into_iter().map(|(_, entry)| entry).take(count).collect()
}

/// The module while it grows.
struct Program<'a> {
    ast: &'a Ast<'a>,
    tables: &'a Tables,
    module: &'a mut Module,
    shared: Shared,
    /// The kernels and helpers that have at least one instance.
    lowered: EntitySet<Item>,
    /// See [`MOST_COPIED`].
    copied: usize,
    /// For each function, what is an error if its code can run. That depends on the callers.
    faults: SecondaryMap<Func, Vec<Fault>>,
}

impl Shared {
    /// The function for an instance. A new one joins the queue.
    pub(super) fn function(&mut self, instance: Instance) -> Func {
        let entry = self.known.entry(instance);
        *entry.or_insert_with_key(|instance| self.instances.push(instance.clone()))
    }
}

fn is_reference(tables: &Tables, local: Local) -> bool {
    matches!(tables.locals[local].kind, LocalKind::Reference { .. })
}

impl Program<'_> {
    fn add_kernel(&mut self, item: Item) {
        let (function, buffers) = self.queue_with_buffers(item);
        let push = self.push_constants(item);
        let info = &self.tables.functions[item];
        self.module.kernels.push(Kernel {
            function,
            workgroup: info.workgroup,
            overridden: info.overridden,
            buffers,
            push,
            groups: Groups::Given,
        });
    }

    /// Queues a function that nothing calls, with a new buffer for each reference parameter.
    fn queue_with_buffers(&mut self, item: Item) -> (Func, Vec<Var>) {
        let info = &self.tables.functions[item];
        let mut buffers = Vec::new();
        for &param in info.params.iter().filter(|&&param| is_reference(self.tables, param)) {
            // A helper has no bindings. A buffer that may be written allows it every access.
            let stand_in = Binding::new(0, 0, BufferKind::Write);
            let binding = info.bindings.get(buffers.len()).copied().unwrap_or(stand_in);
            let local = &self.tables.locals[param];
            buffers.push(self.shared.vars.push(VarData {
                name: self.ast.text(local.name).into(),
                ty: local.ty,
                space: Space::Buffer(binding),
                span: local.name.span,
            }));
        }
        let referents = buffers.iter().copied().map(Referent::whole).collect();
        (self.shared.function(Instance { item, referents }), buffers)
    }

    /// The block of push constants with a kernel's value parameters, if it has any.
    fn push_constants(&mut self, item: Item) -> Option<Var> {
        let mut fields = Vec::new();
        for &param in &self.tables.functions[item].params {
            if !is_reference(self.tables, param) {
                let local = &self.tables.locals[param];
                fields.push((self.ast.text(local.name).into(), local.ty));
            }
        }
        if fields.is_empty() {
            return None;
        }
        let kernel = self.ast.items[item].name;
        let type_name = format!("{}_values", self.ast.text(kernel));
        let ty = self.module.types.intern(TypeData::Struct(type_name.into(), fields.into()));
        let block = VarData { name: "values".into(), ty, space: Space::Push, span: kernel.span };
        Some(self.shared.vars.push(block))
    }

    /// Lowers the instances that wait, and those that they call.
    fn lower_queue(&mut self) {
        while let Some(instance) = self.shared.instances.get(self.module.functions.next_key()) {
            let function = self.lower_instance(instance.clone());
            self.module.functions.push(function);
        }
    }

    /// The module's next function.
    fn lower_instance(&mut self, instance: Instance) -> Function {
        let item = instance.item;
        let (name, info) = (self.ast.items[item].name, &self.tables.functions[item]);
        let mut function = Function::new(self.ast.text(name), info.result.unwrap_or(Type::UNIT));
        if !info.is_sound || self.copied > MOST_COPIED {
            return function;
        }

        let Module { types, consts, functions, kernels, .. } = &mut *self.module;
        // The kernels were queued first, so the n-th function is the n-th kernel's.
        let push = kernels.get(functions.len()).and_then(|kernel| kernel.push);
        function.reserve(self.ast.items[item].node_count());
        let builder = Builder::new(types, consts, &mut function);
        let lowerer = Lowerer::new(self.ast, self.tables, &mut self.shared, builder, Some(item));
        self.faults[functions.next_key()] = lowerer.function(instance, push);

        let is_first_instance = self.lowered.insert(item);
        if !is_first_instance {
            self.copied += function.values.len() + VALUES_AN_INSTANCE;
        }
        if self.copied > MOST_COPIED {
            let message = "this helper is called with references to too many variables";
            let note = "a helper is compiled once for each set of variables that it is given";
            self.shared.errors.push(Diagnostic::error(name.span, message).note(note));
        }
        function
    }
}

impl Lowerer<'_> {
    /// Lowers the whole function, and gives the faults that are errors if their code can run.
    /// `push` is a kernel's block of push constants.
    fn function(mut self, instance: Instance, push: Option<Var>) -> Vec<Fault> {
        let ItemKind::Function { body, .. } = self.ast.items[instance.item].kind else {
            unreachable!("only a kernel or a helper has instances")
        };
        let info = &self.tables.functions[instance.item];
        let mut referents = instance.referents.iter();
        let mut next_field = 0;
        for &param in &info.params {
            self.b.span = self.tables.locals[param].name.span;
            if is_reference(self.tables, param) {
                // One is missing only if the call has an error, and then nothing will run.
                match referents.next() {
                    Some(referent) => self.bind_reference(param, referent),
                    None => self.bind_value(param),
                }
            } else if let Some(block) = push {
                self.bind_push_constant(param, block, next_field);
                next_field += 1;
            } else {
                self.bind_value(param);
            }
        }

        let result = self.value(body);
        // The return that is not written stands at the closing brace.
        let end = self.ast.span(body).end;
        self.b.span = Span { start: end - 1, end };
        let has_result = self.b.function.result != Type::UNIT;
        self.b.end(Terminator::Return(has_result.then_some(result)));
        self.finish(info.is_convergent)
    }

    /// Adds a parameter to the function in the IR.
    fn receive(&mut self, ty: Type) -> Value {
        let entry = self.b.block;
        self.b.function.add_param(entry, ty, self.b.span)
    }

    fn bind_value(&mut self, param: Local) {
        let value = self.receive(self.tables.locals[param].ty);
        self.declare(param, Some(value), false);
    }

    /// Rebuilds the place that the caller named, from the indices that it passes.
    fn bind_reference(&mut self, param: Local, referent: &Referent) {
        let mut place = self.memory(referent.var);
        for &step in &referent.steps {
            let index = match step {
                Step::Field(field) => self.u32(field),
                Step::Index => self.receive(Type::U32),
            };
            self.step(&mut place, index);
        }
        if referent.is_sub_slice {
            let start = self.receive(Type::U32);
            let len = self.receive(Type::U32);
            place.window = Some(Window { start, len, written_len: None });
        }
        self.settle(param, place, false);
    }

    /// Loads a kernel's value parameter, unless nothing uses it.
    fn bind_push_constant(&mut self, param: Local, block: Var, field: u32) {
        let local = &self.tables.locals[param];
        let path = [self.u32(field)].into_iter().collect();
        let place = Place { path, ..Place::new(Root::Memory(block), local.ty) };
        let value = local.is_used.then(|| self.read(&place));
        self.declare(param, value, false);
    }

    /// Turns the function's variables into SSA values, and leaves its blocks in order.
    fn finish(mut self, is_convergent: bool) -> Vec<Fault> {
        let cfg = self.b.function.shape();
        // The check that variables are assigned has a flag for each one in doubt.
        let has_flags = !self.demands.is_empty();
        self.leave_slots(&cfg);

        // Which loop a block is within matters only to convergent operations and to `#[uniform]`.
        let mut blocks = self.b.function.blocks.values();
        if is_convergent || blocks.any(|block| block.uniform_branch || block.uniform_loop) {
            self.settle_convergence();
        } else {
            for block in self.b.function.blocks.values_mut() {
                block.within = None;
            }
        }
        self.b.function.sort_blocks_in(&cfg);
        if has_flags {
            // Nothing reads the flags any more.
            self.b.function.prune_params();
        }
        self.b.function.shrink_to_fit();
        self.sorted_faults(&cfg)
    }
}
