//! Reads patterns.

use reknit_syntax::ast::*;

use super::{BRACES, BRACKETS, PARENTHESES, Read, Reader, flat};
use crate::node::{Atom, ListKind, Node, Prefix};

impl<'a> Reader<'a> {
    pub(super) fn pattern(&mut self, pattern: &Pattern) -> Read<Node<'a>> {
        // A leading `|` is dropped.
        self.eat("|")?;
        self.in_parentheses(pattern.span, |this| {
            Ok(match pattern.kind {
                PatternKind::Wildcard => Node::Text(this.take()?.into(), Atom::Name),
                PatternKind::Name { inner, .. } => this.binding(inner)?,
                PatternKind::Value(value) => this.expr(value)?,
                PatternKind::Range(range) => this.range(range)?,
                // In `(..)`, the tree gives the parentheses to no node.
                PatternKind::Tuple([rest]) if rest.span == pattern.span => this.pattern(rest)?,
                PatternKind::Or(alternatives) => {
                    let each = alternatives.iter().map(|alternative| this.pattern(alternative));
                    Node::Alternatives(each.collect::<Read<_>>()?)
                }
                PatternKind::Tuple(members) => {
                    this.patterns(String::new(), PARENTHESES, members)?
                }
                PatternKind::Array(members) => this.patterns(String::new(), BRACKETS, members)?,
                PatternKind::TupleStruct { path, members } => {
                    let head = flat(this.path(*path)?)?;
                    this.patterns(head, PARENTHESES, members)?
                }
                PatternKind::Struct { path, fields, has_rest } => {
                    this.struct_pattern(*path, fields, has_rest)?
                }
                PatternKind::Reference { inner, .. } => {
                    let signs = this.reference_signs()?;
                    this.pattern(inner)?.after(signs, Prefix::Operator)
                }
            })
        })
    }

    /// `ref mut name @ inner`, of which only the name is needed.
    fn binding(&mut self, inner: Option<&Pattern>) -> Read<Node<'a>> {
        // `ref` may be the name itself.
        let is_word =
            |text: &str| text.starts_with(|first: char| first.is_alphabetic() || first == '_');
        let follower = self.tokens[self.next + 1].text;
        let has_ref = self.is_at("ref") && is_word(follower) && !matches!(follower, "in" | "if");
        let mut name = if has_ref { self.optional("ref")? } else { String::new() };
        name += &(self.optional("mut")? + self.take()?);
        let Some(inner) = inner else { return Ok(Node::Text(name, Atom::Name)) };
        self.expect("@")?;
        Ok(self.pattern(inner)?.after(name + " @ ", Prefix::Other))
    }

    fn patterns(
        &mut self,
        head: String,
        brackets: (&'static str, &'static str),
        members: &[&Pattern],
    ) -> Read<Node<'a>> {
        Ok(Node::List(self.list(head, brackets, ListKind::Patterns, members, |this, member| {
            this.pattern(member)
        })?))
    }

    fn struct_pattern(
        &mut self,
        path: Path,
        fields: &[FieldPattern],
        has_rest: bool,
    ) -> Read<Node<'a>> {
        let path = flat(self.path(path)?)?;
        let members = fields.iter().map(Some).chain(has_rest.then_some(None));
        let list =
            self.list("", BRACES, ListKind::Patterns, members, |this, field| match field {
                None => Ok(Node::text(this.take()?)),
                Some(field) if field.pattern.span == field.name.span => this.pattern(field.pattern),
                Some(field) => {
                    let name = this.take()?;
                    this.expect(":")?;
                    Ok(Node::Field(format!("{name}: "), Box::new(this.pattern(field.pattern)?)))
                }
            })?;
        Ok(Node::Struct { path, fields: list.entries })
    }
}
