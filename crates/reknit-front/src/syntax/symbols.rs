//! Interned words. As in Rust, two names are the same if their normal forms (NFC) are.

use bumpalo::Bump;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::ast::Symbol;

#[derive(Default)]
pub struct Interner<'a> {
    pub symbols: PrimaryMap<Symbol, &'a str>,
    /// The names that fit a number, as most do. That is cheaper to hash and to compare.
    short: FxHashMap<u64, Symbol>,
    all: FxHashMap<&'a str, Symbol>,
}

impl<'a> Interner<'a> {
    #[inline]
    pub fn name(&mut self, text: &'a str, arena: &'a Bump) -> Symbol {
        if text.len() <= 8 {
            let key = text.bytes().fold(0, |key, byte| key << 8 | u64::from(byte));
            if let Some(&symbol) = self.short.get(&key) {
                return symbol;
            }
            let symbol = self.any(text, arena);
            self.short.insert(key, symbol);
            return symbol;
        }
        self.any(text, arena)
    }

    #[inline(never)]
    fn any(&mut self, mut text: &'a str, arena: &'a Bump) -> Symbol {
        if !text.is_ascii() && !is_nfc(text) {
            text = arena.alloc_str(&text.nfc().collect::<String>());
        }
        *self.all.entry(text).or_insert_with(|| self.symbols.push(text))
    }
}
