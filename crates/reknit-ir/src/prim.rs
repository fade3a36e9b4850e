//! The one table of operators and built-in functions. The type checker, the verifier, the text
//! form, the interpreter and the emitter all follow it, and a test holds the docs to it.
//!
//! Each group of the table is also an enum of its own, such as [`Maths`], which [`Prim::family`]
//! gives. Code that must know every operation matches on those with no wildcard arm, so after a row
//! is added here, the Rust compiler lists what else has to be written.

use crate::{Class, Scalar, Type};

/// The type of an argument or result, in terms of the operation's scalar or vector type `T`,
/// which is that of its first argument. If that is a `Spread`, then in source the widest argument gives `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// `T`.
    Same,
    /// `T`. In source it may be a single component, which is repeated.
    Spread,
    /// `T`. In source it may have any integer type.
    Amount,
    /// One component of `T`.
    Component,
    /// As many components as `T`, of this type.
    Each(Scalar),
    /// As many components as `T`, of the unsigned type that holds their bits.
    Unsigned,
    /// This type, whatever `T` is.
    Fixed(Type),
    /// A constant `u32`, the size of a cluster. In source it is a generic argument.
    ClusterSize,
}

impl Operand {
    /// The type that this stands for when `T` is `t`.
    pub fn at(self, t: Type) -> Type {
        match self {
            Self::Same | Self::Spread | Self::Amount => t,
            Self::Component => t.component(),
            Self::Each(scalar) => t.with(scalar),
            Self::Unsigned => t.scalar().map_or(t, |scalar| t.with(scalar.unsigned())),
            Self::Fixed(ty) => ty,
            Self::ClusterSize => Type::U32,
        }
    }
}

/// What an operation's result depends on, and how source reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// A function of its arguments, written as an operator.
    Operator,
    /// A function of its arguments, called by name.
    Maths,
    /// The lane's place in the dispatch.
    Position,
    /// Orders memory.
    Fence,
    /// Waits for other lanes, and orders memory. It is convergent.
    Barrier,
    /// A function of the arguments of all the lanes that run it together. It is convergent.
    Subgroup,
}

/// A row of the table.
#[derive(Debug)]
pub struct Signature {
    /// The name in source and in the text form.
    pub name: &'static str,
    /// What kind of operation it is.
    pub group: Group,
    /// The scalars that `T` may be made of.
    pub class: Class,
    /// The least and the greatest number of components that `T` may have.
    pub components: (u32, u32),
    /// The arguments.
    pub params: &'static [Operand],
    /// The result.
    pub result: Operand,
}

impl Signature {
    /// Whether `T` may be this type.
    pub fn accepts(&self, t: Type) -> bool {
        let (least, most) = self.components;
        t.scalar().is_some_and(|scalar| self.class.contains(scalar))
            && (least..=most).contains(&t.components())
    }
}

// Short names for the operands, for the table below.
const T: Operand = Operand::Same;
const SPREAD: Operand = Operand::Spread;
const AMOUNT: Operand = Operand::Amount;
const ONE: Operand = Operand::Component;
const BITS: Operand = Operand::Unsigned;
const BOOLS: Operand = Operand::Each(Scalar::Bool);
const COUNTS: Operand = Operand::Each(Scalar::U32);
const UNIT: Operand = Operand::Fixed(Type::UNIT);
const BOOL: Operand = Operand::Fixed(Type::BOOL);
const U32: Operand = Operand::Fixed(Type::U32);
const CLUSTER: Operand = Operand::ClusterSize;
const PAIR: Operand = Operand::Fixed(Type::of(Scalar::F32, 2));
const VEC3: Operand = Operand::Fixed(Type::of(Scalar::U32, 3));
const VEC4: Operand = Operand::Fixed(Type::of(Scalar::U32, 4));

