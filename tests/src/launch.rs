//! One dispatch: its arguments, where it runs, and what it leaves in the buffers.

use reknit::Narrow;
use reknit_ir::host::{Dispatch, Interface};
use reknit_ir::{Kernel, Scalar};
use reknit_run::vulkan::Feature;
use reknit_run::{Fault, Settings};

use crate::number::{pack, unpack};
use crate::{
    Number, Program, device, is_for_webgpu, is_through_wgpu, run_compiled, run_on_device,
    through_command,
};

/// What runs a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    /// The interpreter, with subgroups of this size.
    Interpreter(u32),
    /// The Vulkan device.
    Device,
}

impl Runner {
    /// Whether it computes with this type. SwiftShader has only `bool` and the types of 32 bits.
    pub fn has(self, scalar: Scalar) -> bool {
        let needed = match scalar {
            Scalar::I64 | Scalar::U64 => Feature::Int64,
            Scalar::F16 => Feature::Float16,
            Scalar::F64 => Feature::Float64,
            _ => return true,
        };
        let is_beyond_target = is_for_webgpu() && scalar.width() == 64;
        self != Self::Device || device().info().has(needed) && !is_beyond_target
    }

    /// How it can hold bytes. SwiftShader and naga have no such type.
    pub fn narrow(self) -> Narrow {
        let lacks_bytes = || is_through_wgpu() || !device().info().has(Feature::StorageBuffer8);
        if self == Self::Device && lacks_bytes() { Narrow::Packed } else { Narrow::Native }
    }
}

/// A kernel with its arguments. Buffers and values are each given in the order of the source.
pub struct Launch<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    interface: Interface,
    dispatch: Dispatch,
    values: usize,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(program: &'a Program, kernel: &'a Kernel, groups: [u32; 3]) -> Self {
        let interface = program.module.interface(kernel);
        let push = vec![0; interface.push_size as usize];
        let dispatch = Dispatch { groups, buffers: Vec::new(), push, overrides: Vec::new() };
        Self { program, kernel, interface, dispatch, values: 0 }
    }

    /// Gives the next buffer.
    pub fn buffer<T: Number>(self, numbers: &[T]) -> Self {
        self.bits(T::SCALAR, &numbers.iter().map(|number| number.bits()).collect::<Vec<_>>())
    }

    /// Gives the next buffer, as the bits of scalars.
    pub fn bits(mut self, scalar: Scalar, bits: &[u64]) -> Self {
        self.dispatch.buffers.push(pack(scalar, bits));
        self
    }

    /// Gives the next image or sampler, as the bytes that a dispatch has for it.
    pub fn raw(mut self, bytes: &[u8]) -> Self {
        self.dispatch.buffers.push(bytes.to_vec());
        self
    }

    /// Gives the next buffer, as this many words of zeros.
    pub fn zeros(mut self, words: usize) -> Self {
        self.dispatch.buffers.push(vec![0; 4 * words]);
        self
    }

    /// Gives the next value parameter.
    pub fn value<T: Number>(mut self, number: T) -> Self {
        let offset = self.interface.values[self.values].offset as usize;
        let bytes = pack(T::SCALAR, &[number.bits()]);
        self.dispatch.push[offset..offset + bytes.len()].copy_from_slice(&bytes);
        self.values += 1;
        self
    }

    /// Runs it in the interpreter, which may find a fault.
    pub fn interpret(&self, settings: &Settings) -> Result<Output, Fault> {
        let mut dispatch = self.dispatch.clone();
        reknit_run::interpret(&self.program.module, self.kernel, &mut dispatch, settings)?;
        Ok(Output(dispatch.buffers))
    }

    /// Runs it, which must succeed.
    pub fn run(&self, runner: Runner) -> Output {
        assert_eq!(self.values, self.interface.values.len(), "some values are not given");
        if let Runner::Interpreter(subgroup_size) = runner {
            let result = self.interpret(&Settings { subgroup_size, ..Settings::default() });
            return result.unwrap_or_else(|f| panic!("{runner:?}: {}", self.program.explain(&f)));
        }
        let mut dispatch = self.dispatch.clone();
        if let Some(level) = through_command::chosen_level() {
            through_command::run(self.program, &level, &self.interface, &mut dispatch);
        } else if is_for_webgpu() {
            let compiled = self.program.for_webgpu(&self.interface.name);
            let kernel = &compiled.kernels[0];
            // The values have the layout of a uniform buffer there.
            dispatch.push = vec![0; kernel.values_size() as usize];
            for (from, to) in self.interface.values.iter().zip(&kernel.values) {
                let size = from.layout.size().unwrap() as usize;
                let bytes = &self.dispatch.push[from.offset as usize..][..size];
                dispatch.push[to.offset as usize..][..size].copy_from_slice(bytes);
            }
            run_compiled(&compiled, kernel, &mut dispatch)
                .unwrap_or_else(|error| panic!("{error}"));
        } else {
            let result = run_on_device(self.program.words(), &self.interface, &mut dispatch);
            result.unwrap_or_else(|error| panic!("{error}"));
        }
        Output(dispatch.buffers)
    }
}

/// All the buffers after a run.
#[derive(Debug)]
pub struct Output(Vec<Vec<u8>>);

impl Output {
    /// The numbers in a buffer.
    pub fn get<T: Number>(&self, buffer: usize) -> Vec<T> {
        self.bits(buffer, T::SCALAR).into_iter().map(T::with_bits).collect()
    }

    /// The bits of the scalars in a buffer.
    pub fn bits(&self, buffer: usize, scalar: Scalar) -> Vec<u64> {
        unpack(scalar, &self.0[buffer])
    }
}
