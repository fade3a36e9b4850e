//! Reads the test that a source file's comments describe, for `reknit test`.
//!
//! ```text
//! // run: --groups 2 a=2 x=1,2,3 y=zeros:3
//! // expect: y = 2, 4,
//! //   6
//! ```
//!
//! Such a comment is a *directive*. One that was ignored would let a test pass without checking
//! anything, so a directive that is misspelt, or that could have no effect, is an error.

use std::path::Path;

use reknit_ir::host::{Dispatch, Interface};

use super::expectation::Expectation;
use super::{Error, arguments, quote};

/// The words that begin a directive.
const KEYWORDS: [&str; 4] = ["run", "expect", "tolerance", "error"];
/// The tolerance of `NAME ~ values` until a `// tolerance:` comment sets another.
const DEFAULT_TOLERANCE: f64 = 1e-4;

/// What a source file's comments ask of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// It compiles, and each of these runs, if any, gives the expected results.
    Runs(Vec<Run>),
    /// It fails to compile, and the diagnostics hold each of these texts. There is at least one.
    Errors(Vec<ExpectedError>),
}

/// An `// error:` comment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExpectedError {
    /// The comment's line, from 1.
    pub line: usize,
    /// What a diagnostic must say.
    pub text: String,
}

/// A `// run:` comment, with the expectations after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// The comment's line, from 1.
    pub line: usize,
    /// The kernel, where `--entry` names one.
    pub entry: Option<String>,
    /// The interpreter's subgroup size, where `--subgroup-size` gives one. The expectations may
    /// depend on it.
    pub subgroup_size: Option<u32>,
    /// The number of workgroups.
    groups: [u32; 3],
    /// Each `NAME=VALUE`, which can be read only once the kernel has been compiled.
    arguments: Vec<String>,
    expectations: Vec<Expectation>,
}

impl Test {
    /// Reads the comments of `source`.
    pub fn parse(source: &str) -> Result<Self, Error> {
        let mut runs: Vec<Run> = Vec::new();
        let mut errors = Vec::new();
        let mut tolerance = DEFAULT_TOLERANCE;
        // The line of the last `// tolerance:`, until an expectation uses it.
        let mut unused_tolerance = None;
        for Directive { line, keyword, text } in directives(source)? {
            let at = |message: &str| Error::at(line, message);
            match keyword {
                _ if text.is_empty() && keyword != "run" => {
                    return Err(at("nothing follows the colon"));
                }
                "run" => runs.push(Run::parse(line, &text).map_err(|message| at(&message))?),
                "expect" => {
                    let run =
                        runs.last_mut().ok_or_else(|| at("no `// run:` comes before this"))?;
                    let wrong = || at("write `NAME = values` or `NAME ~ values`");
                    let Equation { name, approximate, value } =
                        Equation::parse(&text).ok_or_else(wrong)?;
                    if approximate {
                        unused_tolerance = None;
                    }
                    run.expectations.push(Expectation {
                        line,
                        name: name.into(),
                        value: value.into(),
                        tolerance: if approximate { tolerance } else { 0.0 },
                    });
                }
                "tolerance" => {
                    let number = text.parse().ok().filter(|x: &f64| x.is_finite() && *x >= 0.0);
                    tolerance = number.ok_or_else(|| at("a tolerance is a number such as 1e-3"))?;
                    if let Some(earlier) = unused_tolerance.replace(line) {
                        return Err(unused_tolerance_error(earlier));
                    }
                }
                _ => errors.push(ExpectedError { line, text }),
            }
        }
        if let Some(run) = runs.iter().find(|run| run.expectations.is_empty()) {
            return Err(Error::at(run.line, "no `// expect:` follows this run"));
        }
        if let Some(line) = unused_tolerance {
            return Err(unused_tolerance_error(line));
        }
        match errors.first() {
            None => Ok(Self::Runs(runs)),
            Some(_) if runs.is_empty() => Ok(Self::Errors(errors)),
            Some(error) => Err(Error::at(error.line, "a file with runs must compile")),
        }
    }
}

impl Run {
    /// The inputs of the run. A relative `@FILE` is looked up in `directory`.
    pub fn dispatch(&self, interface: &Interface, directory: &Path) -> Result<Dispatch, Error> {
        arguments::dispatch(interface, self.groups, &self.arguments, directory)
            .map_err(|error| Error::at(self.line, error.message))
    }

    /// Compares a finished dispatch with the expectations, and reports the first that fails.
    pub fn check(
        &self,
        interface: &Interface,
        dispatch: &Dispatch,
        directory: &Path,
    ) -> Result<(), Error> {
        for expectation in &self.expectations {
            let result = expectation.check(interface, dispatch, directory);
            result.map_err(|message| Error::at(expectation.line, message))?;
        }
        Ok(())
    }

