//! Text to syntax tree. One run reports several errors; a tree is given only if there are none.

mod actions;
pub mod ast;
mod defines;
mod errors;
pub mod files;
mod lexer;
mod mend;
mod number;
mod seq;
mod symbols;
pub mod text;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/syntax/grammar.rs"
);

use bumpalo::Bump;
use reknit_ir::Span;

use self::files::Files;
use crate::{Diagnostic, Sources};

/// How deep the tree may be. An `if` or a loop takes two levels, since it holds a block.
const MAX_NESTING: u16 = 2048;

/// No more syntax errors are looked for in a file that has this many.
const MOST_ERRORS: usize = 50;

fn span(start: usize, end: usize) -> Span {
    Span { start: start as u32, end: end as u32 }
}

#[cold]
fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(span, "this is nested too deeply")
        .note(format!("the limit is {MAX_NESTING} levels"))
        .help("give inner parts names with `let`, or move them to a function")
}

/// Parses all the files into one tree, whose lists are in `arena`.
pub fn parse<'a>(
    sources: &'a Sources,
    files: &Files,
    arena: &'a Bump,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<ast::Ast<'a>> {
    let (mut to, before) = (actions::Actions::new(sources, arena), diagnostics.len());
    let parse = |file: Span, to: &mut actions::Actions, diagnostics: &mut Vec<Diagnostic>| {
        if let Err(error) = to.parse(sources.text(file), file.start as usize) {
            mend::report_all(sources, file, error, &mut to.errors);
        }
        diagnostics.append(&mut to.errors);
    };
    for &file in [&files.root].into_iter().chain(&files.imported) {
        parse(file, &mut to, diagnostics);
    }
    let mut items: Vec<_> = std::mem::take(&mut to.ast.items).into();
    for &file in &files.defines {
        parse(file, &mut to, diagnostics);
        if diagnostics.len() == before {
            let parsed = std::mem::take(&mut to.ast.items);
            diagnostics.extend(defines::apply(sources, file, parsed, &mut items));
        }
    }
    if !files.imported.is_empty() {
        items.sort_by_cached_key(|item| files.rank(item.name.span));
    }
    let (items, symbols) = (items.into(), to.interner.symbols);
    (diagnostics.len() == before).then_some(ast::Ast { items, symbols, root: files.root, ..to.ast })
}

/// The string of each `import` in a file, with its quotes. The parser reports those that are wrong.
pub fn imports(sources: &Sources, file: Span) -> Vec<Span> {
    let (text, mut found, mut follows_import) = (sources.text(file), Vec::new(), false);
    if text.contains("import") {
        for (start, token, end) in
            lexer::Lexer::new(text, file.start as usize, 0).map_while(Result::ok)
        {
            found.extend(
                (follows_import && token == lexer::Token::Text).then_some(span(start, end)),
            );
            follows_import = token == lexer::Token::Import;
        }
    }
    found
}
