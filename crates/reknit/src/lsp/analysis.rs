//! Runs the front end on a program, and lends a [`View`] of it to whoever has a question.

use std::cell::OnceCell;

use gen_lsp_types::{Location, Position, Range, Uri};
use reknit_ir::{Module, Span};
use reknit_lower::Lowering;
use reknit_sema::Program;
use reknit_sema::editor::{Mention, Subject};
use reknit_syntax::ast::{Expr, ExprId, ItemKind};
use reknit_syntax::{Diagnostic, Loader, Sources};

use super::text::Lines;
use super::workspace::{Edited, File, Workspace};
use crate::Options;
use crate::pipeline::Session;

/// Converts between a compilation's spans and the editor's places.
pub struct Places<'a> {
    pub sources: &'a Sources,
    workspace: &'a Workspace,
    files: Vec<Loaded<'a>>,
}

struct Loaded<'a> {
    file: File,
    span: Span,
    lines: OnceCell<Lines<'a>>,
}

/// Whether an offset is in a span, or at its end, where a cursor still touches it.
pub fn touches(span: Span, offset: u32) -> bool {
    (span.start..=span.end).contains(&offset)
}

impl<'a> Places<'a> {
    pub fn new(workspace: &'a Workspace, sources: &'a Sources) -> Self {
        let load =
            |span| Loaded { file: File::named(sources.name(span)), span, lines: OnceCell::new() };
        Self { sources, workspace, files: sources.files().map(load).collect() }
    }

    fn lines<'l>(&self, loaded: &'l Loaded<'a>) -> &'l Lines<'a> {
        loaded.lines.get_or_init(|| Lines::new(self.sources.text(loaded.span)))
    }

    /// The span of a file's whole text, if the program has the file.
    pub fn span_of(&self, file: &File) -> Option<Span> {
        Some(self.files.iter().find(|loaded| loaded.file == *file)?.span)
    }

    pub fn offset(&self, file: &File, position: Position) -> Option<u32> {
        let loaded = self.files.iter().find(|loaded| loaded.file == *file)?;
        Some(loaded.span.start + self.lines(loaded).offset(position) as u32)
    }

    /// The whole text of the file that a span is in, which may be one of the library.
    pub fn file_around(&self, span: Span) -> Option<Span> {
        let own = self.sources.files().find(|&file| touches(file, span.start));
        own.or_else(|| Some(reknit_syntax::library_file(span)?.1))
    }

    /// Where a span of the program's own files is.
    pub fn find(&self, span: Span) -> Option<(&File, Range)> {
        let loaded = self.files.iter().find(|loaded| touches(loaded.span, span.start))?;
        Some((&loaded.file, self.lines(loaded).range(within(loaded.span, span))))
    }

    pub fn range(&self, span: Span) -> Option<Range> {
        Some(self.find(span)?.1)
    }

    /// Where any span is.
    pub fn location(&self, span: Span) -> Option<Location> {
        if let Some((module, whole)) = reknit_syntax::library_file(span) {
            let text = self.sources.text(whole);
            let uri: Uri = self.workspace.library_uri(module, text)?;
            return Some(Location { uri, range: Lines::new(text).range(within(whole, span)) });
        }
        let (file, range) = self.find(span)?;
        Some(Location { uri: self.workspace.uri(file)?, range })
    }
}

/// A span as offsets from the start of its file.
fn within(file: Span, span: Span) -> std::ops::Range<usize> {
    (span.start - file.start) as usize..(span.end - file.start) as usize
}

/// A checked program, which may have errors.
pub struct View<'v, 'a> {
    pub places: Places<'v>,
    pub program: &'v Program<'a>,
    /// It has the values of the constants.
    pub lowering: &'v mut Lowering,
    /// Each name whose meaning is known, in the order of their spans.
    pub mentions: Vec<Mention>,
    /// Set this to find an expression's value in [`Analysis::module`].
    pub watched: Option<ExprId>,
}

