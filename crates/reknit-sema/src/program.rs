//! A checked program: the syntax tree, and tables with all that the checker found out about it.
//! Lowering reads these, and decides nothing about names or types itself.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use reknit_ir::host::Binding;
use reknit_ir::{Const, MessageData, Prim, Scalar, Span, Spec, Unroll};
use reknit_syntax::ast::{Ast, Expr, ExprId, ItemId, Name, Pattern};
use rustc_hash::FxHashMap;

use crate::built_ins::BuiltIn;
use crate::resolve::{Local, Names};
use crate::types::{Ty, Types};

/// The result of [`check`](crate::check).
#[derive(Debug)]
pub struct Program<'a> {
    /// The syntax tree.
    pub ast: &'a Ast<'a>,
    /// What its names stand for.
    pub names: &'a Names<'a>,
    /// What the types are made of.
    pub types: Types<'a>,
    /// The type of each expression. In a function that is [sound](FunctionInfo::is_sound), none is
    /// unknown or an error.
    pub(crate) expr_types: PrimaryMap<ExprId, Ty>,
    pub(crate) meanings: PrimaryMap<ExprId, Meaning>,
    /// The variables and parameters.
    pub locals: PrimaryMap<Local, LocalData>,
    /// The kernels and helpers.
    pub functions: SecondaryMap<ItemId, FunctionInfo<'a>>,
    /// The overrides, each after those that were checked before it.
    pub overrides: PrimaryMap<OverrideId, OverrideData>,
    /// The branches and loops that have `#[uniform]`.
    pub uniform: EntitySet<ExprId>,
    /// The loops that have `#[unroll]` or `#[no_unroll]`.
    pub unroll: FxHashMap<ExprId, Unroll>,
    /// For each `match`, which values go to which arm.
    pub cases: FxHashMap<ExprId, Vec<Case>>,
    /// For each shared variable that an override sizes, the lengths of its slices, outermost first.
    pub lengths: FxHashMap<Local, Vec<Size>>,
    /// The text of each `print` and `assert`, with one hole for each value.
    pub messages: FxHashMap<ExprId, MessageData>,
    /// What the `par` loops reduce.
    pub reductions: Reductions<'a>,
}

impl<'a> Program<'a> {
    /// A program of which nothing is checked so far.
    pub(crate) fn new(ast: &'a Ast<'a>, names: &'a Names<'a>) -> Self {
        let expr_count = ast.counts.exprs as usize;
        let locals = names.locals.values().map(|local| LocalData {
            name: local.name,
            number: local.number,
            ty: Ty::ERROR,
            kind: LocalKind::Immutable,
            is_borrowed: false,
            is_used: false,
            is_changed: false,
        });
        Self {
            ast,
            names,
            types: Types::new(),
            expr_types: vec![Ty::UNIT; expr_count].into(),
            meanings: vec![Meaning::Nothing; expr_count].into(),
            locals: locals.collect(),
            functions: SecondaryMap::new(),
            overrides: PrimaryMap::new(),
            uniform: EntitySet::new(),
            unroll: FxHashMap::default(),
            cases: FxHashMap::default(),
            lengths: FxHashMap::default(),
            messages: FxHashMap::default(),
            reductions: Reductions::default(),
        }
    }

    /// The type of an expression. That of a reference's name is the type that it refers to.
    #[inline]
    pub fn ty(&self, expr: &Expr) -> Ty {
        self.expr_types[expr.id]
    }

    /// What a path, a call or a field refers to.
    #[inline]
    pub fn meaning(&self, expr: &Expr) -> Meaning {
        self.meanings[expr.id]
    }

    /// The variable that the pattern of a `let`, a `shared`, a `for` or a parameter declares.
    #[inline]
    pub fn declared_by(&self, pattern: &Pattern) -> Local {
        self.names.bindings[pattern.id].expect("the pattern of a declaration is a name")
    }
}

/// What an expression refers to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// It is not the kind of expression that refers to anything, or it has an error.
    Nothing,
    /// A path that names a variable or a parameter.
    Local(Local),
    /// A path that names a constant, as `N` and `u32::MAX` do.
    Constant(ConstValue),
    /// A path that names an override.
    Override(OverrideId),
    /// A call of a helper.
    Helper(ItemId),
    /// A call of a built-in function, perhaps written as a method.
    BuiltIn(BuiltIn),
    /// `a.len()`.
    Len,
    /// `f32::from_bits(x)`.
    FromBits,
    /// The field of a struct, or the one component of a vector, with this index.
    Member(u32),
    /// Several components of a vector. The expression's type tells how many of these count.
    Swizzle([u8; 4]),
}

