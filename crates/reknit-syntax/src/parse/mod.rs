//! The parser: from the text of a program's files to one syntax tree.
//!
//! lalrpop generates it from `grammar.lalrpop`, whose rules make nodes through a [`Builder`]. After
//! a syntax error it goes on, so one run reports several, and there is always a tree.

mod builder;
mod defines;
mod depth;
mod errors;
mod number;
mod recovery;
mod symbols;
#[cfg(test)]
mod tests;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/parse/grammar.rs"
);

use reknit_ir::Span;

use self::builder::Builder;
use crate::ast::{Arena, Ast, Item};
use crate::lexer::Lexer;
use crate::{Diagnostic, Files, Sources};

/// Parses all the files into one tree, whose nodes are in `arena`, and adds the syntax errors to
/// `diagnostics`.
pub fn parse<'a>(
    sources: &'a Sources,
    files: &Files,
    arena: &'a Arena,
    diagnostics: &mut Vec<Diagnostic>,
) -> Ast<'a> {
    let mut builder = Builder::new(sources, arena);
    let mut items = parse_file(&mut builder, files.root, diagnostics);
    for &file in &files.imported {
        items.extend(parse_file(&mut builder, file, diagnostics));
    }
    for &file in &files.defines {
        let parsed = parse_file(&mut builder, file, diagnostics);
        // After an item was lost, there is no telling which constant a `-D` means.
        if builder.recovery.has_lost_items {
            builder.recovery.has_given_up = true;
        } else if let Err(error) = defines::apply(&mut builder, file, &parsed, &mut items) {
            diagnostics.push(*error);
            builder.recovery.has_given_up = true;
            break;
        }
    }
    if !files.imported.is_empty() {
        items.sort_by_cached_key(|item| files.source_order(item.name.span));
    }
    Ast {
        top_level: items,
        symbols: builder.interner.symbols,
        is_cut_short: builder.recovery.has_given_up,
        root: files.root,
        ..builder.ast
    }
}

/// The items of one file.
fn parse_file<'a>(
    builder: &mut Builder<'a>,
    file: Span,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<&'a Item<'a>> {
    builder.file = file;
    let mut lexer = Lexer::new(builder.sources, file, builder.token_count);
    if let Err(error) = grammar::FileParser::new().parse(builder, &mut lexer) {
        builder.recovery.give_up(errors::explain(builder.sources, file, error));
    }
    builder.token_count = lexer.count;
    builder.ast.comments.extend(lexer.comments());
    diagnostics.extend(builder.recovery.end_file());
    std::mem::take(&mut builder.ast.top_level)
}
