//! Finds the files of a program: the root, those that it imports, those of its [modules], and the
//! text of each `-D`.
//!
//! The compiler does no I/O, so it asks a [`Loader`] for each file. Imports are followed depth first
//! and before any parsing, by looking for the token `import` with a string after it.

mod modules;

use std::io;
use std::path::{Component, Path};

use reknit_ir::Span;
use rustc_hash::FxHashMap;

use self::modules::ModuleFile;
use crate::lexer::{Lexer, Token, span};
use crate::{Diagnostic, Sources, unescape};

/// How long a chain of imports may be.
const DEEPEST: usize = 64;

/// Supplies the files that `import` and `mod` name. A closure from a file's name to its bytes is one.
pub trait Loader {
    /// The contents of the file with a name that [`Loader::resolve`] gave.
    ///
    /// # Errors
    /// Any; it is shown at the `import` or the `mod`. For `mod a;` both `a.rk` and `a/mod.rk` are
    /// asked for, and the one that is not there should give [`io::ErrorKind::NotFound`].
    fn load(&mut self, name: &str) -> io::Result<Vec<u8>>;

    /// The name of the file that `importer` means by `path`, as diagnostics will show it. By
    /// default the path starts from the importer's folder, and `.` and `..` are worked out.
    fn resolve(&mut self, importer: &str, path: &str) -> String {
        tidy(&Path::new(importer).with_file_name(path))
    }

    /// Something that all names of one file have in common, so that it is brought in once. By
    /// default it is the name, with `.` and `..` worked out.
    fn identify(&mut self, name: &str) -> String {
        tidy(Path::new(name))
    }
}

impl<F: FnMut(&str) -> io::Result<Vec<u8>>> Loader for F {
    fn load(&mut self, name: &str) -> io::Result<Vec<u8>> {
        self(name)
    }
}

/// A path without needless parts, and with `/` between the others on every system.
fn tidy(path: &Path) -> String {
    let mut parts = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    let path: std::path::PathBuf = parts.into_iter().collect();
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The files of one program, as spans of its [`Sources`].
#[derive(Clone, Debug, Default)]
pub struct Files {
    /// The one that imports the others.
    pub root: Span,
    /// Whether the program gets all of the library, and not only what it names. An editor offers all of it.
    pub has_whole_library: bool,
    /// Those that `import` names, in the order that they were reached.
    pub(crate) imported: Vec<Span>,
    /// Those that `mod` names, each after the file with that `mod`.
    pub(crate) modules: Vec<ModuleFile>,
    /// A small file for each `-D`.
    pub(crate) defines: Vec<Span>,
    /// The stretches of all the files, sorted by where they start.
    stretches: Vec<Stretch>,
}

/// A part of a file between two imports that bring something in.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    start: u32,
    /// Its place among all stretches, if each file stood where it is first imported.
    order: usize,
}

impl From<Span> for Files {
    fn from(root: Span) -> Self {
        Self { root, ..Self::default() }
    }
}

/// A file whose imports are being followed.
struct OpenFile {
    name: String,
    /// See [`Loader::identify`].
    identity: String,
    /// The strings of the imports that are still to be followed.
    imports: std::vec::IntoIter<Span>,
    /// The import that led here; `None` for the root.
    imported_at: Option<Span>,
}

/// How far the loading of a file has come.
#[derive(Clone, Copy)]
enum Progress {
    /// It is at this depth in the chain of open files, so to import it again closes a cycle.
    Open(usize),
    Done,
}

impl Files {
    /// Adds to `sources` all the files that the file `root` needs.
    ///
    /// # Errors
    /// The first file that cannot be loaded, or the first cycle.
    pub fn load(
        sources: &mut Sources,
        root: Span,
        loader: &mut dyn Loader,
    ) -> Result<Self, Box<Diagnostic>> {
        let mut files = Self::load_imports(sources, root, loader)?;
        files.load_modules(sources, loader)?;
        Ok(files)
    }

    /// The files other than the root, which a build must watch.
    pub fn dependencies(&self) -> impl Iterator<Item = Span> {
        self.imported.iter().copied().chain(self.modules.iter().map(|module| module.file))
    }

