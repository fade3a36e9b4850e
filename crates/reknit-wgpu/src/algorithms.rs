//! The host's side of the kernels in `std::device`: their scratch buffers and their steps.
//!
//! Each method takes an instance of its kernel, as the function that `include_kernels!` has made for it. The
//! function's type ties the buffers' types to the instance.

use bytemuck::Pod;

use crate::{Batch, Buffer, Call, Error, Result};

/// The elements that a workgroup takes at a time. Any number of workgroups gives the right result, so this only
/// keeps them from being idle.
const TILE: u32 = 4096;

/// Enough workgroups to fill a large GPU. Each adds up the totals of all before it, so more would cost more.
const MOST_GROUPS: u32 = 1024;

/// The bits of a key that one pass of the sort takes.
const DIGIT_BITS: u32 = 4;

/// How a buffer is shared out.
#[derive(Clone, Copy)]
struct Shares {
    len: u32,
    groups: u32,
}

impl Shares {
    fn of<T: Pod>(buffer: &Buffer<T>) -> Result<Self> {
        // The kernels round positions up to whole tiles, which must not wrap.
        match u32::try_from(buffer.len()) {
            Ok(len) if len <= 1 << 31 => {
                Ok(Self { len, groups: len.div_ceil(TILE).clamp(1, MOST_GROUPS) })
            }
            _ => Err(Error::new(format!("{} elements are more than 2³¹", buffer.len()))),
        }
    }

    fn dispatch(self) -> [u32; 3] {
        [self.groups, 1, 1]
    }
}

impl Batch<'_> {
    /// Combines all of `input` into `result`, with an instance of `std::device::reduce` such as
    /// [`sum_f32`](crate::kernels::sum_f32()). An empty buffer gives the operation's identity.
    pub fn reduce<T: Pod, R: Pod>(
        &mut self,
        kernel: impl Fn(&Buffer<T>, &mut Buffer<T>, &mut Buffer<R>, u32, u32) -> Call,
        input: &Buffer<T>,
        result: &mut Buffer<R>,
    ) -> Result<&mut Self> {
        let shares = Shares::of(input)?;
        let mut totals = self.gpu.zeros(shares.groups as usize)?;
        if input.is_empty() {
            let unread = self.gpu.zeros(1)?;
            return Ok(self.add(kernel(&unread, &mut totals, result, 0, 1).groups([1; 3])));
        }
        self.add(kernel(input, &mut totals, result, shares.len, 0).groups(shares.dispatch()));
        Ok(self.add(kernel(input, &mut totals, result, shares.groups, 1).groups([1; 3])))
    }

    /// Replaces each element by the result for those up to it, with an instance of `std::device::scan` such as
    /// [`running_sum_u32`](crate::kernels::running_sum_u32()).
    pub fn inclusive_scan<T: Pod>(
        &mut self,
        kernel: impl Fn(&mut Buffer<T>, &mut Buffer<T>, u32, u32) -> Call,
        data: &mut Buffer<T>,
    ) -> Result<&mut Self> {
        self.scan(kernel, data, 1)
    }

    /// The same for the elements before each. The first gets the operation's identity.
    pub fn exclusive_scan<T: Pod>(
        &mut self,
        kernel: impl Fn(&mut Buffer<T>, &mut Buffer<T>, u32, u32) -> Call,
        data: &mut Buffer<T>,
    ) -> Result<&mut Self> {
        self.scan(kernel, data, 2)
    }

    fn scan<T: Pod>(
        &mut self,
        kernel: impl Fn(&mut Buffer<T>, &mut Buffer<T>, u32, u32) -> Call,
        data: &mut Buffer<T>,
        last_step: u32,
    ) -> Result<&mut Self> {
        let shares = Shares::of(data)?;
        if !data.is_empty() {
            let mut totals = self.gpu.zeros(shares.groups as usize)?;
            for step in [0, last_step] {
                self.add(kernel(data, &mut totals, shares.len, step).groups(shares.dispatch()));
            }
        }
        Ok(self)
    }

    /// Copies the elements whose flags are not zero to the start of `output`, in order, and writes their `count`.
    /// The kernel is an instance of `std::device::compact`, such as [`compact_f32`](crate::kernels::compact_f32()).
    pub fn compact<T: Pod>(
        &mut self,
        kernel: impl Fn(
            &Buffer<T>,
            &Buffer<u32>,
            &mut Buffer<u32>,
            &mut Buffer<T>,
            &mut Buffer<u32>,
            u32,
            u32,
        ) -> Call,
        input: &Buffer<T>,
        flags: &Buffer<u32>,
        output: &mut Buffer<T>,
        count: &mut Buffer<u32>,
    ) -> Result<&mut Self> {
        let shares = Shares::of(input)?;
        check_len("flags", flags, "input", input)?;
        check_len("output", output, "input", input)?;
        let mut totals = self.gpu.zeros(shares.groups as usize)?;
        if input.is_empty() {
            let (input, flags, mut output) =
                (self.gpu.zeros(1)?, self.gpu.zeros(1)?, self.gpu.zeros(1)?);
            return Ok(self.add(
                kernel(&input, &flags, &mut totals, &mut output, count, 0, 1).groups([1; 3]),
            ));
        }
        for step in [0, 1] {
            self.add(
                kernel(input, flags, &mut totals, output, count, shares.len, step)
                    .groups(shares.dispatch()),
            );
        }
        Ok(self)
    }

    /// Sorts the keys, and moves each value with its key. Equal keys keep their order. The kernel is an instance of
    /// `std::device::sort`, such as [`sort_f32`](crate::kernels::sort_f32()), whose values are `u32`s.
    pub fn sort<K: Pod, V: Pod>(
        &mut self,
        kernel: impl Fn(
            &Buffer<K>,
            &Buffer<V>,
            &mut Buffer<K>,
            &mut Buffer<V>,
            &mut Buffer<u32>,
            u32,
            u32,
            u32,
        ) -> Call,
        keys: &mut Buffer<K>,
        values: &mut Buffer<V>,
    ) -> Result<&mut Self> {
        let shares = Shares::of(keys)?;
        check_len("values", values, "keys", keys)?;
        if keys.is_empty() {
            return Ok(self);
        }
        let mut counts = self.gpu.zeros((shares.groups as usize) << DIGIT_BITS)?;
        let (mut spare_keys, mut spare_values) =
            (self.gpu.zeros(keys.len())?, self.gpu.zeros(keys.len())?);
        let (mut from, mut to) = ((keys, values), (&mut spare_keys, &mut spare_values));
        // The number of passes is even, so the last one writes to the caller's buffers.
        for shift in (0..u32::BITS).step_by(DIGIT_BITS as usize) {
            for step in [0, 1] {
                let call = kernel(from.0, from.1, to.0, to.1, &mut counts, shares.len, shift, step);
                self.add(call.groups(shares.dispatch()));
            }
            (from, to) = (to, from);
        }
        Ok(self)
    }
}

fn check_len<A: Pod, B: Pod>(
    name: &str,
    buffer: &Buffer<A>,
    other_name: &str,
    other: &Buffer<B>,
) -> Result<()> {
    let (len, wanted) = (buffer.len(), other.len());
    if len != wanted {
        return Err(Error::new(format!(
            "`{name}` has {len} elements, but `{other_name}` has {wanted}"
        )));
    }
    Ok(())
}
