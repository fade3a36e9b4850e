//! A checked program: the syntax tree, and tables with all that the checker found out about it.
//! Lowering reads these, and decides nothing about names or types itself.
//!
//! In a generic body the tables hold generic types. [`Program::ty_in`] gives what they come to.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use reknit_ir::host::{Binding, Opaque};
use reknit_ir::{MessageData, Prim, Scalar, Span, Spec, TileRole};
use reknit_syntax::ast::{
    Ast, Closure, Expr, ExprId, ExprKind, GenericId, ItemId, ItemKind, Name, Pattern, PatternId,
    PatternKind, Range, Symbol, TypeKind,
};
use rustc_hash::FxHashMap;

use crate::built_ins::{BuiltIn, NumberConstant};
use crate::editor::Notes;
use crate::instance::{Instance, InstanceData};
use crate::resolve::{Local, Names};
use crate::types::{ConstValue, Ty, TyKind, TyList, Types};

/// The result of [`check`](crate::check). "Code" below is the body of a function or of a closure.
#[derive(Debug)]
pub struct Program<'a> {
    /// The syntax tree.
    pub ast: &'a Ast<'a>,
    /// What its names stand for.
    pub names: &'a Names<'a>,
    /// What the types are made of.
    pub types: Types,

    /// The entry points, in source order.
    pub kernels: Vec<Kernel>,
    /// The instances of the kernels, of the helpers that are not generic, and of all that those need.
    pub instances: PrimaryMap<Instance, InstanceData>,
    /// The instances of the program's helpers that are not generic, called or not.
    pub plain_helpers: Vec<Instance>,
    /// For each instance of a method, its `Self`.
    pub(crate) self_types: FxHashMap<Instance, Ty>,
    /// The overrides, each after those that were checked before it.
    pub overrides: PrimaryMap<OverrideId, OverrideData>,

    /// For each struct and enum that is not generic, the types of the fields of each variant. A struct
    /// has one variant.
    pub(crate) variants: FxHashMap<Ty, Vec<TyList>>,
    /// Where each struct or variant has the field with each name.
    pub(crate) field_indices: FxHashMap<(ItemId, Symbol), u32>,
    /// The number that stands for each variant.
    pub discriminants: SecondaryMap<ItemId, i128>,
    /// The enums whose discriminants are `u32`s, and not `i32`s.
    pub unsigned_enums: EntitySet<ItemId>,
    /// For each enum that derives `Default`, the variant with `#[default]`.
    pub default_variants: FxHashMap<ItemId, ItemId>,
    /// The `eq` of each type that has its own, and is a part of one that is compared part by part.
    pub own_equality: FxHashMap<Ty, Instance>,
    /// The same for `default`.
    pub own_default: FxHashMap<Ty, Instance>,
    pub(crate) const_param_types: SecondaryMap<GenericId, Ty>,

    /// The type of each expression. In a sound body, none is unknown or an error.
    pub(crate) expr_types: PrimaryMap<ExprId, Ty>,
    pub(crate) meanings: PrimaryMap<ExprId, Meaning>,
    /// What each pattern tests, unless it is a variable, `_`, a `|` or a `&`.
    pub patterns: FxHashMap<PatternId, PatternInfo>,
    /// The variables and parameters.
    pub locals: PrimaryMap<Local, LocalData>,
    /// The closures.
    pub closures: FxHashMap<ExprId, ClosureInfo<'a>>,
    /// The constant expressions that have instances.
    pub(crate) constants: FxHashMap<ExprId, &'a Expr<'a>>,
    /// Those that are the value of a `const` and depend on overrides.
    pub computed_constants: EntitySet<ExprId>,
    /// The code with an `unreachable!` in it.
    pub has_unreachable: EntitySet<ExprId>,
    /// The arrays that a `for` goes over by value and surely does not change, which need no copy.
    pub steady_arrays: EntitySet<ExprId>,
    /// The branches and loops that have `#[uniform]`.
    pub uniform: EntitySet<ExprId>,
    /// The buffers and the shared variables that have `#[same_value_races]`.
    pub same_value_races: EntitySet<Local>,
    /// The loops that have `#[unroll]` or `#[no_unroll]`, each with its number of copies if it has one.
    pub unroll: FxHashMap<ExprId, Option<Ty>>,
    /// For each `match` that tests no more than one number or one enum's variant, which values go to
    /// which arm.
    pub cases: FxHashMap<ExprId, Vec<Case>>,
    /// For each variable that an override sizes, the lengths of its slices, outermost first.
    pub lengths: FxHashMap<Local, Vec<Ty>>,
    /// The size of the clusters in each call such as `subgroup_clustered_add::<4>(x)`.
    pub cluster_sizes: FxHashMap<ExprId, Ty>,
    /// The text of each `print` and `assert`, with one hole for each value.
    pub messages: FxHashMap<ExprId, MessageData>,
    /// For each piece of code, its `par` loops that are in the body of no other.
    pub(crate) par_loops: FxHashMap<ExprId, Vec<&'a Expr<'a>>>,
    /// The arguments that are passed as `&mut`.
    pub(crate) lent_mutably: EntitySet<ExprId>,
    /// What the `par` loops reduce.
    pub reductions: Reductions<'a>,
    /// What an editor has asked for.
    pub notes: Option<Notes>,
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
            changes: 0,
            is_called: false,
        });
        Self {
            ast,
            names,
            types: Types::new(),
            kernels: Vec::new(),
            instances: PrimaryMap::new(),
            plain_helpers: Vec::new(),
            self_types: FxHashMap::default(),
            overrides: PrimaryMap::new(),
            variants: FxHashMap::default(),
            field_indices: FxHashMap::default(),
            discriminants: SecondaryMap::new(),
            unsigned_enums: EntitySet::new(),
            default_variants: FxHashMap::default(),
            own_equality: FxHashMap::default(),
            own_default: FxHashMap::default(),
            const_param_types: SecondaryMap::new(),
            expr_types: vec![Ty::UNIT; expr_count].into(),
            meanings: vec![Meaning::Nothing; expr_count].into(),
            patterns: FxHashMap::default(),
            locals: locals.collect(),
            closures: FxHashMap::default(),
            constants: FxHashMap::default(),
            computed_constants: EntitySet::new(),
            has_unreachable: EntitySet::new(),
            steady_arrays: EntitySet::new(),
            uniform: EntitySet::new(),
            same_value_races: EntitySet::new(),
            unroll: FxHashMap::default(),
            cases: FxHashMap::default(),
            lengths: FxHashMap::default(),
            cluster_sizes: FxHashMap::default(),
            messages: FxHashMap::default(),
            par_loops: FxHashMap::default(),
            lent_mutably: EntitySet::new(),
            reductions: Reductions::default(),
            notes: names.notes.clone(),
        }
    }

    /// The type of an expression.
    #[inline]
    pub fn ty(&self, expr: &Expr) -> Ty {
        self.expr_types[expr.id]
    }

    /// What a path, a call, a field or an operator refers to.
    #[inline]
    pub fn meaning(&self, expr: &Expr) -> Meaning {
        self.meanings[expr.id]
    }

    /// The variable that a pattern declares, if the pattern is that variable and no more.
    #[inline]
    pub fn lone_variable(&self, pattern: &Pattern) -> Option<Local> {
        let is_lone = matches!(pattern.kind, PatternKind::Name { inner: None, .. });
        if is_lone { self.names.bindings[pattern.id] } else { None }
    }

    /// Where a struct or a variant has the field with this name.
    pub fn field_index(&self, item: ItemId, name: Symbol) -> Option<u32> {
        self.field_indices.get(&(item, name)).copied()
    }

    /// The name of the library's struct that a type is an instance of, if it is.
    pub fn library_struct(&self, ty: Ty) -> Option<&'a str> {
        let TyKind::Named { item, .. } = self.types[ty] else { return None };
        let name = self.ast.items[item].name;
        reknit_syntax::is_in_library(name.span).then(|| self.ast.text(name))
    }

    /// Whether a type is a matrix. That is a struct of the library, whose one field is the array of its
    /// columns. The compiler lets it be indexed, and lays it out as that array.
    pub fn is_matrix(&self, ty: Ty) -> bool {
        self.library_struct(ty) == Some("Matrix")
    }

    /// If a type is a tile, its role, and its other generic arguments: the element, the rows and the columns.
    pub fn tile(&self, ty: Ty) -> Option<(TileRole, [Ty; 3])> {
        let TyKind::Named { args, .. } = self.types[ty] else { return None };
        let &[role, element, rows, columns] = &self.types[args][..] else { return None };
        let role = TileRole::of_type(&self.library_struct(role)?.replace("Role", "Tile"))?;
        (self.library_struct(ty)? == "Tile").then_some((role, [element, rows, columns]))
    }

    /// The image, the texture or the sampler that a type is. Those too are structs of the library.
    pub fn opaque(&self, ty: Ty) -> Option<Opaque> {
        let name = self.library_struct(ty)?;
        let TyKind::Named { args, .. } = self.types[ty] else { return None };
        match self.types[args].first().map(|&argument| (argument, self.types[argument])) {
            None => Opaque::named(name, ""),
            Some((_, TyKind::Scalar(channel))) => Opaque::named(name, channel.name()),
            Some((format, _)) => Opaque::named(name, self.library_struct(format)?),
        }
    }

    /// Whether a type is a slice, or a struct whose last field is written as one. Only a place has such a
    /// type, never a value.
    pub fn is_unsized(&self, ty: Ty) -> bool {
        match self.types[ty] {
            TyKind::Slice(_) => true,
            TyKind::Named { item, .. } => {
                let last = self.ast.items[item].fields().and_then(|fields| fields.list.last());
                last.is_some_and(|field| matches!(field.ty.kind, TypeKind::Slice(_)))
            }
            _ => false,
        }
    }

    /// Whether some code has a `par` loop of its own.
    pub fn has_par_loops(&self, code: &Expr) -> bool {
        self.par_loops.contains_key(&code.id)
    }

    /// If the head of a `for` is a range with no more than `.rev()` and `.step_by(…)`, how many of the
    /// latter it has.
    pub fn counted_steps(&self, head: &Expr) -> Option<u32> {
        match (head.kind, self.meaning(head)) {
            (ExprKind::Range(Range { end: Some(_), .. }), _) => Some(0),
            (ExprKind::MethodCall { args, .. }, Meaning::Adaptor(Adaptor::Rev)) => {
                self.counted_steps(args[0])
            }
            (ExprKind::MethodCall { args, .. }, Meaning::Adaptor(Adaptor::StepBy)) => {
                Some(self.counted_steps(args[0])? + 1)
            }
            _ => None,
        }
    }

    /// The patterns in that of a tuple, an array, a struct or a variant, each with the position of the member
    /// that it is for. A `..` is left out.
    pub fn members_of(&self, pattern: &Pattern<'a>) -> Vec<(u32, &'a Pattern<'a>)> {
        let Some(&PatternInfo { ty, meaning }) = self.patterns.get(&pattern.id) else {
            return Vec::new();
        };
        let (members, count) = match (pattern.kind, self.types[ty], meaning) {
            (PatternKind::Struct { fields, .. }, _, Meaning::Construct(item)) => {
                let indexed = fields.iter().filter_map(|field| {
                    Some((self.field_index(item, field.name.symbol)?, field.pattern))
                });
                return indexed.collect();
            }
            (PatternKind::TupleStruct { members, .. }, _, Meaning::Construct(item)) => {
                (members, self.ast.items[item].fields().map_or(0, |fields| fields.list.len()))
            }
            (PatternKind::Tuple(members), TyKind::Tuple(types), _) => {
                (members, self.types[types].len())
            }
            (PatternKind::Array(members), TyKind::Array { len, .. }, _) => {
                (members, self.types.length(len).unwrap_or(0) as usize)
            }
            _ => return Vec::new(),
        };
        positions(members, |member| member.is_rest(), count).unwrap_or_default()
    }

    /// Whether a pattern plainly takes every value: it names no variant, no constant and no range.
    pub fn takes_all(&self, pattern: &Pattern<'a>) -> bool {
        let mut takes_all =
            match (pattern.kind, self.patterns.get(&pattern.id).map(|info| info.meaning)) {
                (_, Some(Meaning::Construct(item))) => {
                    matches!(self.ast.items[item].kind, ItemKind::Struct(_))
                }
                (PatternKind::Tuple(_) | PatternKind::Array(_), _) | (_, None) => true,
                _ => false,
            };
        pattern.kind.for_each_child(|child| takes_all = takes_all && self.takes_all(child));
        takes_all
    }
}

