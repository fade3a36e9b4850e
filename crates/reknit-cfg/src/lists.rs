//! Many short lists, such as each block's predecessors, stored end to end in one vector. This is
//! the compressed sparse row form, which needs no allocation for each list.

/// Lists that are numbered from 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lists<T> {
    /// Where each list begins, and then where the last one ends.
    pub starts: Vec<u32>,
    /// The items of one list after another.
    pub items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts items, each given with the number of its list, into `count` lists, keeping their
    /// order.
    pub fn group(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        // This is a counting sort. The sizes are counted two places to the right, so that the sums
        // leave each list's start one place to the right. There it serves as the list's cursor, and
        // ends up as the start of the next list.
        let mut starts = vec![0; count + 2];
        for (list, _) in pairs.clone() {
            starts[list + 2] += 1;
        }
        for list in 2..starts.len() {
            starts[list] += starts[list - 1];
        }
        let mut items = vec![T::default(); starts[count + 1] as usize];
        for (list, item) in pairs {
            items[starts[list + 1] as usize] = item;
            starts[list + 1] += 1;
        }
        Self { starts, items }
    }

    /// Whether every list is empty.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn get(&self, list: usize) -> &[T] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }
}
