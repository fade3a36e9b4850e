//! The files that the server knows: those that are open, and those in the editor's folders.
//!
//! A module's file, or an imported one, may name what only the rest of its program defines. So a file is analysed as a
//! part of a *root*: a file that reads it, and that no other file reads. A file that nothing reads is its own root.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::OnceLock;

use gen_lsp_types::{
    DidChangeTextDocumentParams, TextDocumentContentChangeEvent as Change, TextDocumentItem, Uri,
};
use reknit_syntax::{Loader, Sources};
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

use super::text::Lines;
use super::{Answer, refuse};
use crate::Options;
use crate::disk::Disk;
use crate::pipeline::Session;

/// Identifies a file: by its real path, or if it has no place on disk, by its URI.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct File(String);

impl File {
    /// The file with the name that the compiler knows it by.
    pub fn named(name: &str) -> Self {
        // The folder of a file that is not saved yet can have links in its path too.
        let path = Path::new(name);
        let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        let real = path.canonicalize().ok().or_else(in_real_folder);
        Self(real.map_or(name.into(), |real| real.display().to_string()))
    }
}

/// A file that is open in the editor.
struct Document {
    uri: Uri,
    /// Its path as the editor has it, from which its imports start.
    name: String,
    version: i32,
    text: String,
}

/// What loading a file as a root comes to.
struct Reads {
    /// All the other files that were asked for, whether they are there or not.
    files: BTreeSet<File>,
    succeeded: bool,
}

/// Other texts for some files, for one analysis.
pub type Edited = BTreeMap<File, String>;

#[derive(Default)]
pub struct Workspace {
    open: BTreeMap<File, Document>,
    known: BTreeMap<File, Reads>,
    /// The files that have changed since they were last checked.
    changed: BTreeSet<File>,
    /// Holds a copy of each file of `std` that the editor has been sent to.
    library: OnceLock<Option<TempDir>>,
}

fn name_of(uri: &Uri) -> String {
    match uri.to_file_path() {
        Ok(path) if uri.scheme() == "file" => path.display().to_string(),
        _ => uri.to_string(),
    }
}

impl Workspace {
    pub fn file(&self, uri: &Uri) -> File {
        File::named(&name_of(uri))
    }

    pub fn name<'a>(&'a self, file: &'a File) -> &'a str {
        self.open.get(file).map_or(&file.0, |document| &document.name)
    }

    pub fn uri(&self, file: &File) -> Option<Uri> {
        match self.open.get(file) {
            Some(document) => Some(document.uri.clone()),
            None => Uri::from_file_path(&file.0).ok(),
        }
    }

    /// The editor's number for a file's text, if it is open.
    pub fn version(&self, file: &File) -> Option<i32> {
        Some(self.open.get(file)?.version)
    }

    pub fn known_files(&self) -> impl Iterator<Item = &File> {
        self.known.keys()
    }

    /// The open files, but for the copies of `std`, which are not programs of their own.
    pub fn open_files(&self) -> impl Iterator<Item = &File> {
        self.open.keys().filter(|file| !self.is_in_library(file))
    }

    fn is_in_library(&self, file: &File) -> bool {
        let Some(Some(folder)) = self.library.get() else { return false };
        folder.path().canonicalize().is_ok_and(|folder| Path::new(&file.0).starts_with(folder))
    }

    /// Where the editor can read a file of `std`, which is built into the compiler.
    pub fn library_uri(&self, module: &str, text: &str) -> Option<Uri> {
        let folder =
            self.library.get_or_init(|| TempDir::with_prefix("reknit-std-").ok()).as_ref()?;
        let path = folder.path().join(module).with_extension("rk");
        if !path.exists() {
            std::fs::write(&path, text).ok()?;
        }
        Uri::from_file_path(path).ok()
    }

    /// A file's text as the editor has it, with its own line ends.
    pub fn raw_text(&self, file: &File) -> Option<String> {
        match self.open.get(file) {
            Some(document) => Some(document.text.clone()),
            None => String::from_utf8(Disk.load(&file.0).ok()?).ok(),
        }
    }

    /// A file alone, as the compiler reads it.
    pub fn sources(&self, file: &File) -> Option<(Sources, reknit_ir::Span)> {
        let name = self.name(file);
        let mut sources = Sources::default();
        let span = sources.add(name, &self.loader(&Edited::new()).load(name).ok()?).ok()?;
        Some((sources, span))
    }

    /// The text of that.
    pub fn text(&self, file: &File) -> Option<String> {
        self.sources(file).map(|(sources, span)| sources.text(span).into())
    }

    pub fn loader<'a>(&'a self, edited: &'a Edited) -> Buffers<'a> {
        Buffers { workspace: self, edited, asked: BTreeSet::new() }
    }

    /// Whether the program with this root has the file, or would if it were there.
    pub fn reads(&self, root: &File, file: &File) -> bool {
        root == file || self.known.get(root).is_some_and(|reads| reads.files.contains(file))
    }

