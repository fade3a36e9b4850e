//! Specialization constants, and the sizes that are worked out from them.
//!
//! Code reads one with [`Op::Override`], which is no constant, so no pass can fold it.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::types::host_scalar::Scalar as HostScalar;
use crate::{Op, Prim, Scalar, Spec, Var, eval};

/// A specialization constant.
#[derive(Clone, Debug, PartialEq, Eq)]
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

    /// Its bits, when the overrides with some ids are set.
    pub fn value(&self, set: &[(u32, u64)]) -> u64 {
        let found = set.iter().rfind(|pair| pair.0 == self.id);
        found.map_or(self.default, |pair| pair.1 & self.scalar.mask())
    }
}

/// Where the value of a [`Spec`] comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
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
        use Prim::{Max, Min, Select};
        let allowed = |prim: Prim| {
            prim.group() == crate::Group::Operator || matches!(prim, Min | Max | Select)
        };
        op == Op::Convert || matches!(op, Op::Prim(prim) if allowed(prim))
    }
}

/// The overrides of a module, and what depends on them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    /// The type and the formula of each.
    pub specs: PrimaryMap<Spec, (Scalar, Formula)>,
    /// The shared variables that they size. Such a variable is a slice, perhaps of slices, and has
    /// a `u32` here for each level, outermost first.
    pub lengths: SecondaryMap<Var, Vec<Spec>>,
}

impl Overrides {
    /// The ones that the host can set, by id.
    pub fn given(&self) -> Vec<Override> {
        let given = self.specs.values().filter_map(|spec| match &spec.1 {
            Formula::Given(given) => Some(given.clone()),
            _ => None,
        });
        let mut given: Vec<_> = given.collect();
        given.sort_by_key(|given| given.id);
        given
    }

    /// The bits of each, when the host sets some by id and leaves the others at their defaults.
    pub fn evaluate(&self, set: &[(u32, u64)]) -> PrimaryMap<Spec, u64> {
        let mut bits = PrimaryMap::with_capacity(self.specs.len());
        for (scalar, formula) in self.specs.values() {
            bits.push(match formula {
                Formula::Given(given) => given.value(set),
                Formula::Literal(bits) => *bits,
                Formula::Apply(op, args) => {
                    let inputs: Vec<_> = args.iter().map(|&arg| [bits[arg], 0, 0, 0]).collect();
                    let first = self.specs[args[0]].0.into();
                    eval::pure(*op, first, (*scalar).into(), &inputs).map_or(0, |output| output[0])
                }
            });
        }
        bits
    }

    /// The size of a workgroup with as many lanes, all along x.
    pub fn in_one_row(&mut self, [x, y, z]: [Spec; 3]) -> [Spec; 3] {
        let one = (Scalar::U32, Formula::Literal(1));
        let lanes = [y, z].into_iter().fold(x, |lanes, size| match self.specs[size] == one {
            true => lanes,
            false => self
                .specs
                .push((Scalar::U32, Formula::Apply(Op::Prim(Prim::Mul), vec![lanes, size]))),
        });
        let one = self.specs.push(one);
        [lanes, one, one]
    }

    /// The bits of one, when the host sets none.
    pub fn by_default(&self, mut spec: Spec) -> u64 {
        self.extract(vec![&mut spec]).evaluate(&[])[spec]
    }

    /// Only the formulas that these are worked out from. Each is given its number among those.
    pub(crate) fn extract(&self, wanted: Vec<&mut Spec>) -> Self {
        let mut work: Vec<Spec> = wanted.iter().map(|spec| **spec).collect();
        let mut seen = FxHashSet::default();
        while let Some(spec) = work.pop() {
            if let (true, Formula::Apply(_, args)) = (seen.insert(spec), &self.specs[spec].1) {
                work.extend(args);
            }
        }
        work.extend(seen);
        work.sort_unstable();
        let rename = |spec: &mut Spec| *spec = Spec::new(work.partition_point(|s| s < spec));
        for spec in wanted {
            rename(spec);
        }
        let copy = |&spec: &Spec| {
            let mut copy = self.specs[spec].clone();
            if let Formula::Apply(_, args) = &mut copy.1 {
                for arg in args {
                    rename(arg);
                }
            }
            copy
        };
        Self { specs: work.iter().map(copy).collect(), lengths: SecondaryMap::new() }
    }

    /// The ids of the overrides that a value is worked out from, in order.
    pub(crate) fn inputs(&self, mut spec: Spec) -> Vec<u32> {
        self.extract(vec![&mut spec]).given().iter().map(|given| given.id).collect()
    }
}
