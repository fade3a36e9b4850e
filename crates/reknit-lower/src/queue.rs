//! Lowers the [versions](crate::version) that wait, and those that they call.
//!
//! A call only reserves a function's number for its version. The versions are lowered in the order of
//! those numbers, so the queue is simply the ones that have no function yet.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use reknit_ir::{Builder, Consts, Func, Function, Space, Span, Types, Var};
use reknit_sema::{Code, Instance, LocalReferent, Program, check_par_instance};
use reknit_syntax::Diagnostic;

use crate::Settings;
use crate::function::faults::Fault;
use crate::function::{Lowerer, Shared, Subject};
use crate::translate::Translations;
use crate::version::{Origin, Shape, Step, Version};

/// How many values the further versions of instances may have in all. A chain of helpers that each
/// call the next with two variables has exponentially many.
const MOST_COPIED: usize = 1_000_000;

/// What a version counts for beyond its values, so that empty ones are limited too.
const VALUES_A_VERSION: usize = 50;

/// The tables that lowering reads and adds to, which are the module's.
pub(crate) struct Tables<'a, 't> {
    pub program: &'t Program<'a>,
    pub translations: &'t mut Translations,
    pub types: &'t mut Types,
    pub consts: &'t mut Consts,
}

/// The functions that have been lowered, and those that wait. The kernels have one, and the constants another.
pub(crate) struct Queue {
    pub shared: Shared,
    pub functions: PrimaryMap<Func, Function>,
    /// For each function, what is an error if its code can run. That depends on the callers.
    pub faults: SecondaryMap<Func, Vec<Fault>>,
    /// For each kernel, its block of push constants.
    pub push_blocks: Vec<Option<Var>>,
    /// The instances that have at least one version.
    pub lowered: EntitySet<Instance>,
    /// The functions that count towards [`MOST_COPIED`], and their values so far.
    copies: EntitySet<Func>,
    copied: usize,
}

impl Queue {
    pub fn new(settings: Settings) -> Self {
        Self {
            shared: Shared::new(settings),
            functions: PrimaryMap::new(),
            faults: SecondaryMap::new(),
            push_blocks: Vec::new(),
            lowered: EntitySet::new(),
            copies: EntitySet::new(),
            copied: 0,
        }
    }

    pub fn has_given_up(&self) -> bool {
        self.copied > MOST_COPIED
    }

    /// Lowers the versions that wait. `subject` says what the first of them is, if it is a constant.
    pub fn lower_all(&mut self, tables: &mut Tables, subject: Subject) {
        while let Some(version) = self.shared.versions.get(self.functions.next_key()) {
            let is_constant =
                matches!(tables.program.instances[version.instance].code, Code::Constant(_));
            let subject = if is_constant { subject } else { Subject::Function };
            let function = self.lower(tables, version.clone(), subject);
            self.functions.push(function);
        }
    }

    /// The next function.
    fn lower(&mut self, tables: &mut Tables, mut version: Version, subject: Subject) -> Function {
        let (program, func) = (tables.program, self.functions.next_key());
        let instance = &program.instances[version.instance];
        let (name, push) = match version.origin {
            Origin::Kernel(position) => (
                program.ast.text(program.kernels[position].name).into(),
                self.push_blocks[position],
            ),
            _ => (program.instance_name(version.instance), None),
        };
        let body = match program.body_of(instance.code) {
            Some(body) if instance.is_sound_throughout && !self.has_given_up() => body,
            _ => return Function::new(&name, reknit_ir::Type::UNIT),
        };
        // The name of its instance is to a kernel of the library what the call is to a helper.
        if let Origin::Kernel(position) = version.origin
            && reknit_syntax::is_in_library(body.span)
        {
            version.origin =
                Origin::Library { caller: func, span: program.kernels[position].name.span };
        }
        let errors_before = self.shared.errors.len();
        if program.has_par_loops(body) {
            let errors =
                check_par_instance(program, body, &self.local_referents(program, &version));
            self.shared.errors.extend(errors);
        }

        let mut function =
            Function::new(&name, tables.translations.ty(program, tables.types, instance.result));
        let ir = Builder::new(tables.types, tables.consts, &mut function);
        let lowerer =
            Lowerer::new(program, tables.translations, &mut self.shared, ir, subject, func, body);
        let mut faults = lowerer.function(&version, push);

        let blame = |error: &mut Diagnostic| {
            *error = match version.origin {
                Origin::Library { span, .. } => error.clone().at(span),
                _ => program.blame(error.clone(), version.instance),
            };
        };
        for error in self.shared.errors[errors_before..]
            .iter_mut()
            .chain(faults.iter_mut().map(|fault| &mut fault.error))
        {
            blame(error);
        }
        self.faults[func] = faults;
        if let Origin::Library { span, .. } = version.origin {
            move_to_call(&mut function, span);
        }
        self.count_copy(program, &version, &function, body.span);
        function
    }

    /// Counts a function towards the limit, unless the source has spelt it out.
    fn count_copy(
        &mut self,
        program: &Program,
        version: &Version,
        function: &Function,
        span: Span,
    ) {
        let is_first = self.lowered.insert(version.instance);
        let (is_copy, span) = match (version.origin, program.instances[version.instance].code) {
            (Origin::Library { caller, span }, _) => (self.copies.contains(caller), span),
            (_, Code::Function(item)) => (!is_first, program.ast.items[item].name.span),
            _ => (!is_first, span),
        };
        if is_copy {
            self.copies.insert(self.functions.next_key());
            self.copied += function.values.len() + VALUES_A_VERSION;
        }
        if self.has_given_up() {
            let message = "this helper is called with references to too many variables";
            let note = format!(
                "a helper is compiled once for each set of variables that it is given; the limit is {MOST_COPIED} instructions in such copies"
            );
            let error = Diagnostic::error(span, message).note(note);
            self.shared.errors.push(program.blame(error, version.instance));
        }
    }

    /// The reference parameters of a version that lead into locals, as the checker wants to know them.
    fn local_referents(&self, program: &Program, version: &Version) -> Vec<LocalReferent> {
        let instance = &program.instances[version.instance];
        let Code::Function(item) = instance.code else { return Vec::new() };
        let params =
            program.ast.items[item].as_function().map_or(&[][..], |function| function.params);
        let indirect =
            params.iter().zip(&instance.params).filter(|&(_, &ty)| program.types.is_indirect(ty));
        let mut locals = Vec::new();
        for ((param, _), shape) in indirect.zip(&version.shapes) {
            if let (Some(param), Shape::Reference { to, .. }) =
                (program.lone_variable(param.pattern), shape)
                && let Shape::Memory(referent) = &**to
                && let [route] = &referent.routes[..]
                && self.shared.vars[referent.var].space == Space::Local
            {
                let steps = route
                    .iter()
                    .map(|step| if let Step::Field(field) = *step { Some(field) } else { None });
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

/// Gives all of a library's function the span of its call, since the library's text is never shown.
fn move_to_call(function: &mut Function, call: Span) {
    for inst in function.values.values_mut() {
        inst.span = call;
    }
    for block in function.blocks.values_mut() {
        block.span = call;
        block.label = block.label.map(|_| call);
    }
}
