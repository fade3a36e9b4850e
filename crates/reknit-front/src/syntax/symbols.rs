//! Interned words. As in Rust, two names are the same if their normal forms (NFC) are.

use std::ops::Range;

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
    long: FxHashMap<&'a str, Symbol>,
}

impl<'a> Interner<'a> {
    /// The name in a range of `source`.
    #[inline]
    pub fn name(&mut self, source: &'a str, range: Range<usize>, arena: &'a Bump) -> Symbol {
        if let (Some(&bytes), len @ 1..=8) =
            (source.as_bytes()[range.start..].first_chunk(), range.len())
            && let Some(&symbol) =
                self.short.get(&(u64::from_le_bytes(bytes) & u64::MAX >> (64 - 8 * len)))
        {
            return symbol;
        }
        self.any(&source[range], arena)
    }

    #[inline(never)]
    fn any(&mut self, mut text: &'a str, arena: &'a Bump) -> Symbol {
        if !text.is_ascii() && !is_nfc(text) {
            text = arena.alloc_str(&text.nfc().collect::<String>());
        }
        let add = || self.symbols.push(text);
        if text.len() <= 8 {
            let key = text.bytes().rfold(0, |key, byte| key << 8 | u64::from(byte));
            *self.short.entry(key).or_insert_with(add)
        } else {
            *self.long.entry(text).or_insert_with(add)
        }
    }
}
