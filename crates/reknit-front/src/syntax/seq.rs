//! Lists while they are parsed. They grow in the arena, so they are `Copy` and need no drop.

use bumpalo::Bump;

/// The last item and those before it, if there are any.
#[derive(Clone, Copy)]
pub struct Seq<'a, T>(Option<&'a (Seq<'a, T>, T)>);

impl<T: Copy> Default for Seq<'_, T> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<'a, T: Copy> Seq<'a, T> {
    pub const EMPTY: Self = Self(None);

    pub fn then(self, item: T, arena: &'a Bump) -> Self {
        Self(Some(arena.alloc((self, item))))
    }

    /// The items in order, and then `last`.
    pub fn finish(self, last: Option<T>, arena: &'a Bump) -> &'a [T] {
        let links = || std::iter::successors(self.0, |link| link.0.0);
        let Some(filler) = last.or(self.0.map(|link| link.1)) else { return &[] };
        let count = links().count();
        let items = arena.alloc_slice_fill_copy(count + usize::from(last.is_some()), filler);
        for (item, link) in items[..count].iter_mut().rev().zip(links()) {
            *item = link.1;
        }
        items
    }
}
