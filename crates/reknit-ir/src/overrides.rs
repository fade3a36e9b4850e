//! Overrides, which are SPIR-V's specialization constants, and the sizes that depend on them.
//!
//! The host sets an override when it makes a pipeline, so a size such as `2 * N` is not known to
//! the compiler. It is kept as a list of formulas, each named by a [`Spec`]:
//!
//! ```text
//! o0 = N, from the host        o1 = 2        o2 = mul o1, o0
//! ```
//!
//! Code reads one with [`Op::Override`], which is no constant, so no pass can fold it.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::types::host_scalar::Scalar as HostScalar;
use crate::{Op, Prim, Scalar, Span, Spec, Var, eval};

/// A specialization constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Override {
    /// Its name.
    pub name: String,
    /// Its `constantID`.
    pub id: u32,
    /// Its type. The host gives a `bool` in four bytes.
    pub scalar: HostScalar,
    /// The bits that it has unless the host sets it.
    pub default: u64,
}

impl Override {
    /// An override with these parts.
    pub fn new(name: impl Into<String>, id: u32, scalar: HostScalar, default: u64) -> Self {
        Self { name: name.into(), id, scalar, default }
    }

    /// The bytes that the host gives it in.
    pub fn size(&self) -> u32 {
        if self.scalar == HostScalar::Bool { 4 } else { self.scalar.width() / 8 }
    }

    /// Its bits, given the id and the bits of each override that the host sets. If an id is given
    /// several times, the last counts.
    pub fn value(&self, set: &[(u32, u64)]) -> u64 {
        match set.iter().rfind(|&&(id, _)| id == self.id) {
            Some((_, bits)) => bits & self.scalar.mask(),
            None => self.default,
        }
    }
}

/// Where the value of a [`Spec`] comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    /// From the host.
    Given(Override),
    /// These bits.
    Literal(u64),
    /// An operation that [`Formula::allows`], on earlier ones.
    Apply(Op, Vec<Spec>),
}

impl Formula {
    /// Whether a formula may apply the operation to integers and `bool`.
    pub fn allows(op: Op) -> bool {
        match op {
            Op::Convert | Op::Prim(Prim::Min | Prim::Max | Prim::Select) => true,
            Op::Prim(prim) => prim.group() == crate::Group::Operator,
            _ => false,
        }
    }
}

/// The overrides of a module, and what depends on them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    /// The type and the formula of each.
    pub specs: PrimaryMap<Spec, (Scalar, Formula)>,
    /// The shared and local variables that they size. Such a variable is a slice, perhaps of slices, and has
    /// a `u32` here for each level, outermost first.
    pub lengths: SecondaryMap<Var, Vec<Spec>>,
    /// Where the source declares each that the host can set.
    pub spans: SecondaryMap<Spec, Span>,
}

impl Overrides {
    /// The type of a formula's value.
    pub(crate) fn scalar(&self, spec: Spec) -> Scalar {
        let (scalar, _) = self.specs[spec];
        scalar
    }

    /// The overrides that the host can set, sorted by id.
    pub fn given(&self) -> Vec<Override> {
        let mut all = Vec::new();
        for (_, formula) in self.specs.values() {
            if let Formula::Given(given) = formula {
                all.push(given.clone());
            }
        }
        all.sort_by_key(|given| given.id);
        all
    }

    /// The bits of each formula, when the host sets some overrides by id and leaves the others at
    /// their defaults.
    pub fn evaluate(&self, set: &[(u32, u64)]) -> PrimaryMap<Spec, u64> {
        let mut bits = PrimaryMap::with_capacity(self.specs.len());
        for (scalar, formula) in self.specs.values() {
            bits.push(match formula {
                Formula::Given(given) => given.value(set),
                Formula::Literal(bits) => *bits,
                Formula::Apply(op, args) => {
                    let inputs: Vec<_> = args.iter().map(|&arg| [bits[arg], 0, 0, 0]).collect();
                    let first = self.scalar(args[0]).into();
                    eval::pure(*op, first, (*scalar).into(), &inputs).map_or(0, |output| output[0])
                }
            });
        }
        bits
    }

    /// Adds the formulas for the size `[x * y * z, 1, 1]`: a workgroup with as many lanes, in one
    /// row.
    pub fn in_one_row(&mut self, [x, y, z]: [Spec; 3]) -> [Spec; 3] {
        let one = (Scalar::U32, Formula::Literal(1));
        let mut lanes = x;
        for size in [y, z] {
            if self.specs[size] != one {
                let product = Formula::Apply(Op::Prim(Prim::Mul), vec![lanes, size]);
                lanes = self.specs.push((Scalar::U32, product));
            }
        }
        let one = self.specs.push(one);
        [lanes, one, one]
    }

    /// The bits of one formula, when the host sets no override.
    pub fn by_default(&self, mut spec: Spec) -> u64 {
        let needed = self.extract(vec![&mut spec]);
        needed.evaluate(&[])[spec]
    }

    /// A copy with only the formulas that the `wanted` ones depend on, themselves included. Each
    /// handle in `wanted` is changed to name its formula in the copy.
    pub(crate) fn extract(&self, wanted: Vec<&mut Spec>) -> Self {
        let mut work: Vec<Spec> = wanted.iter().map(|spec| **spec).collect();
        let mut seen = FxHashSet::default();
        while let Some(spec) = work.pop() {
            if seen.insert(spec)
                && let (_, Formula::Apply(_, args)) = &self.specs[spec]
            {
                work.extend(args);
            }
        }

        // The formulas keep their order, so each still follows its arguments.
        let mut kept: Vec<Spec> = seen.into_iter().collect();
        kept.sort_unstable();
        let renumbered = |spec: Spec| Spec::new(kept.partition_point(|&other| other < spec));
        for spec in wanted {
            *spec = renumbered(*spec);
        }
        let mut specs = PrimaryMap::with_capacity(kept.len());
        for &spec in &kept {
            let (scalar, mut formula) = self.specs[spec].clone();
            if let Formula::Apply(_, args) = &mut formula {
                for arg in args {
                    *arg = renumbered(*arg);
                }
            }
            specs.push((scalar, formula));
        }
        Self { specs, ..Self::default() }
    }

    /// The ids of the overrides that a value is worked out from, in order.
    pub(crate) fn inputs(&self, mut spec: Spec) -> Vec<u32> {
        self.extract(vec![&mut spec]).given().iter().map(|given| given.id).collect()
    }
}
