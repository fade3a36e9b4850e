//! Lowers the kernels, and then the [instances](crate::instance) of the helpers that they reach.
//!
//! A call only reserves a function's number for its instance. The instances are lowered in the
//! order of those numbers, so the queue is simply the ones that the module does not have yet.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use reknit_ir::host::{Binding, BufferKind, Groups};
use reknit_ir::{Builder, Func, Function, Kernel, Module, Space, Type, TypeData, Var, VarData};
use reknit_sema::{LocalReferent, Program, Ty, check_par_instance};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Item, ItemId};

use crate::function::faults::{self, Fault};
use crate::function::{Lowerer, Shared, Subject};
use crate::instance::{Instance, Referent, Step};
use crate::{Lowering, Settings};

/// How many values the further instances of helpers may have in all. A chain of helpers that each
/// call the next with two variables has exponentially many.
const MOST_COPIED: usize = 1_000_000;

/// What an instance counts for beyond its values, so that empty ones are limited too.
const VALUES_AN_INSTANCE: usize = 50;

impl Lowering {
    /// Adds the functions and the kernels to the module.
    pub(crate) fn lower_functions(
        &mut self,
        program: &Program,
        settings: Settings,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        let mut queue = Queue {
            program,
            lowering: self,
            shared: Shared::new(settings),
            lowered: EntitySet::new(),
            copied: 0,
            faults: SecondaryMap::new(),
        };
        let sound_functions =
            || program.ast.top_level.iter().filter(|item| program.functions[item.id].is_sound);
        for kernel in sound_functions().filter(|item| item.is_kernel()) {
            queue.add_kernel(kernel);
        }
        queue.translate_lengths();
        queue.lower_all();
        let reached_functions = queue.lowering.module.functions.len();
        let reached_vars = queue.shared.vars.len();

        // The helpers that no kernel reaches are lowered for their errors alone, and then dropped.
        for item in sound_functions() {
            if !queue.lowered.contains(item.id) && queue.copied <= MOST_COPIED {
                queue.add_with_buffers(item.id);
                queue.lower_all();
            }
        }
        faults::report(&mut queue.lowering.module, &mut queue.shared, &queue.faults);
        let Shared { vars, mut errors, lengths, messages, .. } = queue.shared;
        let module = &mut self.module;
        module.functions = first(std::mem::take(&mut module.functions), reached_functions);
        module.vars = first(vars, reached_vars);
        module.overrides.lengths = lengths;
        module.messages = messages;

        // Each instance of a helper finds the same errors.
        errors.sort_by(|a, b| (a.span(), a.message()).cmp(&(b.span(), b.message())));
        errors.dedup_by(|a, b| (a.span(), a.message()) == (b.span(), b.message()));
        diagnostics.append(&mut errors);
    }
}

/// The first so many entries of a table.
fn first<K: EntityRef, V>(table: PrimaryMap<K, V>, count: usize) -> PrimaryMap<K, V> {
    table.into_iter().map(|(_, entry)| entry).take(count).collect()
}

/// The instances that have been lowered, and those that wait.
struct Queue<'a, 'q> {
    program: &'q Program<'a>,
    lowering: &'q mut Lowering,
    shared: Shared,
    /// The kernels and helpers that have at least one instance.
    lowered: EntitySet<ItemId>,
    /// See [`MOST_COPIED`].
    copied: usize,
    /// For each function, what is an error if its code can run. That depends on the callers.
    faults: SecondaryMap<Func, Vec<Fault>>,
}

impl Shared {
    /// The function for an instance. A new one joins the queue.
    pub(crate) fn function(&mut self, instance: Instance) -> Func {
        let entry = self.functions.entry(instance);
        *entry.or_insert_with_key(|instance| self.instances.push(instance.clone()))
    }
}

impl Queue<'_, '_> {
    fn translate(&mut self, ty: Ty) -> Type {
        let Lowering { translations, module, .. } = self.lowering;
        translations.ty(self.program, &mut module.types, ty)
    }

    /// Makes a formula for each length of the shared variables that overrides size.
    fn translate_lengths(&mut self) {
        let mut variables: Vec<_> = self.program.lengths.iter().collect();
        // The order of a hash table must not show in the module.
        variables.sort_by_key(|(local, _)| **local);
        for (&local, sizes) in variables {
            let formulas = sizes.iter().map(|&size| self.lowering.size_formula(size)).collect();
            self.shared.local_lengths.insert(local, formulas);
        }
    }

    fn add_kernel(&mut self, item: &Item) {
        let (function, buffers) = self.add_with_buffers(item.id);
        let push = self.push_constants(item);
        let sizes = self.program.functions[item.id].workgroup;
        let is_overridden = sizes.iter().any(|size| size.formula.is_some());
        let overridden = is_overridden.then(|| sizes.map(|size| self.lowering.size_formula(size)));
        self.lowering.module.kernels.push(Kernel {
            function,
            workgroup: sizes.map(|size| size.default),
            overridden,
            buffers,
            push,
            groups: Groups::Given,
        });
    }

