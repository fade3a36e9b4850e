//! Text to syntax tree. One run reports several errors, and gives a tree unless they have cost it
//! an item: see [`recovery`].

mod actions;
pub mod ast;
mod defines;
mod errors;
pub mod files;
mod lexer;
mod number;
mod recovery;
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
    let mut to = actions::Actions::new(sources, arena);
    for &file in [&files.root].into_iter().chain(&files.imported) {
        diagnostics.extend(to.parse(file));
    }
    let mut items: Vec<_> = std::mem::take(&mut to.ast.items).into();
    for &file in &files.defines {
        diagnostics.extend(to.parse(file));
        let parsed = std::mem::take(&mut to.ast.items);
        if !to.recovery.has_lost_items
            && let Some(error) = defines::apply(sources, file, parsed, &mut items)
        {
            diagnostics.push(error);
            return None;
        }
    }
    if to.recovery.has_lost_items {
        return None;
    }
    if !files.imported.is_empty() {
        items.sort_by_cached_key(|item| files.rank(item.name.span));
    }
    let (items, symbols) = (items.into(), to.interner.symbols);
    Some(ast::Ast { items, symbols, root: files.root, ..to.ast })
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
