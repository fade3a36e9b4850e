//! Ties the operators and built-in functions of the source to the operations of the IR, whose table
//! says what types each takes.

use reknit_ir::{Atomic, Class, Group, ImageOp, Prim, Scalar, TileAccess, TileOp};
use reknit_syntax::ast::{BinaryOp, UnaryOp};

/// A function that the language has without a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum BuiltIn {
    Prim(Prim),
    Atomic(Atomic),
    Print,
    Assert,
    Intrinsic(Intrinsic),
}

/// A function that only the library can name. It takes any arguments, and its result has the type that its
/// place asks for, so it is the library's function around it that gives it types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// The value that is all zeros.
    Zeroed,
    /// The scalar or the vector with the bits of the argument.
    SameBits,
    /// An operation of the IR on the image or the texture that is the first argument.
    Image(ImageOp),
    /// The IR's sample, of the texture and the sampler that are the first two.
    Sample,
    /// An operation of the IR on tiles.
    Tile(TileOp),
    /// A load or a store of a tile, in the slice that is the first argument.
    TileAccess(TileAccess),
}

impl Intrinsic {
    /// Whether its effect depends on which lanes run it together.
    pub(crate) fn is_convergent(self) -> bool {
        match self {
            Self::Tile(operation) => operation.needs_subgroup(),
            Self::TileAccess(_) => true,
            Self::Zeroed | Self::SameBits | Self::Image(_) | Self::Sample => false,
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "zeroed" => Self::Zeroed,
            "same_bits" => Self::SameBits,
            "image_sample" => Self::Sample,
            _ if let Some(operation) = TileOp::named(name) => Self::Tile(operation),
            _ if let Some(access) = TileAccess::named(name) => Self::TileAccess(access),
            _ => Self::Image(ImageOp::named(name)?),
        })
    }
}

impl BuiltIn {
    /// The built-in function with this name.
    pub fn named(name: &str) -> Option<Self> {
        match (name, Prim::named(name)) {
            // The IR has names for operators too, such as `add`, but the source does not.
            (_, Some(prim)) if prim.group() != Group::Operator => Some(Self::Prim(prim)),
            ("print", _) => Some(Self::Print),
            ("assert", _) => Some(Self::Assert),
            _ => Atomic::named(name).map(Self::Atomic),
        }
    }

    /// The names of all of them, and of the library's functions that need no `use`.
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        let prims = Prim::ALL.iter().filter(|prim| prim.group() != Group::Operator);
        let atomics = Atomic::ALL.map(|(_, name)| name);
        prims
            .map(|prim| prim.name())
            .chain(atomics)
            .chain(["assert", "print"])
            .chain(reknit_syntax::global_names())
    }
}

/// Whether Rust's numbers have a method of this operation's name. Only such a built-in comes before a
/// trait's method of the same name.
pub(crate) fn is_rusts_own(prim: Prim) -> bool {
    let lacking = [
        "sign",
        "inverse_sqrt",
        "pow",
        "log",
        "fma",
        "mix",
        "dot",
        "cross",
        "length",
        "distance",
        "normalize",
        "select",
        "any",
        "all",
        "mul_high",
        "dot4_packed",
        "pack2x16float",
        "unpack2x16float",
    ];
    prim.group() == Group::Maths && !lacking.contains(&prim.name())
}

/// A constant that number types have, as `u32::MAX` and `T::ZERO` are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum NumberConstant {
    Zero,
    One,
    Min,
    Max,
    Bits,
    Infinity,
    NegInfinity,
    Nan,
    Epsilon,
    MinPositive,
}

impl NumberConstant {
    /// Each with its name, and the types that have it.
    pub(crate) const ALL: [(&str, Self, Class); 10] = [
        ("ZERO", Self::Zero, Class::NUMBER),
        ("ONE", Self::One, Class::NUMBER),
        ("MIN", Self::Min, Class::NUMBER),
        ("MAX", Self::Max, Class::NUMBER),
        ("BITS", Self::Bits, Class::INT),
        ("INFINITY", Self::Infinity, Class::FLOAT),
        ("NEG_INFINITY", Self::NegInfinity, Class::FLOAT),
        ("NAN", Self::Nan, Class::FLOAT),
        ("EPSILON", Self::Epsilon, Class::FLOAT),
        ("MIN_POSITIVE", Self::MinPositive, Class::FLOAT),
    ];

    /// The constant with this name, and the types that have it.
    pub(crate) fn named(name: &str) -> Option<(Self, Class)> {
        Self::ALL
            .into_iter()
            .find(|row| row.0 == name)
            .map(|(_, constant, class)| (constant, class))
    }

    /// Its bits, for a type that has it.
    pub fn bits(self, scalar: Scalar) -> u64 {
        // The bits of positive floats are in the order of their values, so neighbours differ by 1.
        let infinity = scalar.round(f64::INFINITY);
        let sign = 1 << (scalar.width() - 1);
        match self {
            Self::Zero => 0,
            Self::One => scalar.number(1),
            Self::Min if scalar.is_int() => scalar.wrap(scalar.range().0),
            Self::Max if scalar.is_int() => scalar.wrap(scalar.range().1),
            Self::Min => (infinity - 1) | sign,
            Self::Max => infinity - 1,
            Self::Bits => scalar.width().into(),
            Self::Infinity => infinity,
            Self::NegInfinity => infinity | sign,
            Self::Nan => scalar.round(f64::NAN),
            Self::Epsilon => scalar.round(scalar.to_float(scalar.round(1.0) + 1) - 1.0),
            // The lowest bit of the exponent.
            Self::MinPositive => 1 << infinity.trailing_zeros(),
        }
    }
}

/// The operation of a binary operator. `&&` and `||` have none, since they branch.
#[inline]
pub fn prim_of(op: BinaryOp) -> Option<Prim> {
    Some(match op {
        BinaryOp::Add => Prim::Add,
        BinaryOp::Sub => Prim::Sub,
        BinaryOp::Mul => Prim::Mul,
        BinaryOp::Div => Prim::Div,
        BinaryOp::Rem => Prim::Rem,
        BinaryOp::And => Prim::And,
        BinaryOp::Or => Prim::Or,
        BinaryOp::Xor => Prim::Xor,
        BinaryOp::Shl => Prim::Shl,
        BinaryOp::Shr => Prim::Shr,
        BinaryOp::Eq => Prim::Eq,
        BinaryOp::Ne => Prim::Ne,
        BinaryOp::Lt => Prim::Lt,
        BinaryOp::Le => Prim::Le,
        BinaryOp::Gt => Prim::Gt,
        BinaryOp::Ge => Prim::Ge,
        BinaryOp::AndAlso | BinaryOp::OrElse => return None,
    })
}

/// The operation of a unary operator.
pub fn prim_of_unary(op: UnaryOp) -> Prim {
    match op {
        UnaryOp::Neg => Prim::Neg,
        UnaryOp::Not => Prim::Not,
    }
}
