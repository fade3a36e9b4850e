//! One `// expect:` comment, and its comparison with a kernel's result.

use std::path::Path;

use reknit_ir::host::{Dispatch, Interface};

use super::shape::{self, Shape};
use super::{arguments, output};

/// The differences that a failure shows.
const SHOWN: usize = 4;

/// What a buffer must hold after a run.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Expectation {
    pub line: usize,
    pub name: String,
    /// Written like the value of an argument.
    pub value: String,
    /// How far a float may be off: this much, times the expected magnitude where that is above 1.
    pub tolerance: f64,
}

impl Expectation {
    pub fn check(
        &self,
        interface: &Interface,
        dispatch: &Dispatch,
        directory: &Path,
    ) -> Result<(), String> {
        let name = &self.name;
        let (buffer, found) = output::result(interface, dispatch, name)?;
        let expected = arguments::value(name, &buffer.layout, &self.value, directory)?;
        let shape = Shape::of(&buffer.layout);
        if expected.len() != found.len() {
            let [expected, found] = [expected.len(), found.len()].map(|size| size / shape.stride);
            return Err(format!("`{name}` has {found} elements, but {expected} are expected"));
        }

        let pairs = shape.decode(&expected).zip(shape.decode(found)).enumerate();
        let mut wrong = pairs.filter(|&(_, ((scalar, expected), (_, found)))| {
            if scalar.is_float() {
                !self.accepts(scalar.to_float(expected), scalar.to_float(found))
            } else {
                expected != found
            }
        });
        let mut lines = Vec::new();
        for (index, ((scalar, expected), (_, found))) in wrong.by_ref().take(SHOWN) {
            let place = shape::path(&buffer.layout, index);
            let (found, expected) = (scalar.show(found), scalar.show(expected));
            lines.push(format!("{name}{place} is {found}, expected {expected}"));
        }
        match wrong.count() {
            _ if lines.is_empty() => Ok(()),
            0 => Err(lines.join("; ")),
            more => Err(format!("{}; and {more} more", lines.join("; "))),
        }
    }

    fn accepts(&self, expected: f64, found: f64) -> bool {
        if expected.is_finite() {
            (expected - found).abs() <= self.tolerance * expected.abs().max(1.0)
        } else {
            expected == found || expected.is_nan() && found.is_nan()
        }
    }
}
