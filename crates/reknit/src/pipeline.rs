//! The compiler from end to end. It is not a stable API.
//!
//! Each stage is a method of [`Session`] that takes what the stage before it gave.
//! [`Session::run`] calls them in order, and is the place to start reading. The library's own
//! functions, the command, the macro and the tests all go through these stages.

use std::io;

use reknit_ir::host::Interface;
use reknit_ir::{Function, Module, Span};
use reknit_lower::{Lowering, Settings};
use reknit_passes::par::Division;
use reknit_passes::{Workaround, Workarounds, narrow, webgpu};
use reknit_spirv::{SourceFile, foreign};
use reknit_syntax::ast::{Ast, ExprId};
use reknit_syntax::{Arena, Diagnostic, Files, Loader, Sources, with_stack_for};

use crate::bug::catch_bugs;
pub use crate::bug::{REPORT, bug};
pub use crate::findings::check_barriers;
pub use crate::rust::generate_for_wgpu;
use crate::{Compiled, Diagnostics, Error, Narrow, Options, Structurized, Target, findings};

/// How far to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// As far as the IR. No kernel is needed.
    Ir,
    /// Far enough to find every error. No kernel is needed; without one there are no words.
    Check,
    /// To a SPIR-V module. The IR is left as the optimizer made it.
    Spirv,
    /// To a SPIR-V module, and to IR that is not optimized, so that the interpreter finds every
    /// fault of the source. `Check` keeps that IR too.
    Run,
}

/// All that a compilation made.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The text of every file, which the spans point into.
    pub sources: Sources,
    /// The names of the files that were imported.
    pub imports: Vec<String>,
    /// The warnings, and the remarks if the options ask for them.
    pub warnings: Vec<Diagnostic>,
    /// The IR.
    pub module: Module,
    /// The IR before its `par` loops were lowered, if it has any.
    pub sequential: Option<Module>,
    /// How each `par` loop was divided among the lanes.
    pub divisions: Vec<Division>,
    /// What the host sees of each kernel.
    pub kernels: Vec<Interface>,
    /// The SPIR-V module.
    pub words: Vec<u32>,
    /// For WebGPU, the same module as WGSL.
    pub wgsl: Option<String>,
}

impl Program {
    /// A fault of a run as an error in the source. The default span stands for no place.
    pub fn error_at(&self, span: Span, message: String, related: Vec<(Span, String)>) -> Error {
        let mut error = Diagnostic::error((span != Span::default()).then_some(span), message);
        for (span, text) in related {
            error = error.also(span, text);
        }
        let diagnostics = Diagnostics { sources: self.sources.clone(), list: vec![error] };
        Error { diagnostics, internal: false }
    }

    /// The number of the kernel to run: the one that is named, or the only one.
    pub fn choose_kernel(&self, entry: Option<&str>) -> Result<usize, String> {
        let names = || kernel_names(&self.module);
        match (entry, self.kernels.len()) {
            (_, 0) => Err("there is no kernel to run".into()),
            (None, 1) => Ok(0),
            (None, _) => {
                Err(format!("there are several kernels; choose with `--entry`: {}", names()))
            }
            (Some(entry), _) => {
                let found = self.kernels.iter().position(|kernel| kernel.name == entry);
                found.ok_or_else(|| format!("there is no kernel `{entry}`, only {}", names()))
            }
        }
    }

    /// What the library's users see of a program that was compiled for this target.
    pub fn into_compiled(self, target: Target) -> Compiled {
        let warnings = Diagnostics { sources: self.sources, list: self.warnings };
        Compiled {
            words: self.words,
            kernels: self.kernels,
            warnings,
            imports: self.imports,
            wgsl: self.wgsl,
            target,
        }
    }
}

/// A stage has failed. The reasons are among the session's diagnostics.
#[derive(Clone, Copy, Debug)]
pub struct Stopped;

/// What the stages of one compilation share.
pub struct Session<'a> {
    /// What the caller asked for.
    pub options: &'a Options,
    /// The text of every file so far.
    pub sources: Sources,
    /// The errors, warnings and remarks so far.
    pub diagnostics: Vec<Diagnostic>,
}