    /// Reads the text after `// run:`. An option is written `--groups 2` or `--groups=2`.
    fn parse(line: usize, text: &str) -> Result<Self, String> {
        let mut run = Self {
            line,
            entry: None,
            subgroup_size: None,
            groups: [1; 3],
            arguments: Vec::new(),
            expectations: Vec::new(),
        };
        let mut seen = Vec::new();
        let mut words = words(text)?.into_iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                run.arguments.push(word);
                continue;
            }
            let (option, value) = match word.split_once('=') {
                Some((option, value)) => (option.to_owned(), Some(value.to_owned())),
                None => (word, words.next()),
            };
            let value = value.ok_or_else(|| format!("{} needs a value", quote(&option)));
            match &*option {
                _ if seen.contains(&option) => return Err(format!("`{option}` is given twice")),
                "--entry" => run.entry = Some(value?),
                "--groups" => {
                    run.groups = arguments::parse_groups(&value?).map_err(|e| e.message)?
                }
                "--subgroup-size" => {
                    let size = value?.parse().ok().filter(|size| (1..=128).contains(size));
                    run.subgroup_size = Some(size.ok_or("a subgroup has 1 to 128 lanes")?);
                }
                _ => {
                    let option = quote(&option);
                    return Err(format!("{option} is not --entry, --groups or --subgroup-size"));
                }
            }
            seen.push(option);
        }
        Ok(run)
    }
}

fn unused_tolerance_error(line: usize) -> Error {
    Error::at(line, "no `~` expectation follows this tolerance")
}

/// A comment of the form `// keyword: text`.
struct Directive {
    /// The line that it begins on, from 1.
    line: usize,
    /// One of [`KEYWORDS`].
    keyword: &'static str,
    /// What follows the colon, joined with the lines that continue it.
    text: String,
}

impl Directive {
    /// Reads a comment, without its slashes, if it begins a directive.
    fn parse(line: usize, comment: &str) -> Option<Self> {
        KEYWORDS.into_iter().find_map(|keyword| {
            let text = comment.strip_prefix(keyword)?.strip_prefix(':')?;
            Some(Self { line, keyword, text: text.trim().into() })
        })
    }
}

/// Finds the directives of a file. A comment on a line of its own continues the directive just
/// above it, if the comment is indented or the directive ends with a comma.
fn directives(source: &str) -> Result<Vec<Directive>, Error> {
    let source = source.replace("\r\n", "\n");
    let mut directives: Vec<Directive> = Vec::new();
    // Whether the line above is a part of the last directive.
    let mut follows_directive = false;
    for (line, text) in (1..).zip(source.split(['\n', '\r'])) {
        let (code, comment) = text.split_once("//").unwrap_or((text, ""));
        let body = comment.trim();
        let is_only_comment = code.trim().is_empty() && !body.is_empty();
        let is_indented = comment.starts_with("  ") || comment.starts_with('\t');
        if let Some(directive) = Directive::parse(line, body) {
            directives.push(directive);
            follows_directive = true;
        } else if let Some(keyword) = misspelt(body) {
            let message = format!("a directive starts with exactly `// {keyword}:`");
            return Err(Error::at(line, message));
        } else if follows_directive
            && is_only_comment
            && let Some(last) = directives.last_mut()
            && (is_indented || last.text.ends_with(','))
        {
            last.text = format!("{} {body}", last.text).trim_start().into();
        } else {
            follows_directive = false;
        }
    }
    Ok(directives)
}

/// The directive that a comment was probably meant to be, as for `// expcet: y = 1`. Prose may
/// begin with such a word too, so the rest of the comment must also look like that directive's
/// text.
fn misspelt(comment: &str) -> Option<&'static str> {
    let comment = comment.trim_start_matches(['/', '!', ' ']);
    let (word, rest) = comment.split_once([':', ' '])?;
    let word = word.to_lowercase();
    let rest = rest.trim_start_matches([':', ' ']);
    let near = |keyword, typos| strsim::damerau_levenshtein(&word, keyword) <= typos;
    if near("run", 1) && (rest.starts_with("--") || Equation::parse(rest).is_some()) {
        Some("run")
    } else if near("expect", 2) && word != "except" && Equation::parse(rest).is_some() {
        Some("expect")
    } else if near("tolerance", 2) && rest.parse::<f64>().is_ok() {
        Some("tolerance")
    } else {
        None
    }
}

/// A text of the form `NAME = value` or `NAME ~ value`.
struct Equation<'a> {
    name: &'a str,
    /// Whether the sign is `~`.
    approximate: bool,
    value: &'a str,
}

impl<'a> Equation<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (name, value) = text.split_once(['=', '~'])?;
        let approximate = text[name.len()..].starts_with('~');
        let (name, value) = (name.trim(), value.trim());
        if name.is_empty() || name.contains(char::is_whitespace) || value.is_empty() {
            return None;
        }
        Some(Self { name, approximate, value })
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