/// Turns `(A, B)` into `[A, B]`. It lets `prims!` take a row's parameters as one token tree, which
/// it can repeat for each operation of the row.
macro_rules! list {
    ($($item:ident),*) => { [$($item),*] };
}

/// Defines [`Prim`], [`Family`] and an enum for each [`Group`] from the table. The row
///
/// ```text
/// NUMBER 2..=4 (T, T) -> ONE: Dot "dot";
/// ```
///
/// says that `Prim::Dot` is named `dot`, and that its `T` has two to four components of a scalar in
/// [`Class::NUMBER`]. It takes two `T`s, and gives one component. A row may list several
/// operations.
macro_rules! prims {
    ($($group:ident { $(
        $class:ident $least:literal..=$most:literal $params:tt -> $result:ident:
        $($prim:ident $name:literal),+;
    )+ })+) => {
        /// An operator or built-in function on scalars and vectors.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum Prim { $($($($prim,)+)+)+ }

        $(
            #[doc = concat!("The operations of [`Group::", stringify!($group), "`].")]
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            #[allow(missing_docs)]
            pub enum $group { $($($prim,)+)+ }
        )+

        /// An operation, sorted by its group.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs)]
        pub enum Family { $($group($group),)+ }

        impl Prim {
            /// The operation, as a member of its group.
            #[inline]
            pub fn family(self) -> Family {
                match self { $($($(Self::$prim => Family::$group($group::$prim),)+)+)+ }
            }

            /// Every operation.
            pub const ALL: &[Self] = &[$($($(Self::$prim,)+)+)+];

            /// The operation with this name.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($($($name => Some(Self::$prim),)+)+)+
                    _ => None,
                }
            }

            /// What kind of operation it is.
            #[inline]
            pub fn group(self) -> Group {
                match self { $($($(Self::$prim)|+)|+ => Group::$group,)+ }
            }

            /// The operation's row of the table.
            #[inline]
            pub fn signature(self) -> &'static Signature {
                static TABLE: [Signature; Prim::ALL.len()] = [$($($(Signature {
                    name: $name,
                    group: Group::$group,
                    class: Class::$class,
                    components: ($least, $most),
                    params: &list!$params,
                    result: $result,
                },)+)+)+];
                &TABLE[self as usize]
            }
        }
    };
}