    /// Queues a function that nothing calls, with a new buffer for each reference parameter.
    fn add_with_buffers(&mut self, item: ItemId) -> (Func, Vec<Var>) {
        let program = self.program;
        let info = &program.functions[item];
        let mut buffers = Vec::new();
        for param in info.params.iter().map(|&param| &program.locals[param]) {
            if !param.kind.is_reference() {
                continue;
            }
            // A helper has no bindings. A buffer that may be written allows it every access.
            let stand_in = Binding::new(0, 0, BufferKind::Write);
            let binding = info.bindings.get(buffers.len()).copied().unwrap_or(stand_in);
            let buffer = VarData {
                name: program.ast.text(param.name).into(),
                ty: self.translate(param.ty),
                space: Space::Buffer(binding),
                span: param.name.span,
            };
            buffers.push(self.shared.vars.push(buffer));
        }
        let referents = buffers.iter().copied().map(Referent::whole).collect();
        (self.shared.function(Instance { item, referents }), buffers)
    }

    /// The block of push constants with a kernel's value parameters, if it has any.
    fn push_constants(&mut self, kernel: &Item) -> Option<Var> {
        let program = self.program;
        let mut fields = Vec::new();
        for param in program.functions[kernel.id].params.iter().map(|&param| &program.locals[param])
        {
            if !param.kind.is_reference() {
                fields.push((program.ast.text(param.name).into(), self.translate(param.ty)));
            }
        }
        if fields.is_empty() {
            return None;
        }
        let type_name = format!("{}_values", program.ast.text(kernel.name));
        let ty =
            self.lowering.module.types.intern(TypeData::Struct(type_name.into(), fields.into()));
        let block =
            VarData { name: "values".into(), ty, space: Space::Push, span: kernel.name.span };
        Some(self.shared.vars.push(block))
    }

    /// Lowers the instances that wait, and those that they call.
    fn lower_all(&mut self) {
        while let Some(instance) =
            self.shared.instances.get(self.lowering.module.functions.next_key())
        {
            let function = self.lower_instance(instance.clone());
            self.lowering.module.functions.push(function);
        }
    }

    /// The module's next function.
    fn lower_instance(&mut self, instance: Instance) -> Function {
        let program = self.program;
        let item = program.ast.items[instance.item];
        let info = &program.functions[item.id];
        let result = self.translate(info.result.unwrap_or(Ty::UNIT));
        let mut function = Function::new(program.ast.text(item.name), result);
        if !info.is_sound || self.copied > MOST_COPIED {
            return function;
        }
        if info.has_par_loops() {
            let errors = check_par_instance(program, item.id, &self.local_referents(&instance));
            self.shared.errors.extend(errors);
        }

        let Lowering { module, translations, .. } = self.lowering;
        let Module { types, consts, functions, kernels, .. } = module;
        // The kernels were queued first, so the n-th function is the n-th kernel's.
        let push = kernels.get(functions.len()).and_then(|kernel| kernel.push);
        function.reserve(item.size as usize);
        let ir = Builder::new(types, consts, &mut function);
        let lowerer =
            Lowerer::new(program, translations, &mut self.shared, ir, Subject::Function(item));
        self.faults[functions.next_key()] = lowerer.function(item, &instance.referents, push);

        let is_first_instance = self.lowered.insert(item.id);
        if !is_first_instance {
            self.copied += function.values.len() + VALUES_AN_INSTANCE;
        }
        if self.copied > MOST_COPIED {
            let message = "this helper is called with references to too many variables";
            let note = "a helper is compiled once for each set of variables that it is given";
            self.shared.errors.push(Diagnostic::error(item.name.span, message).note(note));
        }
        function
    }

    /// The references of an instance that lead into locals, as the checker wants to know them.
    fn local_referents(&self, instance: &Instance) -> Vec<LocalReferent> {
        let params = self.program.functions[instance.item].params.iter();
        let references = params.filter(|&&param| self.program.locals[param].kind.is_reference());
        let mut locals = Vec::new();
        for (&param, referent) in references.zip(&instance.referents) {
            if self.shared.vars[referent.var].space == Space::Local {
                let steps = referent.steps.iter().map(|step| match *step {
                    Step::Field(field) => Some(field),
                    Step::Index => None,
                });
                locals.push(LocalReferent {
                    param,
                    variable: referent.var.as_u32(),
                    steps: steps.collect(),
                    is_sub_slice: referent.is_sub_slice,
                });
            }
        }
        locals
    }
}
