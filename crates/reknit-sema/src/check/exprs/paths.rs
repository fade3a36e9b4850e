//! What a path in an expression or a pattern names. Name resolution has got as far as the first type in
//! it, and the rest is looked up here: `Pair::<f32>::new`, `T::ZERO`, `<T as Shape>::area`, `f32::sqrt`.

use reknit_ir::Class;
use reknit_syntax::ast::{Expr, FieldStyle, GenericKind, ItemId, ItemKind, Name, Path, Segment};
use reknit_syntax::{Diagnostic, is_in_library};

use super::built_ins::takes_cluster_size;
use crate::built_ins::{BuiltIn, NumberConstant};
use crate::check::Checker;
use crate::check::items::Phase;
use crate::check::types::written::Omitted;
use crate::editor::Subject;
use crate::program::Meaning;
use crate::resolve::{Definition, Local};
use crate::types::{ConstValue, Parts, Ty, TyKind, Unknown};

/// What a path names.
pub enum Named {
    Local(Local),
    /// A constant, an override or a `const` parameter, with its type.
    Value(Meaning, Ty),
    /// A helper or a method, with its generic arguments.
    Function(ItemId, Parts),
    /// A struct or a variant, with those of its type.
    Constructor(ItemId, Parts),
    /// A built-in function. In `f32::sqrt`, the path also gives the type of the first argument.
    BuiltIn(BuiltIn, Option<Ty>),
    /// `T::from_bits`.
    FromBits(Ty),
    Error,
}

