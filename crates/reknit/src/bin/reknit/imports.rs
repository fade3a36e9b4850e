//! Imports from the file system, and the depfile that tells a build tool of them.

use std::path::Path;
use std::{fs, io};

use reknit::Loader;

use crate::failure::{Outcome, error};
use crate::files;

pub struct Disk;

impl Loader for Disk {
    fn load(&mut self, name: &str) -> io::Result<Vec<u8>> {
        files::read_all(&mut fs::File::open(name)?)
    }

    /// After a symbolic link, `..` does not lead back, so there the path is left as it is.
    fn resolve(&mut self, importer: &str, path: &str) -> String {
        let tidy = (|_: &str| Ok(Vec::new())).resolve(importer, path);
        let whole = Path::new(importer).with_file_name(path);
        match fs::canonicalize(&whole) {
            Ok(real) if fs::canonicalize(&tidy).ok().as_ref() != Some(&real) => {
                whole.display().to_string()
            }
            _ => tidy,
        }
    }

    fn identify(&mut self, name: &str) -> String {
        fs::canonicalize(name).map_or(name.into(), |real| real.display().to_string())
    }
}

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