/// Gives each of some patterns or places the position of the member that it stands for, in a value with
/// `count` members. One of them may be a `..`, which is left out. `None` if they do not fit.
pub fn positions<T: Copy>(
    list: &[T],
    is_rest: impl Fn(T) -> bool,
    count: usize,
) -> Option<Vec<(u32, T)>> {
    let (front, back) = match list.iter().position(|&each| is_rest(each)) {
        Some(rest) if list.len() <= count + 1 => (&list[..rest], &list[rest + 1..]),
        None if list.len() == count => (list, &[][..]),
        _ => return None,
    };
    let numbered = (0..).zip(front).chain(((count - back.len()) as u32..).zip(back));
    (!back.iter().any(|&each| is_rest(each)))
        .then(|| numbered.map(|(position, &each)| (position, each)).collect())
}

/// What an expression refers to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// It is not the kind of expression that refers to anything, or it has an error. An operator on
    /// numbers has this meaning, and so has the name of a function that is not called.
    Nothing,
    /// A path that names a variable or a parameter.
    Local(Local),
    /// A path that names a constant, as `N` and `T::SIZE` do. In an instance, this comes to a
    /// [`TyKind::Const`](crate::TyKind::Const).
    Constant(Ty),
    /// A path such as `T::MAX`, with that `T`.
    NumberConstant(NumberConstant, Ty),
    /// A path that names an override.
    Override(OverrideId),
    /// A call of a helper, a method or a closure, or an operator that goes through its trait. A
    /// path that names a [computed](ConstValue::Computed) constant is one too. The
    /// number is its position among the calls of its body, and each instance has a
    /// [target](crate::Target) for it.
    Call(u32),
    /// A call of a built-in function, perhaps written as a method.
    BuiltIn(BuiltIn),
    /// A value of this struct or variant, which is written as a path, a call or with braces.
    Construct(ItemId),
    /// `a.len()`.
    Len,
    /// `a.view::<U>()`.
    View,
    /// `f32::from_bits(x)`.
    FromBits,
    /// The field of a struct, the member of a tuple, or the one component of a vector, with this index.
    Member(u32),
    /// Several components of a vector. The expression's type tells how many of these count.
    Swizzle([u8; 4]),
    /// A method in the head of a `for` that says what it goes over.
    Adaptor(Adaptor),
}

