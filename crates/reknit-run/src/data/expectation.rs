//! Compares a buffer that a kernel has written with what an `// expect:` comment says it must hold.

use std::path::Path;

use reknit_ir::host::{Dispatch, Interface, Scalar};

use super::shape::{self, ParamShape};
use super::{arguments, output};

/// The most differences that a failure shows. The rest are only counted.
const SHOWN: usize = 4;

/// What a buffer must hold after a run.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Expectation {
    /// The comment's line, from 1.
    pub line: usize,
    /// The name of the buffer.
    pub name: String,
    /// Written like the value of an argument.
    pub value: String,
    /// How far a float may be off: this much, times the expected magnitude where that is above 1.
    pub tolerance: f64,
}

impl Expectation {
    /// Checks a finished dispatch. A relative `@FILE` is looked up in `directory`.
    pub fn check(
        &self,
        interface: &Interface,
        dispatch: &Dispatch,
        directory: &Path,
    ) -> Result<(), String> {
        let name = &self.name;
        let (buffer, found) = output::result(interface, dispatch, name)?;
        let expected = arguments::value(name, &buffer.layout, &self.value, directory)?;
        let shape = ParamShape::of(&buffer.layout);
        if expected.len() != found.len() {
            let [expected, found] = [expected.len(), found.len()].map(|size| size / shape.stride);
            return Err(format!("`{name}` has {found} elements, but {expected} are expected"));
        }

        let mut shown = Vec::new();
        let mut more = 0_usize;
        let pairs = shape.decode(&expected).zip(shape.decode(found));
        for (index, ((scalar, expected), (_, found))) in pairs.enumerate() {
            if self.accepts(scalar, expected, found) {
                continue;
            }
            if shown.len() == SHOWN {
                more += 1;
                continue;
            }
            let path = shape::path(&buffer.layout, index);
            let (found, expected) = (scalar.show(found), scalar.show(expected));
            shown.push(format!("{name}{path} is {found}, expected {expected}"));
        }
        if shown.is_empty() {
            Ok(())
        } else if more == 0 {
            Err(shown.join("; "))
        } else {
            Err(format!("{}; and {more} more", shown.join("; ")))
        }
    }

    /// Whether the bits that were found are close enough. Only a finite float has a tolerance, and
    /// any NaN matches any other.
    fn accepts(&self, scalar: Scalar, expected: u64, found: u64) -> bool {
        if !scalar.is_float() {
            return expected == found;
        }
        let (expected, found) = (scalar.to_float(expected), scalar.to_float(found));
        if expected.is_finite() {
            (expected - found).abs() <= self.tolerance * expected.abs().max(1.0)
        } else {
            expected == found || expected.is_nan() && found.is_nan()
        }
    }
}
