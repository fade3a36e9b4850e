//! Shows the parameters of the function whose call the cursor is in.

use gen_lsp_types::{
    ActiveParameter, ParameterInformation, SignatureHelp, SignatureHelpParams, SignatureInformation,
};

use super::analysis::Query;
use super::hover::markdown;
use super::repairs::{Word, repairs, words};
use super::text::{Lines, is_in_word};
use super::workspace::{Edited, Workspace};

/// A call whose parenthesis is open.
struct Call {
    /// Where the callee's name starts, and where the arguments do.
    name: usize,
    arguments: usize,
    /// How many arguments stand before the cursor, a method's receiver included.
    complete: u32,
}

/// The innermost call that is open at the end of a text.
fn open_call(text: &str) -> Option<Call> {
    let mut words = words(text);
    let mut depth = 0;
    let mut commas = 0;
    while let Some(word) = words.pop() {
        match word.text {
            ")" | "]" | "}" => depth += 1,
            "(" | "[" | "{" if depth > 0 => depth -= 1,
            "," if depth == 0 => commas += 1,
            ";" if depth == 0 => return None,
            "(" if let Some(name) = callee(&words) => {
                let is_method = name > 0 && words[name - 1].text == ".";
                return Some(Call {
                    name: words[name].place.start,
                    arguments: word.place.end,
                    complete: commas + u32::from(is_method),
                });
            }
            // The commas so far were those of a tuple, an array or a struct.
            "(" | "[" | "{" => commas = 0,
            _ => {}
        }
    }
    None
}

/// Which of the words is the name in a `name` or a `name::<…>` at their end.
fn callee(words: &[Word]) -> Option<usize> {
    let mut last = words.len().checked_sub(1)?;
    if words[last].text == ">" {
        last = words
            .windows(2)
            .rposition(|pair| pair[0].text == "::" && pair[1].text == "<")?
            .checked_sub(1)?;
    }
    words[last].text.starts_with(is_in_word).then_some(last)
}

pub fn help(workspace: &Workspace, params: &SignatureHelpParams) -> Option<SignatureHelp> {
    let at = &params.text_document_position_params;
    let file = workspace.file(&at.text_document.uri);
    let text = workspace.text(&file)?;
    let (before, after) = text.split_at(Lines::new(&text).offset(at.position));
    let call = open_call(before)?;

    let mut texts = [text.clone()].into_iter().chain(repairs(&before[..call.arguments], after));
    let (signature, documentation) = texts.find_map(|text| {
        Query::around(workspace, &file).supposing(Edited::from([(file.clone(), text)])).ask(
            |view| {
                let subject =
                    view.mention_at(view.places.span_of(&file)?.start + call.name as u32)?.subject;
                Some((view.signature(subject), view.documentation(subject)))
            },
        )
    })?;
    let signature = signature?;
    let parameters = signature
        .params
        .into_iter()
        .map(|param| ParameterInformation { label: param.into(), documentation: None });
    let information = SignatureInformation {
        label: signature.label,
        documentation: documentation.map(|text| markdown(text).into()),
        parameters: Some(parameters.collect()),
        active_parameter: None,
    };
    Some(SignatureHelp {
        signatures: vec![information],
        active_signature: Some(0),
        active_parameter: Some(ActiveParameter::Int(call.complete)),
    })
}
