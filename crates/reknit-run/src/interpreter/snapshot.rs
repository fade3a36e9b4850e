//! Lets a dispatch be run more than once, though each run changes its buffers in place.

use reknit_ir::host::Dispatch;
use reknit_ir::{Kernel, Module};

use super::Fault;
use super::table::{Room, has_room_for};

/// What the buffers of a dispatch held. It has `None` for those that the kernel cannot write.
pub struct Snapshot(Vec<Option<Vec<u8>>>);

impl Snapshot {
    pub fn new(module: &Module, kernel: &Kernel, dispatch: &Dispatch) -> Result<Self, Fault> {
        let mut copies = Vec::new();
        for (&var, bytes) in kernel.buffers.iter().zip(&dispatch.buffers) {
            let is_writable = module.vars[var].is_writable_buffer();
            if is_writable && bytes.len() >= Room::BETWEEN_LOOKS && !has_room_for(bytes.len()) {
                return Err(Fault::out_of_memory());
            }
            copies.push(is_writable.then(|| bytes.clone()));
        }
        Ok(Self(copies))
    }

    pub fn restore(&self, dispatch: &mut Dispatch) {
        for (copy, bytes) in self.0.iter().zip(&mut dispatch.buffers) {
            if let Some(copy) = copy {
                bytes.clone_from(copy);
            }
        }
    }
}
