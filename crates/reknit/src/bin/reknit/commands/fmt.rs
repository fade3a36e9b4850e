//! `reknit fmt` formats source files in place.

use std::path::{Path, PathBuf};

use reknit_syntax::Sources;

use crate::failure::{self, Failure, Outcome, Status, error};
use crate::files::{self, Input, Output};

#[derive(clap::Args)]
pub struct Args {
    /// Source files, and folders to search for them; `-` filters standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Write nothing, and fail if a file would change
    #[arg(long)]
    check: bool,
}

pub fn execute(args: &Args) -> Outcome {
    let mut paths = Vec::new();
    for path in &args.paths {
        paths.extend(files::find_sources(path)?);
    }
    failure::all(paths.iter().map(|path| format_file(path, args.check)), failure::human())
}

fn format_file(path: &Path, only_check: bool) -> Outcome {
    let Input { name, bytes } = Input::read(path)?;
    // The compiler reads more encodings, but writing such a file back could change its comments.
    let text = str::from_utf8(&bytes).map_err(|_| {
        error(format!("`{name}` is not UTF-8")).help("save it as UTF-8 to format it")
    })?;
    let mut sources = Sources::default();
    let formatted = match reknit_fmt::format(&name, text, &mut sources) {
        Ok(formatted) => formatted,
        Err(diagnostics) => return Err(Failure { sources, diagnostics, status: Status::Failed }),
    };
    if only_check && formatted != text {
        let same_lines = text
            .split_inclusive('\n')
            .zip(formatted.split_inclusive('\n'))
            .take_while(|(a, b)| a == b);
        return Err(
            error(format!("`{name}` would change, from line {}", same_lines.count() + 1)).into()
        );
    }
    // A file that is right already keeps its time, so that no build starts again.
    if only_check || formatted == text && !files::is_standard(path) {
        return Ok(());
    }
    Output::prepare(path, formatted.as_bytes())?.commit()
}
