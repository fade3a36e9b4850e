//! The test that a source file's comments describe.
//!
//! ```text
//! // run: --groups 2 a=2 x=1,2,3 y=zeros:3
//! // expect: y = 2, 4,
//! //   6
//! ```
//!
//! A comment that is meant as a directive either takes effect or is an error.

use std::path::Path;

use reknit_ir::host::{Dispatch, Interface};

use super::expectation::Expectation;
use super::{Error, arguments, quote};

const KEYWORDS: [&str; 4] = ["run", "expect", "tolerance", "error"];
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
    groups: [u32; 3],
    arguments: Vec<String>,
    expectations: Vec<Expectation>,
}

impl Test {
    /// Reads the comments of `source`.
    pub fn parse(source: &str) -> Result<Self, Error> {
        let (mut runs, mut errors) = (Vec::<Run>::new(), Vec::new());
        let (mut tolerance, mut unused_tolerance) = (DEFAULT_TOLERANCE, None);
        for (line, keyword, text) in directives(source)? {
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
                    let (name, sign, value) = equation(&text).ok_or_else(wrong)?;
                    let tolerance = if sign == '~' { tolerance } else { 0.0 };
                    unused_tolerance.take_if(|_| sign == '~');
                    let (name, value) = (name.into(), value.into());
                    run.expectations.push(Expectation { line, name, value, tolerance });
                }
                "tolerance" => {
                    let number = text.parse().ok().filter(|x: &f64| x.is_finite() && *x >= 0.0);
                    tolerance = number.ok_or_else(|| at("a tolerance is a number such as 1e-3"))?;
                    if let Some(earlier) = unused_tolerance.replace(line) {
                        return Err(unused(earlier));
                    }
                }
                _ => errors.push(ExpectedError { line, text }),
            }
        }
        if let Some(run) = runs.iter().find(|run| run.expectations.is_empty()) {
            return Err(Error::at(run.line, "no `// expect:` follows this run"));
        }
        match (unused_tolerance, errors.first()) {
            (Some(line), _) => Err(unused(line)),
            (None, None) => Ok(Self::Runs(runs)),
            (None, Some(_)) if runs.is_empty() => Ok(Self::Errors(errors)),
            (None, Some(error)) => Err(Error::at(error.line, "a file with runs must compile")),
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
        self.expectations.iter().try_for_each(|expectation| {
            let result = expectation.check(interface, dispatch, directory);
            result.map_err(|message| Error::at(expectation.line, message))
        })
    }

    fn parse(line: usize, text: &str) -> Result<Self, String> {
        let (arguments, expectations) = (Vec::new(), Vec::new());
        let mut run = Self {
            line,
            entry: None,
            subgroup_size: None,
            groups: [1; 3],
            arguments,
            expectations,
        };
        let (mut words, mut seen) = (words(text)?.into_iter(), Vec::new());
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

fn unused(line: usize) -> Error {
    Error::at(line, "no `~` expectation follows this tolerance")
}

/// The line, keyword and text of each directive, with its continuation lines.
fn directives(source: &str) -> Result<Vec<(usize, &'static str, String)>, Error> {
    let source = source.replace("\r\n", "\n");
    let (mut directives, mut open) = (Vec::<(_, _, String)>::new(), false);
    for (line, text) in (1..).zip(source.split(['\n', '\r'])) {
        let (code, comment) = text.split_once("//").unwrap_or((text, ""));
        let body = comment.trim();
        let directive =
            KEYWORDS.into_iter().find_map(|k| Some((k, body.strip_prefix(k)?.strip_prefix(':')?)));
        if let Some((keyword, text)) = directive {
            directives.push((line, keyword, text.trim().into()));
            open = true;
        } else if let Some(keyword) = misspelt(body) {
            return Err(Error::at(
                line,
                format!("a directive starts with exactly `// {keyword}:`"),
            ));
        } else if let Some((.., text)) = directives.last_mut()
            && (open && code.trim().is_empty() && !body.is_empty())
            && (text.ends_with(',') || comment.starts_with("  ") || comment.starts_with('\t'))
        {
            *text = format!("{text} {body}").trim_start().into();
        } else {
            open = false;
        }
    }
    Ok(directives)
}

/// The directive that a comment was probably meant to be. Prose has no `NAME=` after such a word.
fn misspelt(comment: &str) -> Option<&'static str> {
    let comment = comment.trim_start_matches(['/', '!', ' ']);
    let (word, rest) = comment.split_once([':', ' '])?;
    let (word, rest) = (word.to_lowercase(), rest.trim_start_matches([':', ' ']));
    let near = |keyword, slips| strsim::damerau_levenshtein(&word, keyword) <= slips;
    if near("run", 1) && (rest.starts_with("--") || equation(rest).is_some()) {
        Some("run")
    } else if near("expect", 2) && word != "except" && equation(rest).is_some() {
        Some("expect")
    } else {
        (near("tolerance", 2) && rest.parse::<f64>().is_ok()).then_some("tolerance")
    }
}

/// Splits `NAME = value` or `NAME ~ value`.
fn equation(text: &str) -> Option<(&str, char, &str)> {
    let (name, value) = text.split_once(['=', '~'])?;
    let sign = text[name.len()..].chars().next()?;
    let (name, value) = (name.trim(), value.trim());
    (!name.is_empty() && !name.contains(char::is_whitespace) && !value.is_empty())
        .then_some((name, sign, value))
}

/// Splits at white space, except inside quotes and after a comma.
fn words(text: &str) -> Result<Vec<String>, String> {
    let (mut words, mut word, mut quoted) = (Vec::new(), String::new(), None);
    for c in text.chars().chain([' ']) {
        match (c, quoted) {
            ('"' | '\'', None) => quoted = Some(c),
            _ if quoted == Some(c) => quoted = None,
            (_, None) if c.is_whitespace() && (word.is_empty() || word.ends_with(',')) => {}
            (_, None) if c.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    match (quoted, word.is_empty()) {
        (Some(_), _) => Err("a quote is not closed".into()),
        (None, false) => Err("nothing follows the last comma".into()),
        (None, true) => Ok(words),
    }
}
