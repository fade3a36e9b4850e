//! Text to syntax tree. The parser recovers at statements and items, so one run reports several
//! errors; a tree is given only if there are none.

mod actions;
pub mod ast;
mod defines;
mod errors;
mod lexer;
mod number;
pub mod text;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/syntax/grammar.rs"
);

use reknit_ir::Span;

use crate::{Diagnostic, Files, Sources};

/// How deep the tree may be. An `if` or a loop takes two levels, since it holds a block.
const MAX_NESTING: u16 = 2048;

fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(span, "this is nested too deeply")
        .note(format!("the limit is {MAX_NESTING} levels"))
        .help("give inner parts names with `let`, or move them to a function")
}

/// Parses all the files into one tree.
pub fn parse<'a>(
    sources: &'a Sources,
    files: &Files,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<ast::Ast<'a>> {
    let mut ast = ast::Ast { root: files.root, ..Default::default() };
    let (mut interner, before) = (lexer::Interner::default(), diagnostics.len());
    let mut parse = |file: Span, ast: &mut ast::Ast<'a>, diagnostics: &mut Vec<Diagnostic>| {
        let mut lexer =
            lexer::Lexer::new(sources.text(file), file.start, std::mem::take(&mut interner));
        let mut actions = actions::Actions::new(sources, file, ast);
        if let Err(error) = grammar::FileParser::new().parse(&mut actions, &mut lexer) {
            actions.report(error);
        }
        diagnostics.append(&mut actions.errors);
        interner = lexer.inner.extras;
    };
    [&files.root]
        .into_iter()
        .chain(&files.imported)
        .for_each(|&file| parse(file, &mut ast, diagnostics));
    let mut items: Vec<_> = std::mem::take(&mut ast.items).into_iter().map(|each| each.1).collect();
    for &file in &files.defines {
        parse(file, &mut ast, diagnostics);
        if diagnostics.len() == before {
            diagnostics.extend(defines::apply(
                sources,
                file,
                std::mem::take(&mut ast.items),
                &mut items,
            ));
        }
    }
    if !files.imported.is_empty() {
        items.sort_by_cached_key(|item| files.rank(item.name.span));
    }
    (ast.items, ast.symbols) = (items.into_iter().collect(), interner.symbols);
    (diagnostics.len() == before).then_some(ast)
}

/// The string of each `import` in a file, with its quotes. The parser reports those that are wrong.
pub fn imports(sources: &Sources, file: Span) -> Vec<Span> {
    let (text, mut found, mut follows_import) = (sources.text(file), Vec::new(), false);
    if text.contains("import") {
        for (start, token, end) in
            lexer::Lexer::new(text, file.start, Default::default()).map_while(Result::ok)
        {
            found.extend(
                (follows_import && matches!(token, lexer::Token::Text(_)))
                    .then_some(Span { start, end }),
            );
            follows_import = token == lexer::Token::Import;
        }
    }
    found
}