/// Runs the pipeline on a source that imports nothing.
pub fn compile(name: &str, source: &[u8], options: &Options, goal: Goal) -> Result<Program, Error> {
    compile_with(name, source, options, goal, &mut no_imports)
}

/// Runs the pipeline. A panic in it becomes an error.
pub fn compile_with(
    name: &str,
    source: impl AsRef<[u8]>,
    options: &Options,
    goal: Goal,
    loader: &mut dyn Loader,
) -> Result<Program, Error> {
    let mut session = Session::new(options);
    let outcome = catch_bugs(|| session.run(name, source, loader, goal));
    let (program, said) = session.finish(outcome)?;
    Ok(Program { sources: said.sources, warnings: said.list, ..program })
}

/// Structurizes a module from any compiler. Of the options, only `warnings_are_errors` counts.
pub fn structurize(name: &str, words: &[u32], options: &Options) -> Result<Structurized, Error> {
    let mut session = Session::new(options);
    let outcome = catch_bugs(|| session.structurize(name, words));
    let (words, warnings) = session.finish(outcome)?;
    Ok(Structurized { words, warnings })
}

/// The loader for a source that may import nothing.
pub fn no_imports(_name: &str) -> io::Result<Vec<u8>> {
    Err(io::Error::other("only `reknit::compile_with` loads files"))
}

/// An editor's look at the checked program. It may name an expression for [`Settings::watched`].
pub type Look<'l> =
    &'l mut (dyn FnMut(&Sources, &reknit_sema::Program, &mut Lowering) -> Option<ExprId> + Send);

