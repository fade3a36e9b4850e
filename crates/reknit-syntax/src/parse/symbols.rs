//! Interns identifiers. As in Rust, two are the same if their Unicode normal forms (NFC) are.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::ast::{Arena, Symbol};

pub struct Interner<'a> {
    /// The text of each symbol, in normal form.
    pub symbols: PrimaryMap<Symbol, &'a str>,
    by_text: FxHashMap<&'a str, Symbol>,
    /// Holds the normal forms that the source does not have.
    arena: &'a Arena,
}

impl<'a> Interner<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        let mut interner =
            Self { symbols: PrimaryMap::new(), by_text: FxHashMap::default(), arena };
        let first = interner.intern("_");
        debug_assert_eq!(first, Symbol::UNDERSCORE);
        interner
    }

    /// The symbol for an identifier.
    pub fn intern(&mut self, mut text: &'a str) -> Symbol {
        if !text.is_ascii() && !is_nfc(text) {
            text = self.arena.alloc_str(&text.nfc().collect::<String>());
        }
        *self.by_text.entry(text).or_insert_with(|| self.symbols.push(text))
    }
}
