//! Finds the files of a program: one, those that it imports, and the text of each `-D`.

use std::io;
use std::path::{Component, Path};

use reknit_ir::Span;
use rustc_hash::FxHashMap;

use super::text;
use crate::{Diagnostic, Sources};

/// How long a chain of imports may be.
const DEEPEST: usize = 64;

/// Supplies the files that `import` names. A closure from a file's name to its bytes is one.
pub trait Loader {
    /// The contents of the file with a name that [`Loader::resolve`] gave.
    ///
    /// # Errors
    /// Any; it is shown at the `import`.
    fn load(&mut self, name: &str) -> io::Result<Vec<u8>>;

    /// The name of the file that `importer` means by `path`, as diagnostics will show it. By
    /// default the path starts from the importer's folder, and `.` and `..` are worked out.
    fn resolve(&mut self, importer: &str, path: &str) -> String {
        tidy(&Path::new(importer).with_file_name(path))
    }

    /// Something that all names of one file have in common, so that it is brought in once. By
    /// default it is the name, with `.` and `..` worked out.
    fn identify(&mut self, name: &str) -> String {
        tidy(Path::new(name))
    }
}

impl<F: FnMut(&str) -> io::Result<Vec<u8>>> Loader for F {
    fn load(&mut self, name: &str) -> io::Result<Vec<u8>> {
        self(name)
    }
}

/// A path without needless parts, and with `/` between the others on every system.
fn tidy(path: &Path) -> String {
    let mut parts = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    let path: std::path::PathBuf = parts.into_iter().collect();
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The files of one program, as spans of its [`Sources`].
#[derive(Clone, Debug, Default)]
pub struct Files {
    /// The one that imports the others.
    pub root: Span,
    /// The others, in the order that they were reached.
    pub imported: Vec<Span>,
    pub(crate) defines: Vec<Span>,
    /// Where each stretch of text between imports starts, and its place in the whole if each file
    /// stood where it is first imported. Sorted.
    stretches: Vec<(u32, usize)>,
}

impl From<Span> for Files {
    fn from(root: Span) -> Self {
        Self { root, ..Self::default() }
    }
}

/// A file whose imports are being followed.
struct Open {
    name: String,
    identity: String,
    imports: std::vec::IntoIter<Span>,
    /// The import that led here.
    from: Option<Span>,
}

impl Files {
    /// Adds all that the file `root` imports to `sources`.
    ///
    /// # Errors
    /// The first file that cannot be loaded, or the first cycle.
    pub fn load(
        sources: &mut Sources,
        root: Span,
        loader: &mut dyn Loader,
    ) -> Result<Self, Box<Diagnostic>> {
        let (mut files, imports) = (Self::from(root), super::imports(sources, root));
        if imports.is_empty() {
            return Ok(files);
        }
        let name = sources.name(root).to_owned();
        let identity = loader.identify(&name);
        let mut depths = FxHashMap::from_iter([(identity.clone(), Some(0))]);
        let mut open = vec![Open { name, identity, imports: imports.into_iter(), from: None }];
        files.stretch(root.start);
        while let Some(importer) = open.last_mut() {
            let Some(at) = importer.imports.next() else {
                if let Some(from) = importer.from {
                    files.stretch(from.end);
                }
                depths.insert(std::mem::take(&mut importer.identity), None);
                open.pop();
                continue;
            };
            let path = text::unescape(sources.text(at), at)
                .map_err(|error| error.help("write `/` between folders"))?;
            let name = loader.resolve(&importer.name, &path);
            let identity = loader.identify(&name);
            match depths.get(&identity) {
                Some(None) => continue,
                Some(&Some(depth)) => return Err(cycle(&open[depth..], at).into()),
                None if open.len() > DEEPEST => {
                    return Err(Diagnostic::error(
                        at,
                        format!("imports nest at most {DEEPEST} deep"),
                    )
                    .into());
                }
                None => {}
            }
            let bytes = loader.load(&name).map_err(|cause| {
                Diagnostic::error(at, format!("cannot import `{name}`: {cause}"))
            })?;
            let file = sources
                .add(&name, &bytes)
                .map_err(|error| Diagnostic { span: Some(at), ..error })?;
            files.imported.push(file);
            files.stretch(file.start);
            depths.insert(identity.clone(), Some(open.len()));
            open.push(Open {
                name,
                identity,
                imports: super::imports(sources, file).into_iter(),
                from: Some(at),
            });
        }
        files.stretches.sort_unstable();
        Ok(files)
    }

    /// Gives a `const` another value, which is any constant expression.
    ///
    /// # Errors
    /// If the text is too long.
    pub fn define(
        &mut self,
        sources: &mut Sources,
        name: &str,
        value: &str,
    ) -> Result<(), Box<Diagnostic>> {
        let text = format!("const {name}: _ = {value};");
        self.defines.push(sources.add(&format!("<-D {name}>"), text.as_bytes())?);
        Ok(())
    }

    fn stretch(&mut self, start: u32) {
        self.stretches.push((start, self.stretches.len()));
    }

    /// A key that puts places in source order.
    pub(crate) fn rank(&self, span: Span) -> (usize, u32) {
        let before = &self.stretches[..self.stretches.partition_point(|each| each.0 <= span.start)];
        (before.last().map_or(0, |each| each.1), span.start)
    }
}

fn cycle(open: &[Open], at: Span) -> Diagnostic {
    let error = Diagnostic::error(at, format!("`{}` imports itself", open[0].name))
        .label("this closes the cycle");
    let steps = open[1..].iter().filter_map(|file| Some((file.from?, &file.name)));
    steps.fold(error, |error, (from, name)| error.also(from, format!("`{name}` is imported here")))
        .help("all items are visible in all files, so remove this import, or move what both need to a third file")
}
