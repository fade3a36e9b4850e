//! Reads types, paths, bounds and generic parameters.

use reknit_syntax::ast::*;

use super::{ANGLES, PARENTHESES, Read, Reader, flat};
use crate::node::{Atom, ListKind, Node, Prefix};

impl<'a> Reader<'a> {
    pub(super) fn ty(&mut self, ty: &TypeExpr) -> Read<Node<'a>> {
        self.in_parentheses(ty.span, |this| {
            Ok(match ty.kind {
                TypeKind::Path(path) => this.type_path(path)?,
                TypeKind::Vector { component, .. } => Node::text(this.vector(component)?),
                TypeKind::Tuple(members) => Node::List(this.list(
                    "",
                    PARENTHESES,
                    ListKind::Types,
                    members,
                    |this, member| this.ty(member),
                )?),
                TypeKind::Impl(param) => {
                    this.expect("impl")?;
                    this.bounds(param.bounds)?.after("impl ", Prefix::Other)
                }
                TypeKind::Array { element, len } => {
                    this.expect("[")?;
                    let element = this.ty(element)?;
                    this.expect(";")?;
                    let len = this.expr(len)?;
                    this.expect("]")?;
                    element.pair("; ", len).inside("[", "]")
                }
                TypeKind::Slice(element) => {
                    this.expect("[")?;
                    let element = this.ty(element)?;
                    this.expect("]")?;
                    element.inside("[", "]")
                }
                TypeKind::Reference { referent, .. } => {
                    let signs = this.reference_signs()?;
                    this.ty(referent)?.after(signs, Prefix::Operator)
                }
                TypeKind::Error => unreachable!("the file has parsed"),
            })
        })
    }

    /// `&` or `&mut `. The token `&&` stands for two references, of which the second then finds nothing to take.
    pub(super) fn reference_signs(&mut self) -> Read<String> {
        let signs = if self.is_at("&") || self.is_at("&&") {
            self.take()?
        } else {
            return Ok(String::new());
        };
        Ok(format!("{signs}{}", self.optional("mut")?))
    }

    /// `vec3`, `vec3<T>` or `vec3::<T>`.
    pub(super) fn vector(&mut self, component: Option<&TypeExpr>) -> Read<String> {
        let name = self.take()?;
        let Some(component) = component else { return Ok(name.into()) };
        let colons = if self.eat("::")? { "::" } else { "" };
        self.expect("<")?;
        let component = flat(self.ty(component)?)?;
        self.expect(">")?;
        Ok(format!("{name}{colons}<{component}>"))
    }

    /// A path in an expression or a pattern.
    pub(super) fn path(&mut self, path: Path) -> Read<Node<'a>> {
        self.any_path(path, "::")
    }

    pub(super) fn type_path(&mut self, path: Path) -> Read<Node<'a>> {
        self.any_path(path, "")
    }

    /// `colons` stand before generic arguments. Only those of the last name may be broken into lines.
    fn any_path(&mut self, path: Path, colons: &str) -> Read<Node<'a>> {
        if path.as_lone().is_some() {
            return Ok(Node::Text(self.take()?.into(), Atom::Name));
        }
        let mut so_far = match path.root {
            Some(root) => Some(self.path_root(root)?),
            None => None,
        };
        for segment in path.segments {
            let mut before = String::new();
            if let Some(node) = so_far {
                self.expect("::")?;
                before = flat(node)? + "::";
            }
            so_far = Some(self.segment(before, segment, colons)?);
        }
        Ok(so_far.expect("a path has a name"))
    }

    fn path_root(&mut self, root: &PathRoot) -> Read<Node<'a>> {
        if !self.eat("<")? {
            return self.ty(root.ty);
        }
        let mut inner = self.ty(root.ty)?;
        if let Some(as_trait) = root.as_trait {
            self.expect("as")?;
            inner = inner.pair(" as ", self.type_path(as_trait)?);
        }
        self.expect(">")?;
        Ok(inner.inside("<", ">"))
    }

    /// A name with its generic arguments, after some text.
    pub(super) fn segment(
        &mut self,
        before: String,
        segment: &Segment,
        colons: &str,
    ) -> Read<Node<'a>> {
        let head = before + self.take()?;
        let Some(args) = segment.args else { return Ok(Node::text(head)) };
        self.eat("::")?;
        Ok(Node::List(self.list(
            head + colons,
            ANGLES,
            ListKind::Generics,
            args.list,
            |this, &arg| this.generic_arg(arg),
        )?))
    }

    fn generic_arg(&mut self, arg: GenericArg) -> Read<Node<'a>> {
        match arg {
            GenericArg::Type(ty) => self.ty(ty),
            GenericArg::Const(value) => Ok(Node::text(flat(self.expr(value)?)?)),
            GenericArg::Binding { ty, .. } => {
                let name = self.take()?;
                self.expect("=")?;
                Ok(self.ty(ty)?.after(format!("{name} = "), Prefix::Other))
            }
        }
    }

    /// One or more bounds, with `+` between them.
    pub(super) fn bounds(&mut self, bounds: &[Bound]) -> Read<Node<'a>> {
        let first = self.bound(&bounds[0])?;
        let mut rest = Vec::new();
        for bound in &bounds[1..] {
            self.expect("+")?;
            rest.push(("+", self.bound(bound)?));
        }
        Ok(if rest.is_empty() { first } else { Node::Binary { first: Box::new(first), rest } })
    }

    fn bound(&mut self, bound: &Bound) -> Read<Node<'a>> {
        let maybe = if self.eat("?")? { "?" } else { "" };
        let path = self.type_path(bound.path)?.after(maybe, Prefix::Other);
        let Some(signature) = bound.signature else { return Ok(path) };
        let params = self.list(
            flat(path)?,
            PARENTHESES,
            ListKind::Patterns,
            signature.params,
            |this, ty| this.ty(ty),
        )?;
        let Some(result) = signature.result else { return Ok(Node::List(params)) };
        self.expect("->")?;
        Ok(Node::List(params).pair(" -> ", self.ty(result)?))
    }

    /// `head`, and the generic parameters that are written after it. The tree also has some that are not.
    pub(super) fn with_generics(&mut self, head: String, generics: &Generics) -> Read<Node<'a>> {
        if !self.is_at("<") {
            return Ok(Node::text(head));
        }
        let is_written = |param: &&&GenericParam| {
            !matches!(param.kind, GenericKind::Anonymous) && param.name.symbol != Symbol::SELF_TYPE
        };
        let params = generics.params.iter().filter(is_written);
        Ok(Node::List(self.list(head, ANGLES, ListKind::Generics, params, |this, param| {
            this.generic_param(param)
        })?))
    }

    fn generic_param(&mut self, param: &GenericParam) -> Read<Node<'a>> {
        let name = self.optional("const")? + self.take()?;
        let mut node = match (self.eat(":")?, param.kind) {
            (false, _) => Node::text(name),
            (true, GenericKind::Const(ty)) => self.ty(ty)?.after(name + ": ", Prefix::Other),
            (true, _) => self.bounds(param.bounds)?.after(name + ": ", Prefix::Other),
        };
        if let Some(default) = param.default {
            self.expect("=")?;
            node = node.pair(" = ", self.generic_arg(default)?);
        }
        Ok(node)
    }
}
