//! Answers a hover: the declaration or the type, a constant's value, a struct's layout, the doc comment, and whether
//! the value differs between lanes.

use gen_lsp_types::{Hover, HoverParams, MarkupContent, MarkupKind};
use reknit_ir::layout::{Extents, Rules};
use reknit_ir::{Const, ConstData, Module, Span, TypeData};
use reknit_sema::editor::{Mention, Subject};
use reknit_sema::{ConstValue, Ty};
use reknit_syntax::ast::{Expr, ExprKind, ItemId, StmtKind};

use super::analysis::{Query, View, touches};
use super::lanes;
use super::workspace::Workspace;

/// How many members of a constant are shown.
const MOST_MEMBERS: usize = 32;

struct Found {
    /// What is described.
    span: Span,
    paragraphs: Vec<String>,
    /// The expression that gives the value there, if it is a number or a vector.
    value: Option<Span>,
}

pub fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

pub fn hover(workspace: &Workspace, params: &HoverParams) -> Option<Hover> {
    let at = &params.text_document_position_params;
    let file = workspace.file(&at.text_document.uri);
    let analysis = Query::around(workspace, &file).analyse(|view| {
        let found = find(view, view.places.offset(&file, at.position)?)?;
        Some((view.places.range(found.span), found))
    });
    let (range, mut found) = analysis.answer?;
    if let (Some(module), Some(value)) = (analysis.module, found.value) {
        found.paragraphs.extend(lanes::explain_value(module, &analysis.sources, value));
    }
    Some(Hover { contents: markdown(found.paragraphs.join("\n\n")).into(), range })
}

fn find(view: &mut View, offset: u32) -> Option<Found> {
    let program = view.program;
    let exprs = view.exprs_at(offset);
    let mention = view.mention_at(offset);
    let value = match mention {
        Some(mention) => value_of(view, &exprs, mention),
        // The space between statements belongs to a block, which is of no interest there.
        None => exprs.last().copied().filter(|expr| !expr.is_block_like()),
    };
    let ty = value.map(|expr| program.ty(expr)).filter(|&ty| ty != Ty::ERROR && ty != Ty::UNIT);

    let subject = mention.map(|mention| mention.subject);
    let mut code = match (mention, ty) {
        // In a generic struct, the field's type here says more than the one that is declared.
        (
            Some(Mention {
                span,
                subject: Subject::Field(..) | Subject::Component | Subject::Member,
            }),
            Some(ty),
        ) => {
            format!("{}: {}", view.text(span), program.type_name(ty))
        }
        (Some(mention), _) => view.declaration_text(mention.subject)?,
        (None, ty) => program.type_name(ty?),
    };
    let mut layout = None;
    match subject {
        Some(Subject::Item(item)) => {
            if let Some(value) = constant_text(view, item) {
                code = format!("{code} = {value}");
            }
            layout = layout_text(view, item, None);
        }
        Some(Subject::Field(item, index)) => layout = layout_text(view, item, Some(index)),
        _ => {}
    }
    let mut paragraphs = vec![format!("```reknit\n{code}\n```")];
    paragraphs.extend(subject.and_then(|subject| view.documentation(subject)));
    paragraphs.extend(layout);

    let span = mention.map(|mention| mention.span).or(value.map(|expr| expr.span))?;
    let is_constant =
        matches!(subject, Some(Subject::Item(item)) if program.constant_value(item).is_some());
    let watched = value.filter(|expr| program.ty(expr).is_basic() && !is_constant);
    view.watched = watched.map(|expr| expr.id);
    Some(Found { span, paragraphs, value: watched.map(|expr| expr.span) })
}