prims! {
    Operator {
        NUMBER 1..=4 (T, T) -> T: Add "add", Sub "sub", Mul "mul", Div "div", Rem "rem";
        FLOAT 2..=4 (T, ONE) -> T: Scale "scale";
        NUMBER 1..=4 (T) -> T: Neg "neg";
        BITS 1..=4 (T, T) -> T: And "and", Or "or", Xor "xor";
        BITS 1..=4 (T) -> T: Not "not";
        INT 1..=4 (T, AMOUNT) -> T: Shl "shl", Shr "shr";
        ANY 1..=4 (T, T) -> BOOLS: Eq "eq", Ne "ne";
        NUMBER 1..=4 (T, T) -> BOOLS: Lt "lt", Le "le", Gt "gt", Ge "ge";
    }
    Maths {
        NUMBER 1..=4 (T) -> T: Abs "abs";
        SIGNED 1..=4 (T) -> T: Sign "sign";
        NUMBER 1..=4 (SPREAD, SPREAD) -> T: Min "min", Max "max";
        NUMBER 1..=4 (SPREAD, SPREAD, SPREAD) -> T: Clamp "clamp";
        FLOAT 1..=4 (T) -> T: Floor "floor", Ceil "ceil", Round "round", Trunc "trunc",
            Fract "fract", Sqrt "sqrt", InverseSqrt "inverse_sqrt";
        NARROW_FLOAT 1..=4 (T) -> T: Exp "exp", Exp2 "exp2", Log "log", Log2 "log2", Sin "sin",
            Cos "cos", Tan "tan", Asin "asin", Acos "acos", Atan "atan", Tanh "tanh";
        NARROW_FLOAT 1..=4 (SPREAD, SPREAD) -> T: Pow "pow";
        NARROW_FLOAT 1..=4 (T, T) -> T: Atan2 "atan2";
        FLOAT 1..=4 (T, T, T) -> T: Fma "fma";
        FLOAT 1..=4 (T, T, SPREAD) -> T: Mix "mix";
        NUMBER 2..=4 (T, T) -> ONE: Dot "dot";
        FLOAT 3..=3 (T, T) -> T: Cross "cross";
        FLOAT 1..=4 (T) -> ONE: Length "length";
        FLOAT 1..=4 (T, T) -> ONE: Distance "distance";
        FLOAT 2..=4 (T) -> T: Normalize "normalize";
        FLOAT 1..=4 (T) -> BOOLS: IsNan "is_nan";
        ANY 1..=4 (T, T, BOOLS) -> T: Select "select";
        BOOL 1..=4 (T) -> BOOL: Any "any", All "all";
        INT 1..=4 (T) -> COUNTS: CountOnes "count_ones", LeadingZeros "leading_zeros",
            TrailingZeros "trailing_zeros";
        INT 1..=4 (T) -> T: ReverseBits "reverse_bits";
        INT 1..=4 (T, AMOUNT) -> T: RotateLeft "rotate_left", RotateRight "rotate_right";
        INT 1..=4 (T, T) -> T: MulHigh "mul_high";
        WORD 1..=1 (T, T) -> T: Dot4Packed "dot4_packed";
        FLOAT 1..=4 (T) -> BITS: ToBits "to_bits";
        F32 2..=2 (T) -> U32: PackHalves "pack2x16float";
        U32 1..=1 (T) -> PAIR: UnpackHalves "unpack2x16float";
    }
    Position {
        ANY 1..=1 () -> VEC3: GlobalId "global_id", LocalId "local_id",
            WorkgroupId "workgroup_id", NumWorkgroups "num_workgroups",
            WorkgroupSize "workgroup_size";
        ANY 1..=1 () -> U32: LocalIndex "local_index", LaneId "lane_id",
            SubgroupId "subgroup_id", NumSubgroups "num_subgroups", SubgroupSize "subgroup_size";
    }
    Fence {
        ANY 1..=1 () -> UNIT: Fence "fence";
    }
    Barrier {
        ANY 1..=1 () -> UNIT: Barrier "barrier", SubgroupBarrier "subgroup_barrier";
    }
    Subgroup {
        NUMBER 1..=4 (T) -> T: SubgroupAdd "subgroup_add", SubgroupMul "subgroup_mul",
            SubgroupMin "subgroup_min", SubgroupMax "subgroup_max",
            SubgroupInclusiveAdd "subgroup_inclusive_add", SubgroupExclusiveAdd "subgroup_exclusive_add",
            SubgroupInclusiveMul "subgroup_inclusive_mul", SubgroupExclusiveMul "subgroup_exclusive_mul",
            SubgroupInclusiveMin "subgroup_inclusive_min", SubgroupExclusiveMin "subgroup_exclusive_min",
            SubgroupInclusiveMax "subgroup_inclusive_max", SubgroupExclusiveMax "subgroup_exclusive_max";
        BITS 1..=4 (T) -> T: SubgroupAnd "subgroup_and", SubgroupOr "subgroup_or",
            SubgroupXor "subgroup_xor",
            SubgroupInclusiveAnd "subgroup_inclusive_and", SubgroupExclusiveAnd "subgroup_exclusive_and",
            SubgroupInclusiveOr "subgroup_inclusive_or", SubgroupExclusiveOr "subgroup_exclusive_or",
            SubgroupInclusiveXor "subgroup_inclusive_xor", SubgroupExclusiveXor "subgroup_exclusive_xor";
        NUMBER 1..=4 (T, CLUSTER) -> T:
            SubgroupClusteredAdd "subgroup_clustered_add", SubgroupClusteredMul "subgroup_clustered_mul",
            SubgroupClusteredMin "subgroup_clustered_min", SubgroupClusteredMax "subgroup_clustered_max";
        BITS 1..=4 (T, CLUSTER) -> T:
            SubgroupClusteredAnd "subgroup_clustered_and", SubgroupClusteredOr "subgroup_clustered_or",
            SubgroupClusteredXor "subgroup_clustered_xor";
        BOOL 1..=1 (T) -> BOOL: SubgroupAll "subgroup_all", SubgroupAny "subgroup_any";
        ANY 1..=1 () -> BOOL: SubgroupElect "subgroup_elect";
        BOOL 1..=1 (T) -> VEC4: SubgroupBallot "subgroup_ballot";
        BOOL 1..=1 (T) -> U32: SubgroupCount "subgroup_count", SubgroupRank "subgroup_rank";
        ANY 1..=4 (T) -> T: SubgroupFirst "subgroup_first";
        ANY 1..=4 (T, U32) -> T: SubgroupBroadcast "subgroup_broadcast", SubgroupShuffle "subgroup_shuffle",
            SubgroupShuffleXor "subgroup_shuffle_xor", SubgroupShuffleUp "subgroup_shuffle_up",
            SubgroupShuffleDown "subgroup_shuffle_down";
    }
}

