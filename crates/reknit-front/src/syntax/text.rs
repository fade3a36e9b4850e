//! Reads string literals, which have Rust's escapes.

use reknit_ir::Span;

use crate::Diagnostic;

/// The text that a literal at `span` stands for. It holds no NUL.
pub fn unescape(literal: &str, span: Span) -> Result<String, Box<Diagnostic>> {
    let (mut rest, mut text) = (literal[1..literal.len() - 1].chars(), String::new());
    while let Some(first) = rest.next() {
        let meant = match (first, (first == '\\').then(|| rest.next()).flatten()) {
            (_, None) => Some(first),
            (_, Some('n')) => Some('\n'),
            (_, Some('r')) => Some('\r'),
            (_, Some('t')) => Some('\t'),
            (_, Some(same @ ('\\' | '"' | '\''))) => Some(same),
            (_, Some('u')) if rest.next() == Some('{') => {
                let digits: String = rest.by_ref().take_while(|&c| c != '}').collect();
                u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32)
            }
            _ => None,
        };
        let Some(meant) = meant.filter(|&c| c != '\0') else {
            let error = Diagnostic::error(span, "this string holds an unknown escape, or NUL");
            return Err(error
                .note(r#"the escapes are `\n`, `\r`, `\t`, `\\`, `\"`, `\'` and `\u{…}`"#)
                .into());
        };
        text.push(meant);
    }
    Ok(text)
}
