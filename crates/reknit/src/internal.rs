//! The pipeline, with the stages that the command and the tests look at. It is not a stable API.

use std::panic::{AssertUnwindSafe, catch_unwind};

use reknit_front::{Diagnostic, Files, Loader, Settings, Sources};
use reknit_ir::host::Interface;
use reknit_ir::{Module, Remark, Span};
use reknit_spirv::foreign;

pub use crate::disk::{Disk, read_all, read_file};
pub use crate::options::TARGETS;
pub use crate::rust::generate as to_rust;
use crate::{Diagnostics, Error, Options};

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
#[allow(missing_docs)]
pub struct Program {
    pub sources: Sources,
    pub imports: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    pub module: Module,
    /// The module before its `par` loops were lowered, if it has any.
    pub sequential: Option<Module>,
    pub divisions: Vec<reknit_ir::par::Division>,
    pub kernels: Vec<Interface>,
    pub words: Vec<u32>,
}

/// Why the pipeline stopped: an error, unless the reasons are among the diagnostics already.
type Stop = Option<Diagnostic>;

fn pipeline(
    out: &mut Program,
    (name, file): (&str, Span),
    loader: &mut dyn Loader,
    options: &Options,
    goal: Goal,
) -> Result<(), Stop> {
    let mut files = Files::load(&mut out.sources, file, loader).map_err(|error| *error)?;
    out.imports = files.imported.iter().map(|&file| out.sources.name(file).into()).collect();
    for (name, value) in &options.defines {
        files.define(&mut out.sources, name, value).map_err(|error| *error)?;
    }
    let settings = Settings {
        messages: options.debug || options.interpreted,
        bounds_checks: options.bounds_checks,
    };
    out.module = reknit_front::compile_files(&out.sources, &files, settings, &mut out.warnings)
        .ok_or(None)?;
    verify(&out.module, "the front end");
    if out.module.functions.values().any(reknit_ir::Function::has_par) {
        out.sequential = Some(out.module.clone());
        out.divisions = reknit_front::lower_par(&mut out.module, &mut out.warnings);
        verify(&out.module, "the lowering of `par`");
        let remarks = out.divisions.iter().filter(|_| options.remarks);
        out.warnings.extend(
            remarks.map(|each| {
                Diagnostic::remark(each.mark.span, format!("this loop runs as `{each}`"))
            }),
        );
    }
    out.warnings.extend(reknit_front::check_barriers(&out.module));
    if options.warnings_are_errors {
        out.warnings.iter_mut().for_each(Diagnostic::deny);
    }
    if out.warnings.iter().any(Diagnostic::is_error) {
        return Err(None);
    }
    select_kernels(&mut out.module, name, options, goal)?;
    if options.bounds_checks {
        [&mut out.module].into_iter().chain(&mut out.sequential).for_each(reknit_ir::check_bounds);
        verify(&out.module, "bounds checking");
    }
    out.kernels = out.module.interfaces().map_err(|span| {
        let most = reknit_ir::layout::MOST_PARTS;
        Diagnostic::error(span, format!("the kernels' parameters have more than {most} fields"))
            .note("a struct's fields count once for each place where it stands")
    })?;
    if goal != Goal::Ir && !out.kernels.is_empty() {
        let mut copy = (options.optimize && goal != Goal::Spirv).then(|| out.module.clone());
        let module = copy.as_mut().unwrap_or(&mut out.module);
        out.warnings.extend(optimize(module, options));
        out.words = emit(module, &out.sources, options)?;
    }
    Ok(())
}

/// Runs the pipeline, and turns a panic in it into an error.
pub fn compile(name: &str, source: &[u8], options: &Options, goal: Goal) -> Result<Program, Error> {
    let mut none = |_: &str| Err(std::io::Error::other("only `reknit::compile_with` loads files"));
    compile_with(name, source, options, goal, &mut none)
}

/// The same as [`compile`], for a program that may import files.
pub fn compile_with(
    name: &str,
    source: impl AsRef<[u8]>,
    options: &Options,
    goal: Goal,
    loader: &mut dyn Loader,
) -> Result<Program, Error> {
    guarded(|out| {
        let file = out.sources.add(name, source.as_ref())?;
        // If the bytes were handed over, their room serves what follows.
        drop(source);
        pipeline(out, (name, file), loader, options, goal)
    })
}