impl Prim {
    /// The name in source and in the text form.
    pub fn name(self) -> &'static str {
        self.signature().name
    }

    /// Whether each component of the result is a function of the same component of each argument.
    pub fn acts_by_component(self) -> bool {
        use Maths::*;
        match self.family() {
            Family::Operator(operator) => operator != Operator::Scale,
            Family::Maths(function) => match function {
                Dot | Cross | Length | Distance | Normalize | Any | All => false,
                PackHalves | UnpackHalves => false,
                MulHigh | Dot4Packed => true,
                Abs | Sign | Min | Max | Clamp | Floor | Ceil | Round | Trunc | Fract | Sqrt
                | InverseSqrt | Exp | Exp2 | Log | Log2 | Sin | Cos | Tan | Asin | Acos | Atan
                | Tanh | Pow | Atan2 | Fma | Mix | IsNan | Select | CountOnes | LeadingZeros
                | TrailingZeros | ReverseBits | RotateLeft | RotateRight | ToBits => true,
            },
            Family::Position(_) | Family::Fence(_) | Family::Barrier(_) | Family::Subgroup(_) => {
                false
            }
        }
    }
}

/// A relaxed atomic operation. All but `Store` give the value that the place had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Atomic {
    Load,
    Store,
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
    /// Takes the expected value, then the new one. It compares bits.
    CompareExchange,
}

impl Atomic {
    /// Every operation with its name, in the order of the discriminants.
    pub const ALL: [(Self, &str); 11] = [
        (Self::Load, "atomic_load"),
        (Self::Store, "atomic_store"),
        (Self::Add, "atomic_add"),
        (Self::Sub, "atomic_sub"),
        (Self::Min, "atomic_min"),
        (Self::Max, "atomic_max"),
        (Self::And, "atomic_and"),
        (Self::Or, "atomic_or"),
        (Self::Xor, "atomic_xor"),
        (Self::Exchange, "atomic_exchange"),
        (Self::CompareExchange, "atomic_compare_exchange"),
    ];

    /// The operation with this name.
    pub fn named(name: &str) -> Option<Self> {
        let (atomic, _) = Self::ALL.into_iter().find(|&(_, spelling)| spelling == name)?;
        Some(atomic)
    }

    /// The name in source and in the text form.
    pub fn name(self) -> &'static str {
        let (_, name) = Self::ALL[self as usize];
        name
    }

    /// How many values it takes beside the place.
    pub fn operands(self) -> usize {
        match self {
            Self::Load => 0,
            Self::CompareExchange => 2,
            _ => 1,
        }
    }
}