/// The stages that walk a syntax tree. The module is of no use if they find an error.
fn check_and_lower(
    sources: &Sources,
    ast: &Ast,
    mut settings: Settings,
    look: Option<Look>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Module {
    let resolve =
        if look.is_some() { reknit_sema::resolve_for_editor } else { reknit_sema::resolve };
    let names = resolve(ast, diagnostics);
    // The checker needs the values of constants, and lowering is what evaluates them.
    let mut lowering = Lowering::default();
    let program = reknit_sema::check(ast, &names, &mut lowering, diagnostics);
    if let Some(look) = look {
        settings.watched = look(sources, &program, &mut lowering);
    }
    lowering.finish(&program, settings, diagnostics)
}

impl<'a> Session<'a> {
    /// A session in which nothing has happened.
    pub fn new(options: &'a Options) -> Self {
        Self { options, sources: Sources::default(), diagnostics: Vec::new() }
    }

    /// All the stages, in order. The result's sources and warnings stay in the session.
    fn run(
        &mut self,
        name: &str,
        source: impl AsRef<[u8]>,
        loader: &mut dyn Loader,
        goal: Goal,
    ) -> Result<Program, Stopped> {
        let files = self.load(name, source, loader)?;
        let imports = files.dependencies().map(|file| self.sources.name(file).into()).collect();
        let mut module = self.translate(&files)?;

        let mut sequential = None;
        let mut divisions = Vec::new();
        if module.functions.values().any(Function::has_par) {
            sequential = Some(module.clone());
            divisions = self.lower_par(&mut module);
        }
        self.check(&module)?;

        self.select_kernels(&mut module, name, goal)?;
        if self.options.is_for_webgpu() {
            self.check_for_webgpu(&module)?;
        }
        for module in [&mut module].into_iter().chain(&mut sequential) {
            self.guard_bounds(module);
            self.fit_to_target(module);
        }
        let kernels = self.interfaces(&module)?;
        let mut program =
            Program { imports, module, sequential, divisions, kernels, ..Program::default() };
        if goal == Goal::Ir || program.kernels.is_empty() {
            return Ok(program);
        }

        let mut copy = (goal != Goal::Spirv).then(|| program.module.clone());
        let module = copy.as_mut().unwrap_or(&mut program.module);
        program.words = self.optimize_and_emit(module)?;
        if self.options.is_for_webgpu() {
            program.wgsl = Some(self.print_wgsl(module, &mut program.kernels)?);
        }
        Ok(program)
    }

    /// Reads the source, the files that it imports, and the constants that the options replace.
    pub fn load(
        &mut self,
        name: &str,
        source: impl AsRef<[u8]>,
        loader: &mut dyn Loader,
    ) -> Result<Files, Stopped> {
        let root = self.sources.add(name, source.as_ref()).map_err(|error| self.stop(error))?;
        // If the bytes were handed over, their memory serves what follows.
        drop(source);
        let loaded = Files::load(&mut self.sources, root, loader);
        let mut files = loaded.map_err(|error| self.stop(*error))?;
        for (name, value) in &self.options.defines {
            files.define(&mut self.sources, name, value).map_err(|error| self.stop(*error))?;
        }
        Ok(files)
    }

    /// The front end: from text to SSA. `par` loops are only marked, so the result runs as one thread
    /// would. Each of its stages goes on after errors, so that one run reports those of all.
    pub fn translate(&mut self, files: &Files) -> Result<Module, Stopped> {
        self.translate_and_look(files, None)
    }

    /// The same, and shows an editor the checked program, even one with errors.
    pub fn translate_and_look(
        &mut self,
        files: &Files,
        look: Option<Look>,
    ) -> Result<Module, Stopped> {
        let settings = Settings {
            watched: None,
            messages: self.options.interpreted
                || self.options.debug && !self.options.is_for_webgpu(),
            bounds_checks: self.options.bounds_checks,
        };
        let arena = Arena::new();
        let mut found = Vec::new();
        let ast = reknit_syntax::parse(&self.sources, files, &arena, &mut found);
        if ast.is_cut_short {
            self.diagnostics.append(&mut found);
            return Err(Stopped);
        }
        let module = with_stack_for(ast.depth, || {
            check_and_lower(&self.sources, &ast, settings, look, &mut found)
        })
        .map_err(|error| self.stop(*error))?;

        let has_errors = found.iter().any(Diagnostic::is_error);
        if !has_errors {
            found.extend(findings::warn_of_spin_loops(&module));
        }
        // Each instance of a helper, and each copy of one, finds the same errors.
        found.sort_by_key(Diagnostic::span);
        let mut seen = std::collections::HashSet::new();
        found.retain(|each| seen.insert((each.span(), each.message().to_owned())));
        self.diagnostics.append(&mut found);
        if has_errors {
            return Err(Stopped);
        }
        verify(&module, "the front end");
        Ok(module)
    }

    /// Divides the iterations of `par` loops among the lanes. If that finds an error, the module
    /// is still well formed, and [`Self::check`] stops the pipeline.
    pub fn lower_par(&mut self, module: &mut Module) -> Vec<Division> {
        let workarounds = self.options.workarounds();
        let divisions = findings::lower_par(module, workarounds, &mut self.diagnostics);
        verify(module, "the lowering of `par`");
        if self.options.remarks {
            for division in &divisions {
                let message = format!("this loop runs as `{division}`");
                self.diagnostics.push(Diagnostic::remark(division.mark.span, message));
            }
        }
        divisions
    }

    /// Checks that all lanes reach each barrier together, the barriers that `par` added too. It is
    /// the last stage that can find fault with the source, so it stops for all that was found.
    pub fn check(&mut self, module: &Module) -> Result<(), Stopped> {
        self.diagnostics.extend(check_barriers(module));
        self.diagnostics.extend(findings::check_tiles(module, self.options));
        self.stop_at_errors()
    }

    /// Keeps only the kernel that the options name, if they name one.
    fn select_kernels(
        &mut self,
        module: &mut Module,
        file: &str,
        goal: Goal,
    ) -> Result<(), Stopped> {
        let entry = self.options.entry.as_ref();
        let needs_kernel = matches!(goal, Goal::Spirv | Goal::Run) || entry.is_some();
        if needs_kernel && module.kernels.is_empty() {
            let error = Diagnostic::error(None, format!("`{file}` has no kernel"))
                .help("an entry point is written `kernel name(data: &mut [f32]) { … }`");
            return Err(self.stop(error));
        }
        let Some(entry) = entry else { return Ok(()) };
        let Some(kernel) = module.kernels.iter().find(|kernel| module.name(kernel) == entry) else {
            let error = Diagnostic::error(None, format!("`{file}` has no kernel `{entry}`"))
                .note(format!("it has {}", kernel_names(module)));
            return Err(self.stop(error));
        };
        module.kernels = vec![kernel.clone()];
        Ok(())
    }

    /// Reports what the kernels use and WebGPU lacks.
    fn check_for_webgpu(&mut self, module: &Module) -> Result<(), Stopped> {
        if self.options.maximal_reconvergence {
            let error = Diagnostic::error(None, "WebGPU has no maximal reconvergence");
            self.diagnostics.push(error.help("leave out `--reconvergence maximal`"));
        }
        self.diagnostics.extend(findings::beyond_webgpu(module));
        self.stop_at_errors()
    }

    /// Decides how a device gets at the narrow numbers and the value parameters. The host sees both.
    fn fit_to_target(&self, module: &mut Module) {
        if self.options.is_for_webgpu() {
            webgpu::move_values_to_buffers(module);
            narrow::plan(module, Narrow::Packed);
        } else {
            narrow::plan(module, self.options.narrow);
        }
    }

    /// Guards every index, if the options ask for that.
    pub fn guard_bounds(&mut self, module: &mut Module) {
        if self.options.bounds_checks {
            reknit_passes::check_bounds(module);
            verify(module, "bounds checking");
        }
    }

    /// What the host sees of each kernel.
    pub fn interfaces(&mut self, module: &Module) -> Result<Vec<Interface>, Stopped> {
        module.interfaces().map_err(|span| {
            let most = reknit_ir::MOST_PARTS;
            let message = format!("the kernels' parameters have more than {most} fields");
            let note = "a struct's fields count once for each place where it stands";
            self.stop(Diagnostic::error(span, message).note(note))
        })
    }

    /// The back end, for a module with at least one kernel.
    pub fn optimize_and_emit(&mut self, module: &mut Module) -> Result<Vec<u32>, Stopped> {
        if self.options.is_for_webgpu() {
            webgpu::mark_uniform_conditions(module);
        }
        let has_narrow_types = narrow::has_work(module);
        if has_narrow_types {
            narrow::split(module);
        }
        if self.options.optimize {
            self.optimize(module);
        }
        if has_narrow_types {
            self.lower_narrow_types(module)?;
        }
        self.emit(module)
    }

    /// Optimizes, and adds remarks on that if the options ask for them.
    fn optimize(&mut self, module: &mut Module) {
        let mut remarks = Vec::new();
        let listener = self.options.remarks.then_some(&mut remarks);
        reknit_passes::optimize(module, self.options.workarounds(), listener);
        for remark in remarks {
            let mut diagnostic = Diagnostic::remark(remark.span, remark.message);
            for note in remark.notes {
                diagnostic = diagnostic.note(note);
            }
            self.diagnostics.push(diagnostic);
        }
    }

    /// Rewrites the numbers of 8 and 16 bits into what a device has.
    fn lower_narrow_types(&mut self, module: &mut Module) -> Result<(), Stopped> {
        let optimizer = self.options.optimize.then(|| self.options.workarounds());
        narrow::lower(module, optimizer).map_err(|narrow::WideAtomic(span)| {
            let error = Diagnostic::error(
                span,
                "with `--narrow packed`, this buffer has no 64-bit atomics",
            )
            .note("a buffer that holds narrow numbers, or that has a view, is made of 32-bit words")
            .help("keep the 64-bit numbers in a buffer of their own");
            self.stop(error)
        })?;
        verify(module, "the lowering of narrow types");
        Ok(())
    }

    /// Structurizes each function, and writes the SPIR-V module.
    fn emit(&mut self, module: &Module) -> Result<Vec<u32>, Stopped> {
        let options = reknit_spirv::Options {
            target: self.options.target,
            maximal_reconvergence: self.options.maximal_reconvergence,
            workarounds: self.options.workarounds(),
        };
        let mut embedded = Vec::new();
        if self.options.debug {
            for file in self.sources.files() {
                let (name, text) = (self.sources.name(file), self.sources.text(file));
                embedded.push(SourceFile { name, text, start: file.start });
            }
        }
        reknit_spirv::emit_with_sources(module, &options, &embedded)
            .map_err(|error| self.stop(Diagnostic::error(error.span, error.message)))
    }

    /// The second back end, for the module that [`Self::optimize_and_emit`] has left. The interfaces learn
    /// their names in the result.
    fn print_wgsl(
        &mut self,
        module: &Module,
        kernels: &mut [Interface],
    ) -> Result<String, Stopped> {
        // No browser runs on the old lavapipe that these two are for.
        let mut off = vec![Workaround::MissingLanes, Workaround::SubgroupCount];
        off.extend(&self.options.no_workarounds);
        let module = reknit_spirv::work_around(module, Workarounds::all_but(&off));
        let wgsl =
            reknit_wgsl::print(&module).map_err(|error| self.stop(findings::no_wgsl(error)))?;
        for ((kernel, interface), entry) in
            module.kernels.iter().zip(kernels).zip(wgsl.entry_points)
        {
            self.diagnostics.extend(findings::over_webgpu_limits(
                kernel,
                interface,
                entry.shared_bytes,
            ));
            interface.wgsl_name = Some(entry.name);
        }
        self.stop_at_errors()?;
        Ok(wgsl.text)
    }

    /// The one stage for another compiler's module.
    fn structurize(&mut self, name: &str, words: &[u32]) -> Result<Vec<u32>, Stopped> {
        let done = foreign::Module::read(words)
            .and_then(|module| module.structurize())
            .map_err(|cause| self.stop(Diagnostic::error(None, format!("`{name}`, {cause}"))))?;
        for warning in &done.warnings {
            self.diagnostics.push(Diagnostic::warning(None, format!("`{name}`, {warning}")));
        }
        self.stop_at_errors()?;
        Ok(done.words)
    }

    fn stop(&mut self, error: Diagnostic) -> Stopped {
        self.diagnostics.push(error);
        Stopped
    }

    fn stop_at_errors(&mut self) -> Result<(), Stopped> {
        if self.options.warnings_are_errors {
            for diagnostic in &mut self.diagnostics {
                diagnostic.deny();
            }
        }
        if self.diagnostics.iter().any(Diagnostic::is_error) { Err(Stopped) } else { Ok(()) }
    }

    /// Joins the outcome of the stages, which may have panicked, with what they had to say.
    fn finish<T>(
        self,
        outcome: Result<Result<T, Stopped>, Box<Diagnostic>>,
    ) -> Result<(T, Diagnostics), Error> {
        let mut diagnostics = Diagnostics { sources: self.sources, list: self.diagnostics };
        match outcome {
            Ok(Ok(result)) => Ok((result, diagnostics)),
            Ok(Err(Stopped)) => Err(Error { diagnostics, internal: false }),
            Err(bug) => {
                diagnostics.list.push(*bug);
                Err(Error { diagnostics, internal: true })
            }
        }
    }
}

/// The sources and the diagnostics of an error.
pub fn into_parts(error: Error) -> (Sources, Vec<Diagnostic>) {
    (error.diagnostics.sources, error.diagnostics.list)
}

/// The names of the kernels, for a message.
pub fn kernel_names(module: &Module) -> String {
    let names = module.kernels.iter().map(|kernel| format!("`{}`", module.name(kernel)));
    names.collect::<Vec<_>>().join(", ")
}

/// Checks the work of a stage, in debug builds.
fn verify(module: &Module, stage: &str) {
    if cfg!(debug_assertions)
        && let Err(error) = reknit_ir::verify(module)
    {
        panic!("{stage} left bad IR {error}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_that_says_what_to_report() {
        // A panic's payload is a `&str` for a fixed message, and a `String` for a formatted one.
        let fixed: fn(&str) -> io::Result<Vec<u8>> = |_| panic!("out of a.rk");
        let formatted: fn(&str) -> io::Result<Vec<u8>> = |name| panic!("out of {name}");
        for mut loader in [fixed, formatted] {
            let source = r#"import "a.rk";"#;
            let error = compile_with("k.rk", source, &Options::default(), Goal::Ir, &mut loader);
            let error = error.unwrap_err();
            assert!(error.is_internal());
            assert_eq!(
                error.to_string(),
                format!("error: internal error: out of a.rk\n  help: {REPORT}")
            );
        }
    }
}
