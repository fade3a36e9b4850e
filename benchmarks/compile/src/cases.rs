//! The suite kernels that have GLSL twins, and seeded inputs for them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use fastrand::Rng;
use reknit_ir::Scalar;
use reknit_ir::host::Dispatch;
use reknit_run::vulkan::Device;
use reknit_spirv::TileShape;

use crate::programs::DATA;

pub struct Case {
    /// The stem of a file in shaders/, and of its twin in benchmarks/twins/.
    pub name: &'static str,
    pub entry: &'static str,
    /// The size of the input, for the table.
    pub size: &'static str,
    pub input: fn() -> Dispatch,
    /// The share of the output that a GPU's rounding may change, where the kernel branches on floats.
    pub rounding: f64,
}

const fn case(
    name: &'static str,
    entry: &'static str,
    size: &'static str,
    input: fn() -> Dispatch,
) -> Case {
    Case { name, entry, size, input, rounding: 0.0 }
}

pub const ALL: [Case; 13] = [
    case("matmul", "matmul", "256 × 256 × 256", matmul),
    case("matmul_blocked", "matmul_blocked", "256 × 256 × 256", || Dispatch {
        groups: [8, 8, 1],
        ..matmul()
    }),
    case("reduce_shared", "reduce_shared", "4M numbers", || reduce(&[0])),
    case("reduce_subgroup", "reduce_subgroup", "4M numbers", || reduce(&[0, 1 << 30, 0])),
    case("prefix_sum", "scan_blocks", "1M numbers", prefix_sum),
    case("nbody", "nbody", "4,096 bodies", nbody),
    Case {
        rounding: 0.002,
        ..case("mandelbrot", "mandelbrot", "1,024 × 1,024, 256 steps", mandelbrot)
    },
    Case { rounding: 0.002, ..case("bvh", "trace", "4,096 spheres, 64K rays", bvh) },
    case("blur", "blur", "1,024 × 1,024", blur),
    case("bitonic_sort", "bitonic_sort", "256K keys", bitonic_sort),
    case("binary_search", "binary_search", "512K queries in 1M", binary_search),
    case("quantized_matvec", "matvec_q4_0", "2,048 × 4,096", || quantized_matvec(16)),
    case("quantized_matvec", "matvec_q8_0", "2,048 × 4,096", || quantized_matvec(32)),
];

/// The case that only some devices can run. Its sources are those of [`tile_sources`].
pub const TILES: Case =
    case("matmul_tiles", "matmul_tiles", "256 × 256 × 256", || matmul_tiles(256));

/// The product with tiles and its twin, for a square shape that a device has. If it has none, this says so.
pub fn tile_sources(device: &Device) -> Result<Option<[String; 2]>> {
    let scalars = [Scalar::F16, Scalar::F16, Scalar::F32].map(Some);
    let is_offered = |&size: &u32| {
        device.info().tile_shapes.contains(&TileShape { sizes: [Some(size); 3], scalars })
    };
    let Some(size) = [16, 8].into_iter().find(is_offered) else {
        eprintln!(
            "left out: the product with tiles, since {} has no square ones",
            device.info().name
        );
        return Ok(None);
    };
    let sources = [read("../../examples/tiles/matmul.rk")?, read("../twins/matmul_tiles.comp")?];
    Ok(Some(sources.map(|source| source.replacen(" = 8;", &format!(" = {size};"), 1))))
}

fn read(path: &str) -> Result<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

impl Case {
    /// Its name in a table: that of the file, or of the kernel if the file has several cases.
    pub fn title(&self) -> &'static str {
        let has_others = ALL.iter().any(|case| case.name == self.name && case.entry != self.entry);
        if has_others { self.entry } else { self.name }
    }

    /// The kernel and its twin.
    pub fn sources(&self) -> Result<[String; 2]> {
        let name = self.name;
        Ok([read(&format!("../../shaders/{name}.rk"))?, read(&format!("../twins/{name}.comp"))?])
    }
}

pub fn dispatch(groups: [u32; 2], buffers: &[&[u32]], push: &[u32]) -> Dispatch {
    let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let buffers = buffers.iter().map(|words| bytes(words)).collect();
    Dispatch {
        groups: [groups[0], groups[1], 1],
        buffers,
        push: bytes(push),
        overrides: Vec::new(),
    }
}

fn integers(count: usize, below: u32) -> Vec<u32> {
    let mut rng = Rng::with_seed(count as u64);
    (0..count).map(|_| rng.u32(..below)).collect()
}

/// Floats from 0 to 1, as bits.
fn floats(count: usize, seed: u64) -> Vec<u32> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(|_| rng.f32().to_bits()).collect()
}

