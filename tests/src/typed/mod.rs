//! Programs that use every type, operator, built-in and kind of memory, and seldom have an error.
//!
//! Each choice takes one byte, so that a fuzzer can steer the generator. Past the last byte every
//! choice is the simplest. Loops have fuel, and indices stay in range unless bounds are checked.

mod exact_floats;
mod expressions;
mod gpu_data;
mod items;
mod statements;
mod types;

use reknit::{Options, Target};
use reknit_ir::Scalar;

pub use exact_floats::LARGEST_EXACT;
use types::Ty;

/// A program with one kernel. Its parameter `zero` must be 0.
pub struct Typed {
    /// Its text.
    pub source: String,
    /// How to compile it.
    pub options: Options,
    /// Whether it has one result, since one lane runs it or its `par` loops fold integers.
    pub is_determined: bool,
    /// What it does with floats.
    pub floats: Floats,
}

/// The float code in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Floats {
    /// There is none.
    None,
    /// Only what has one result on every device, if each float in the input is a whole number of
    /// at most [`LARGEST_EXACT`].
    Exact,
    /// Every operation and value. A device rounds those in its own way.
    Any,
}

/// Who runs the kernel.
#[derive(Clone, Copy, PartialEq)]
enum Lanes {
    One,
    Many,
    Par,
}

/// Where a variable lives.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Constant,
    Local,
    /// A storage buffer or shared memory, where atomics work.
    Memory,
}

/// A variable, or a part of one.
#[derive(Clone)]
struct Place {
    text: String,
    ty: Ty,
    home: Home,
    is_mutable: bool,
}

struct Helper {
    /// Each with whether it is a reference.
    params: Vec<(Place, bool)>,
    result: Ty,
}

struct Generator<'a> {
    bytes: std::slice::Iter<'a, u8>,
    lanes: Lanes,
    numbers: &'static [Scalar],
    floats: Floats,
    checks_bounds: bool,
    /// Whether overrides size some local arrays, which naga does not read.
    has_overridden_arrays: bool,
    /// Whether the kernel, which is being written, has an image.
    has_image: bool,
    structs: Vec<Ty>,
    helpers: Vec<Helper>,
    scope: Vec<Place>,
    /// The result of the helper that is being written.
    result: Option<Ty>,
    /// How many loops stand around the statement, and how many of the innermost are `par`.
    loops: usize,
    pars: usize,
    /// How many targets `goto` has here.
    labels: usize,
    names: usize,
}

const NUMBERS: [Scalar; 11] = {
    use Scalar::*;
    [U32, I32, U64, I64, F32, F64, F16, U8, I8, U16, I16]
};

/// The types that every device has.
const WORDS: [Scalar; 3] = [Scalar::U32, Scalar::I32, Scalar::F32];

/// Those, and the integers that `--narrow packed` brings to every device.
const NARROW: [Scalar; 7] =
    [Scalar::U32, Scalar::U8, Scalar::I8, Scalar::U16, Scalar::I16, Scalar::I32, Scalar::F32];

impl Typed {
    /// The program that these choices give.
    pub fn new(bytes: &[u8]) -> Self {
        let sets =
            [&NUMBERS[..2], &NUMBERS[..4], &WORDS, &NUMBERS[..5], &NUMBERS[..7], &NARROW, &NUMBERS];
        Self::with_one_of(&sets, bytes)
    }

    /// The same, with one of these sets of types.
    fn with_one_of(sets: &[&'static [Scalar]], bytes: &[u8]) -> Self {
        let mut g = Generator {
            bytes: bytes.iter(),
            lanes: Lanes::One,
            numbers: &NUMBERS,
            floats: Floats::None,
            checks_bounds: false,
            has_overridden_arrays: false,
            has_image: false,
            structs: Vec::new(),
            helpers: Vec::new(),
            scope: Vec::new(),
            result: None,
            loops: 0,
            pars: 0,
            labels: 0,
            names: 0,
        };
        g.lanes = g.pick(&[Lanes::One, Lanes::One, Lanes::Many, Lanes::Par]);
        g.numbers = g.pick(sets);
        if g.numbers.contains(&Scalar::F32) {
            g.floats = g.pick(&[Floats::Exact, Floats::Any]);
        }
        g.checks_bounds = g.one_in(4);
        g.has_overridden_arrays = sets.contains(&&NUMBERS[..]) && g.one_in(4);
        let mut options = Options::default();
        options.target = g.pick(&[Target::Vulkan1_1, Target::Vulkan1_2, Target::Vulkan1_3]);
        (options.bounds_checks, options.debug) = (g.checks_bounds, g.one_in(4));
        let is_determined =
            g.lanes == Lanes::One || g.lanes == Lanes::Par && g.floats != Floats::Any;
        Self { source: g.program(), options, is_determined, floats: g.floats }
    }

    /// The program of a seed.
    pub fn seeded(seed: u64) -> Self {
        Self::new(&choices(seed))
    }

    /// A program of 8-bit, 16-bit and 32-bit types, which every device runs with `--narrow packed`.
    pub fn narrow(seed: u64) -> Self {
        let mut typed = Self::with_one_of(&[&NARROW[..3], &NARROW[..6], &NARROW], &choices(seed));
        (typed.options.target, typed.options.debug) = (Target::Vulkan1_1, false);
        typed
    }
}

fn choices(seed: u64) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..rng.usize(100..1000)).map(|_| rng.u8(..)).collect()
}

impl Generator<'_> {
    fn below(&mut self, end: usize) -> usize {
        self.bytes.next().map_or(0, |&byte| usize::from(byte) % end)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// One of the words of a text.
    fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&words.split(' ').collect::<Vec<_>>())
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn number(&mut self) -> Scalar {
        self.pick(self.numbers)
    }

    fn integer(&mut self) -> Scalar {
        self.number_where(Scalar::is_int)
    }

    fn number_where(&mut self, fits: impl Fn(Scalar) -> bool) -> Scalar {
        let fitting: Vec<Scalar> = self.numbers.iter().copied().filter(|&it| fits(it)).collect();
        self.pick(&fitting)
    }

    /// Whether values of this type must stay within what every device computes exactly.
    fn is_exact(&self, scalar: Scalar) -> bool {
        scalar.is_float() && self.floats == Floats::Exact
    }

    /// A type that is small, since a literal spells it out. One for the host holds no `bool`.
    fn ty(&mut self, for_host: bool) -> Ty {
        Some(self.any_ty(for_host, 3)).filter(|ty| ty.size() <= 24).unwrap_or(types::U32)
    }

    fn any_ty(&mut self, for_host: bool, depth: usize) -> Ty {
        let scalar = if !for_host && self.one_in(6) { Scalar::Bool } else { self.number() };
        let fits = |ty: &&Ty| !(for_host && ty.holds(&types::BOOL));
        let structs: Vec<Ty> = self.structs.iter().filter(fits).cloned().collect();
        match self.below(8) {
            4 | 5 => Ty::Numbers(scalar, 2 + self.below(3)),
            6 if depth > 0 => Ty::Array(self.any_ty(for_host, depth - 1).into(), 1 + self.below(3)),
            7 if !structs.is_empty() => self.pick(&structs),
            _ => Ty::Numbers(scalar, 1),
        }
    }

    /// Up to `most` texts, joined.
    fn some(&mut self, most: usize, mut one: impl FnMut(&mut Self) -> String) -> String {
        (0..self.below(most + 1)).map(|_| one(self)).collect()
    }
}
