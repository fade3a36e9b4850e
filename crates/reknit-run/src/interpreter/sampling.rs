//! Samples a texture by the formulas of the Vulkan specification's chapter "Image Operations", with exact
//! weights. A device may have as few as four bits for a weight, and most have eight.

use reknit_ir::host::Dimension;

use crate::image::{AddressMode, Sampler, Shape, texel};

type Colour = [f64; 4];

/// For each face of a cube, the direction to its centre, and those in which its `x` and its `y` grow.
const FACES: [[[f64; 3]; 3]; 6] = [
    [[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, -1.0, 0.0]],
    [[-1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]],
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]],
    [[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]],
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, -1.0, 0.0]],
    [[0.0, 0.0, -1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]],
];

/// The colour at some coordinates, in a level that may lie between two.
pub fn sample(shape: Shape, bytes: &[u8], sampler: Sampler, at: [f64; 3], level: f64) -> Colour {
    let level = level.max(0.0).min(f64::from(shape.levels - 1));
    let in_level = |level: f64| Level { shape, bytes, sampler, number: level as u32 }.sample(at);
    if sampler.is_linear {
        blend(level, |level| in_level(level as f64))
    } else {
        // A tie goes to the lower level.
        in_level((level + 0.5).ceil() - 1.0)
    }
}

/// Interpolates between the colours at the whole numbers on both sides of `position`.
fn blend(position: f64, colour_at: impl Fn(i64) -> Colour) -> Colour {
    let (below, weight) = (position.floor() as i64, position - position.floor());
    let low = colour_at(below);
    if weight > 0.0 {
        let high = colour_at(below + 1);
        std::array::from_fn(|channel| low[channel] * (1.0 - weight) + high[channel] * weight)
    } else {
        low
    }
}

/// The face of a cube that a direction leads to, and the coordinates from 0 to 1 on it.
fn project(direction: [f64; 3]) -> (usize, [f64; 2]) {
    let along = |axis: [f64; 3]| (0..3).map(|index| axis[index] * direction[index]).sum::<f64>();
    // Of faces that tie, the last is taken, so z comes before y, and y before x.
    let face =
        (0..6).max_by(|&a, &b| along(FACES[a][0]).total_cmp(&along(FACES[b][0]))).unwrap_or(0);
    let [centre, right, down] = FACES[face];
    (face, [right, down].map(|axis| 0.5 * along(axis) / along(centre) + 0.5))
}

/// One level of a texture.
struct Level<'a> {
    shape: Shape,
    bytes: &'a [u8],
    sampler: Sampler,
    number: u32,
}

impl Level<'_> {
    fn sample(&self, [s, t, r]: [f64; 3]) -> Colour {
        let [width, height, depth] = self.shape.level_size(self.number);
        let row =
            |y: u32, z: u32| self.filter(s, width, |x| self.texel([self.wrap(x, width), y, z]));
        let layer = |z: u32| self.filter(t, height, |y| row(self.wrap(y, height), z));
        match self.shape.dimension {
            Dimension::D1 => row(0, 0),
            Dimension::D3 => self.filter(r, depth, |z| layer(self.wrap(z, depth))),
            Dimension::D2Array => layer((r.round_ties_even() as u32).min(depth - 1)),
            Dimension::Cube => {
                let (face, [s, t]) = project([s, t, r]);
                self.filter(t, height, |y| self.filter(s, width, |x| self.cube_texel(face, x, y)))
            }
            _ => layer(0),
        }
    }

    /// Filters along one axis of `len` texels, on which `coordinate` runs from 0 to 1.
    fn filter(&self, coordinate: f64, len: u32, colour_at: impl Fn(i64) -> Colour) -> Colour {
        let position = coordinate * f64::from(len);
        // A texel's colour is that at its centre.
        if self.sampler.is_linear {
            blend(position - 0.5, colour_at)
        } else {
            colour_at(position.floor() as i64)
        }
    }

    /// The texel that stands for one which may be beyond the edges of an axis.
    fn wrap(&self, index: i64, len: u32) -> u32 {
        let len = i64::from(len);
        let inside = match self.sampler.address {
            AddressMode::Clamp => index.clamp(0, len - 1),
            AddressMode::Repeat => index.rem_euclid(len),
            AddressMode::Mirror => {
                let in_pair = index.rem_euclid(2 * len);
                in_pair.min(2 * len - 1 - in_pair)
            }
        };
        inside as u32
    }

    fn texel(&self, at: [u32; 3]) -> Colour {
        texel::read(self.shape.format, &self.bytes[self.shape.offset(self.number, at)..])
    }

    /// A cube ignores the address mode. Beyond the edge of a face lies the next face.
    fn cube_texel(&self, face: usize, x: i64, y: i64) -> Colour {
        let len = i64::from(self.shape.level_size(self.number)[0]);
        let (near_x, near_y) = (x.clamp(0, len - 1), y.clamp(0, len - 1));
        if !self.sampler.is_linear || (x, y) == (near_x, near_y) {
            return self.texel([near_x as u32, near_y as u32, face as u32]);
        }
        // Only three texels meet at a corner, and their mean stands for the fourth.
        if x != near_x && y != near_y {
            let three = [(near_x, near_y), (x, near_y), (near_x, y)]
                .map(|(x, y)| self.cube_texel(face, x, y));
            return std::array::from_fn(|channel| {
                three.iter().map(|colour| colour[channel]).sum::<f64>() / 3.0
            });
        }
        // The direction to where the texel's centre would be leads to the right texel of the next face.
        let [centre, right, down] = FACES[face];
        let [across, below] = [x, y].map(|index| (2.0 * index as f64 + 1.0) / len as f64 - 1.0);
        let (next, at) = project(std::array::from_fn(|axis| {
            centre[axis] + across * right[axis] + below * down[axis]
        }));
        let [x, y] =
            at.map(|coordinate| ((coordinate * len as f64) as i64).clamp(0, len - 1) as u32);
        self.texel([x, y, next as u32])
    }
}
