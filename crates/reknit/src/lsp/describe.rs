//! Puts into words what a name refers to: its declaration as code, and its doc comment.

use reknit_ir::{Atomic, Operand, Prim, Scalar, Span};
use reknit_sema::editor::Subject;
use reknit_sema::{BuiltIn, LocalKind};
use reknit_syntax::ast::{GenericKind, Item, ItemKind};

use super::analysis::View;

/// A struct or an enum of more lines than this is shown by its head.
const MOST_LINES: usize = 24;

/// A function's head, and the parameters in it.
pub struct Signature {
    pub label: String,
    pub params: Vec<String>,
}

/// Puts text on one line, as if it had never been wrapped.
fn one_line(text: &str) -> String {
    let code = text.lines().map(|line| line.split("//").next().unwrap_or(line));
    let words: Vec<_> = code.flat_map(str::split_whitespace).collect();
    words.join(" ").replace("( ", "(").replace(", )", ")").trim_end_matches([',', ';']).into()
}

impl View<'_, '_> {
    /// How a thing is declared, as code.
    pub fn declaration_text(&self, subject: Subject) -> Option<String> {
        let program = self.program;
        Some(match subject {
            Subject::Local(local) => {
                let data = &program.locals[local];
                let keyword = match data.kind {
                    LocalKind::Immutable | LocalKind::Deferred => "let",
                    LocalKind::Mutable => "let mut",
                    LocalKind::Shared => "shared",
                };
                format!("{keyword} {}: {}", program.ast.text(data.name), program.type_name(data.ty))
            }
            Subject::Item(item) => self.item_text(program.ast.items[item]),
            Subject::Generic(id) => {
                let param = program.generic_param(id);
                let name = program.ast.text(param.name);
                let bounds: Vec<_> =
                    param.bounds.iter().map(|bound| self.text(bound.path.span())).collect();
                match param.kind {
                    GenericKind::Const(ty) => format!("const {name}: {}", self.text(ty.span)),
                    _ if bounds.is_empty() => name.into(),
                    _ => format!("{name}: {}", bounds.join(" + ")),
                }
            }
            Subject::Field(item, index) => {
                let field = program.ast.items[item].fields()?.list[index as usize];
                format!("{}: {}", program.ast.text(field.name), self.text(field.ty.span))
            }
            Subject::Label(span) => self.text(span).into(),
            Subject::Scalar(scalar) => scalar.name().into(),
            Subject::BuiltIn(_) => self.signature(subject)?.label,
            Subject::Component | Subject::Member => return None,
        })
    }

    fn item_text(&self, item: &Item) -> String {
        let text = self.text(item.span);
        let head = || one_line(text.split('{').next().unwrap_or(text));
        match item.kind {
            ItemKind::Function(function) => one_line(self.text(Span {
                end: function.body.map_or(item.span.end, |body| body.span.start),
                ..item.span
            })),
            ItemKind::Const { ty, .. } => {
                format!("const {}: {}", self.program.ast.text(item.name), self.text(ty.span))
            }
            ItemKind::Struct(_) | ItemKind::Enum(_) if text.lines().count() <= MOST_LINES => {
                text.into()
            }
            ItemKind::Struct(_)
            | ItemKind::Enum(_)
            | ItemKind::Trait(_)
            | ItemKind::Impl { .. } => head(),
            ItemKind::Module(_) => format!("mod {}", self.program.ast.text(item.name)),
            ItemKind::KernelInstance(_)
            | ItemKind::Variant { .. }
            | ItemKind::Override { .. }
            | ItemKind::Alias { .. }
            | ItemKind::Use(_) => one_line(text),
        }
    }

    /// The signature of anything that can be called by its name.
    pub fn signature(&self, subject: Subject) -> Option<Signature> {
        let item = match subject {
            Subject::Item(item) => self.program.ast.items[item],
            Subject::BuiltIn(built_in) => return built_in_signature(built_in),
            _ => return None,
        };
        let params = match item.as_function() {
            Some(function) => {
                // The type of `&self` has the span of the whole parameter.
                let span = |pattern: Span, ty: Span| Span {
                    start: pattern.start.min(ty.start),
                    end: pattern.end.max(ty.end),
                };
                function
                    .params
                    .iter()
                    .map(|param| one_line(self.text(span(param.pattern.span, param.ty.span))))
                    .collect()
            }
            None => {
                item.fields()?.list.iter().map(|field| one_line(self.text(field.ty.span))).collect()
            }
        };
        Some(Signature { label: self.item_text(item), params })
    }

