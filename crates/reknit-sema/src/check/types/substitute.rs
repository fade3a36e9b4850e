//! Builds types, and builds them again with some parts replaced: solved unknowns by their solutions, or
//! generic parameters by arguments.
//!
//! Every new type passes [`Checker::make`], which holds it to the limits. So `fn f<T>(x: T) { f((x, x)) }`
//! ends in an error after a dozen steps, and no walk over a type can take long.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::ItemId;

use crate::check::Checker;
use crate::types::{ConstValue, Parts, Ty, TyKind, TyList};

/// How deep the brackets in a type's name may nest.
pub const DEEPEST: u8 = 128;

/// How many names and brackets that name may have.
const LARGEST: u32 = 4096;

impl Checker<'_, '_> {
    /// The type with this outermost layer, if it is within the limits.
    pub(crate) fn make(&mut self, kind: TyKind) -> Ty {
        if let TyKind::Vector { component, size } = kind {
            let vector = self.vector(component, size);
            if vector == Ty::ERROR
                && self.root(component) != Ty::ERROR
                && !self.body.inference.is_probing()
            {
                let message =
                    format!("a vector holds numbers or `bool`, not {}", self.show(component));
                self.refuse(self.body.span, message);
            }
            return vector;
        }
        let ty = self.program.types.intern(kind);
        let summary = self.program.types.summary(ty);
        if summary.size > LARGEST || summary.depth > DEEPEST { self.too_large() } else { ty }
    }

    #[cold]
    pub(crate) fn too_large(&mut self) -> Ty {
        if !self.body.has_errors {
            let note = format!("the limit is {LARGEST} parts, nested at most {DEEPEST} deep");
            self.fail(Diagnostic::error(self.body.span, "a type grows too large here").note(note));
        }
        Ty::ERROR
    }

    pub(crate) fn list(&mut self, types: &[Ty]) -> TyList {
        self.program.types.list(types)
    }

    /// A copy of a list.
    pub(crate) fn listed(&self, list: TyList) -> Parts {
        Parts::from_slice(&self.program.types[list])
    }

    /// The tuple of some types, or `()` for none.
    pub(crate) fn tuple(&mut self, members: &[Ty]) -> Ty {
        let members = self.list(members);
        self.make(TyKind::Tuple(members))
    }

    /// The members of a tuple, or none for any other type.
    pub(crate) fn tuple_members(&mut self, ty: Ty) -> Parts {
        if let TyKind::Tuple(members) = self.kind(ty) { self.listed(members) } else { Parts::new() }
    }

    pub(crate) fn reference(&mut self, mutable: bool, referent: Ty) -> Ty {
        self.make(TyKind::Reference { mutable, referent })
    }

    /// The constant that is an integer with these bits.
    pub(crate) fn number(&mut self, bits: u64) -> Ty {
        self.make(TyKind::Const(ConstValue::Scalar(bits)))
    }

    /// The same type around what `replace` gives for each of its parts.
    pub(crate) fn map_parts(&mut self, ty: Ty, mut replace: impl FnMut(&mut Self, Ty) -> Ty) -> Ty {
        let kind = self.program.types[ty];
        let mut parts = self.program.types.parts(kind);
        if parts.is_empty() {
            return ty;
        }
        for part in &mut parts {
            *part = replace(self, *part);
            if *part == Ty::ERROR {
                return Ty::ERROR;
            }
        }
        let kind = self.program.types.with_parts(kind, &parts);
        self.make(kind)
    }

    /// The type with every solved unknown in it replaced by its solution.
    #[inline]
    pub(crate) fn substitute(&mut self, ty: Ty) -> Ty {
        let ty = self.root(ty);
        if self.program.types.summary(ty).has_unknown { self.substitute_at(ty, 0) } else { ty }
    }

    fn substitute_at(&mut self, ty: Ty, depth: u8) -> Ty {
        let ty = self.root(ty);
        if !self.program.types.summary(ty).has_unknown {
            ty
        } else if depth > DEEPEST {
            self.too_large()
        } else {
            self.map_parts(ty, |this, part| this.substitute_at(part, depth + 1))
        }
    }

    /// A type from inside an item, with arguments in place of that item's generic parameters.
    pub(crate) fn apply(&mut self, ty: Ty, args: &[Ty]) -> Ty {
        match self.program.types[ty] {
            _ if !self.program.types.is_generic(ty) => ty,
            TyKind::Param(id) => args[self.names.generic(id).index as usize],
            _ => self.map_parts(ty, |this, part| this.apply(part, args)),
        }
    }

    /// The same for a list.
    pub(crate) fn apply_to_list(&mut self, list: TyList, args: &[Ty]) -> Parts {
        self.listed(list).into_iter().map(|ty| self.apply(ty, args)).collect()
    }

    /// An item's generic parameters as its arguments, which is how the item sees itself.
    pub(crate) fn own_args(&mut self, item: Option<ItemId>) -> Parts {
        let params = item.map(|item| self.names.generic_params(self.ast, item)).unwrap_or_default();
        params.into_iter().map(|param| self.make(TyKind::Param(param.id))).collect()
    }

    /// A new unknown for each of an item's generic parameters.
    pub(crate) fn fresh_args(&mut self, item: ItemId) -> Parts {
        let count = self.names.generic_params(self.ast, item).len();
        (0..count).map(|_| self.fresh(crate::types::Unknown::Any)).collect()
    }
}