/// The expression that gives the value which a name stands for. `exprs` are those around the name.
fn value_of<'a>(
    view: &View<'_, 'a>,
    exprs: &[&'a Expr<'a>],
    mention: Mention,
) -> Option<&'a Expr<'a>> {
    let (&innermost, outer) = exprs.split_last()?;
    match innermost.kind {
        // For a function, that is its call.
        ExprKind::Path(path) if path.last().name.span == mention.span => match outer.last() {
            Some(&call) if matches!(call.kind, ExprKind::Call { callee, .. } if callee.id == innermost.id) => {
                Some(call)
            }
            _ => Some(innermost),
        },
        ExprKind::Field { name, .. } if name.span == mention.span => Some(innermost),
        ExprKind::MethodCall { method, .. } if method.name.span == mention.span => Some(innermost),
        // For the variable of a `let`, it is the first value.
        ExprKind::Block(block) => {
            let statement = block
                .statements
                .iter()
                .find(|statement| touches(statement.span, mention.span.start))?;
            let StmtKind::Let(declaration) = statement.kind else { return None };
            let local = view.program.lone_variable(declaration.pattern)?;
            if Subject::Local(local) == mention.subject && view.program.locals[local].changes == 0 {
                declaration.value
            } else {
                None
            }
        }
        _ => None,
    }
}

/// The value of a constant, as it would be written.
fn constant_text(view: &View, item: ItemId) -> Option<String> {
    match view.program.constant_value(item)? {
        (ConstValue::Scalar(bits), ty) => Some(ty.scalar()?.show(bits)),
        (ConstValue::Formula { default, .. }, ty) => {
            Some(format!("{} // unless an override is set", ty.scalar()?.show(default)))
        }
        (ConstValue::Interned(constant), _) => {
            Some(show(view.lowering.module(), constant, &mut { MOST_MEMBERS }))
        }
        (ConstValue::Computed(_), _) => None,
    }
}

/// Writes a constant, with as many of its scalars as there is `room` for.
fn show(module: &Module, constant: Const, room: &mut usize) -> String {
    let ty = module.consts.ty(constant);
    let members = match &module.consts[constant] {
        &ConstData::Bits(bits) => {
            *room = room.saturating_sub(1);
            return ty.scalar().map_or(String::new(), |scalar| scalar.show(bits));
        }
        ConstData::Members(members) => members,
        ConstData::Zero => return "/* all zeros */".into(),
        ConstData::Undefined => return "_".into(),
    };
    let mut shown = Vec::new();
    for (index, &member) in members.iter().enumerate() {
        if *room == 0 {
            shown.push("…".into());
            break;
        }
        let text = show(module, member, room);
        shown.push(match &module.types[ty] {
            TypeData::Struct(_, fields) => format!("{}: {text}", fields[index].0),
            _ => text,
        });
    }
    let list = shown.join(", ");
    match &module.types[ty] {
        TypeData::Struct(name, _) => format!("{name} {{ {list} }}"),
        TypeData::Vector(_, size) => format!("vec{size}({list})"),
        _ => format!("[{list}]"),
    }
}

/// How a struct, or one of its fields, lies in a storage buffer.
fn layout_text(view: &mut View, item: ItemId, only_field: Option<u32>) -> Option<String> {
    let ty = view.lowering.ty(view.program, view.program.struct_type(item)?);
    let types = &view.lowering.module().types;
    let TypeData::Struct(_, fields) = &types[ty] else { return None };
    let extents = Extents::new(types, Rules::Std430);
    let whole = &extents[ty];
    if let Some(index) = only_field {
        let (offset, size) =
            (whole.offsets.get(index as usize)?, extents[fields[index as usize].1].size);
        return Some(format!("In a storage buffer: offset {offset}, size {size}."));
    }
    let mut text =
        format!("In a storage buffer: size {}, alignment {}.\n\n", whole.size, whole.align);
    text += "| field | offset | size |\n|---|---|---|\n";
    for ((name, field), offset) in fields.iter().zip(&whole.offsets) {
        let size = if types.is_unsized(*field) {
            "the rest".into()
        } else {
            extents[*field].size.to_string()
        };
        text += &format!("| `{name}` | {offset} | {size} |\n");
    }
    Some(text)
}
