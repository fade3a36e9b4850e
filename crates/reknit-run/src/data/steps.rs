//! Several dispatches in a row, each of which may use the buffers that those before it have left.
//!
//! ```text
//! // run: --entry count keys=3,1,2 counts=zeros:4
//! // then: --entry scatter sorted=zeros:3          `keys` and `counts` are those from above
//! // then: --entry count keys=sorted               `keys` is now a copy of `sorted`
//! ```

use std::path::Path;

use reknit_ir::host::{Buffer, BufferKind, Dispatch, Interface, Layout, Opaque};

use super::expectation::Expectation;
use super::shape::ParamShape;
use super::{Error, arguments, quote};
use crate::image::{self, Shape};

/// One dispatch, as a test comment or `--then` describes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The comment's line, from 1; 0 on the command line.
    pub line: usize,
    /// The kernel, where `--entry` names one.
    pub entry: Option<String>,
    /// The interpreter's subgroup size, where `--subgroup-size` gives one. The expectations may
    /// depend on it.
    pub subgroup_size: Option<u32>,
    /// The number of workgroups, where `--groups` gives it. Otherwise there is one.
    pub groups: Option<[u32; 3]>,
    /// Each `NAME=VALUE`, which can be read only once the kernel has been compiled.
    pub arguments: Vec<String>,
    pub(super) expectations: Vec<Expectation>,
}

impl Step {
    /// A step with these parts, and no expectations.
    pub fn new(entry: Option<String>, groups: Option<[u32; 3]>, arguments: Vec<String>) -> Self {
        Self { line: 0, entry, subgroup_size: None, groups, arguments, expectations: Vec::new() }
    }

    pub(super) fn at_line(self, line: usize) -> Self {
        Self { line, ..self }
    }

    /// Reads the text after `// run:`. An option is written `--groups 2` or `--groups=2`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut step = Self::new(None, None, Vec::new());
        let mut seen = Vec::new();
        let mut words = words(text)?.into_iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                step.arguments.push(word);
                continue;
            }
            let (option, value) = match word.split_once('=') {
                Some((option, value)) => (option.to_owned(), Some(value.to_owned())),
                None => (word, words.next()),
            };
            let value = value.ok_or_else(|| format!("{} needs a value", quote(&option)));
            match &*option {
                _ if seen.contains(&option) => {
                    return Err(format!("`{option}` is given twice").into());
                }
                "--entry" => step.entry = Some(value?),
                "--groups" => step.groups = Some(arguments::parse_groups(&value?)?),
                "--subgroup-size" => {
                    let size = value?.parse().ok().filter(|size| (1..=128).contains(size));
                    step.subgroup_size =
                        Some(size.ok_or("a subgroup has 1 to 128 lanes".to_owned())?);
                }
                _ => {
                    let option = quote(&option);
                    return Err(
                        format!("{option} is not --entry, --groups or --subgroup-size").into()
                    );
                }
            }
            seen.push(option);
        }
        Ok(step)
    }

    /// The inputs of the dispatch. A relative `@FILE` is looked up in `directory`.
    pub fn dispatch(
        &self,
        interface: &Interface,
        earlier: &Buffers,
        directory: &Path,
    ) -> Result<Dispatch, Error> {
        let groups = self.groups.unwrap_or([1; 3]);
        arguments::dispatch_after(earlier, interface, groups, &self.arguments, directory)
            .map_err(|error| Error { line: (self.line > 0).then_some(self.line), ..error })
    }

    /// Compares the buffers after the dispatch with the expectations, and reports the first that fails.
    pub fn check(&self, buffers: &Buffers, directory: &Path) -> Result<(), Error> {
        for expectation in &self.expectations {
            let result = expectation.check(&buffers.interface, &buffers.dispatch, directory);
            result.map_err(|message| Error::at(expectation.line, message))?;
        }
        Ok(())
    }

    fn gives(&self, name: &str) -> bool {
        self.arguments
            .iter()
            .any(|argument| argument.split_once('=').is_some_and(|(given, _)| given == name))
    }
}

/// The buffers of all the dispatches so far, as if one kernel had them all. One is writable if any of
/// the kernels could write it.
pub struct Buffers {
    /// Their names and types.
    pub interface: Interface,
    /// Their contents.
    pub dispatch: Dispatch,
}

impl Default for Buffers {
    fn default() -> Self {
        Self { interface: Interface::new("", [1; 3]), dispatch: Dispatch::default() }
    }
}

impl Buffers {
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.interface.buffers.iter().position(|buffer| buffer.name == name)
    }

    /// Takes over the buffers of a dispatch that has run.
    pub fn keep(&mut self, step: &Step, interface: &Interface, dispatch: Dispatch) {
        self.interface.name.clone_from(&interface.name);
        for (buffer, bytes) in interface.buffers.iter().zip(dispatch.buffers) {
            let Some(position) = self.position(&buffer.name) else {
                self.interface.buffers.push(buffer.clone());
                self.dispatch.buffers.push(bytes);
                continue;
            };
            // One that has only been read keeps its type, so an image stays one after it was a texture.
            if buffer.binding.kind.is_writable() || step.gives(&buffer.name) {
                let kept = &mut self.interface.buffers[position];
                let stays_writable = kept.binding.kind == BufferKind::Write
                    && buffer.binding.kind == BufferKind::Read;
                *kept = Buffer::clone(buffer);
                if stays_writable {
                    kept.binding.kind = BufferKind::Write;
                }
                self.dispatch.buffers[position] = bytes;
            }
        }
    }

    /// The contents of the buffer `name` for a parameter, if there is such a buffer. The bytes stay as they
    /// are, as they would on a device, so the types may differ if the sizes fit.
    pub(super) fn contents_for(
        &self,
        parameter: &Buffer,
        name: &str,
    ) -> Option<Result<Vec<u8>, String>> {
        let position = self.position(name)?;
        let (kept, bytes) = (&self.interface.buffers[position], &self.dispatch.buffers[position]);
        let contents = match (&kept.layout, &parameter.layout) {
            (old, new) if old == new => Ok(bytes.clone()),
            (
                &Layout::Opaque(Opaque::Image(old, format)),
                &Layout::Opaque(Opaque::Texture(new, channel)),
            ) if old == new => {
                let (header, texels) = bytes.split_at(Shape::HEADER);
                image::as_texture(format, texels, channel).map(|texels| [header, &texels].concat())
            }
            (Layout::Opaque(old), _) => Err(format!("it is `{old}`")),
            (_, Layout::Opaque(_)) => Err("it is no image".into()),
            (_, new) => ParamShape::of(new).check_size(bytes.len()).map(|()| bytes.clone()),
        };
        let wanted = &parameter.name;
        Some(
            contents
                .map_err(|cause| format!("the earlier `{name}` does not fit `{wanted}`: {cause}")),
        )
    }
}

/// Splits at white space, except inside quotes and after a comma, so `x=1, 2` is one word.
fn words(text: &str) -> Result<Vec<String>, String> {
    let mut words = Vec::new();
    let mut word = String::new();
    // The quotation mark that is open, if one is.
    let mut quoted = None;
    // The added space ends the last word.
    for c in text.chars().chain([' ']) {
        match (c, quoted) {
            ('"' | '\'', None) => quoted = Some(c),
            _ if quoted == Some(c) => quoted = None,
            (_, None) if c.is_whitespace() && (word.is_empty() || word.ends_with(',')) => {}
            (_, None) if c.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    if quoted.is_some() {
        return Err("a quote is not closed".into());
    }
    if !word.is_empty() {
        return Err("nothing follows the last comma".into());
    }
    Ok(words)
}
