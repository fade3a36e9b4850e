//! What an editor wants to know beyond what lowering does: what each name in the source refers to, and what could
//! stand at the cursor. Both passes take these notes only if [`resolve_for_editor`](crate::resolve_for_editor) began.
//!
//! To ask what could stand somewhere, the editor writes the name [`CURSOR`] there. That is never found, and where a
//! pass would report so, it lists what it could have found. So completion follows the language's own rules.

use reknit_ir::{Scalar, Span};
use reknit_syntax::ast::{Ast, GenericId, GenericParam, ItemId, ItemKind, Name};
use rustc_hash::FxHashMap;

use crate::built_ins::BuiltIn;
use crate::program::Program;
use crate::resolve::{Definition, Local, Names};
use crate::types::{ConstValue, Ty, TyKind};

/// The name that stands for the cursor. It begins with a capital, so that in a pattern it is no new variable.
pub const CURSOR: &str = "ReknitCursor";

/// What a name refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Subject {
    Local(Local),
    Item(ItemId),
    Generic(GenericId),
    /// The field with this index, of a struct or a variant.
    Field(ItemId, u32),
    /// The label whose name is declared here.
    Label(Span),
    Scalar(Scalar),
    BuiltIn(BuiltIn),
    /// A swizzle or a member of a tuple.
    Component,
    /// A method or a constant that is built in, and has no row in the table of operations, as `len` and `MAX` are.
    Member,
}

/// A name in the program's source. In `Point { x }`, the `x` is two: a field and a variable.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Mention {
    pub span: Span,
    pub subject: Subject,
}

/// What could stand at the cursor.
#[derive(Clone, Debug, Default)]
pub struct Offers {
    /// Each name, with what it would refer to.
    pub names: Vec<(String, Subject)>,
    /// Whether an expression or a statement may begin there, and so a keyword could stand there too.
    pub allows_keywords: bool,
}

/// The notes for an editor.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// By its span, and by whether it is a field. A later pass may know better, and then replaces one.
    mentions: FxHashMap<(Span, bool), Subject>,
    /// It is `None` unless a pass has met the cursor.
    pub offers: Option<Offers>,
    /// The value of each constant.
    pub(crate) values: FxHashMap<ItemId, Ty>,
    /// The type of each struct that is not generic and has no errors.
    pub(crate) struct_types: FxHashMap<ItemId, Ty>,
}

impl Notes {
    pub(crate) fn mention(&mut self, name: Name, subject: Subject) {
        if !reknit_syntax::is_in_library(name.span) {
            self.mentions.insert((name.span, matches!(subject, Subject::Field(..))), subject);
        }
    }

    /// All the names whose meaning is known, in the order of their spans. Of two at one span, the field is first.
    pub fn mentions(&self) -> Vec<Mention> {
        let mut all: Vec<_> =
            self.mentions.iter().map(|(&(span, _), &subject)| Mention { span, subject }).collect();
        all.sort_by_key(|mention| (mention.span, !matches!(mention.subject, Subject::Field(..))));
        all
    }

    /// Notes the names that items, their generic parameters and their fields are declared with.
    pub(crate) fn declarations(&mut self, ast: &Ast, names: &Names) {
        // A name that the parser has made up, such as a tuple field's, has the span of something else.
        let is_written = |name: Name| !matches!(ast.text(name), "_" | "Self");
        for item in &names.all_items {
            if is_written(item.name) {
                self.mention(item.name, Subject::Item(item.id));
            }
            for param in item.generics.params {
                if is_written(param.name) && !ast.text(param.name).starts_with("impl ") {
                    self.mention(param.name, Subject::Generic(param.id));
                }
            }
            for (index, field) in (0..).zip(item.fields().map_or(&[][..], |fields| fields.list)) {
                if field.name.span != field.ty.span {
                    self.mention(field.name, Subject::Field(item.id, index));
                }
            }
        }
    }
}

impl Names<'_> {
    /// What a definition is to an editor, if it is anything.
    pub(crate) fn subject(&self, definition: Definition) -> Option<Subject> {
        match definition {
            Definition::Local(local) => Some(Subject::Local(local)),
            Definition::Item(item) | Definition::SelfType(item) => Some(Subject::Item(item)),
            Definition::Module(scope) => self
                .scopes
                .inside
                .iter()
                .find(|&(_, &inside)| inside == Some(scope))
                .map(|(item, _)| Subject::Item(item)),
            Definition::Generic(id) => Some(Subject::Generic(id)),
            Definition::Scalar(scalar) => Some(Subject::Scalar(scalar)),
            Definition::BuiltIn(built_in) => Some(Subject::BuiltIn(built_in)),
            Definition::CallBound
            | Definition::Inferred
            | Definition::Associated
            | Definition::Error => None,
        }
    }
}

impl<'a> Program<'a> {
    /// The name with which something is declared.
    pub fn declaration(&self, subject: Subject) -> Option<Span> {
        match subject {
            Subject::Local(local) => Some(self.locals[local].name.span),
            Subject::Item(item) => Some(self.ast.items[item].name.span),
            Subject::Generic(id) => Some(self.generic_param(id).name.span),
            Subject::Field(item, index) => {
                Some(self.ast.items[item].fields()?.list[index as usize].name.span)
            }
            Subject::Label(span) => Some(span),
            Subject::Scalar(_) | Subject::BuiltIn(_) | Subject::Component | Subject::Member => None,
        }
    }

    /// How a generic parameter is written.
    pub fn generic_param(&self, id: GenericId) -> &'a GenericParam<'a> {
        self.names.generic(id).param
    }

    /// The member of a trait that a member of an `impl` is for. The two must keep one name.
    pub fn member_of_trait(&self, member: ItemId) -> Option<ItemId> {
        let parent = self.ast.items[self.names.items[member].parent?];
        let ItemKind::Impl { of_trait: Some(path), .. } = parent.kind else { return None };
        let Definition::Item(of_trait) = self.names.definitions[path.last().id] else {
            return None;
        };
        let symbol = self.ast.items[member].name.symbol;
        self.ast.items[of_trait]
            .members()
            .iter()
            .find(|each| each.name.symbol == symbol)
            .map(|each| each.id)
    }

    /// The value of a constant, unless it has an error or depends on generic parameters.
    pub fn constant_value(&self, item: ItemId) -> Option<(ConstValue, Ty)> {
        let TyKind::Const(value) = self.types[*self.notes.as_ref()?.values.get(&item)?] else {
            return None;
        };
        let ItemKind::Const { value: Some(written), .. } = self.ast.items[item].kind else {
            return None;
        };
        Some((value, self.ty(written)))
    }

    /// The type of a struct, if it is not generic and has no errors.
    pub fn struct_type(&self, item: ItemId) -> Option<Ty> {
        self.notes.as_ref()?.struct_types.get(&item).copied()
    }
}
