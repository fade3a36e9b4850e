//! Converts between a texel's bytes, the *codes* of its channels, and the numbers that those stand for.
//!
//! In `Rgba8Unorm` the byte 51 is the code of the number 0.2. The rules are those of the chapter
//! "Fundamentals" of the Vulkan specification.

use reknit_ir::host::TexelFormat;
use reknit_ir::{Encoding, Scalar};

/// One channel of a format.
#[derive(Clone, Copy)]
pub(crate) struct Channel {
    pub encoding: Encoding,
    pub width: u32,
    /// How many bits of its texel lie below it.
    shift: u32,
}

/// The bytes of a texel.
pub(crate) fn size(format: TexelFormat) -> usize {
    format.row().bits.iter().sum::<u32>() as usize / 8
}

/// A format's channels, in the order red, green, blue and alpha.
pub(crate) fn channels(format: TexelFormat) -> impl ExactSizeIterator<Item = Channel> + Clone {
    let row = format.row();
    let is_blue_first = format.name().starts_with("Bgr");
    (0..row.bits.len()).map(move |index| {
        let position = if is_blue_first && index < 3 { 2 - index } else { index };
        Channel {
            encoding: row.encoding,
            width: row.bits[position],
            shift: row.bits[..position].iter().sum(),
        }
    })
}

/// The numbers of the texel at the start of `bytes`. A colour that the format lacks is 0, and alpha is 1.
pub(crate) fn read(format: TexelFormat, bytes: &[u8]) -> [f64; 4] {
    let mut numbers = [0.0, 0.0, 0.0, 1.0];
    for (number, channel) in numbers.iter_mut().zip(channels(format)) {
        *number = channel.decode(channel.read(bytes));
    }
    numbers
}

impl Channel {
    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    /// The bytes of a texel that it has bits in.
    fn bytes(self) -> std::ops::Range<usize> {
        self.shift as usize / 8..(self.shift + self.width).div_ceil(8) as usize
    }

    /// Its code in the texel at the start of `bytes`.
    pub fn read(self, bytes: &[u8]) -> u32 {
        let own = bytes[self.bytes()].iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte));
        (own >> (self.shift % 8)) as u32 & self.mask()
    }

    /// Gives it a code in the texel at the start of `bytes`.
    pub fn write(self, bytes: &mut [u8], code: u32) {
        let [mask, code] =
            [self.mask(), code].map(|bits| (u64::from(bits) << (self.shift % 8)).to_le_bytes());
        for (index, byte) in bytes[self.bytes()].iter_mut().enumerate() {
            *byte = *byte & !mask[index] | code[index];
        }
    }

    /// The least and the greatest code of an integer, as numbers.
    fn code_range(self) -> (f64, f64) {
        match self.encoding {
            Encoding::Snorm | Encoding::Sint => {
                (-f64::from(self.mask() / 2) - 1.0, f64::from(self.mask() / 2))
            }
            _ => (0.0, f64::from(self.mask())),
        }
    }

    /// The least and the greatest number that it can hold.
    pub fn range(self) -> (f64, f64) {
        match self.encoding {
            Encoding::Unorm => (0.0, 1.0),
            Encoding::Snorm => (-1.0, 1.0),
            Encoding::Uint | Encoding::Sint => self.code_range(),
            Encoding::Float if self.width < 16 => (0.0, f64::INFINITY),
            Encoding::Float => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }

    /// The integer that a code is, with a sign if the encoding has one.
    pub fn integer(self, code: u32) -> f64 {
        let (_, most) = self.code_range();
        if f64::from(code) > most {
            f64::from(code) - f64::from(self.mask()) - 1.0
        } else {
            code.into()
        }
    }

    /// The number that a code stands for.
    pub fn decode(self, code: u32) -> f64 {
        match (self.encoding, self.width) {
            (Encoding::Uint | Encoding::Sint, _) => self.integer(code),
            // The least signed code is a second one for -1.
            (Encoding::Unorm | Encoding::Snorm, _) => {
                (self.integer(code) / self.code_range().1).max(-1.0)
            }
            (Encoding::Float, 32) => Scalar::F32.to_float(code.into()),
            (Encoding::Float, 16) => Scalar::F16.to_float(code.into()),
            (Encoding::Float, width) => Scalar::F16.to_float(u64::from(code) << (15 - width)),
        }
    }

    /// The code of the number that it can hold which is nearest to one.
    pub fn encode(self, number: f64) -> u32 {
        let (least, most) = self.range();
        let number = number.clamp(least, most);
        let code = match (self.encoding, self.width) {
            (Encoding::Uint | Encoding::Sint, _) => number as i64 as u64,
            (Encoding::Unorm | Encoding::Snorm, _) => {
                (number * self.code_range().1).round_ties_even() as i64 as u64
            }
            (Encoding::Float, 32) => Scalar::F32.round(number),
            (Encoding::Float, 16) => Scalar::F16.round(number),
            // Vulkan lets these round either way.
            (Encoding::Float, width) => Scalar::F16.round(number) >> (15 - width),
        };
        code as u32 & self.mask()
    }
}
