//! Finds the file of each `mod name;`.
//!
//! As in Rust, that is `name.rk` or `name/mod.rk`, in the folder of the module around it. The folder
//! of the root file, of an imported one and of a `mod.rk` is the one that it is in. That of any other
//! file `a.rk`, and of a `mod a { … }`, is a folder `a` beside it.

use std::io::{self, ErrorKind};

use reknit_ir::Span;

use super::{Files, Loader};
use crate::lexer::{Lexer, Token, span};
use crate::{Diagnostic, Sources};

/// How many files may lie on the way to one. A symbolic link could make that way endless.
const DEEPEST: usize = 64;

/// How many files a program's modules may have. With links, their number could double at each step.
const MOST_FILES: usize = 10_000;

/// A `mod name;` with its file.
#[derive(Clone, Copy, Debug)]
pub struct ModuleFile {
    /// The name after `mod`.
    pub name: Span,
    pub file: Span,
}

/// A file whose `mod`s are yet to be followed.
struct Parent {
    file: Span,
    /// The way from the folder that it is in to the folder of its modules: nothing, or `a/`.
    folder: String,
    depth: usize,
}

/// A `mod name;`.
struct Declaration {
    name: Span,
    /// The names of the modules around it in its file and its own, with `/` between them.
    path: String,
}

impl Files {
    /// Loads the files of the modules that the root and the imported files declare, and so on.
    pub(super) fn load_modules(
        &mut self,
        sources: &mut Sources,
        loader: &mut dyn Loader,
    ) -> Result<(), Box<Diagnostic>> {
        let tops = self.imported.iter().copied().chain([self.root]);
        let mut work: Vec<_> =
            tops.map(|file| Parent { file, folder: String::new(), depth: 0 }).collect();
        while let Some(parent) = work.pop() {
            for Declaration { name, path } in declarations(sources, parent.file) {
                if parent.depth >= DEEPEST || self.modules.len() >= MOST_FILES {
                    let message =
                        format!("modules have at most {MOST_FILES} files, at most {DEEPEST} deep");
                    return Err(Diagnostic::error(name, message).into());
                }
                let importer = sources.name(parent.file);
                let stem = format!("{}{path}", parent.folder);
                let beside = loader.resolve(importer, &format!("{stem}.rk"));
                let inside = loader.resolve(importer, &format!("{stem}/mod.rk"));
                let (file_name, bytes) = load_either(loader, [&beside, &inside], name)?;
                let folder = if *file_name == beside {
                    format!("{}/", sources.text(name))
                } else {
                    "".into()
                };
                let file = sources.add(file_name, &bytes).map_err(|error| error.at(name))?;
                self.modules.push(ModuleFile { name, file });
                work.push(Parent { file, folder, depth: parent.depth + 1 });
            }
        }
        Ok(())
    }
}

/// The name and the contents of whichever of two files there is, for the module named at `at`.
fn load_either<'n>(
    loader: &mut dyn Loader,
    names: [&'n String; 2],
    at: Span,
) -> Result<(&'n String, Vec<u8>), Box<Diagnostic>> {
    let [first, second] = names;
    let is_missing =
        |cause: &io::Error| matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    let cannot_load = |name, cause| Diagnostic::error(at, format!("cannot load `{name}`: {cause}"));
    let error = match names.map(|name| loader.load(name)) {
        [Ok(_), Ok(_)] => Diagnostic::error(at, "this module has two files")
            .help(format!("remove `{first}` or `{second}`")),
        [Ok(bytes), Err(_)] => return Ok((first, bytes)),
        [Err(cause), _] if !is_missing(&cause) => cannot_load(first, cause),
        [_, Ok(bytes)] => return Ok((second, bytes)),
        [_, Err(cause)] if !is_missing(&cause) => cannot_load(second, cause),
        [_, Err(_)] => Diagnostic::error(at, "cannot find the file of this module")
            .help(format!("create `{first}` or `{second}`")),
    };
    Err(error.into())
}

/// Each `mod name;` in a file. The parser reports those that are malformed.
fn declarations(sources: &Sources, file: Span) -> Vec<Declaration> {
    let mut found = Vec::new();
    // Most files have none, and need not be lexed twice.
    if !sources.text(file).contains("mod") {
        return found;
    }
    // For each open brace, the name of its module, if it is a module's.
    let mut braces: Vec<Option<&str>> = Vec::new();
    let mut previous = None;
    let mut name_after_mod = None;
    for (start, token, end) in Lexer::new(sources, file, 0).map_while(Result::ok) {
        match (token, name_after_mod) {
            (Token::OpenBrace, name) => braces.push(name.map(|name| sources.text(name))),
            (Token::CloseBrace, _) => _ = braces.pop(),
            (Token::Semicolon, Some(name)) => {
                let mut path: Vec<&str> = braces.iter().copied().flatten().collect();
                path.push(sources.text(name));
                found.push(Declaration { name, path: path.join("/") });
            }
            _ => {}
        }
        let is_name = previous == Some(Token::Mod) && token == Token::Name;
        name_after_mod = is_name.then(|| span(start, end));
        previous = Some(token);
    }
    found
}
