//! Reads string literals, which have Rust's escapes.

use std::str::Chars;

use reknit_ir::Span;

use crate::Diagnostic;

/// The text that a literal stands for. `literal` has its quotes, and stands at `span`.
///
/// # Errors
/// An unknown escape, or the character NUL, which a string of SPIR-V cannot hold.
pub fn unescape(literal: &str, span: Span) -> Result<String, Box<Diagnostic>> {
    let mut rest = literal[1..literal.len() - 1].chars();
    let mut text = String::new();
    while let Some(written) = rest.next() {
        let meant = if written == '\\' { read_escape(&mut rest) } else { Some(written) };
        match meant {
            None | Some('\0') => {
                let error = Diagnostic::error(span, "this string holds an unknown escape, or NUL")
                    .note(r#"the escapes are `\n`, `\r`, `\t`, `\\`, `\"`, `\'` and `\u{…}`"#);
                return Err(error.into());
            }
            Some(meant) => text.push(meant),
        }
    }
    Ok(text)
}

/// Takes what follows a backslash, and gives the character that it stands for.
fn read_escape(rest: &mut Chars) -> Option<char> {
    match rest.next()? {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        same @ ('\\' | '"' | '\'') => Some(same),
        'u' if rest.next() == Some('{') => {
            let digits: String = rest.take_while(|&c| c != '}').collect();
            char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
        }
        _ => None,
    }
}