    /// The doc comment of a thing, or else that of the trait's member which it is for.
    pub fn documentation(&self, subject: Subject) -> Option<String> {
        let start = match subject {
            Subject::BuiltIn(BuiltIn::Prim(prim)) => return types_taken(prim),
            Subject::Item(item) => self.program.ast.items[item].span,
            Subject::Field(..) | Subject::Local(_) => self.program.declaration(subject)?,
            _ => return None,
        };
        let file = self.places.file_around(start)?;
        let own = doc_comment_at_end(self.text(Span { end: start.start, ..file }));
        let Subject::Item(item) = subject else { return own };
        own.or_else(|| self.documentation(Subject::Item(self.program.member_of_trait(item)?)))
    }
}

/// The `///` lines of the declaration that follows this text.
fn doc_comment_at_end(before: &str) -> Option<String> {
    let mut lines = before.rsplit('\n').map(str::trim);
    // If another declaration begins on the same line, the comment is that one's.
    let after_attributes = lines.next()?.rsplit(']').next()?.trim();
    if !matches!(after_attributes, "" | "pub" | "pub(crate)" | "pub(super)") {
        return None;
    }
    let mut found = Vec::new();
    for line in lines {
        match line.strip_prefix("///") {
            Some(text) => found.push(text.strip_prefix(' ').unwrap_or(text)),
            None if line.starts_with("#[") && line.ends_with(']') || line.starts_with("//") => {}
            None => break,
        }
    }
    found.reverse();
    (!found.is_empty()).then(|| found.join("\n"))
}

fn built_in_signature(built_in: BuiltIn) -> Option<Signature> {
    let texts = |params: &[&str]| params.iter().map(|&param| param.to_owned()).collect();
    let (name, params, result): (&str, Vec<String>, String) = match built_in {
        BuiltIn::Prim(prim) => {
            let signature = prim.signature();
            let params = signature.params.iter().filter(|&&param| param != Operand::ClusterSize);
            let named = ('a'..)
                .zip(params)
                .map(|(name, &param)| format!("{name}: {}", operand_text(param)));
            (prim.name(), named.collect(), operand_text(signature.result))
        }
        BuiltIn::Atomic(atomic) => {
            let name = Atomic::ALL.into_iter().find(|row| row.0 == atomic)?.1;
            let params = match atomic {
                Atomic::Load => &["place: &T"][..],
                Atomic::CompareExchange => &["place: &mut T", "expected: T", "new: T"],
                _ => &["place: &mut T", "value: T"],
            };
            (name, texts(params), if atomic == Atomic::Store { "()" } else { "T" }.into())
        }
        BuiltIn::Print => ("print", texts(&["format", "values…"]), "()".into()),
        BuiltIn::Assert => {
            ("assert", texts(&["condition: bool", "format", "values…"]), "()".into())
        }
        BuiltIn::Intrinsic(_) => return None,
    };
    let arrow = if result == "()" { String::new() } else { format!(" -> {result}") };
    Some(Signature { label: format!("fn {name}({}){arrow}", params.join(", ")), params })
}

fn operand_text(operand: Operand) -> String {
    match operand {
        Operand::Same | Operand::Spread | Operand::Amount => "T".into(),
        Operand::Component => "T::Component".into(),
        Operand::Each(scalar) => format!("T::With<{}>", scalar.name()),
        Operand::Unsigned => "T::Unsigned".into(),
        Operand::Fixed(ty) => reknit_ir::Types::default().name(ty),
        Operand::ClusterSize => "u32".into(),
    }
}

/// What the `T` of a built-in function may be, if it has one.
fn types_taken(prim: Prim) -> Option<String> {
    let signature = prim.signature();
    if signature.params.iter().all(|param| matches!(param, Operand::Fixed(_))) {
        return None;
    }
    let scalars = Scalar::ALL.into_iter().filter(|&scalar| signature.class.contains(scalar));
    let names = scalars.map(|scalar| format!("`{}`", scalar.name())).collect::<Vec<_>>().join(", ");
    Some(match signature.components {
        (1, 1) => format!("`T` is one of {names}."),
        (1, _) => format!("`T` is one of {names}, or a vector of that."),
        (least, most) if least == most => format!("`T` is a `vec{least}` of one of {names}."),
        _ => format!("`T` is a vector of one of {names}."),
    })
}
