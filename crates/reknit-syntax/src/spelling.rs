//! Suggests the name that a misspelt one may have meant.

use crate::{Diagnostic, Fix};

/// Looking for a near name takes time in the number of names, so callers do it only while there are
/// fewer diagnostics than this.
pub const MOST_SUGGESTIONS: usize = 100;

/// A longer name gets no suggestion, since comparing two takes the product of their lengths.
const LONGEST: usize = 100;

/// Adds the nearest of some names as help, if one is near: within one edit for every three bytes,
/// and three edits at most. Case does not count.
pub fn suggest<'a>(
    error: Diagnostic,
    text: &str,
    names: impl Iterator<Item = &'a str>,
) -> Diagnostic {
    if text.len() >= LONGEST {
        return error;
    }
    let most_edits = (text.len() / 3).min(3);
    let edits = |name: &str| strsim::osa_distance(&name.to_lowercase(), &text.to_lowercase());
    let of_like_length = names.filter(|name| name.len().abs_diff(text.len()) <= most_edits);
    match of_like_length.map(|name| (edits(name), name)).min() {
        Some((edits, name)) if edits <= most_edits => {
            let error = error.help(format!("did you mean `{name}`?"));
            match error.span() {
                Some(span) if (span.end - span.start) as usize == text.len() => {
                    error.fix(Fix::Replace(span, name.into()))
                }
                _ => error,
            }
        }
        _ => error,
    }
}
