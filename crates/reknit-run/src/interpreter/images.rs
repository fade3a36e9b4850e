//! Runs the loads, stores and samples of images and textures. A texel is checked as one scalar of a buffer
//! is: it must be in range, and no access to it may race with another.

use reknit_ir::{Scalar, Var};

use super::code::Reg;
use super::machine::{Cursor, Machine, Outcome};
use super::races::AccessKind;
use super::registers::{LaneId, Registers};
use super::sampling;
use crate::image::{Sampler, Shape, show_size, texel};

/// The steps that a sample counts for.
const SAMPLE_STEPS: u64 = 64;

/// The operands of an access to a texel.
pub struct TexelPlace {
    pub var: Var,
    pub shape: Shape,
    /// The first of its coordinates.
    pub at: Reg,
    /// Its level, in a texture.
    pub level: Option<Reg>,
}

/// Puts a texel's numbers into the four registers from `dst` on.
fn deliver(regs: &mut Registers, id: LaneId, dst: Reg, shape: Shape, numbers: [f64; 4]) {
    let scalar = shape.format.row().encoding.scalar();
    for (reg, number) in (dst..).zip(numbers) {
        regs.set(
            reg,
            id,
            if scalar.is_float() { scalar.round(number) } else { scalar.wrap(number as i128) }
                .into(),
        );
    }
}

impl Machine<'_> {
    /// The bits of `count` registers, none of which may be poisoned. The others are zeros.
    fn operands<const N: usize>(
        &self,
        cursor: Cursor,
        regs: &Registers,
        first: Reg,
        count: u32,
    ) -> Outcome<[u64; N]> {
        let mut all = [0; N];
        for (bits, reg) in all.iter_mut().zip(first..first + count as usize) {
            let word = regs.get(reg, cursor.id);
            if let Some(poison) = word.poison {
                return Err(self.poisoned(cursor, poison, "an image"));
            }
            *bits = word.bits;
        }
        Ok(all)
    }

    /// Where a texel lies in its variable, if it is in range.
    fn texel_offset(&self, cursor: Cursor, regs: &Registers, place: &TexelPlace) -> Outcome<usize> {
        let (shape, count) = (place.shape, place.shape.dimension.coordinates());
        let at = self.operands::<3>(cursor, regs, place.at, count)?.map(|bits| bits as u32);
        let level = match place.level {
            Some(reg) => self.operands::<1>(cursor, regs, reg, 1)?[0] as u32,
            None => 0,
        };
        let name = &self.memory.module.vars[place.var].name;
        // A coordinate that was an `i32` is shown as one.
        let message = if level >= shape.levels {
            format!(
                "level {} is out of range for `{name}`, which has {}",
                level as i32, shape.levels
            )
        } else if at
            .into_iter()
            .zip(shape.level_size(level))
            .any(|(coordinate, len)| coordinate >= len)
        {
            let (at, size) =
                (at.map(|coordinate| coordinate as i32), show_size(shape.level_size(level)));
            format!(
                "texel {:?} is out of range for `{name}`, where the size is {size}",
                &at[..count as usize]
            )
        } else {
            return Ok(shape.offset(level, at));
        };
        Err(self.fault(cursor, format!("{message}, in {}", self.lane_name(cursor.lane))))
    }

    pub fn load_texel(
        &mut self,
        cursor: Cursor,
        regs: &mut Registers,
        place: &TexelPlace,
        dst: Reg,
    ) -> Outcome {
        let offset = self.texel_offset(cursor, regs, place)?;
        let storage = &self.memory.storage[place.var.as_u32() as usize];
        deliver(
            regs,
            cursor.id,
            dst,
            place.shape,
            texel::read(place.shape.format, &storage.bytes[offset..]),
        );
        if storage.writable {
            self.record_access(cursor, place.var, offset, AccessKind::Read, true)?;
        }
        Ok(())
    }

    pub fn store_texel(
        &mut self,
        cursor: Cursor,
        regs: &Registers,
        place: &TexelPlace,
        src: Reg,
    ) -> Outcome {
        let offset = self.texel_offset(cursor, regs, place)?;
        let numbers = self.operands::<4>(cursor, regs, src, 4)?;
        let storage = &mut self.memory.storage[place.var.as_u32() as usize];
        let bytes = &mut storage.bytes[offset..];
        let mut is_same = storage.has_same_value_races;
        for (channel, bits) in texel::channels(place.shape.format).zip(numbers) {
            let scalar = channel.encoding.scalar();
            let number =
                if scalar.is_float() { scalar.to_float(bits) } else { scalar.to_int(bits) as f64 };
            let code = channel.encode(number);
            is_same &= channel.read(bytes) == code;
            channel.write(bytes, code);
        }
        let kind = if is_same { AccessKind::Rewrite } else { AccessKind::Write };
        self.record_access(cursor, place.var, offset, kind, false)
    }

    /// Here the coordinates and the level of the place are `f32`s.
    pub fn sample(
        &mut self,
        cursor: Cursor,
        regs: &mut Registers,
        place: &TexelPlace,
        sampler: Sampler,
        dst: Reg,
    ) -> Outcome {
        self.steps += SAMPLE_STEPS;
        let float = |bits| Scalar::F32.to_float(bits);
        let at = self
            .operands::<3>(cursor, regs, place.at, place.shape.dimension.coordinates())?
            .map(float);
        let [level] =
            self.operands(cursor, regs, place.level.expect("a sample has a level"), 1)?.map(float);
        let bytes = &self.memory.storage[place.var.as_u32() as usize].bytes;
        deliver(
            regs,
            cursor.id,
            dst,
            place.shape,
            sampling::sample(place.shape, bytes, sampler, at, level),
        );
        Ok(())
    }
}
