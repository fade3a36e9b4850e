//! Interns identifiers. As in Rust, two are the same if their Unicode normal forms (NFC) are.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::ast::{Arena, Symbol};

pub struct Interner<'a> {
    /// The text of each symbol, in normal form.
    pub symbols: PrimaryMap<Symbol, &'a str>,
    pub by_text: FxHashMap<&'a str, Symbol>,
    /// Holds the normal forms that the source does not have.
    arena: &'a Arena,
}

impl<'a> Interner<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        let mut interner =
            Self { symbols: PrimaryMap::new(), by_text: FxHashMap::default(), arena };
        for text in Symbol::FIXED {
            interner.intern(text);
        }
        interner
    }

    /// The symbol for a text that is not in the source.
    pub fn intern_copy(&mut self, text: &str) -> Symbol {
        self.intern(self.arena.alloc_str(text))
    }

    /// The symbol for an identifier.
    pub fn intern(&mut self, mut text: &'a str) -> Symbol {
        if !text.is_ascii() && !is_nfc(text) {
            text = self.arena.alloc_str(&text.nfc().collect::<String>());
        }
        *self.by_text.entry(text).or_insert_with(|| self.symbols.push(text))
    }
}
