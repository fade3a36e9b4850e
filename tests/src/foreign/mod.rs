//! Other compilers' SPIR-V, for the tests of `structurize` and for its benchmark.

mod graphs;
mod shaders;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

pub use graphs::{Kind, RandomGraph};
use reknit_ir::host::Scalar;
use reknit_ir::host::{Binding, Buffer, BufferKind, Dispatch, Interface, Layout};
use reknit_run::vulkan::Device;
pub use shaders::{Shader, assemble, shaders};
use spirv::Op;

/// The lanes in a workgroup of every kernel here.
pub const WORKGROUP: u32 = 32;

/// The instructions of a module.
pub fn instructions(module: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = &module[5..];
    std::iter::from_fn(move || rest.split_off(..*rest.first()? as usize >> 16))
}

/// Whether an instruction has this opcode.
pub fn is(inst: &[u32], op: Op) -> bool {
    inst[0] & 0xFFFF == op as u32
}

/// Whether an instruction is a merge instruction.
pub fn is_merge(inst: &[u32]) -> bool {
    is(inst, Op::SelectionMerge) || is(inst, Op::LoopMerge)
}

/// How many instructions have this opcode.
pub fn count(module: &[u32], op: Op) -> usize {
    instructions(module).filter(|inst| is(inst, op)).count()
}

/// The module with each instruction passed through `edit`, which may clear it.
pub fn edited(module: &[u32], mut edit: impl FnMut(&mut Vec<u32>)) -> Vec<u32> {
    let insts = instructions(module).flat_map(|inst| {
        let mut inst = inst.to_vec();
        edit(&mut inst);
        inst
    });
    module[..5].iter().copied().chain(insts).collect()
}

/// The module without the instructions for which `goes` holds.
pub fn without(module: &[u32], mut goes: impl FnMut(&[u32]) -> bool) -> Vec<u32> {
    edited(module, |inst| {
        if goes(inst) {
            inst.clear()
        }
    })
}

/// A module as it is stored in a file.
pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The reverse of [`bytes`].
pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Runs a program on this input, all of which it must read before it writes much.
pub fn pipe(program: impl AsRef<Path>, arguments: &[&str], input: &[u8]) -> Output {
    let mut command = Command::new(program.as_ref());
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

/// That of a `main` that has one buffer, with a word of it for each lane.
pub fn interface() -> Interface {
    let layout = Layout::array(Layout::Scalar(Scalar::U32), 4, None);
    let mut interface = Interface::new("main", [WORKGROUP, 1, 1]);
    interface.buffers.push(Buffer::new("data", Binding::new(0, 0, BufferKind::Write), layout));
    interface
}

/// Runs a module with that interface.
pub fn run(device: &Device, module: &[u32], data: &[u32]) -> Vec<u32> {
    let groups = [data.len() as u32 / WORKGROUP, 1, 1];
    let mut dispatch = Dispatch { groups, buffers: vec![bytes(data)], ..Dispatch::default() };
    device.run(module, &interface(), &mut dispatch).unwrap_or_else(|e| panic!("{e}"));
    words(&dispatch.buffers[0])
}