impl<'a> Checker<'a, '_> {
    /// Checks a path that stands as an expression.
    pub(crate) fn path(&mut self, expr: &'a Expr<'a>, path: Path<'a>) -> Ty {
        let named = self.named(path);
        let (meaning, ty) = self.named_value(named, path.last().name);
        self.mean(expr, meaning);
        ty
    }

    /// The meaning and the type of something that is named and not called.
    pub(crate) fn named_value(&mut self, named: Named, name: Name) -> (Meaning, Ty) {
        let kind = match named {
            Named::Local(local) => return (Meaning::Local(local), self.use_local(local)),
            Named::Value(meaning, ty) => return (meaning, ty),
            Named::Constructor(item, args) => {
                match self.ast.items[item].fields().map(|fields| fields.style) {
                    Some(FieldStyle::Tuple) => TyKind::Function { item, args: self.list(&args) },
                    Some(FieldStyle::Unit) => {
                        return (Meaning::Construct(item), self.constructed_type(item, &args));
                    }
                    _ => return (Meaning::Nothing, self.needs_braces(item, name)),
                }
            }
            Named::Function(item, args) => {
                self.oblige_bounds(item, &args, name.span);
                TyKind::Function { item, args: self.list(&args) }
            }
            Named::BuiltIn(BuiltIn::Prim(prim), operand)
                if !prim.signature().params.is_empty() && !takes_cluster_size(prim) =>
            {
                let operand = operand.unwrap_or_else(|| self.fresh(Unknown::Any));
                self.body.rules.push(crate::check::types::rules::Rule::Accepts {
                    prim,
                    ty: operand,
                    span: name.span,
                });
                TyKind::Prim { prim, operand }
            }
            Named::BuiltIn(..) | Named::FromBits(_) => {
                let text = self.ast.text(name);
                let error = Diagnostic::error(
                    name.span,
                    format!("`{text}` is a function, and can only be called"),
                );
                return (
                    Meaning::Nothing,
                    self.fail(error.help(format!("call it as `{text}(…)`"))),
                );
            }
            Named::Error => return (Meaning::Nothing, self.already_failed()),
        };
        (Meaning::Nothing, self.make(kind))
    }

    pub(crate) fn needs_braces(&mut self, item: ItemId, name: Name) -> Ty {
        let text = self.program.constructor_name(item);
        let error = Diagnostic::error(name.span, format!("`{text}` has named fields"));
        self.fail(error.help(format!("write `{text} {{ … }}`")))
    }

    pub(crate) fn named(&mut self, path: Path<'a>) -> Named {
        let Some((last, front)) = path.segments.split_last() else { return Named::Error };
        let name = last.name;
        self.body.span = name.span;
        let definition = self.names.definitions[last.id];
        match definition {
            Definition::Item(_) | Definition::Associated | Definition::Error => {}
            Definition::BuiltIn(BuiltIn::Prim(prim)) if takes_cluster_size(prim) => {}
            _ => self.no_args(last),
        }
        match definition {
            Definition::Local(local) => Named::Local(local),
            Definition::BuiltIn(built_in) => Named::BuiltIn(built_in, None),
            Definition::Generic(id)
                if matches!(self.names.generic(id).param.kind, GenericKind::Const(_)) =>
            {
                let value = self.make(TyKind::Param(id));
                Named::Value(
                    Meaning::Constant(value),
                    self.const_param_type(self.names.generic(id).param),
                )
            }
            Definition::Item(item) => self.named_item(item, path),
            Definition::Associated => self.associated_value(Path { segments: front, ..path }, last),
            Definition::Error => Named::Error,
            _ => self.type_as_constructor(path),
        }
    }

    fn named_item(&mut self, item: ItemId, path: Path<'a>) -> Named {
        let last = path.last();
        match self.ast.items[item].kind {
            ItemKind::Function(_) => Named::Function(
                item,
                self.generic_args(item, Parts::new(), last, Omitted::Inferred),
            ),
            ItemKind::Const { .. } => {
                self.no_args(last);
                self.constant(item, None, last.name)
            }
            ItemKind::Override { .. } => {
                self.no_args(last);
                if !self.may_name_override(item, last.name)
                    || !self.demand(item, Phase::Value, last.name.span)
                {
                    return Named::Error;
                }
                let Some(&id) = self.definitions.overrides.get(&item) else { return Named::Error };
                Named::Value(Meaning::Override(id), self.program.overrides[id].scalar.into())
            }
            ItemKind::Variant { .. } => {
                // Both `Option::<u32>::None` and `None::<u32>` give the enum its arguments.
                let with_args =
                    path.segments.iter().rfind(|segment| segment.args.is_some()).unwrap_or(last);
                let of_enum = self.names.items[item].parent.unwrap_or(item);
                let args = self.generic_args(of_enum, Parts::new(), with_args, Omitted::Inferred);
                let args: Parts =
                    args.into_iter().map(|arg| self.normalize(arg, last.name.span)).collect();
                self.oblige_bounds(of_enum, &args, last.name.span);
                Named::Constructor(item, args)
            }
            _ => self.type_as_constructor(path),
        }
    }

    /// The struct that a type's name builds, be that its own, an alias or `Self`.
    fn type_as_constructor(&mut self, path: Path<'a>) -> Named {
        let ty = self.type_path(path, Omitted::Inferred);
        let ty = self.normalize_now(ty, path.span());
        match self.kind(ty) {
            TyKind::Named { item, args } if self.ast.items[item].fields().is_some() => {
                Named::Constructor(item, self.listed(args))
            }
            TyKind::Error => Named::Error,
            _ => {
                let message =
                    format!("expected a struct or a variant, found the type {}", self.show(ty));
                self.refuse(path.span(), message);
                Named::Error
            }
        }
    }

    /// A `const` item. `args` are given for one in a trait or an `impl`.
    fn constant(&mut self, item: ItemId, args: Option<&[Ty]>, name: Name) -> Named {
        let is_in_trait = self.trait_of(item).is_some();
        if !self.demand(item, Phase::Head, name.span)
            || !is_in_trait && !self.demand(item, Phase::Value, name.span)
        {
            return Named::Error;
        }
        let (mut ty, mut value) = (self.definitions.types[item], self.definitions.values[item]);
        if let TyKind::Const(ConstValue::Computed(_)) = self.program.types[value] {
            if !self.may_name_override(item, name) {
                return Named::Error;
            }
            return Named::Value(self.add_call(value, name.span), self.normalize(ty, name.span));
        }
        if let Some(args) = args {
            self.oblige_bounds(item, args, name.span);
            ty = self.apply(ty, args);
            let list = self.list(args);
            value = if is_in_trait {
                self.make(TyKind::Associated { item, args: list })
            } else {
                self.apply(value, args)
            };
        } else if self.program.types.is_generic(ty) || self.program.types.is_generic(value) {
            // It stands in a generic function, whose parameters an inner function does not have.
            let own_args = self.own_args(Some(item));
            if own_args != self.own_args(self.body.owner) {
                self.refuse(
                    name.span,
                    format!(
                        "`{}` depends on the generic parameters of another function",
                        self.ast.text(name)
                    ),
                );
                return Named::Error;
            }
        }
        Named::Value(
            Meaning::Constant(self.normalize(value, name.span)),
            self.normalize(ty, name.span),
        )
    }

    /// The value of a generic argument that is written as a path, for the `const` parameter `param`.
    pub(crate) fn named_constant_arg(&mut self, path: Path<'a>, wanted: Ty, param: &str) -> Ty {
        let span = path.span();
        let names_value = match self.names.definitions[path.last().id] {
            Definition::Item(item) => matches!(
                self.ast.items[item].kind,
                ItemKind::Const { .. } | ItemKind::Override { .. }
            ),
            Definition::Generic(id) => {
                matches!(self.names.generic(id).param.kind, GenericKind::Const(_))
            }
            Definition::Associated | Definition::Error => true,
            _ => false,
        };
        if !names_value {
            return self.refuse(span, format!("`{param}` takes a constant, and this is a type"));
        }
        // An override is no constant here, even in a function.
        let kind = std::mem::replace(&mut self.body.kind, crate::check::body::BodyKind::Constant);
        let named = self.named(path);
        self.body.kind = kind;
        match named {
            Named::Value(Meaning::Constant(value), ty) => {
                if !self.unify(wanted, ty) {
                    self.mismatch(span, None, ty, wanted);
                }
                value
            }
            Named::Error => self.already_failed(),
            _ => self.refuse(span, "write this constant in braces, as in `f::<{ T::BITS }>`"),
        }
    }

    /// `owner::name`, where the owner is a type or a trait.
    fn associated_value(&mut self, owner: Path<'a>, segment: &Segment<'a>) -> Named {
        let span = segment.name.span;
        let (subject, of_trait) = match (owner.root, owner.segments) {
            (Some(root), []) => (self.written_type(root.ty), root.as_trait),
            (None, _) if self.named_trait(owner).is_some() => {
                (self.left_out(span, None), Some(owner))
            }
            _ => (self.type_path(owner, Omitted::Inferred), None),
        };
        let subject = self.normalize_now(subject, span);
        let Some(path) = of_trait else {
            return if subject == Ty::ERROR {
                Named::Error
            } else {
                self.value_of_type(subject, segment)
            };
        };
        let omitted = if owner.root.is_some() { Omitted::Default } else { Omitted::Inferred };
        let Some(of) = self.trait_ref(subject, path, omitted) else { return Named::Error };
        let Some(member) = self.member(of.item, segment.name.symbol) else {
            let message = format!(
                "`{}` has no `{}`",
                self.program.item_name(of.item),
                self.ast.text(segment.name)
            );
            self.refuse(span, message);
            return Named::Error;
        };
        let args = self.listed(of.args).into_iter().map(|arg| self.normalize(arg, span)).collect();
        self.named_member(member.id, args, segment)
    }

    /// A member of a trait or an `impl`, given the arguments for that parent.
    fn named_member(&mut self, member: ItemId, parent_args: Parts, segment: &Segment<'a>) -> Named {
        self.mention(segment.name, Subject::Item(member));
        match self.ast.items[member].kind {
            ItemKind::Function(_) => Named::Function(
                member,
                self.generic_args(member, parent_args, segment, Omitted::Inferred),
            ),
            ItemKind::Const { .. } => self.constant(member, Some(&parent_args), segment.name),
            _ => {
                self.refuse(
                    segment.name.span,
                    format!("expected a value, but `{}` is a type", self.ast.text(segment.name)),
                );
                Named::Error
            }
        }
    }

    /// `ty::name`, where no trait is written.
    fn value_of_type(&mut self, ty: Ty, segment: &Segment<'a>) -> Named {
        let name = segment.name;
        if let TyKind::Named { item, args } = self.kind(ty)
            && let Some(scope) = self.names.scopes.inside[item]
            && let Some(variant) = self.names.scopes.items_named(scope, name.symbol).next()
        {
            self.mention(name, Subject::Item(variant.id));
            return Named::Constructor(variant.id, self.listed(args));
        }
        self.offer_after_type(ty, name);
        let built_in = self.built_in_member(ty, name);
        // What Rust's numbers have themselves comes first, unless a bound of a generic type has the name.
        let is_rusts_own = match built_in {
            Some(Named::BuiltIn(BuiltIn::Prim(prim), _)) => crate::built_ins::is_rusts_own(prim),
            Some(_) => !matches!(self.ast.text(name), "ZERO" | "ONE"),
            None => false,
        };
        let mut found = None;
        if !is_rusts_own || self.is_opaque(ty) || ty.components() > 1 {
            found = self.find_associated(ty, name);
        }
        match (found, built_in) {
            (Some(Ok((member, args))), _) => self.named_member(member, args, segment),
            (Some(Err(())), _) => Named::Error,
            (None, Some(named)) => {
                self.mention(
                    name,
                    if let Named::BuiltIn(built_in, _) = named {
                        Subject::BuiltIn(built_in)
                    } else {
                        Subject::Member
                    },
                );
                named
            }
            (None, None) => {
                self.no_such_member(ty, name, false);
                Named::Error
            }
        }
    }

    /// What the compiler itself gives a number or a vector under this name.
    fn built_in_member(&mut self, ty: Ty, name: Name) -> Option<Named> {
        let text = self.ast.text(name);
        if let Some(built_in @ BuiltIn::Prim(_)) = BuiltIn::named(text) {
            return (self.is_numeric(ty) || self.ordered_class(ty).is_some())
                .then_some(Named::BuiltIn(built_in, Some(ty)));
        }
        let own = self.class_of(ty)?;
        if text == "from_bits" {
            return Class::FLOAT.includes(own).then_some(Named::FromBits(ty));
        }
        let (which, _) = NumberConstant::named(text).filter(|(_, class)| class.includes(own))?;
        let meaning = match self.kind(ty) {
            TyKind::Scalar(scalar) => {
                Meaning::Constant(self.make(TyKind::Const(ConstValue::Scalar(which.bits(scalar)))))
            }
            _ => Meaning::NumberConstant(which, ty),
        };
        Some(Named::Value(meaning, if which == NumberConstant::Bits { Ty::U32 } else { ty }))
    }

    /// Reports a member of an `impl` or a field that is named where it is private.
    pub(crate) fn require_visible(
        &mut self,
        visibility: reknit_syntax::ast::Visibility,
        holder: ItemId,
        declared: Name,
        at: Name,
    ) {
        let home = self.names.items[holder].scope;
        if !self.names.scopes.is_visible(visibility, home, self.body.scope)
            && !is_in_library(at.span)
        {
            let error = Diagnostic::error(at.span, format!("`{}` is private", self.ast.text(at)));
            self.fail(error.also(declared.span, "declare it `pub`"));
        }
    }
}