/// The methods that may stand in the head of a `for`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Adaptor {
    /// `iter`, `iter_mut` or `into_iter`.
    Elements,
    /// `copied` or `cloned`.
    Copied,
    Enumerate,
    Zip,
    Rev,
    StepBy,
    Take,
    Skip,
}

/// What a pattern tests.
#[derive(Clone, Copy, Debug)]
pub struct PatternInfo {
    /// The type of the value, without the references around it.
    pub ty: Ty,
    /// The struct, the variant or the constant that the pattern names, if it names one.
    pub meaning: Meaning,
}

/// A variable or a parameter.
#[derive(Clone, Copy, Debug)]
pub struct LocalData {
    /// Its name, where it is declared.
    pub name: Name,
    /// How many other locals its function or constant has before it.
    pub number: u32,
    /// Its type.
    pub ty: Ty,
    /// How it is declared.
    pub kind: LocalKind,
    /// Whether a reference to it may outlive a change of it, so that it must be in memory.
    pub is_borrowed: bool,
    /// Whether it is named other than to be assigned whole.
    pub is_used: bool,
    /// In how many places it is changed after its declaration.
    pub changes: u32,
    /// Whether it is called. Rust then wants `mut` if the closure changes anything.
    pub(crate) is_called: bool,
}

/// How a local is declared, which decides what may be done with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum LocalKind {
    Immutable,
    /// Declared with neither `mut` nor a value, so it is assigned once, later.
    Deferred,
    Mutable,
    /// Memory that a workgroup shares.
    Shared,
}