impl<'a> View<'_, 'a> {
    pub fn text(&self, span: Span) -> &str {
        self.places.sources.text(span)
    }

    /// The name that an offset touches. Where a name is both a field and a variable, it is the variable.
    pub fn mention_at(&self, offset: u32) -> Option<Mention> {
        self.mentions.iter().rfind(|mention| touches(mention.span, offset)).copied()
    }

    /// The name that a position in a file touches.
    pub fn mention_in(&self, file: &File, position: Position) -> Option<Mention> {
        self.mention_at(self.places.offset(file, position)?)
    }

    /// The expressions that an offset touches, from the outermost to the innermost.
    pub fn exprs_at(&self, offset: u32) -> Vec<&'a Expr<'a>> {
        let mut next = None;
        // An item inside another comes before it.
        for item in self.program.ast.items.values().rev().filter(|item| touches(item.span, offset))
        {
            next = match item.kind {
                ItemKind::Function(function) => function.body,
                ItemKind::Const { value, .. } => value,
                ItemKind::Override { default, .. } => Some(default),
                _ => None,
            };
        }
        let mut found = Vec::new();
        while let Some(expr) = next.take().filter(|expr| touches(expr.span, offset)) {
            found.push(expr);
            expr.kind.for_each_child(|child| {
                if touches(child.span, offset) {
                    next = Some(child);
                }
            });
        }
        found
    }

    /// Where the thing is declared that has to keep one name with this one: the trait's member, for that of an
    /// `impl`, and else the thing itself.
    pub fn origin(&self, subject: Subject) -> Option<Span> {
        let in_trait = if let Subject::Item(item) = subject {
            self.program.member_of_trait(item)
        } else {
            None
        };
        self.program.declaration(in_trait.map_or(subject, Subject::Item))
    }
}

/// What is left of a run of the front end.
pub struct Analysis<T> {
    /// The answer to the question, unless the program did not load or the question has none.
    pub answer: Option<T>,
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    /// The IR, if there is no error.
    pub module: Option<Module>,
}

/// Which program to analyse, and how.
pub struct Query<'q> {
    workspace: &'q Workspace,
    root: File,
    edited: Edited,
    has_whole_library: bool,
}

impl<'q> Query<'q> {
    /// The program with this root.
    pub fn of_root(workspace: &'q Workspace, root: File) -> Self {
        Self { workspace, root, edited: Edited::new(), has_whole_library: false }
    }

    /// The program in which questions about a file are answered.
    pub fn around(workspace: &'q Workspace, file: &File) -> Self {
        Self::of_root(workspace, workspace.main_root_of(file))
    }

    /// With other texts for some files, and with all of the library, not only what the program names.
    pub fn supposing(self, edited: Edited) -> Self {
        Self { edited, has_whole_library: true, ..self }
    }

    pub fn ask<T: Send>(&self, question: impl FnMut(&mut View) -> Option<T> + Send) -> Option<T> {
        self.analyse(question).answer
    }

    pub fn analyse<T: Send>(
        &self,
        mut question: impl FnMut(&mut View) -> Option<T> + Send,
    ) -> Analysis<T> {
        let workspace = self.workspace;
        let options = Options::default();
        let mut session = Session::new(&options);
        let mut loader = workspace.loader(&self.edited);
        let name = workspace.name(&self.root);
        let mut answer = None;
        let mut module = None;
        if let Ok(bytes) = loader.load(name)
            && let Ok(mut files) = session.load(name, bytes, &mut loader)
        {
            files.has_whole_library = self.has_whole_library;
            let mut look = |sources: &Sources, program: &Program, lowering: &mut Lowering| {
                let mentions = program.notes.as_ref().map_or(Vec::new(), |notes| notes.mentions());
                let mut view = View {
                    places: Places::new(workspace, sources),
                    program,
                    lowering,
                    mentions,
                    watched: None,
                };
                answer = question(&mut view);
                view.watched
            };
            module = session.translate_and_look(&files, Some(&mut look)).ok();
        }
        Analysis { answer, sources: session.sources, diagnostics: session.diagnostics, module }
    }
}
