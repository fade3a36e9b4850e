//! Writes the depfile, from which a build tool learns to compile again when an import changes.
//!
//! ```text
//! k.spv: k.rk lib/half.rk
//! lib/half.rk:
//! ```

use std::path::Path;

use crate::failure::{Outcome, error};
use crate::files;

/// A rule as GCC writes it with `-MP`, which Make, Ninja and CMake read. Each import has an empty
/// rule too, so that Make goes on when one has been removed.
pub fn depfile(output: &Path, input: &Path, imports: &[String]) -> Outcome<String> {
    let mut prerequisites = String::new();
    let mut empty_rules = String::new();
    if !files::is_standard(input) {
        prerequisites += &format!(" {}", escape(input)?);
    }
    for import in imports {
        let name = escape(import.as_ref())?;
        prerequisites += &format!(" {name}");
        empty_rules += &format!("{name}:\n");
    }
    Ok(format!("{}:{prerequisites}\n{empty_rules}", escape(output)?))
}

/// A path as a rule must spell it. It is an error if no spelling works in all the build tools.
fn escape(path: &Path) -> Outcome<String> {
    let name = match path.to_str() {
        Some(name) if !name.contains(char::is_control) && !name.ends_with('\\') => name,
        _ => return Err(error(format!("a depfile cannot hold the name {path:?}")).into()),
    };
    // To Make, these begin a recipe and the order-only prerequisites. Ninja would take the
    // backslash of an escape for a part of the name.
    if let Some(sign) = name.chars().find(|c| [';', '|'].contains(c)) {
        let cause = format!("a depfile cannot hold the name {path:?}, because of its `{sign}`");
        return Err(error(cause).help("rename the file or its folder").into());
    }
    let mut out = String::new();
    for (index, c) in name.char_indices() {
        // Each arm writes what must come before the character.
        match c {
            ' ' => {
                // Before a space, and only there, backslashes are doubled.
                let backslashes = name[..index].chars().rev().take_while(|&c| c == '\\');
                out.extend(backslashes);
                out.push('\\');
            }
            '#' => out.push('\\'),
            // The colon after a drive letter stays as it is.
            ':' if !(cfg!(windows) && index == 1) => out.push('\\'),
            '$' => out.push('$'),
            _ => {}
        }
        out.push(c);
    }
    Ok(out)
}
