//! Reads and sorts `use` items. The syntax tree has only their paths, so the braces come from the tokens.
//!
//! rustfmt sorts `mod name;` items too. Here their order decides that of the kernels and the overrides, so it stays.

use super::{Read, Reader};
use crate::node::{Entry, Node, UseTree};

impl<'a> Reader<'a> {
    pub(super) fn use_item(&mut self, visibility: String) -> Read<Node<'a>> {
        self.expect("use")?;
        let is_from_root = self.eat("::")?;
        let mut tree = self.use_tree()?;
        if is_from_root {
            tree.path.insert(0, String::new());
        }
        self.expect(";")?;
        Ok(Node::Use(visibility, tree))
    }

    fn use_tree(&mut self) -> Read<UseTree> {
        let mut tree = UseTree { path: Vec::new(), renamed: None, list: None };
        while !self.eat("{")? {
            tree.path.push(self.take()?.into());
            if !self.eat("::")? {
                if self.eat("as")? {
                    tree.renamed = Some(self.take()?.into());
                }
                return Ok(tree);
            }
        }
        let mut list = Vec::new();
        while !self.eat("}")? {
            list.push(self.use_tree()?);
            self.eat(",")?;
        }
        // `a::{b}` is `a::b`.
        if let [only] = &list[..]
            && only.path != ["self"]
            && let Some(only) = list.pop()
        {
            return Ok(UseTree { path: [tree.path, only.path].concat(), ..only });
        }
        list.sort_by_cached_key(order);
        Ok(UseTree { list: Some(list), ..tree })
    }
}

/// Sorts each run of `use` items that has no blank line, no comment line and no attribute in it.
pub fn sort_uses(entries: &mut [Entry]) {
    let key =
        |entry: &Entry| if let Node::Use(_, tree) = &entry.node { Some(order(tree)) } else { None };
    let mut start = 0;
    while start < entries.len() {
        // One with an attribute or a comment above it stays under that.
        let is_pinned =
            start > 0 && entries[start - 1].is_remark() && !entries[start].follows_blank_line;
        let is_use = |entry: &Entry| matches!(entry.node, Node::Use(..));
        let mut end = start + 1;
        if is_use(&entries[start]) && !is_pinned {
            end += entries[end..]
                .iter()
                .take_while(|entry| is_use(entry) && !entry.follows_blank_line)
                .count();
            let follows_blank_line = std::mem::take(&mut entries[start].follows_blank_line);
            entries[start..end].sort_by_cached_key(key);
            entries[start].follows_blank_line = follows_blank_line;
        }
        start = end;
    }
}

/// A part of a path, in the order of the Rust Style Guide.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    This,
    Super,
    Crate,
    Name(Vec<Chunk>),
    Glob,
    List(Vec<Vec<Part>>),
}

/// A piece of a name, for "version sorting": `u8` comes before `u16`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Chunk {
    Underscore,
    Number(u64),
    Letter(char),
}

fn order(tree: &UseTree) -> Vec<Part> {
    let mut parts = Vec::new();
    for name in &tree.path {
        parts.push(match name.as_str() {
            "self" => Part::This,
            "super" => Part::Super,
            "crate" => Part::Crate,
            "*" => Part::Glob,
            _ => Part::Name(chunks(name)),
        });
    }
    parts.extend(tree.list.as_ref().map(|list| Part::List(list.iter().map(order).collect())));
    parts
}

fn chunks(name: &str) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    for character in name.chars() {
        match (character.to_digit(10), chunks.last_mut()) {
            (Some(digit), Some(Chunk::Number(number))) => {
                *number = number.saturating_mul(10).saturating_add(digit.into())
            }
            (Some(digit), _) => chunks.push(Chunk::Number(digit.into())),
            (None, _) if character == '_' => chunks.push(Chunk::Underscore),
            (None, _) => chunks.push(Chunk::Letter(character)),
        }
    }
    chunks
}
