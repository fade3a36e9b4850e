//! Interned words. As in Rust, two names are the same if their normal forms (NFC) are.

use bumpalo::Bump;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::ast::Symbol;

#[derive(Default)]
pub struct Interner<'a> {
    pub symbols: PrimaryMap<Symbol, &'a str>,
    /// By every spelling that has been seen.
    known: FxHashMap<&'a str, Symbol>,
}

impl<'a> Interner<'a> {
    #[inline]
    pub fn name(&mut self, text: &'a str, arena: &'a Bump) -> Symbol {
        self.known.get(text).copied().unwrap_or_else(|| self.add(text, arena))
    }

    #[inline(never)]
    fn add(&mut self, text: &'a str, arena: &'a Bump) -> Symbol {
        let symbol = if text.is_ascii() {
            self.symbols.push(text)
        } else {
            let normal = &*arena.alloc_str(&text.nfc().collect::<String>());
            *self.known.entry(normal).or_insert_with(|| self.symbols.push(normal))
        };
        self.known.insert(text, symbol);
        symbol
    }
}