/// A closure.
#[derive(Debug)]
pub struct ClosureInfo<'a> {
    /// How it is written.
    pub syntax: &'a Closure<'a>,
    /// Where it stands.
    pub span: Span,
    /// The body of the function or the constant around it.
    pub(crate) owner: crate::instance::Code,
    /// The types of its parameters, as a tuple.
    pub(crate) params: Ty,
    pub(crate) result: Ty,
    /// The variables from outside that it names.
    pub captures: Vec<Capture>,
}

/// A variable that a closure names and does not declare.
#[derive(Clone, Copy, Debug)]
pub struct Capture {
    /// The variable.
    pub local: Local,
    /// Whether the closure may change it.
    pub is_changed: bool,
}

/// An entry point.
#[derive(Debug)]
pub struct Kernel {
    /// The name that the host knows it by.
    pub name: Name,
    /// Its code.
    pub instance: Instance,
    /// The size of its workgroup along x, y and z.
    pub workgroup: [Size; 3],
    /// Where the host binds each reference parameter.
    pub bindings: Vec<Binding>,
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

impl Size {
    /// The size that a constant gives, which has been checked to be in range.
    pub fn of(value: ConstValue) -> Self {
        match value {
            ConstValue::Scalar(bits) => Self { default: bits as u32, formula: None },
            ConstValue::Formula { formula, default } => {
                Self { default: default as u32, formula: Some(formula) }
            }
            ConstValue::Interned(_) | ConstValue::Computed(_) => {
                unreachable!("a size is an integer")
            }
        }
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