    fn load_imports(
        sources: &mut Sources,
        root: Span,
        loader: &mut dyn Loader,
    ) -> Result<Self, Box<Diagnostic>> {
        let mut files = Self::from(root);
        let imports = imports_of(sources, root).into_iter();
        if imports.len() == 0 {
            return Ok(files);
        }
        let name = sources.name(root).to_owned();
        let identity = loader.identify(&name);
        let mut progress = FxHashMap::from_iter([(identity.clone(), Progress::Open(0))]);
        let mut open = vec![OpenFile { name, identity, imports, imported_at: None }];
        files.begin_stretch(root.start);
        while let Some(importer) = open.last_mut() {
            let Some(import) = importer.imports.next() else {
                // The file that imported this one goes on after that import.
                if let Some(import) = importer.imported_at {
                    files.begin_stretch(import.end);
                }
                progress.insert(std::mem::take(&mut importer.identity), Progress::Done);
                open.pop();
                continue;
            };
            let path = unescape(sources.text(import), import)
                .map_err(|error| error.help("write `/` between folders"))?;
            let name = loader.resolve(&importer.name, &path);
            let identity = loader.identify(&name);
            match progress.get(&identity) {
                Some(Progress::Done) => continue,
                Some(&Progress::Open(depth)) => return Err(cycle(&open[depth..], import).into()),
                None if open.len() > DEEPEST => {
                    let message = format!("imports nest at most {DEEPEST} deep");
                    return Err(Diagnostic::error(import, message).into());
                }
                None => {}
            }
            let bytes = loader.load(&name).map_err(|cause| {
                Diagnostic::error(import, format!("cannot import `{name}`: {cause}"))
            })?;
            let file = sources.add(&name, &bytes).map_err(|error| error.at(import))?;
            files.imported.push(file);
            files.begin_stretch(file.start);
            progress.insert(identity.clone(), Progress::Open(open.len()));
            let imports = imports_of(sources, file).into_iter();
            open.push(OpenFile { name, identity, imports, imported_at: Some(import) });
        }
        files.stretches.sort_by_key(|stretch| stretch.start);
        Ok(files)
    }

    /// Gives a `const` another value, which is any constant expression, or an alias another type.
    ///
    /// # Errors
    /// If the text is too long.
    pub fn define(
        &mut self,
        sources: &mut Sources,
        name: &str,
        value: &str,
    ) -> Result<(), Box<Diagnostic>> {
        let mut tops = self.imported.iter().chain([&self.root]);
        let text = if tops.any(|&file| has_alias(sources, file, name)) {
            format!("type {name} = {value};")
        } else {
            format!("const {name}: _ = {value};")
        };
        self.defines.push(sources.add(&format!("<-D {name}>"), text.as_bytes())?);
        Ok(())
    }

    fn begin_stretch(&mut self, start: u32) {
        self.stretches.push(Stretch { start, order: self.stretches.len() });
    }

    /// A key that sorts places as if each file stood where it is first imported.
    pub(crate) fn source_order(&self, span: Span) -> (usize, u32) {
        let begun = self.stretches.partition_point(|stretch| stretch.start <= span.start);
        let order = self.stretches[..begun].last().map_or(0, |stretch| stretch.order);
        (order, span.start)
    }
}

/// The string of each `import` in a file, with its quotes. The parser reports malformed imports.
pub(crate) fn imports_of(sources: &Sources, file: Span) -> Vec<Span> {
    let mut imports = Vec::new();
    // Most files have none, and need not be lexed twice.
    if !sources.text(file).contains("import") {
        return imports;
    }
    let mut previous = None;
    for (start, token, end) in Lexer::new(sources, file, 0).map_while(Result::ok) {
        if previous == Some(Token::Import) && token == Token::Text {
            imports.push(span(start, end));
        }
        previous = Some(token);
    }
    imports
}

/// Whether a file has `type NAME` outside all braces.
fn has_alias(sources: &Sources, file: Span, name: &str) -> bool {
    let mut open_braces = 0;
    let mut previous = None;
    for (start, token, end) in Lexer::new(sources, file, 0).map_while(Result::ok) {
        match token {
            Token::OpenBrace => open_braces += 1,
            Token::CloseBrace => open_braces -= 1,
            _ => {}
        }
        if previous == Some(Token::Type)
            && open_braces == 0
            && sources.text(span(start, end)) == name
        {
            return true;
        }
        previous = Some(token);
    }
    false
}

/// The error for an import that leads back to the first of a chain of open files.
fn cycle(chain: &[OpenFile], import: Span) -> Diagnostic {
    let mut error = Diagnostic::error(import, format!("`{}` imports itself", chain[0].name))
        .label("this closes the cycle");
    for file in &chain[1..] {
        if let Some(step) = file.imported_at {
            error = error.also(step, format!("`{}` is imported here", file.name));
        }
    }
    error.help(
        "all items are visible in all files, so remove this import, or move what both need to a \
         third file",
    )
}