    /// The roots of the programs that a file is a part of. There is at least one.
    pub fn roots_of(&self, file: &File) -> Vec<File> {
        // A file in a cycle of imports fails to load, so one of these is read by none of the others.
        let readers: Vec<_> = self
            .known
            .iter()
            .filter(|(_, reads)| reads.succeeded && reads.files.contains(file))
            .collect();
        let mut roots = Vec::new();
        for &(reader, _) in &readers {
            if !readers.iter().any(|(_, reads)| reads.files.contains(reader)) {
                roots.push(reader.clone());
            }
        }
        if roots.is_empty() { vec![file.clone()] } else { roots }
    }

    /// The one of them in which questions about the file are answered: an open one, if there is any.
    pub fn main_root_of(&self, file: &File) -> File {
        let mut roots = self.roots_of(file);
        let open = roots.iter().position(|root| self.open.contains_key(root));
        roots.swap_remove(open.unwrap_or(0))
    }

    pub fn take_changed(&mut self) -> BTreeSet<File> {
        std::mem::take(&mut self.changed)
    }

    /// Gets to know the source files under a folder.
    pub fn add_folder(&mut self, uri: &Uri) {
        if let Ok(folder) = uri.to_file_path() {
            self.search(WalkDir::new(folder));
        }
    }

    fn search(&mut self, walk: WalkDir) {
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0
                || !(name.starts_with('.') || name == "target" || name == "node_modules")
        };
        for entry in walk.into_iter().filter_entry(is_wanted).flatten() {
            if entry.path().extension().is_some_and(|extension| extension == "rk")
                && entry.path().is_file()
            {
                let file = File::named(&entry.path().display().to_string());
                if !self.known.contains_key(&file) {
                    self.find_reads(file);
                }
            }
        }
    }

    pub fn open(&mut self, TextDocumentItem { uri, version, text, .. }: TextDocumentItem) {
        let file = self.file(&uri);
        self.open.insert(
            file.clone(),
            Document { name: name_of(&uri), uri: uri.clone(), version, text },
        );
        // The editor may have no folder. What reads a file is then most likely beside it, or one folder up.
        if let Ok(path) = uri.to_file_path()
            && !self.is_in_library(&file)
        {
            for folder in path.ancestors().skip(1).take(2) {
                self.search(WalkDir::new(folder).max_depth(1));
            }
        }
        self.touch(&uri);
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) -> Answer<()> {
        let uri = params.text_document.text_document_identifier.uri;
        let file = self.file(&uri);
        let Some(document) = self.open.get_mut(&file) else {
            return refuse(format!("`{uri}` is not open"));
        };
        document.version = params.text_document.version;
        for change in params.content_changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => document.text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let bytes = Lines::new(&document.text).bytes(part.range);
                    document.text.replace_range(bytes, &part.text);
                }
            }
        }
        self.touch(&uri);
        Ok(())
    }

    pub fn close(&mut self, uri: &Uri) {
        self.open.remove(&self.file(uri));
        self.touch(uri);
    }

    /// Notes that a file has another text, or has come or gone.
    pub fn touch(&mut self, uri: &Uri) {
        let file = self.file(uri);
        if self.is_in_library(&file) {
            return;
        }
        let readers: Vec<_> = self
            .known
            .keys()
            .filter(|&each| *each != file && self.reads(each, &file))
            .cloned()
            .collect();
        for each in readers.into_iter().chain([file.clone()]) {
            self.find_reads(each);
        }
        self.changed.insert(file);
    }

    fn find_reads(&mut self, file: File) {
        let edited = Edited::new();
        let mut loader = self.loader(&edited);
        let name = self.name(&file);
        let Ok(bytes) = loader.load(name) else {
            self.known.remove(&file);
            return;
        };
        let succeeded = Session::new(&Options::default()).load(name, bytes, &mut loader).is_ok();
        let mut files = loader.asked;
        files.remove(&file);
        self.known.insert(file, Reads { files, succeeded });
    }
}

/// The loader that takes a file from the editor if it is open, and else from the disk.
pub struct Buffers<'a> {
    workspace: &'a Workspace,
    edited: &'a Edited,
    asked: BTreeSet<File>,
}

impl Loader for Buffers<'_> {
    fn load(&mut self, name: &str) -> io::Result<Vec<u8>> {
        let file = File::named(name);
        let open = self.workspace.open.get(&file).map(|document| &document.text);
        let text = self.edited.get(&file).or(open);
        self.asked.insert(file);
        let Some(text) = text else { return Disk.load(name) };
        // An editor that sends a byte order mark counts it as a column, and the compiler would drop it.
        Ok(match text.strip_prefix('\u{FEFF}') {
            Some(rest) => format!(" {rest}").into_bytes(),
            None => text.clone().into_bytes(),
        })
    }

    fn resolve(&mut self, importer: &str, path: &str) -> String {
        Disk.resolve(importer, path)
    }

    fn identify(&mut self, name: &str) -> String {
        File::named(name).0
    }
}
