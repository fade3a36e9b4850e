//! Reads files and items.

use reknit_syntax::ast::{self, Field, FieldStyle, Fields, Function, Generics, ItemKind, Param};

use super::{PARENTHESES, Read, Reader, flat};
use crate::node::{Body, Entry, Item, ListKind, Node, Prefix};

impl<'a> Reader<'a> {
    /// The lines of the whole file.
    pub fn file(mut self) -> Vec<Entry<'a>> {
        let ast = self.ast;
        let mut entries =
            self.items(&ast.top_level).ok().expect("an item is kept as it is if it cannot be read");
        self.comments(&mut entries);
        entries
    }

    fn items(&mut self, items: &[&ast::Item]) -> Read<Vec<Entry<'a>>> {
        let mut entries = Vec::new();
        for item in items {
            self.nameless_lines(&mut entries)?;
            self.attributes(&mut entries, item.attributes)?;
            self.line(&mut entries, item.span.end, "", |this| this.item(item))?;
        }
        self.nameless_lines(&mut entries)?;
        super::imports::sort_uses(&mut entries);
        Ok(entries)
    }

    /// Reads the `import`s and the `#![…]`s that come next. The tree does not have them among the items.
    fn nameless_lines(&mut self, entries: &mut Vec<Entry<'a>>) -> Read<()> {
        loop {
            let (ast, next) = (self.ast, self.peek());
            if next.text == "import" {
                self.line(entries, self.tokens[self.next + 2].span.end, "", |this| {
                    Ok(Node::text(format!("{} {}{}", this.take()?, this.take()?, this.take()?)))
                })?;
            } else if next.text == "#!" {
                let found = ast
                    .file_attributes
                    .iter()
                    .find(|(attribute, _)| attribute.span.start == next.span.start);
                self.attributes(entries, &[found.expect("the parser has noted it").0])?;
            } else {
                return Ok(());
            }
        }
    }

    /// `pub `, `pub(crate) ` or nothing, before what begins at `start`.
    fn visibility(&mut self, start: u32) -> Read<String> {
        if self.peek().span.start >= start || !self.peek().text.starts_with("pub") {
            return Ok(String::new());
        }
        // It is one token, even with a comment inside.
        let written = self.take()?;
        Ok(if written.contains('/') {
            written.into()
        } else {
            written.split_whitespace().collect::<String>()
        } + " ")
    }

    /// An item, after its attributes.
    pub(super) fn item(&mut self, item: &ast::Item) -> Read<Node<'a>> {
        let mut words = self.visibility(item.span.start)?;
        if let ItemKind::Use(_) = item.kind {
            return self.use_item(words);
        }
        while self.peek().span != item.name.span {
            words += &format!("{} ", self.take()?);
        }
        words += self.take()?;
        let head = self.with_generics(words, item.generics)?;
        let mut result =
            Item { head, params: None, tail: Vec::new(), clauses: Vec::new(), body: Body::None };
        match item.kind {
            ItemKind::Function(function) => self.function(&mut result, function, item.generics)?,
            ItemKind::Struct(fields) => self.struct_item(&mut result, fields, item.generics)?,
            ItemKind::Variant { fields, discriminant } => {
                return self.variant(result, fields, discriminant);
            }
            ItemKind::Enum(variants) => {
                result.clauses = self.where_clauses(item.generics)?;
                self.expect("{")?;
                let mut entries = Vec::new();
                for variant in variants {
                    self.attributes(&mut entries, variant.attributes)?;
                    self.entry(&mut entries, |this| this.item(variant))?;
                    self.comma(&mut entries)?;
                }
                self.close(&mut entries, "}")?;
                result.body = Body::Variants(entries);
            }
            ItemKind::Trait(members) => {
                if self.eat(":")? {
                    result.tail.push(
                        self.bounds(item.generics.params[0].bounds)?.after(": ", Prefix::Other),
                    );
                }
                self.members(&mut result, members, item.generics)?;
            }
            ItemKind::Impl { of_trait, ty, members } => {
                let mut before_type = " ";
                if let Some(path) = of_trait {
                    result.tail.push(self.type_path(path)?.after(" ", Prefix::Other));
                    self.expect("for")?;
                    before_type = " for ";
                }
                result.tail.push(self.ty(ty)?.after(before_type, Prefix::Other));
                self.members(&mut result, members, item.generics)?;
            }
            ItemKind::Module(_) if self.eat(";")? => {}
            ItemKind::Module(members) => self.members(&mut result, members, item.generics)?,
            kind => return self.definition(result.head, kind),
        }
        Ok(Node::Item(Box::new(result)))
    }

    /// The rest of `head: ty = value;`, and of the items like it.
    fn definition(&mut self, mut left: Node<'a>, kind: ItemKind) -> Read<Node<'a>> {
        if self.eat(":")? {
            let declared = match kind {
                ItemKind::Const { ty, .. } | ItemKind::Override { ty, .. } => self.ty(ty)?,
                ItemKind::Alias { bounds, .. } => self.bounds(bounds)?,
                _ => unreachable!("no other has a `:`"),
            };
            left = left.pair(": ", declared);
        }
        if self.eat("=")? {
            let right = match kind {
                ItemKind::Const { value: Some(value), .. }
                | ItemKind::Override { default: value, .. } => self.expr(value)?,
                ItemKind::Alias { ty: Some(ty), .. } => self.ty(ty)?,
                ItemKind::KernelInstance(path) => self.path(path)?,
                _ => unreachable!("no other has a `=`"),
            };
            left = left.assign("=", right);
        }
        self.expect(";")?;
        Ok(left.before(";"))
    }

    fn members(
        &mut self,
        item: &mut Item<'a>,
        members: &[&ast::Item],
        generics: &Generics,
    ) -> Read<()> {
        item.clauses = self.where_clauses(generics)?;
        self.expect("{")?;
        let mut entries = self.items(members)?;
        self.close(&mut entries, "}")?;
        item.body = Body::Lines(entries);
        Ok(())
    }

    fn where_clauses(&mut self, generics: &Generics) -> Read<Vec<Entry<'a>>> {
        let mut entries = Vec::new();
        // An empty `where` would be dropped, and the file would lose a word.
        if self.eat("where")? && generics.clauses.is_empty() {
            return Err(super::Stuck);
        }
        for clause in generics.clauses {
            self.entry(&mut entries, |this| {
                let ty = this.ty(clause.ty)?;
                this.expect(":")?;
                Ok(ty.pair(": ", this.bounds(clause.bounds)?))
            })?;
            self.comma(&mut entries)?;
        }
        Ok(entries)
    }

    fn function(
        &mut self,
        item: &mut Item<'a>,
        function: Function,
        generics: &Generics,
    ) -> Read<()> {
        let params =
            self.list("", PARENTHESES, ListKind::Patterns, function.params, Self::param)?;
        item.params = Some(params.entries);
        if self.eat("->")? {
            // The tree has no type for `-> ()`.
            let result = match function.result {
                Some(ty) => self.ty(ty)?,
                None => self.expect("()").map(|()| Node::text("()"))?,
            };
            item.tail.push(result.after(" -> ", Prefix::Other));
        }
        item.clauses = self.where_clauses(generics)?;
        match function.body {
            Some(body) => item.body = Body::Lines(self.body(body)?),
            None => self.expect(";")?,
        }
        Ok(())
    }

    fn param(&mut self, param: &Param) -> Read<Node<'a>> {
        let marks = self.marks(param.attributes)?;
        // The tree spells out the type of `self` and of `&self`.
        let node = if param.ty.span.start <= param.pattern.span.start {
            let signs = self.reference_signs()?;
            self.pattern(param.pattern)?.after(signs, Prefix::Other)
        } else {
            self.typed_pattern(param.pattern, Some(param.ty))?
        };
        Ok(node.after(marks, Prefix::Other))
    }

    fn struct_item(
        &mut self,
        item: &mut Item<'a>,
        fields: Fields,
        generics: &Generics,
    ) -> Read<()> {
        if fields.style == FieldStyle::Tuple {
            let head = std::mem::replace(&mut item.head, Node::text(""));
            item.head = self.tuple_fields(head, fields.list)?;
        }
        item.clauses = self.where_clauses(generics)?;
        match fields.style {
            FieldStyle::Named => item.body = Body::Fields(self.named_fields(fields.list)?),
            FieldStyle::Tuple | FieldStyle::Unit => self.expect(";")?,
        }
        Ok(())
    }

    fn variant(
        &mut self,
        mut item: Item<'a>,
        fields: Fields,
        discriminant: Option<&ast::Expr>,
    ) -> Read<Node<'a>> {
        let node = match fields.style {
            FieldStyle::Unit => item.head,
            FieldStyle::Tuple => self.tuple_fields(item.head, fields.list)?,
            FieldStyle::Named => {
                item.body = Body::VariantFields(self.named_fields(fields.list)?);
                Node::Item(Box::new(item))
            }
        };
        let Some(value) = discriminant else { return Ok(node) };
        self.expect("=")?;
        Ok(node.assign("=", self.expr(value)?))
    }

    fn tuple_fields(&mut self, head: Node, fields: &[Field]) -> Read<Node<'a>> {
        let list =
            self.list(flat(head)?, PARENTHESES, ListKind::Types, fields, |this, field| {
                let before =
                    this.marks(field.attributes)? + &this.visibility(field.name.span.start)?;
                Ok(this.ty(field.ty)?.after(before, Prefix::Other))
            })?;
        Ok(Node::List(list))
    }

    fn named_fields(&mut self, fields: &[Field]) -> Read<Vec<Entry<'a>>> {
        self.expect("{")?;
        let mut entries = Vec::new();
        for field in fields {
            self.attributes(&mut entries, field.attributes)?;
            self.entry(&mut entries, |this| {
                let name = this.visibility(field.name.span.start)? + this.take()?;
                this.expect(":")?;
                Ok(Node::Field(name + ": ", Box::new(this.ty(field.ty)?)))
            })?;
            self.comma(&mut entries)?;
        }
        self.close(&mut entries, "}")?;
        Ok(entries)
    }
}
