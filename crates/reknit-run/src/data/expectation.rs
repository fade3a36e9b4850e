//! Compares a buffer that a kernel has written with what an `// expect:` comment says it must hold.

use std::path::Path;

use reknit_ir::host::{Dispatch, Interface, Scalar};

use reknit_ir::Encoding;

use super::output::{self, Numbers, image_shape};
use super::{arguments, shape};
use crate::image::{Shape, show_size};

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
    /// How far a float may be off: this much, times the expected magnitude where that is above 1. For a
    /// code of an image that stands for a fraction, it is how far that fraction may be off.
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
        let image = image_shape(buffer, found);
        let found = Numbers::of(buffer, found);
        // A plain list of an image's codes need not say the size.
        let is_plain = image.is_none() || !self.value.contains(['@', ':']);
        let layout = if is_plain { &found.layout } else { &buffer.layout };
        let mut expected = arguments::value(name, layout, &self.value, directory)?;
        if let (Some(image), false) = (image, is_plain) {
            if let Some(other) =
                image_shape(buffer, &expected).filter(|other| other.size != image.size)
            {
                return Err(format!(
                    "`{name}` is {}, but {} is expected",
                    show_size(image.size),
                    show_size(other.size)
                ));
            }
            expected = Numbers::of(buffer, &expected).bytes.into_owned();
        }
        let shape = found.shape();
        if expected.len() != found.bytes.len() {
            let [expected, found] =
                [&expected, &*found.bytes].map(|bytes| shape.elements_in(bytes));
            return Err(format!("`{name}` has {found} elements, but {expected} are expected"));
        }

        let mut shown = Vec::new();
        let mut more = 0_usize;
        let pairs = shape.decode(&expected).zip(shape.decode(&found.bytes));
        let (layout, code_slack) =
            (&found.layout, image.map_or(0.0, |image| self.code_slack(image)));
        for (index, ((scalar, expected), (_, found))) in pairs.enumerate() {
            if self.accepts(scalar, expected, found, code_slack) {
                continue;
            }
            if shown.len() == SHOWN {
                more += 1;
                continue;
            }
            let path = match image {
                Some(image) => {
                    image.show_texel(index / shape.width)
                        + &shape::path(shape.element, index % shape.width)
                }
                None => shape::path(layout, index),
            };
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

    /// How far the integer codes of an image may be off.
    fn code_slack(&self, image: Shape) -> f64 {
        let row = image.format.row();
        match row.encoding {
            Encoding::Unorm => self.tolerance * (2f64.powi(row.bits[0] as i32) - 1.0),
            Encoding::Snorm => self.tolerance * (2f64.powi(row.bits[0] as i32 - 1) - 1.0),
            Encoding::Uint | Encoding::Sint | Encoding::Float => 0.0,
        }
    }

    /// Whether the bits that were found are close enough. An integer may be off by `code_slack`. Of the
    /// floats only a finite one has a tolerance, and any NaN matches any other.
    fn accepts(&self, scalar: Scalar, expected: u64, found: u64, code_slack: f64) -> bool {
        if !scalar.is_float() {
            return scalar.to_int(expected).abs_diff(scalar.to_int(found)) as f64 <= code_slack;
        }
        let (expected, found) = (scalar.to_float(expected), scalar.to_float(found));
        if expected.is_finite() {
            (expected - found).abs() <= self.tolerance * expected.abs().max(1.0)
        } else {
            expected == found || expected.is_nan() && found.is_nan()
        }
    }
}