/// The input of a generated program.
pub fn generated() -> Dispatch {
    dispatch([4, 1], &[&integers(DATA, u32::MAX), &[0; 256], &[0; 256]], &[])
}

fn matmul() -> Dispatch {
    let n = 256 * 256;
    dispatch([32, 32], &[&floats(n, 1), &floats(n, 2), &vec![0; n]], &[256; 3])
}

pub fn matmul_tiles(side: u32) -> Dispatch {
    let count = (side * side) as usize;
    // Each word holds two `f16`s from 0.5 to 1.
    let halves: Vec<u32> =
        integers(count / 2, u32::MAX).iter().map(|bits| bits & 0x03FF_03FF | 0x3800_3800).collect();
    dispatch([side * side / 512, 1], &[&halves, &halves, &vec![0; count]], &[side; 3])
}

fn reduce(start: &[u32]) -> Dispatch {
    dispatch([4096, 1], &[&integers(1 << 22, 500), start], &[])
}

fn prefix_sum() -> Dispatch {
    dispatch([1 << 15, 1], &[&integers(1 << 20, 1000), &vec![0; 1 << 15]], &[])
}

fn nbody() -> Dispatch {
    let words = 4096 * 8;
    dispatch([256, 1], &[&floats(words, 1), &vec![0; words]], &[0.01, 0.01].map(f32::to_bits))
}

fn mandelbrot() -> Dispatch {
    let [x, y, spacing] = [-2.0, -1.5, 3.0 / 1024.0].map(f32::to_bits);
    dispatch([128, 128], &[&vec![0; 1 << 20]], &[x, y, spacing, 1024, 256])
}

fn blur() -> Dispatch {
    dispatch([128, 128], &[&floats(1 << 20, 1), &vec![0; 1 << 20]], &[1024, 1024])
}

fn bitonic_sort() -> Dispatch {
    dispatch([1 << 12, 1], &[&integers(1 << 18, u32::MAX)], &[])
}

fn binary_search() -> Dispatch {
    let table: Vec<_> = (0..1 << 20).map(|i| 2 * i).collect();
    dispatch([1 << 13, 1], &[&table, &integers(1 << 19, 1 << 21), &vec![0; 1 << 19]], &[])
}

/// Random blocks of 32 weights, each with an `f16` scale and this many bytes.
fn quantized_matvec(bytes: usize) -> Dispatch {
    let (rows, columns) = (2048, 4096);
    let mut input = dispatch([rows as u32, 1], &[&[], &floats(columns, 1), &vec![0; rows]], &[]);
    let mut rng = Rng::with_seed(2);
    for _ in 0..rows * columns / 32 {
        // The bits of an `f16` from 1/256 to 1/128.
        input.buffers[0].extend(rng.u16(0x1C00..0x2000).to_le_bytes());
        input.buffers[0].extend((0..bytes).map(|_| rng.u8(..)));
    }
    input
}

/// A cloud of spheres before the camera, in a tree that halves them down to four a leaf.
fn bvh() -> Dispatch {
    let (mut rng, radius) = (Rng::with_seed(1), 0.2);
    let mut between = |low: f32, high: f32| low + (high - low) * rng.f32();
    let mut spheres: Vec<_> = (0..4096)
        .map(|_| [between(-10.0, 10.0), between(-10.0, 10.0), between(20.0, 40.0), radius])
        .collect();

    let (mut ranges, mut nodes) = (vec![(0, spheres.len(), 0)], Vec::new());
    while let Some(&(start, count, axis)) = ranges.get(nodes.len() / 8) {
        let part = &mut spheres[start..start + count];
        part.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
        let corner = |pick: fn(f32, f32) -> f32, margin: f32| {
            [0, 1, 2].map(|k| (part.iter().map(|s| s[k]).fold(part[0][k], pick) + margin).to_bits())
        };
        let (first, held) = if count <= 4 { (start, count) } else { (ranges.len(), 0) };
        nodes.extend(corner(f32::min, -radius).into_iter().chain([first as u32]));
        nodes.extend(corner(f32::max, radius).into_iter().chain([held as u32]));
        if held == 0 {
            ranges.extend([start, start + count / 2].map(|at| (at, count / 2, (axis + 1) % 3)));
        }
    }

    let spheres: Vec<_> = spheres.as_flattened().iter().map(|x| x.to_bits()).collect();
    let slope = |pixel: u32| (pixel as f32 - 127.5) / 384.0;
    let ray = |i: u32| [slope(i % 256), slope(i / 256), 1.0, 0.0].map(f32::to_bits);
    let rays: Vec<_> = (0..1 << 16).flat_map(ray).collect();
    dispatch([1024, 1], &[&nodes, &spheres, &rays, &vec![0; 2 << 16]], &[])
}
