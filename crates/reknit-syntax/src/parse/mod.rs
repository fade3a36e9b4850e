//! The parser: from the text of a program's files to one syntax tree.
//!
//! lalrpop generates it from `grammar.lalrpop`, whose rules make nodes through a [`Builder`]. After
//! a syntax error it goes on, so one run reports several, and there is always a tree.

mod builder;
mod defines;
mod depth;
mod errors;
mod items;
mod macros;
mod number;
mod recovery;
mod symbols;
#[cfg(test)]
mod tests;

/// What lalrpop makes of `grammar.lalrpop`. `cargo run -p parser-generator` makes it again.
#[allow(clippy::all)]
mod grammar {
    include!("../../generated/grammar.rs");
}

use reknit_ir::Span;

use self::builder::Builder;
use self::items::Bare;
use crate::ast::{Arena, Ast, Item, ItemKind, Name, Visibility};
use crate::files::imports_of;
use crate::lexer::{Lexer, has_move_closures};
use crate::{Diagnostic, Files, Sources, library};

/// Parses all the files into one tree, whose nodes are in `arena`, and adds the syntax errors to
/// `diagnostics`. The tree also gets the files of the library that the program needs.
pub fn parse<'a>(
    sources: &'a Sources,
    files: &Files,
    arena: &'a Arena,
    diagnostics: &mut Vec<Diagnostic>,
) -> Ast<'a> {
    let mut parser = Parser {
        builder: Builder::new(sources, arena),
        has_move_closures: has_move_closures(sources),
        token_count: 0,
        diagnostics,
    };
    // From the last, so that the file of a `mod` is ready when the parser meets that `mod`.
    for module in files.modules.iter().rev() {
        let members = parser.file(module.file);
        parser.refuse_imports(module.file);
        let members = parser.builder.list(&members);
        parser.builder.module_files.insert(module.name, members);
    }
    let mut items = parser.file(files.root);
    for &file in &files.imported {
        items.extend(parser.file(file));
    }
    parser.apply_defines(&files.defines, &mut items);
    if !files.imported.is_empty() {
        items.sort_by_cached_key(|item| files.source_order(item.name.span));
    }
    let library = parser.library(files.has_whole_library);
    let Builder { ast, interner, recovery, .. } = parser.builder;
    Ast {
        top_level: items,
        library,
        symbols: interner.symbols,
        symbols_by_text: interner.by_text,
        is_cut_short: recovery.has_given_up,
        imported: files.imported.clone(),
        ..ast
    }
}

struct Parser<'a, 'd> {
    builder: Builder<'a>,
    has_move_closures: bool,
    /// How many tokens the files so far have.
    token_count: u32,
    diagnostics: &'d mut Vec<Diagnostic>,
}

impl<'a> Parser<'a, '_> {
    /// The items of one file.
    fn file(&mut self, file: Span) -> Vec<&'a Item<'a>> {
        let builder = &mut self.builder;
        builder.file = file;
        let mut lexer = Lexer::new(builder.sources, file, self.token_count);
        lexer.allow_move_closures(self.has_move_closures);
        let parsed = grammar::FileParser::new().parse(builder, &mut lexer);
        let items = parsed.unwrap_or_else(|error| {
            builder.recovery.give_up(errors::explain(builder.sources, file, error));
            Vec::new()
        });
        self.token_count = lexer.count;
        if !library::is_in_library(file) {
            builder.ast.comments.extend(lexer.comments());
        }
        self.diagnostics.extend(builder.recovery.end_file());
        items
    }

    /// What an `import` brings in goes to the top level, which would surprise the reader of a module.
    fn refuse_imports(&mut self, module_file: Span) {
        for import in imports_of(self.builder.sources, module_file) {
            let error = Diagnostic::error(import, "`import` cannot stand in a module")
                .help("import the file from the root, and write `use crate::name;` here");
            self.diagnostics.push(error);
            self.builder.recovery.has_given_up = true;
        }
    }

    fn apply_defines(&mut self, defines: &[Span], items: &mut [&'a Item<'a>]) {
        for &file in defines {
            let parsed = self.file(file);
            // After an item was lost, there is no telling which one a `-D` means.
            if self.builder.recovery.has_lost_items {
                self.builder.recovery.has_given_up = true;
            } else if let Err(error) = defines::apply(&mut self.builder, file, &parsed, items) {
                self.diagnostics.push(*error);
                self.builder.recovery.has_given_up = true;
                return;
            }
        }
    }

    /// A module for each file of the library that the program may need.
    fn library(&mut self, is_whole: bool) -> Vec<&'a Item<'a>> {
        let mut modules = Vec::new();
        let names = &self.builder.interner.by_text;
        // The library's tokens do not count towards the program's limit.
        self.token_count = 0;
        for position in library::needed(|name| is_whole || names.contains_key(name)) {
            let span = library::span_of(position);
            let members = self.file(span);
            let symbol = self.builder.interner.intern(library::FILES[position].module);
            let module =
                Bare::new(Name { symbol, span }, ItemKind::Module(self.builder.list(&members)));
            modules.push(self.builder.item(&[], Visibility::Public, span, module));
        }
        modules
    }
}
