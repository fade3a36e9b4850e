//! A compiled source file.

use std::sync::OnceLock;

use reknit::pipeline::{Session, Stopped, no_imports};
use reknit::{Compiled, Narrow, Options, Target};
use reknit_ir::{Module, Span};
use reknit_run::Fault;
use reknit_syntax::{Diagnostic, Format, Sources};

use crate::{Launch, validate};

/// A module, with the text that it came from.
pub struct Program {
    /// The IR, before structurization.
    pub module: Module,
    sources: Sources,
    file: Span,
    optimize: bool,
    words: OnceLock<Vec<u32>>,
}

impl Program {
    /// Compiles source that must have no errors.
    pub fn new(source: &str) -> Self {
        Self::through(source, |session, module| {
            session.lower_par(module);
            session.check(module)
        })
    }

    /// The front end alone: `par` loops stay for the interpreter to run in sequence, and barriers are
    /// not checked.
    pub fn sequential(source: &str) -> Self {
        Self::through(source, |_, _| Ok(()))
    }

    /// Runs the front end, and then these further stages.
    fn through(
        source: &str,
        stages: impl FnOnce(&mut Session, &mut Module) -> Result<(), Stopped>,
    ) -> Self {
        let mut options = Options::default();
        options.interpreted = true;
        let mut session = Session::new(&options);
        let compile = || {
            let files = session.load("test.rk", source, &mut no_imports)?;
            let mut module = session.translate(&files)?;
            stages(&mut session, &mut module)?;
            Ok(module)
        };
        let module: Result<Module, Stopped> = compile();
        let Session { sources, diagnostics, .. } = session;
        let module =
            module.unwrap_or_else(|_| panic!("{}", sources.render(&diagnostics, Format::Human)));
        let file = sources.files().next().expect("the source has been loaded");
        Self { module, sources, file, optimize: true, words: OnceLock::new() }
            .with_narrow(Narrow::Native)
    }

    /// Chooses how numbers of 8 and 16 bits are held.
    pub fn with_narrow(mut self, narrow: Narrow) -> Self {
        reknit_passes::narrow::plan(&mut self.module, narrow);
        Self { words: OnceLock::new(), ..self }
    }

    /// Chooses whether a device gets optimized code, as it does by default.
    pub fn with_optimizer(self, optimize: bool) -> Self {
        Self { optimize, words: OnceLock::new(), ..self }
    }

    /// Compiles `shaders/NAME.rk`.
    pub fn shader(name: &str) -> Self {
        let path = format!("{}/../shaders/{name}.rk", env!("CARGO_MANIFEST_DIR"));
        Self::new(&std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}")))
    }

    /// The text that it came from.
    pub fn source(&self) -> &str {
        self.sources.text(self.file)
    }

    /// The SPIR-V for the default target, which spirv-val has accepted.
    pub fn words(&self) -> &[u32] {
        self.words.get_or_init(|| {
            let mut options = Options::default();
            options.optimize = self.optimize;
            let mut session = Session::new(&options);
            let words = session.optimize_and_emit(&mut self.module.clone()).unwrap_or_else(|_| {
                panic!("{}", self.sources.render(&session.diagnostics, Format::Human))
            });
            validate(&words, "vulkan1.1");
            words
        })
    }

    /// One kernel, compiled for WebGPU.
    pub(crate) fn for_webgpu(&self, kernel: &str) -> Compiled {
        let mut options = Options::default();
        (options.target, options.optimize, options.entry) =
            (Target::WebGpu, self.optimize, Some(kernel.into()));
        reknit::compile("test.rk", self.source(), &options)
            .unwrap_or_else(|error| panic!("{error}"))
    }

    /// Begins a dispatch of a kernel over these workgroups, given by dimension.
    pub fn launch(&self, kernel: &str, groups: &[usize]) -> Launch<'_> {
        let found = self.module.kernels.iter().find(|k| self.module.name(k) == kernel);
        let kernel = found.unwrap_or_else(|| panic!("there is no kernel `{kernel}`"));
        Launch::new(self, kernel, [0, 1, 2].map(|i| groups.get(i).map_or(1, |&n| n as u32)))
    }

    /// The line, from 1, on which a span starts.
    pub fn line(&self, span: Span) -> usize {
        self.sources.locate(span).line as usize
    }

    /// A fault of the interpreter, with its places.
    pub fn explain(&self, fault: &Fault) -> String {
        let mut diagnostics = vec![Diagnostic::error(fault.span, &fault.message)];
        diagnostics
            .extend(fault.related.iter().map(|(span, note)| Diagnostic::remark(*span, note)));
        self.sources.render(&diagnostics, Format::Short)
    }
}
