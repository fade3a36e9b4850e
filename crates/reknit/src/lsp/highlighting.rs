//! Semantic tokens. They cover keywords, literals and comments too, so that an editor needs no grammar of its own.

use std::collections::{BTreeMap, HashSet};

use gen_lsp_types::{Position, SemanticToken, SemanticTokens, SemanticTokensParams};
use reknit_ir::Span;
use reknit_sema::LocalKind;
use reknit_sema::editor::Subject;
use reknit_syntax::Token;
use reknit_syntax::ast::ItemKind;
use serde_json::{Value, json};

use super::analysis::{Query, View, touches};
use super::workspace::Workspace;

/// The types of token, in the order of the [`legend`].
#[derive(Clone, Copy)]
enum Kind {
    Keyword,
    Number,
    String,
    Comment,
    Variable,
    Parameter,
    Property,
    Function,
    Method,
    Type,
    TypeParameter,
    Struct,
    Enum,
    EnumMember,
    Interface,
    Namespace,
    Label,
}

/// The modifiers, each a bit, in the order of the [`legend`].
const DECLARATION: u32 = 1;
const READONLY: u32 = 2;
const DEFAULT_LIBRARY: u32 = 4;

pub fn legend() -> Value {
    let types = "keyword number string comment variable parameter property function method type typeParameter \
        struct enum enumMember interface namespace label";
    json!({
        "tokenTypes": types.split(' ').collect::<Vec<_>>(),
        "tokenModifiers": ["declaration", "readonly", "defaultLibrary"],
    })
}

pub fn tokens(workspace: &Workspace, params: &SemanticTokensParams) -> Option<SemanticTokens> {
    let file = workspace.file(&params.text_document.uri);
    Query::around(workspace, &file).ask(|view| {
        let mut data = Vec::new();
        let mut previous = Position::default();
        for (span, (kind, modifiers)) in classify(view, view.places.span_of(&file)?) {
            let range = view.places.range(span)?;
            let delta_line = range.start.line - previous.line;
            data.push(SemanticToken {
                delta_line,
                delta_start: range.start.character
                    - if delta_line == 0 { previous.character } else { 0 },
                length: range.end.character - range.start.character,
                token_type: kind as u32,
                token_modifiers_bitset: modifiers,
            });
            previous = range.start;
        }
        Some(SemanticTokens { result_id: None, data })
    })
}

/// The kind and the modifiers of each token of a file. None spans two lines.
fn classify(view: &View, file: Span) -> BTreeMap<Span, (Kind, u32)> {
    let functions = view.program.ast.items.values().filter_map(|item| item.as_function());
    let parameters: HashSet<_> = functions
        .flat_map(|function| function.params)
        .filter_map(|param| view.program.lone_variable(param.pattern))
        .collect();

    let mut found = BTreeMap::new();
    for (token, span) in reknit_syntax::tokens(view.places.sources, file) {
        let mention = view.mention_at(span.start).filter(|mention| mention.span == span);
        let class = match (token, mention) {
            (_, Some(mention)) if !matches!(view.text(span), "self" | "Self") => {
                let (kind, mut modifiers) = match mention.subject {
                    Subject::Local(local) if parameters.contains(&local) => (Kind::Parameter, 0),
                    subject => kind_of(view, subject),
                };
                match view.program.declaration(mention.subject) {
                    Some(declared) if declared == span => modifiers |= DECLARATION,
                    Some(declared) if !reknit_syntax::is_in_library(declared) => {}
                    _ => modifiers |= DEFAULT_LIBRARY,
                }
                (kind, modifiers)
            }
            (Token::Number, _) => (Kind::Number, 0),
            (Token::Text, _) => (Kind::String, 0),
            (Token::Label, _) => (Kind::Label, 0),
            (Token::Vector(_), _) => (Kind::Type, DEFAULT_LIBRARY),
            (Token::Name, None) => continue,
            _ if view.text(span).starts_with(char::is_alphabetic) => (Kind::Keyword, 0),
            _ => continue,
        };
        found.insert(span, class);
    }
    for &comment in view.program.ast.comments.iter().filter(|comment| touches(file, comment.start))
    {
        let mut start = comment.start;
        for line in view.text(comment).split('\n') {
            let end = start + line.len() as u32;
            if end > start {
                found.insert(Span { start, end }, (Kind::Comment, 0));
            }
            start = end + 1;
        }
    }
    found
}

fn kind_of(view: &View, subject: Subject) -> (Kind, u32) {
    let kind = match subject {
        Subject::Local(local) => match view.program.locals[local].kind {
            LocalKind::Immutable | LocalKind::Deferred => return (Kind::Variable, READONLY),
            LocalKind::Mutable | LocalKind::Shared => Kind::Variable,
        },
        Subject::Generic(_) => Kind::TypeParameter,
        Subject::Field(..) | Subject::Component => Kind::Property,
        Subject::Label(_) => Kind::Label,
        Subject::Scalar(_) => Kind::Type,
        Subject::BuiltIn(_) => Kind::Function,
        Subject::Member => Kind::Method,
        Subject::Item(item) => match view.program.ast.items[item].kind {
            ItemKind::Function(function) if function.has_self => Kind::Method,
            ItemKind::Function(_) | ItemKind::KernelInstance(_) => Kind::Function,
            ItemKind::Struct(_) => Kind::Struct,
            ItemKind::Enum(_) => Kind::Enum,
            ItemKind::Variant { .. } => Kind::EnumMember,
            ItemKind::Const { .. } | ItemKind::Override { .. } => {
                return (Kind::Variable, READONLY);
            }
            ItemKind::Alias { .. } => Kind::Type,
            ItemKind::Trait(_) => Kind::Interface,
            ItemKind::Module(_) => Kind::Namespace,
            ItemKind::Impl { .. } | ItemKind::Use(_) => Kind::Keyword,
        },
    };
    (kind, 0)
}