/// The value of a constant expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstValue {
    /// The bits of a scalar. The checker needs those, for lengths and for patterns.
    Scalar(u64),
    /// Any other value, as the [evaluator](crate::Evaluate) has interned it.
    Interned(Const),
}

/// A variable or a parameter.
#[derive(Clone, Copy, Debug)]
pub struct LocalData {
    /// Its name, where it is declared.
    pub name: Name,
    /// How many other locals its function or constant has before it.
    pub number: u32,
    /// Its type; for a reference, the type that it refers to.
    pub ty: Ty,
    /// How it is declared.
    pub kind: LocalKind,
    /// Whether a reference is taken to it, so that it must be in memory.
    pub is_borrowed: bool,
    /// Whether it is named other than to be assigned whole.
    pub is_used: bool,
    /// Whether it is changed after its declaration.
    pub(crate) is_changed: bool,
}

/// How a local is declared, which decides what may be done with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum LocalKind {
    Immutable,
    /// Declared with neither `mut` nor a value, so it is assigned once, later.
    Deferred,
    Mutable,
    /// A parameter of type `&T` or `&mut T`.
    Reference {
        mutable: bool,
    },
    /// Memory that a workgroup shares.
    Shared,
}

impl LocalKind {
    /// Whether it is that of a reference.
    pub fn is_reference(self) -> bool {
        matches!(self, Self::Reference { .. })
    }
}

/// A kernel or a helper.
#[derive(Clone, Debug, Default)]
pub struct FunctionInfo<'a> {
    /// Its parameters, in order.
    pub params: Vec<Local>,
    /// The type of its result; `None` if the signature has errors.
    pub result: Option<Ty>,
    /// Whether its names and types are right, so that it can be lowered.
    pub is_sound: bool,
    /// Whether it holds a convergent operation, itself or through calls.
    pub is_convergent: bool,
    /// Whether it has `#[precise]`, or is called from a function that has.
    pub is_precise: bool,
    /// For a kernel, the size of its workgroup along x, y and z.
    pub workgroup: [Size; 3],
    /// For a kernel, where the host binds each reference parameter.
    pub bindings: Vec<Binding>,
    pub(crate) calls: Vec<Call>,
    /// Its `par` loops that are in the body of no other.
    pub(crate) par_loops: Vec<&'a Expr<'a>>,
}

impl FunctionInfo<'_> {
    /// Whether its own body has a `par` loop.
    pub fn has_par_loops(&self) -> bool {
        !self.par_loops.is_empty()
    }
}

/// A call of a helper.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub callee: ItemId,
    /// The helper's name in the call.
    pub span: Span,
}

/// Identifies an override.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OverrideId(u32);
entity_impl!(OverrideId, "override");

/// A scalar that the host may set when it makes a pipeline.
#[derive(Clone, Copy, Debug)]
pub struct OverrideData {
    /// Its name, where it is defined.
    pub name: Name,
    /// The number by which the host sets it: how many overrides stand before it in the source.
    pub host_id: u32,
    /// Its type.
    pub scalar: Scalar,
    /// The bits that it has unless the host sets it.
    pub default: u64,
}

/// The size of a workgroup along one axis, or the length of a shared array.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// Its value when the host sets no override.
    pub default: u32,
    /// How it follows from the overrides, if it depends on any.
    pub formula: Option<Spec>,
}

impl Default for Size {
    fn default() -> Self {
        Self::fixed(1)
    }
}

impl Size {
    /// A size that depends on no override.
    pub(crate) const fn fixed(size: u32) -> Self {
        Self { default: size, formula: None }
    }
}

/// The values from `low` to `high`, both included, go to one arm of a `match`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    /// The arm's position in the `match`.
    pub arm: usize,
}

/// The reductions of `par` loops. Each is known by the place in its `reduce` clause.
#[derive(Debug, Default)]
pub struct Reductions<'a> {
    /// The operation of each.
    pub operations: FxHashMap<ExprId, Prim>,
    /// For one that a loop around its own has too, the reduction of that loop.
    pub outer: FxHashMap<ExprId, ExprId>,
    /// The assignments that update one.
    pub updates: FxHashMap<ExprId, Update<'a>>,
}

/// `sum += x` or `peak = max(peak, x)`, in a loop that reduces into that place.
#[derive(Clone, Copy, Debug)]
pub struct Update<'a> {
    /// The place in the `reduce` clause.
    pub reduction: ExprId,
    /// The `x` that is folded in.
    pub operand: &'a Expr<'a>,
}