/// Structurizes a module. Of the result, only the words and the warnings are filled in.
pub fn structurize(name: &str, words: &[u32], warnings_are_errors: bool) -> Result<Program, Error> {
    guarded(|out| {
        let done = foreign::Module::read(words).and_then(|module| module.structurize());
        let done = done.map_err(|cause| Diagnostic::error(None, format!("`{name}`, {cause}")))?;
        let warning = |text| Diagnostic::warning(None, format!("`{name}`, {text}"));
        (out.words, out.warnings) = (done.words, done.warnings.iter().map(warning).collect());
        if warnings_are_errors && !out.warnings.is_empty() {
            out.warnings.iter_mut().for_each(Diagnostic::deny);
            return Err(None);
        }
        Ok(())
    })
}

fn guarded(work: impl FnOnce(&mut Program) -> Result<(), Stop>) -> Result<Program, Error> {
    let mut program = Program::default();
    // After a panic only the sources and the diagnostics are read, and those only grow.
    let (last, internal) = match catch_unwind(AssertUnwindSafe(|| work(&mut program))) {
        Ok(Ok(())) => return Ok(program),
        Ok(Err(stop)) => (stop, false),
        Err(panic) => (Some(bug(&*panic)), true),
    };
    let Program { sources, warnings: mut list, .. } = program;
    list.extend(last);
    Err(Error { diagnostics: Diagnostics { sources, list }, internal })
}

/// The error for a panic with this payload.
pub fn bug(panic: &dyn std::any::Any) -> Diagnostic {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no cause is given");
    Diagnostic::error(None, format!("internal error: {text}")).help(REPORT)
}

/// What to do about a fault in the compiler.
pub const REPORT: &str = concat!(
    "this is a bug in reknit ",
    env!("CARGO_PKG_VERSION"),
    "; please report it with this message, the source file and the options"
);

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

fn select_kernels(
    module: &mut Module,
    file: &str,
    options: &Options,
    goal: Goal,
) -> Result<(), Stop> {
    if module.kernels.is_empty()
        && (matches!(goal, Goal::Spirv | Goal::Run) || options.entry.is_some())
    {
        let error = Diagnostic::error(None, format!("`{file}` has no kernel"));
        return Err(Some(
            error.help("an entry point is written `kernel name(data: &mut [f32]) { … }`"),
        ));
    }
    if let Some(entry) = &options.entry {
        let Some(kernel) = module.kernels.iter().find(|kernel| module.name(kernel) == entry) else {
            let error = Diagnostic::error(None, format!("`{file}` has no kernel `{entry}`"));
            return Err(Some(error.note(format!("it has {}", kernel_names(module)))));
        };
        module.kernels = vec![kernel.clone()];
    }
    Ok(())
}

/// Optimizes, unless the options say not to, and gives the remarks that they ask for.
fn optimize(module: &mut Module, options: &Options) -> Vec<Diagnostic> {
    let mut remarks = Vec::new();
    if options.optimize && !module.kernels.is_empty() {
        reknit_ir::optimize(module, options.remarks.then_some(&mut remarks));
    }
    let show = |Remark { span, message, notes }| {
        notes.into_iter().fold(Diagnostic::remark(span, message), Diagnostic::note)
    };
    remarks.into_iter().map(show).collect()
}

fn emit(module: &Module, sources: &Sources, options: &Options) -> Result<Vec<u32>, Diagnostic> {
    let Options { target, maximal_reconvergence, .. } = *options;
    let file = |span: Span| reknit_spirv::SourceFile {
        name: sources.name(span),
        text: sources.text(span),
        start: span.start,
    };
    let files: Vec<_> = sources.files().filter(|_| options.debug).map(file).collect();
    reknit_spirv::emit_with_sources(
        module,
        &reknit_spirv::Options { target, maximal_reconvergence },
        &files,
    )
    .map_err(|error| Diagnostic::error(error.span, error.message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_that_says_what_to_report() {
        let fixed = guarded(|_| panic!("out of 3")).unwrap_err();
        let formatted = guarded(|out| panic!("out of {}", out.words.len() + 3)).unwrap_err();
        for error in [fixed, formatted] {
            assert!(error.is_internal());
            assert_eq!(
                error.to_string(),
                format!("error: internal error: out of 3\n  help: {REPORT}")
            );
        }
    }
}
