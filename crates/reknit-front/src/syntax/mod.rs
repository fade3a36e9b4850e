//! Text to syntax tree. The parser recovers at statements and items, so one run reports several
//! errors; a tree is given only if there are none.

mod actions;
pub mod ast;
mod errors;
mod lexer;
mod number;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/syntax/grammar.rs"
);

use reknit_ir::Span;

use crate::{Diagnostic, Sources};

/// How deep the tree may be. An `if` or a loop takes two levels, since it holds a block.
const MAX_NESTING: u16 = 2048;

fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(span, "this is nested too deeply")
        .note(format!("the limit is {MAX_NESTING} levels"))
        .help("give inner parts names with `let`, or move them to a function")
}

pub fn parse<'a>(
    sources: &'a Sources,
    file: Span,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<ast::Ast<'a>> {
    let mut ast = ast::Ast::default();
    let mut lexer = lexer::Lexer::new(sources.text(file), file.start, lexer::Interner::default());
    let mut actions = actions::Actions::new(sources, file, &mut ast);
    if let Err(error) = grammar::FileParser::new().parse(&mut actions, &mut lexer) {
        actions.report(error);
    }
    let is_whole = actions.errors.is_empty();
    diagnostics.append(&mut actions.errors);
    ast.symbols = lexer.inner.extras.symbols;
    is_whole.then_some(ast)
}
