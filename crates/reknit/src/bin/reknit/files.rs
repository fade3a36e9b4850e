//! Reads the command's inputs and writes its outputs. The path `-` is standard input or output.
//!
//! A regular file is written under a temporary name and then renamed, so that it is always whole,
//! whatever fails and however many commands write it at once.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use reknit::disk::{Disk, read_all, read_file};
use reknit::pipeline::{self, Goal, Program};
use reknit::{Format, Options};
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use crate::failure::{Failure, Outcome, error, say};

/// The longest chain of symbolic links that is followed.
const MAX_LINKS: usize = 40;

/// Whether the path is `-`, which stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// A file itself, or the source files under a folder that are not hidden, in order.
pub fn find_sources(path: &Path) -> Outcome<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    for entry in entries {
        let path = entry.map_err(|cause| error(cause.to_string()))?.into_path();
        if has_extension(&path, "rk") && !path.is_dir() {
            found.push(path);
        }
    }
    if found.is_empty() {
        return Err(error(format!("there is no .rk file under `{}`", path.display())).into());
    }
    Ok(found)
}

/// A file that has been read.
#[derive(Clone)]
pub struct Input {
    /// What diagnostics call it.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    pub fn read(path: &Path) -> Outcome<Self> {
        let name = if is_standard(path) { "<stdin>".into() } else { path.display().to_string() };
        let bytes = if is_standard(path) { read_all(&mut io::stdin()) } else { read_file(path) };
        let bytes = bytes.map_err(|cause| error(format!("cannot read `{name}`: {cause}")))?;
        Ok(Self { name, bytes })
    }

    /// Compiles it, with the files that it imports, and does not show the warnings.
    pub fn compile_quietly(self, options: &Options, goal: Goal) -> Outcome<Program> {
        Ok(pipeline::compile_with(&self.name, self.bytes, options, goal, &mut Disk)?)
    }

    /// The words of a module, read as little-endian, so that [`module_bytes`] gives the same bytes
    /// back. If it is not a module at all, that is left for the reader of the words to report.
    pub fn words(&self) -> Outcome<Vec<u32>> {
        let (words, rest) = self.bytes.as_chunks();
        let words: Vec<u32> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
        if !rest.is_empty() && self.starts_as_module() {
            let (name, offset) = (&self.name, words.len());
            let message = format!("`{name}`, word {offset}: the module ends inside this word");
            return Err(error(message).into());
        }
        Ok(words)
    }

    /// Whether it starts with SPIR-V's magic number, in either byte order.
    pub fn starts_as_module(&self) -> bool {
        matches!(self.bytes[..], [3, 2, 0x23, 7, ..] | [7, 0x23, 2, 3, ..])
    }

    /// Compiles it, and shows the warnings.
    pub fn compile(self, options: &Options, goal: Goal, format: Format) -> Outcome<Program> {
        let program = self.compile_quietly(options, goal)?;
        say(&program.sources.render(&program.warnings, format));
        Ok(program)
    }
}

/// A module as it is stored in a file.
pub fn module_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened()
}

/// Writes to standard output. It is not a failure if the reader has closed the pipe.
pub fn print(bytes: impl AsRef<[u8]>) -> Outcome {
    Output::prepare(Path::new("-"), bytes.as_ref())?.commit()
}

/// Whether writing to one path would replace what the other names.
pub fn same_file(a: &Path, b: &Path) -> bool {
    let Ok(Some(file)) = destination(a) else { return false };
    leads_to(b, &file)
}

/// Whether `path` has this [`destination`].
fn leads_to(path: &Path, file: &Path) -> bool {
    let Ok(Some(found)) = destination(path) else { return false };
    // The file need not exist yet, so only its folder can be made canonical.
    let folder = |file: &Path| file.with_file_name(".").canonicalize().ok();
    found.file_name() == file.file_name()
        && folder(&found).is_some_and(|found| Some(found) == folder(file))
}

/// Refuses an output that would replace the input, or any source file.
pub fn protect_sources(output: &Path, input: &Path) -> Outcome {
    let what = match destination(output).unwrap_or_default() {
        Some(file) if leads_to(input, &file) => "the input",
        Some(file) if has_extension(&file, "rk") => "the name of a source file",
        _ => return Ok(()),
    };
    let message = format!("the output `{}` is {what}", output.display());
    Err(error(message).help("choose another name for the output").into())
}

/// The regular file that writing to `path` makes or replaces; `None` for a stream, a device or a
/// folder. If `path` is a symbolic link, this is the file that it leads to, so the link is kept.
fn destination(path: &Path) -> io::Result<Option<PathBuf>> {
    // These name a file that is open already, and may have been opened for appending.
    let streams = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    if is_standard(path) || streams.iter().any(|stream| path.starts_with(stream)) {
        return Ok(None);
    }
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return Ok(None),
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
        _ if path.to_string_lossy().ends_with(std::path::is_separator) => return Ok(None),
        _ => {}
    }
    let mut path = path.to_path_buf();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    if path.file_name().is_none() {
        return Err(io::ErrorKind::NotFound.into());
    }
    Ok(Some(path))
}

/// Output that is ready, and has changed nothing yet. A command with several outputs prepares them
/// all before it commits any, so that a failure to prepare one leaves every file as it was.
pub struct Output<'a> {
    path: &'a Path,
    bytes: &'a [u8],
    /// The new contents, if the output is a regular file.
    staged: Option<StagedFile>,
}

/// The new contents of a regular file, in a temporary file in the same folder.
struct StagedFile {
    temporary: NamedTempFile,
    /// The name that it is to take.
    target: PathBuf,
}

impl StagedFile {
    /// Writes the temporary file, unless `path` does not lead to a regular file.
    fn write(path: &Path, bytes: &[u8]) -> io::Result<Option<Self>> {
        let Some(target) = destination(path)? else { return Ok(None) };
        let mut temporary = tempfile::Builder::new()
            .prefix(".reknit")
            .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(&target) {
            // Some file systems have no permissions to keep.
            _ = temporary.as_file().set_permissions(old.permissions());
        }
        temporary.as_file_mut().write_all(bytes)?;
        Ok(Some(Self { temporary, target }))
    }
}

impl<'a> Output<'a> {
    /// Does all the work of writing that can be done without changing what `path` names.
    pub fn prepare(path: &'a Path, bytes: &'a [u8]) -> Outcome<Self> {
        let staged = StagedFile::write(path, bytes).map_err(|cause| cannot_write(path, &cause))?;
        Ok(Self { path, bytes, staged })
    }

    /// Renames the temporary file into place, or writes to the stream or device.
    pub fn commit(self) -> Outcome {
        let send = |stream: &mut dyn Write| {
            stream.write_all(self.bytes)?;
            stream.flush()
        };
        let written = match self.staged {
            Some(StagedFile { temporary, target }) => {
                temporary.persist(target).map(drop).map_err(io::Error::from)
            }
            None if is_standard(self.path) => send(&mut io::stdout()),
            None => {
                OpenOptions::new().append(true).open(self.path).and_then(|mut file| send(&mut file))
            }
        };
        // A reader such as `head` may close the pipe early, which is no failure.
        match written {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(cannot_write(self.path, &cause))
            }
            _ => Ok(()),
        }
    }
}

fn cannot_write(path: &Path, cause: &io::Error) -> Failure {
    let name =
        if is_standard(path) { "standard output".into() } else { format!("`{}`", path.display()) };
    error(format!("cannot write {name}: {cause}")).into()
}
