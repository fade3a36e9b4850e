//! What checking finds out about the syntax tree, for lowering to read.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use reknit_ir::host::Binding;
use reknit_ir::{Atomic, Const, MessageData, Prim, Span, Spec, Type, Unroll};
use rustc_hash::FxHashMap;

use crate::syntax::ast::{Expr, Item, Name, Symbol};

/// A variable or a parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Local(u32);
entity_impl!(Local, "local");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalKind {
    Immutable,
    /// Declared with neither `mut` nor a value, so it is assigned once, later.
    Deferred,
    Mutable,
    Reference {
        mutable: bool,
    },
    Shared,
}

#[derive(Debug)]
pub struct LocalData {
    pub name: Name,
    /// For a reference, the type that it refers to.
    pub ty: Type,
    pub kind: LocalKind,
    /// How many others its function or constant has before it.
    pub number: u32,
    pub is_borrowed: bool,
    pub is_used: bool,
    pub is_changed: bool,
}

/// What a node refers to or declares.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Meaning {
    #[default]
    Nothing,
    Local(Local),
    Const(Const),
    Override(Spec),
    Function(Item),
    Prim(Prim),
    Atomic(Atomic),
    Len,
    /// `print` or `assert`.
    Message,
    /// A field, or one component.
    Member(u32),
    Swizzle([u8; 4]),
    /// The loop or block that a `break` or a `continue` names.
    Target(Expr),
    /// Of a `goto` and of its label: the index in [`FunctionInfo::labels`].
    Label(u32),
}

#[derive(Clone, Debug, Default)]
pub struct FunctionInfo {
    pub params: Vec<Local>,
    /// `None` if the signature has errors.
    pub result: Option<Type>,
    /// Whether the body has none.
    pub is_sound: bool,
    /// All its labels, if it has a `goto`.
    pub labels: Vec<Expr>,
    /// Whether it holds a convergent operation, itself or through calls.
    pub is_convergent: bool,
    pub calls: Vec<(Item, Span)>,
    /// For a kernel.
    pub workgroup: [u32; 3],
    pub overridden: Option<[Spec; 3]>,
    /// Whether it has `#[precise]`, or a function that has calls it.
    pub is_precise: bool,
    /// For each reference parameter of a kernel.
    pub bindings: Vec<Binding>,
}

/// A `goto` into a loop.
#[derive(Clone, Copy, Debug)]
pub struct SideEntry {
    /// The index in [`FunctionInfo::labels`].
    pub label: u32,
    /// Whether this is the only jump into the loop and to the label, and enters no other loop.
    pub is_alone: bool,
}

#[derive(Debug)]
pub struct Tables {
    pub types: PrimaryMap<Expr, Type>,
    pub meanings: PrimaryMap<Expr, Meaning>,
    pub locals: PrimaryMap<Local, LocalData>,
    pub functions: SecondaryMap<Item, FunctionInfo>,
    /// The index of each field of each struct.
    pub fields: FxHashMap<(Type, Symbol), u32>,
    /// The statements that have `#[uniform]`.
    pub uniform: EntitySet<Expr>,
    /// The loops that have `#[unroll]` or `#[no_unroll]`.
    pub unroll: FxHashMap<Expr, Unroll>,
    /// By loop.
    pub side_entries: FxHashMap<Expr, SideEntry>,
    /// The operation of each place in a `reduce` clause.
    pub reductions: FxHashMap<Expr, Prim>,
    /// The lengths of each shared variable that overrides size.
    pub lengths: FxHashMap<Local, Vec<Spec>>,
    /// The text of each `print` and `assert`, with one hole for each argument.
    pub messages: FxHashMap<Expr, MessageData>,
}

impl Tables {
    pub fn new(nodes: usize) -> Self {
        let (types, meanings) =
            (vec![Type::UNIT; nodes].into(), vec![Meaning::Nothing; nodes].into());
        let (locals, functions, uniform, unroll, side_entries, reductions) = Default::default();
        let (fields, lengths, messages) = Default::default();
        Self {
            types,
            meanings,
            locals,
            functions,
            fields,
            uniform,
            unroll,
            side_entries,
            reductions,
            lengths,
            messages,
        }
    }
}
