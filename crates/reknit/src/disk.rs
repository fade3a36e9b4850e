//! Reads source files and their imports from the file system.
//!
//! The compiler itself does no I/O, and nothing in the library calls this module. It is here
//! because both the command and the macro hand its [`Disk`] to the compiler as the loader.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use crate::Loader;

/// The most that is read of one input, which may be an endless stream.
const MAX_INPUT_BYTES: u64 = 256 << 20;

/// Reads a stream to its end. It is an error if the stream is longer than the limit on one input.
pub fn read_all(from: &mut dyn Read) -> io::Result<Vec<u8>> {
    read_limited(from, 8 << 10)
}

/// Reads a whole file, within the same limit as [`read_all`].
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = fs::File::open(path)?;
    let size = file.metadata().map_or(0, |found| found.len());
    // The spare byte lets the read find the end without growing the vector.
    read_limited(&mut file, size.min(MAX_INPUT_BYTES) as usize + 1)
}

/// Reads to the end, into a vector that starts with this capacity.
fn read_limited(from: &mut dyn Read, capacity: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(capacity);
    let len = from.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    if len as u64 > MAX_INPUT_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_INPUT_BYTES >> 20)));
    }
    Ok(bytes)
}

/// The loader that takes imports from the file system.
pub struct Disk;

impl Loader for Disk {
    fn load(&mut self, name: &str) -> io::Result<Vec<u8>> {
        read_file(name.as_ref())
    }

    /// By default `dir/../a.rk` is shortened to `a.rk`. If `dir` is a symbolic link, that may name
    /// another file, and then the path is left as it is.
    fn resolve(&mut self, importer: &str, path: &str) -> String {
        // Any closure is a loader with the default methods, so this calls the default `resolve`.
        let mut default_loader = |_: &str| Ok(Vec::new());
        let tidy = default_loader.resolve(importer, path);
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
