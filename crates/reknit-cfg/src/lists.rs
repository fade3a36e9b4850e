//! One list for each index, all in one allocation.

#[derive(Clone, Debug, Default)]
pub(crate) struct Lists<T> {
    /// Where each list begins, and then where the last one ends.
    pub starts: Vec<u32>,
    pub items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts the items into `count` lists, keeping their order.
    pub fn group(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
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

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn get(&self, list: usize) -> &[T] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }
}
