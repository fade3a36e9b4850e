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

use super::expectation::Expectation;
use super::{Error, Step};

/// The words that begin a directive.
const KEYWORDS: [&str; 5] = ["run", "then", "expect", "tolerance", "error"];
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

/// A `// run:` comment, and the `// then:` comments after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// A dispatch for each. At least one has an expectation.
    pub steps: Vec<Step>,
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
            let no_run = || at("no `// run:` comes before this");
            match keyword {
                "run" | "then" => {
                    let step =
                        Step::parse(&text).map_err(|error| at(&error.message))?.at_line(line);
                    if keyword == "run" {
                        runs.push(Run { steps: Vec::new() });
                    }
                    runs.last_mut().ok_or_else(no_run)?.steps.push(step);
                }
                _ if text.is_empty() => return Err(at("nothing follows the colon")),
                "expect" => {
                    let step =
                        runs.last_mut().and_then(|run| run.steps.last_mut()).ok_or_else(no_run)?;
                    let wrong = || at("write `NAME = values` or `NAME ~ values`");
                    let Equation { name, approximate, value } =
                        Equation::parse(&text).ok_or_else(wrong)?;
                    if approximate {
                        unused_tolerance = None;
                    }
                    step.expectations.push(Expectation {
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
        let checks_nothing = |run: &&Run| run.steps.iter().all(|step| step.expectations.is_empty());
        if let Some(run) = runs.iter().find(checks_nothing) {
            return Err(Error::at(run.steps[0].line, "no `// expect:` follows this run"));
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
    /// Reads a comment, without its slashes, if it begins a directive. Prose may begin with `then:` too, so
    /// that counts only after a run, and before what looks like arguments.
    fn parse(line: usize, comment: &str, follows_run: bool) -> Option<Self> {
        let (word, text) = comment.split_once(':')?;
        let (keyword, text) = (KEYWORDS.into_iter().find(|&keyword| keyword == word)?, text.trim());
        let after_name = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let begins_with_argument = after_name.len() < text.len() && after_name.starts_with('=');
        let has_arguments = text.is_empty() || text.starts_with("--") || begins_with_argument;
        (keyword != "then" || follows_run && has_arguments).then(|| Self {
            line,
            keyword,
            text: text.into(),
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
    let mut follows_run = false;
    for (line, text) in (1..).zip(source.split(['\n', '\r'])) {
        let (code, comment) = text.split_once("//").unwrap_or((text, ""));
        let body = comment.trim();
        let is_only_comment = code.trim().is_empty() && !body.is_empty();
        let is_indented = comment.starts_with("  ") || comment.starts_with('\t');
        if let Some(directive) = Directive::parse(line, body, follows_run) {
            follows_run |= directive.keyword == "run";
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
