//! A compiled source file.

use std::sync::OnceLock;

use reknit_front::{Diagnostic, Format, Sources};
use reknit_ir::{Module, Span};
use reknit_run::Fault;

use crate::{Launch, validate};

/// A module, with the text that it came from.
pub struct Program {
    /// The IR, before structurization.
    pub module: Module,
    sources: Sources,
    file: Span,
    words: OnceLock<Vec<u32>>,
}

impl Program {
    /// Compiles source that must have no errors.
    pub fn new(source: &str) -> Self {
        let (mut program, mut diagnostics) = (Self::sequential(source), Vec::new());
        let module = &mut program.module;
        if module.functions.values().any(reknit_ir::Function::has_par) {
            reknit_front::lower_par(module, &mut diagnostics);
            reknit_ir::verify(module).unwrap_or_else(|error| panic!("{error}\n{module}"));
            diagnostics.extend(reknit_front::check_barriers(module));
        }
        let said = || program.sources.render(&diagnostics, Format::Human);
        assert!(!diagnostics.iter().any(Diagnostic::is_error), "{}", said());
        program
    }

    /// The same, but `par` loops stay as they are, for the interpreter to run in sequence.
    pub fn sequential(source: &str) -> Self {
        let (mut sources, mut diagnostics) = (Sources::default(), Vec::new());
        let file = sources.add("test.rk", source.as_bytes()).expect("the source is too long");
        let Some(module) = reknit_front::compile(&sources, file, &mut diagnostics) else {
            panic!("{}", sources.render(&diagnostics, Format::Human));
        };
        reknit_ir::verify(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
        Self { module, sources, file, words: OnceLock::new() }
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

    /// The optimized SPIR-V for the default target, which spirv-val has accepted.
    pub fn words(&self) -> &[u32] {
        self.words.get_or_init(|| {
            let mut module = self.module.clone();
            reknit_ir::optimize(&mut module, None);
            let words = reknit_spirv::emit(&module, &Default::default());
            let words = words.unwrap_or_else(|error| panic!("{}", error.message));
            validate(&words, "vulkan1.1");
            words
        })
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
