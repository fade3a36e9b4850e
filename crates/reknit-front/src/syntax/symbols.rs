//! Interned words. As in Rust, two names are the same if their normal forms (NFC) are.

use bumpalo::Bump;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::ast::Symbol;

#[derive(Default)]
pub struct Interner<'a> {
    /// The text of each symbol.
    pub symbols: PrimaryMap<Symbol, &'a str>,
    names: FxHashMap<&'a str, Symbol>,
}

impl<'a> Interner<'a> {
    /// The symbol for a name. If the name is not in its normal form, that goes into `arena`.
    pub fn name(&mut self, mut text: &'a str, arena: &'a Bump) -> Symbol {
        if !text.is_ascii() && !is_nfc(text) {
            text = arena.alloc_str(&text.nfc().collect::<String>());
        }
        *self.names.entry(text).or_insert_with(|| self.symbols.push(text))
    }
}
