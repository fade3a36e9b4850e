//! What the compiler has to say about a program: the cause, the places, and the remedy.

use reknit_ir::Span;

/// How grave a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The program is refused.
    Error,
    /// The program compiles, but may not be what its author meant.
    Warning,
    /// Something that the compiler chose to do.
    Remark,
}

impl Severity {
    /// The word that a diagnostic starts with.
    pub fn name(self) -> &'static str {
        ["error", "warning", "remark"][self as usize]
    }
}

/// An error, a warning or a remark. [`Sources::render`](crate::Sources::render) shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub(crate) severity: Severity,
    /// The primary place, if it has one.
    pub(crate) span: Option<Span>,
    /// The cause, in one line.
    pub(crate) message: Box<str>,
    /// The text under the primary place.
    pub(crate) label: Box<str>,
    /// Further places, each with the text under it.
    pub(crate) others: Vec<(Span, String)>,
    pub(crate) notes: Vec<String>,
    pub(crate) helps: Vec<String>,
    fix: Option<Box<Fix>>,
}

/// A remedy that an editor can apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fix {
    /// Puts a text in the place of a span.
    Replace(Span, String),
    /// Removes the `mut` before the name at this span.
    DropMut(Span),
    /// Adds a `use` of this path to the diagnostic's file.
    Use(String),
}

impl Diagnostic {
    #[cold]
    #[inline(never)]
    fn new(severity: Severity, span: Option<Span>, message: String) -> Self {
        Self {
            severity,
            span,
            message: message.into(),
            label: Box::default(),
            others: Vec::new(),
            notes: Vec::new(),
            helps: Vec::new(),
            fix: None,
        }
    }

    /// An error at a span, or with `None` at no place.
    #[cold]
    pub fn error(span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, span.into(), message.into())
    }

    /// A warning.
    #[cold]
    pub fn warning(span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, span.into(), message.into())
    }

    /// A remark.
    pub fn remark(span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        Self::new(Severity::Remark, span.into(), message.into())
    }

    /// Sets the text under the primary span.
    #[must_use]
    #[inline(never)]
    pub fn label(mut self, text: impl Into<String>) -> Self {
        self.label = text.into().into();
        self
    }

    /// Moves the primary place.
    #[must_use]
    pub fn at(mut self, span: Span) -> Self {
        self.span = Some(span);
        self
    }

    /// Points at another place too, unless that is in the library, whose text is never shown.
    #[must_use]
    #[inline(never)]
    pub fn also(mut self, span: Span, text: impl Into<String>) -> Self {
        if !crate::library::is_in_library(span) {
            self.others.push((span, text.into()));
        }
        self
    }

    /// Adds a fact that explains it.
    #[must_use]
    #[inline(never)]
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    /// Adds a remedy.
    #[must_use]
    #[inline(never)]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.helps.push(text.into());
        self
    }

    /// Adds a remedy, if there is one.
    #[must_use]
    pub fn maybe_help(mut self, text: Option<impl Into<String>>) -> Self {
        self.helps.extend(text.map(Into::into));
        self
    }

    /// Says how an editor can apply its remedy.
    #[must_use]
    pub fn fix(mut self, fix: Fix) -> Self {
        self.fix = Some(Box::new(fix));
        self
    }

    /// That, if it has one.
    pub fn as_fix(&self) -> Option<&Fix> {
        self.fix.as_deref()
    }

    /// Its further places, each with its text.
    pub fn others(&self) -> &[(Span, String)] {
        &self.others
    }

    /// The message with the primary label, the notes and the remedies, each on a line.
    pub fn whole_message(&self) -> String {
        let mut lines = vec![self.message.to_string()];
        if !self.message.contains(&*self.label) {
            lines.push(self.label.to_string());
        }
        lines.extend(self.notes.iter().map(|note| format!("note: {note}")));
        lines.extend(self.helps.iter().map(|help| format!("help: {help}")));
        lines.join("\n")
    }

    /// Takes away its last remedy, and gives it.
    pub fn take_help(&mut self) -> Option<String> {
        self.helps.pop()
    }

    /// Makes a warning an error.
    pub fn deny(&mut self) {
        if self.severity == Severity::Warning {
            self.severity = Severity::Error;
            self.notes.push("warnings are errors here, because of `-Werror`".into());
        }
    }

    /// How grave it is.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Whether it is an error.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The primary span, if it has a place.
    pub fn span(&self) -> Option<Span> {
        self.span
    }

    /// The cause, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// All that it says: the message, the labels, the notes and the remedies.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let others = self.others.iter().map(|other| &other.1);
        let rest = others.chain(&self.notes).chain(&self.helps).map(String::as_str);
        [&*self.message, &*self.label].into_iter().chain(rest)
    }
}
