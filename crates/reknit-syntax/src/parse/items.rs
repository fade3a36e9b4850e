//! The part of the [`Builder`] that makes items, and spells out what their syntax leaves implicit:
//! the type of `&self`, the `Self` of a trait, the parameter behind an `impl Trait`, the names of a
//! tuple struct's fields.

use reknit_ir::Span;

use super::builder::{Builder, next_id};
use super::depth;
use crate::Diagnostic;
use crate::ast::*;
use crate::lexer::span;

/// An item without its attributes and its visibility.
#[derive(Clone, Copy)]
pub struct Bare<'a> {
    pub name: Name,
    pub generics: &'a Generics<'a>,
    pub kind: ItemKind<'a>,
}

impl<'a> Bare<'a> {
    /// An item that is not generic.
    pub fn new(name: Name, kind: ItemKind<'a>) -> Self {
        Self { name, generics: Generics::NONE, kind }
    }
}

/// The imports of a part of a `use`. Their paths are reversed, since they grow at the front.
pub type UseTree = Vec<(Vec<Name>, Option<Name>)>;

impl<'a> Builder<'a> {
    /// Finishes an item, which stands at `span`.
    pub fn item(
        &mut self,
        attributes: &'a [Attribute<'a>],
        visibility: Visibility,
        span: Span,
        Bare { name, generics, kind }: Bare<'a>,
    ) -> &'a Item<'a> {
        let mut item = Item {
            id: self.ast.items.next_key(),
            span,
            attributes,
            visibility,
            name,
            generics,
            kind,
            has_syntax_errors: self.recovery.has_error_since(span.start),
            size: self.ast.counts.exprs - self.exprs_before_item,
            depth: 0,
        };
        item.depth = depth::of_item(&item);
        self.exprs_before_item = self.ast.counts.exprs;
        let item = self.keep(item);
        self.ast.items.push(item);
        item
    }

    /// An item in a block. The attributes among its marks are the item's own.
    pub fn item_statement(
        &mut self,
        marks: Option<&'a Marks<'a>>,
        visibility: Visibility,
        span: Span,
        bare: Bare<'a>,
    ) -> Stmt<'a> {
        if self.recovery.distrusts(span) {
            return self.broken_statement(span);
        }
        let &Marks { labels, attributes } = marks.unwrap_or(Marks::NONE);
        let item = self.item(attributes, visibility, span, bare);
        Stmt {
            span,
            marks: self.keep(Marks { labels, attributes: &[] }),
            kind: StmtKind::Item(item),
        }
    }

    /// The name of an item that has none, at its keyword.
    pub fn nameless(&self, start: usize, end: usize) -> Name {
        Name { symbol: Symbol::UNDERSCORE, span: span(start, end) }
    }

    // ---- Generics

    pub fn generics(
        &self,
        params: &'a [&'a GenericParam<'a>],
        clauses: &'a [WhereClause<'a>],
    ) -> &'a Generics<'a> {
        if params.is_empty() && clauses.is_empty() {
            return Generics::NONE;
        }
        self.keep(Generics { params, clauses })
    }

    pub fn generic_param(
        &mut self,
        name: Name,
        kind: GenericKind<'a>,
        bounds: &'a [Bound<'a>],
        default: Option<GenericArg<'a>>,
    ) -> &'a GenericParam<'a> {
        let id = next_id(&mut self.ast.counts.generics);
        self.keep(GenericParam { id, name, kind, bounds, default })
    }

    /// The type `impl bounds`.
    pub fn impl_type(&mut self, l: usize, r: usize, bounds: &'a [Bound<'a>]) -> &'a TypeExpr<'a> {
        let name = self.name(l, r);
        let param = self.generic_param(name, GenericKind::Anonymous, bounds, None);
        self.ty(l, r, TypeKind::Impl(param))
    }

    // ---- Functions

    pub fn function(
        &mut self,
        name: Name,
        generics: &'a Generics<'a>,
        mut function: Function<'a>,
    ) -> Bare<'a> {
        let is_self = |param: &Param| match param.pattern.kind {
            PatternKind::Name { segment, .. } => segment.name.symbol == Symbol::SELF_VALUE,
            _ => false,
        };
        function.has_self = function.params.first().is_some_and(is_self);
        if let Some(TypeExpr { kind: TypeKind::Tuple([]), .. }) = function.result {
            function.result = None;
        }
        let mut params = generics.params.to_vec();
        for param in function.params {
            find_impl_types(param.ty, &mut params);
        }
        let generics = self.generics(self.list(&params), generics.clauses);
        Bare { name, generics, kind: ItemKind::Function(function) }
    }

    pub fn param(
        &mut self,
        attributes: &'a [Attribute<'a>],
        mut pattern: &'a Pattern<'a>,
        ty: &'a TypeExpr<'a>,
    ) -> Param<'a> {
        // The host sees every parameter of a kernel under a name, even this one.
        if let PatternKind::Wildcard = pattern.kind {
            let name = Name { symbol: Symbol::UNDERSCORE, span: pattern.span };
            pattern = self.variable_pattern(BindingMode::Plain, name, None);
        }
        Param { attributes, pattern, ty }
    }

    /// A parameter with no type, which must be `self`, `mut self`, `&self` or `&mut self`.
    pub fn self_param(
        &mut self,
        attributes: &'a [Attribute<'a>],
        written: &'a Pattern<'a>,
    ) -> Param<'a> {
        let (start, end) = (written.span.start as usize, written.span.end as usize);
        let (pattern, reference) = match written.kind {
            PatternKind::Reference { mutable, inner } => (inner, Some(mutable)),
            _ => (written, None),
        };
        let mut ty = match pattern.kind {
            PatternKind::Name { segment, .. } if segment.name.symbol == Symbol::SELF_VALUE => {
                let path = self.path(Name { symbol: Symbol::SELF_TYPE, span: pattern.span });
                self.ty(start, end, TypeKind::Path(path))
            }
            _ => {
                let error = Diagnostic::error(written.span, "this parameter needs a type");
                self.recovery.report(error.help("write it as in `x: u32`"));
                self.ty(start, end, TypeKind::Error)
            }
        };
        if let Some(mutable) = reference {
            ty = self.ty(start, end, TypeKind::Reference { mutable, referent: ty });
        }
        Param { attributes, pattern, ty }
    }

    // ---- Structs, traits and impls

    /// Names the fields of a tuple struct by their positions.
    pub fn tuple_fields(&mut self, nameless: &[Field<'a>]) -> Fields<'a> {
        let mut list = nameless.to_vec();
        for (position, field) in list.iter_mut().enumerate() {
            field.name.symbol = self.interner.intern_copy(&position.to_string());
        }
        Fields { style: FieldStyle::Tuple, list: self.list(&list) }
    }

    pub fn trait_item(
        &mut self,
        name: Name,
        generics: &'a Generics<'a>,
        supertraits: &'a [Bound<'a>],
        members: &'a [&'a Item<'a>],
    ) -> Bare<'a> {
        let self_name = Name { symbol: Symbol::SELF_TYPE, span: name.span };
        let mut params = vec![self.generic_param(self_name, GenericKind::Type, supertraits, None)];
        params.extend(generics.params);
        let generics = self.generics(self.list(&params), generics.clauses);
        Bare { name, generics, kind: ItemKind::Trait(members) }
    }

    /// `impl first { … }` or `impl first for second { … }`. Until the `for`, the parser cannot tell
    /// that the first is a trait and not a type.
    pub fn impl_kind(
        &mut self,
        first: &'a TypeExpr<'a>,
        second: Option<&'a TypeExpr<'a>>,
        members: &'a [&'a Item<'a>],
    ) -> ItemKind<'a> {
        match (first.kind, second) {
            (_, None) => ItemKind::Impl { of_trait: None, ty: first, members },
            (TypeKind::Path(path), Some(ty)) => {
                ItemKind::Impl { of_trait: Some(path), ty, members }
            }
            (_, Some(ty)) => {
                self.recovery.report(Diagnostic::error(first.span, "expected the name of a trait"));
                ItemKind::Impl { of_trait: None, ty, members }
            }
        }
    }

    // ---- Modules

    /// `mod name;`, whose file has been parsed already.
    pub fn module_in_file(&mut self, name: Name) -> Bare<'a> {
        let members = self.module_files.remove(&name.span).unwrap_or_default();
        Bare::new(name, ItemKind::Module(members))
    }

    pub fn use_kind(&mut self, tree: UseTree) -> ItemKind<'a> {
        let mut imports = Vec::new();
        for (mut path, mut name) in tree {
            path.reverse();
            // `a::b::{self}` is `a::b`.
            if let [.., module, last] = path[..]
                && last.symbol == Symbol::SELF_VALUE
            {
                path.pop();
                if name.is_some_and(|name| name.symbol == Symbol::SELF_VALUE) {
                    name = Some(Name { span: last.span, ..module });
                }
            }
            imports.push(Import { path: self.list(&path), name });
        }
        ItemKind::Use(self.list(&imports))
    }
}

/// Adds the parameter of each `impl Trait` in a type.
fn find_impl_types<'a>(ty: &'a TypeExpr<'a>, params: &mut Vec<&'a GenericParam<'a>>) {
    // With a stack of its own, since the parser does not run on one that is sized for the tree.
    let mut work = vec![ty];
    while let Some(ty) = work.pop() {
        match ty.kind {
            TypeKind::Impl(param) => params.push(param),
            TypeKind::Array { element: inner, .. }
            | TypeKind::Slice(inner)
            | TypeKind::Reference { referent: inner, .. } => work.push(inner),
            TypeKind::Vector { component, .. } => work.extend(component),
            TypeKind::Tuple(members) => work.extend(members),
            TypeKind::Path(path) => {
                for arg in path.segments.iter().flat_map(Segment::arg_list) {
                    if let &GenericArg::Type(inner) = arg {
                        work.push(inner);
                    }
                }
            }
            TypeKind::Error => {}
        }
    }
}
