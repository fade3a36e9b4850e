//! Tables with an entry for each scalar of a buffer, and the check that they fit in memory.

use sysinfo::System;

/// How many entries are made at a time.
const PAGE: usize = 256;

/// A table whose entries are made a page at a time, on first use. A run pays only for what it touches.
#[derive(Default)]
pub struct Paged<T> {
    pages: Vec<Option<Box<[T; PAGE]>>>,
}

impl<T: Default> Paged<T> {
    /// An entry, if its page has been made.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        Some(&self.pages.get(index / PAGE)?.as_ref()?[index % PAGE])
    }

    #[inline]
    pub fn entry(&mut self, index: usize, room: &mut Room) -> &mut T {
        if index / PAGE >= self.pages.len() {
            self.grow(index / PAGE + 1);
        }
        &mut self.pages[index / PAGE].get_or_insert_with(|| Self::new_page(room))[index % PAGE]
    }

    #[cold]
    fn grow(&mut self, pages: usize) {
        self.pages.resize_with(pages, || None);
    }

    #[cold]
    fn new_page(room: &mut Room) -> Box<[T; PAGE]> {
        room.take(size_of::<[T; PAGE]>());
        Box::new(std::array::from_fn(|_| T::default()))
    }
}

/// Watches the memory that a run takes as it goes, so that it can stop with a fault before the system stops it.
#[derive(Default)]
pub struct Room {
    /// The bytes that have been taken since the last look.
    taken: usize,
    has_run_out: bool,
}

impl Room {
    /// How many bytes are taken between two looks at what is left.
    pub const BETWEEN_LOOKS: usize = 16 << 20;

    /// Notes that about this many bytes more are in use.
    #[inline]
    pub fn take(&mut self, bytes: usize) {
        self.taken += bytes;
        if self.taken >= Self::BETWEEN_LOOKS {
            self.taken = 0;
            self.has_run_out |= !has_room_for(0);
        }
    }

    pub fn has_run_out(&self) -> bool {
        self.has_run_out
    }
}

/// Whether this many bytes can be had, with some to spare.
#[cold]
pub fn has_room_for(bytes: usize) -> bool {
    let wanted = bytes.saturating_add(4 * Room::BETWEEN_LOOKS);
    // An allocation fails at a limit on the process. Whether there is memory behind it, only the system knows.
    let mut probe = Vec::<u8>::new();
    if probe.try_reserve_exact(wanted).is_err() {
        return false;
    }
    std::hint::black_box(probe);
    let mut system = System::new();
    system.refresh_memory();
    // A container's count of free memory leaves out the file cache, which it would give up.
    let in_container = system
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let free = system.available_memory().saturating_add(system.free_swap()).min(in_container);
    !sysinfo::IS_SUPPORTED_SYSTEM || wanted as u64 <= free
}
