//! Turns types and generic arguments as they are written into the checker's types. A type with an
//! error in it becomes [`Ty::ERROR`] as a whole.

use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{
    Expr, GenericArg, GenericKind, GenericParam, ItemId, ItemKind, Name, Path, Segment, TypeExpr,
    TypeKind,
};

use super::measure::MOST_IN_TYPE;
use crate::check::Checker;
use crate::check::body::{BodyKind, LeftOut};
use crate::check::items::Phase;
use crate::resolve::Definition;
use crate::types::{Parts, Ty, TyKind, Unknown};

/// What becomes of generic arguments that are left out.
#[derive(Clone, Copy, PartialEq)]
pub enum Omitted {
    /// In a type they take their defaults, and must have one.
    Default,
    /// In an expression or a pattern they are inferred.
    Inferred,
}

impl<'a> Checker<'a, '_> {
    /// The type of a variable or a value in a body, with what it stands for in place of each alias.
    pub(crate) fn value_type(&mut self, written: &TypeExpr<'a>) -> Ty {
        let ty = self.sized_type(written);
        if ty.is_basic() {
            return ty;
        }
        let ty = self.normalize(ty, written.span);
        if self.measure(ty, written.span).is_some() { ty } else { Ty::ERROR }
    }

    /// A type that a value can have. Associated types in it stay as they are.
    pub(crate) fn sized_type(&mut self, written: &TypeExpr<'a>) -> Ty {
        let ty = self.written_type(written);
        if self.program.is_unsized(ty) { self.has_no_size(ty, written.span) } else { ty }
    }

    /// Any type.
    pub(crate) fn written_type(&mut self, written: &TypeExpr<'a>) -> Ty {
        let kind = match written.kind {
            TypeKind::Path(path) => return self.type_path(path, Omitted::Default),
            TypeKind::Vector { size, component } => {
                let component = match component {
                    Some(component) => self.written_type(component),
                    None => self.left_out(written.span, None),
                };
                TyKind::Vector { component, size: size.into() }
            }
            TypeKind::Array { element, len } => {
                TyKind::Array { element: self.sized_type(element), len: self.array_len(len) }
            }
            TypeKind::Slice(element) => TyKind::Slice(self.sized_type(element)),
            TypeKind::Reference { mutable, referent } => {
                TyKind::Reference { mutable, referent: self.written_type(referent) }
            }
            TypeKind::Tuple(members) => {
                let members: Parts = members.iter().map(|member| self.sized_type(member)).collect();
                TyKind::Tuple(self.list(&members))
            }
            TypeKind::Impl(param) if self.names.generics[param.id].is_some() => {
                TyKind::Param(param.id)
            }
            TypeKind::Impl(_) => {
                let error =
                    Diagnostic::error(written.span, "`impl Trait` can only be a parameter's type");
                return self.fail(error.help("name the type itself; a closure cannot be returned"));
            }
            TypeKind::Error => return self.already_failed(),
        };
        self.body.span = written.span;
        self.make(kind)
    }

    pub(crate) fn array_len(&mut self, len: &'a Expr<'a>) -> Ty {
        self.integer(BodyKind::Constant, len, 1..=MOST_IN_TYPE, "an array's length")
    }

    /// An unknown for a generic argument that is not written.
    pub(crate) fn left_out(&mut self, span: Span, param: Option<Name>) -> Ty {
        if self.body.kind == BodyKind::Head {
            return self.refuse(span, "`_` cannot stand in the head of an item; write the type");
        }
        let ty = self.fresh(Unknown::Any);
        self.body.left_out.push(LeftOut { ty, span, param });
        ty
    }

    /// The type that a path names.
    pub(crate) fn type_path(&mut self, path: Path<'a>, omitted: Omitted) -> Ty {
        let is_associated =
            |segment: &Segment| self.names.definitions[segment.id] == Definition::Associated;
        let resolved = path.segments.iter().position(is_associated).unwrap_or(path.segments.len());
        let (front, mut rest) = path.segments.split_at(resolved);
        let mut ty = match (path.root, front.last()) {
            (Some(root), _) => {
                let ty = self.written_type(root.ty);
                match (root.as_trait, rest) {
                    (Some(as_trait), [first, further @ ..]) => {
                        rest = further;
                        self.type_of_trait(ty, as_trait, first)
                    }
                    _ => ty,
                }
            }
            (None, Some(last)) => self.named_type(last, omitted),
            (None, None) => {
                unreachable!("a path with no root begins with a name that was resolved")
            }
        };
        for segment in rest {
            self.no_args(segment);
            ty = self.associated_type(ty, segment.name);
        }
        ty
    }

    /// The type that one resolved name stands for.
    fn named_type(&mut self, segment: &Segment<'a>, omitted: Omitted) -> Ty {
        let Segment { name, .. } = *segment;
        let definition = self.names.definitions[segment.id];
        if !matches!(definition, Definition::Item(_) | Definition::Error) {
            self.no_args(segment);
        }
        let found = match definition {
            Definition::Scalar(scalar) => return scalar.into(),
            Definition::Inferred => return self.left_out(name.span, None),
            Definition::SelfType(item) => return self.self_type(item, name),
            Definition::Generic(id)
                if !matches!(self.names.generic(id).param.kind, GenericKind::Const(_)) =>
            {
                return self.make(TyKind::Param(id));
            }
            Definition::Item(item) => match self.ast.items[item].kind {
                ItemKind::Struct(_) | ItemKind::Enum(_) | ItemKind::Alias { .. } => {
                    let args = self.generic_args(item, Parts::new(), segment, omitted);
                    return self.item_type(item, &args, name);
                }
                ItemKind::Trait(_) => return self.trait_is_no_type(name),
                _ => self.ast.items[item].description(),
            },
            Definition::CallBound => return self.trait_is_no_type(name),
            Definition::Module(_) => "a module",
            Definition::Generic(_) | Definition::Local(_) | Definition::BuiltIn(_) => "a value",
            Definition::Associated | Definition::Error => return self.already_failed(),
        };
        self.refuse(name.span, format!("expected a type, but `{}` is {found}", self.ast.text(name)))
    }

    fn trait_is_no_type(&mut self, name: Name) -> Ty {
        let text = self.ast.text(name);
        let error =
            Diagnostic::error(name.span, format!("expected a type, but `{text}` is a trait"));
        self.fail(error.help(format!(
            "write `impl {text}` for a parameter, or `T` with the bound `T: {text}`"
        )))
    }

    /// The struct, the enum or the alias with these arguments, for a use of its `name`.
    pub(crate) fn item_type(&mut self, item: ItemId, args: &[Ty], name: Name) -> Ty {
        self.body.span = name.span;
        if let ItemKind::Alias { .. } = self.ast.items[item].kind {
            if !self.demand(item, Phase::Head, name.span) {
                return Ty::ERROR;
            }
            return self.apply(self.definitions.types[item], args);
        }
        if self.body.kind != BodyKind::Head {
            self.oblige_bounds(item, args, name.span);
        }
        let args = self.list(args);
        self.make(TyKind::Named { item, args })
    }

    /// The type that an `impl` is for, for a use of `Self` there.
    pub(crate) fn self_type(&mut self, of_impl: ItemId, name: Name) -> Ty {
        // It is known before the rest of the head, so `impl Add<Self> for V` may name it.
        if self.definitions.types[of_impl] == Ty::ERROR
            && !self.demand(of_impl, Phase::Head, name.span)
        {
            return Ty::ERROR;
        }
        self.definitions.types[of_impl]
    }

    pub(crate) fn no_args(&mut self, segment: &Segment) {
        if segment.args.is_some() {
            let message = format!("`{}` takes no generic arguments", self.ast.text(segment.name));
            self.refuse(segment.name.span, message);
        }
    }

    /// The arguments of an item that `segment` names. `args` has those that are known already: those
    /// of its parent, or the `Self` of a trait.
    pub(crate) fn generic_args(
        &mut self,
        item: ItemId,
        mut args: Parts,
        segment: &Segment<'a>,
        omitted: Omitted,
    ) -> Parts {
        let params = self.names.generic_params(self.ast, item);
        let params = &params[args.len()..];
        let is_binding = |arg: &&GenericArg| matches!(arg, GenericArg::Binding { .. });
        let is_trait = matches!(self.ast.items[item].kind, ItemKind::Trait(_));
        if !is_trait && let Some(binding) = segment.arg_list().iter().find(is_binding) {
            self.refuse(binding.span(), "only a bound can fix an associated type");
        }
        let written: Vec<_> = segment.arg_list().iter().filter(|arg| !is_binding(arg)).collect();

        let named = params.iter().filter(|param| !matches!(param.kind, GenericKind::Anonymous));
        let (least, most) =
            (named.clone().filter(|param| param.default.is_none()).count(), named.count());
        let are_inferred = written.is_empty() && omitted == Omitted::Inferred;
        if !are_inferred && !(least..=most).contains(&written.len()) {
            let plural = if most == 1 { "" } else { "s" };
            let name = self.ast.text(segment.name);
            let message =
                format!("`{name}` takes {most} generic argument{plural}, not {}", written.len());
            let error = Diagnostic::error(segment.name.span, message);
            self.fail(error.also(self.ast.items[item].name.span, "defined here"));
            args.extend(params.iter().map(|_| Ty::ERROR));
            return args;
        }
        for (position, param) in params.iter().enumerate() {
            let arg = match (written.get(position), param.default) {
                (Some(&&arg), _) => self.generic_arg(param, arg),
                (None, Some(_)) if !are_inferred => self.default_arg(param, &args, segment.name),
                (None, _) => self.left_out(segment.name.span, Some(param.name)),
            };
            args.push(arg);
        }
        args
    }

    /// The type or the constant that is written for a parameter.
    pub(crate) fn generic_arg(&mut self, param: &GenericParam<'a>, arg: GenericArg<'a>) -> Ty {
        let name = self.ast.text(param.name);
        let GenericKind::Const(_) = param.kind else {
            return match arg {
                GenericArg::Type(ty) => self.written_type(ty),
                _ => self
                    .refuse(arg.span(), format!("`{name}` takes a type, and this is a constant")),
            };
        };
        let wanted = self.const_param_type(param);
        match arg {
            GenericArg::Const(value) => self.typed_constant(BodyKind::Constant, wanted, value),
            GenericArg::Type(&TypeExpr { kind: TypeKind::Path(path), span, .. }) => {
                match self.names.definitions[path.last().id] {
                    Definition::Inferred => self.left_out(span, Some(param.name)),
                    _ => self.named_constant_arg(path, wanted, name),
                }
            }
            _ => self.refuse(arg.span(), format!("`{name}` takes a constant, and this is a type")),
        }
    }

    /// The default of a parameter, given the arguments before it.
    fn default_arg(&mut self, param: &GenericParam<'a>, earlier: &[Ty], at: Name) -> Ty {
        if !self.demand(self.names.generic(param.id).owner, Phase::Defaults, at.span) {
            return Ty::ERROR;
        }
        // A default may name only those, but a constant expression in it carries all the parameters.
        let mut args = Parts::from_slice(earlier);
        let count = self.names.generic_params(self.ast, self.names.generic(param.id).owner).len();
        args.resize(count, Ty::UNIT);
        self.apply(self.definitions.defaults[param.id], &args)
    }

    /// The type of a `const` parameter.
    pub(crate) fn const_param_type(&mut self, param: &GenericParam<'a>) -> Ty {
        let owner = self.names.generic(param.id).owner;
        if self.demand(owner, Phase::ConstParams, param.name.span) {
            self.program.const_param_types[param.id]
        } else {
            Ty::ERROR
        }
    }
}
