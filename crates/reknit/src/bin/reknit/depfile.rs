//! The depfile, which tells a build tool of the imports.

use std::path::Path;

use crate::failure::{Outcome, error};
use crate::files;

/// A rule as GCC writes it with `-MP`, which Make, Ninja and CMake read. Each import has an empty
/// rule too, so that Make goes on when one has been removed.
pub fn depfile(output: &Path, input: &Path, imports: &[String]) -> Outcome<String> {
    let input = (!files::is_standard(input)).then(|| escape(input)).transpose()?;
    let imports = imports.iter().map(|name| escape(name.as_ref())).collect::<Outcome<Vec<_>>>()?;
    let needs: String = input.iter().chain(&imports).map(|name| format!(" {name}")).collect();
    let empty: String = imports.iter().map(|name| format!("{name}:\n")).collect();
    Ok(format!("{}:{needs}\n{empty}", escape(output)?))
}

fn escape(path: &Path) -> Outcome<String> {
    let Some(name) =
        path.to_str().filter(|name| !name.contains(char::is_control) && !name.ends_with('\\'))
    else {
        return Err(error(format!("a depfile cannot hold the name {path:?}")).into());
    };
    // To Make, these begin a recipe and the order-only prerequisites. Ninja would take the
    // backslash of an escape for a part of the name.
    if let Some(sign) = name.chars().find(|c| [';', '|'].contains(c)) {
        let cause = format!("a depfile cannot hold the name {path:?}, because of its `{sign}`");
        return Err(error(cause).help("rename the file or its folder").into());
    }
    let mut out = String::new();
    for (index, c) in name.char_indices() {
        match c {
            // Before a space, and only there, backslashes are doubled.
            ' ' => out.extend(name[..index].chars().rev().take_while(|&c| c == '\\').chain(['\\'])),
            '#' => out.push('\\'),
            ':' if !(cfg!(windows) && index == 1) => out.push('\\'),
            '$' => out.push('$'),
            _ => {}
        }
        out.push(c);
    }
    Ok(out)
}
