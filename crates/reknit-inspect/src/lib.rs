//! Shows the control flow of a program or of a SPIR-V module, as text or as a picture.
//!
//! An input is first [described](describe) as a [`Subject`]: lines of text, and functions whose
//! blocks point into them. Every [`View`] reads only that, so blocks have the same names in all of
//! them, and each view serves both kinds of input.

pub mod describe;
mod picture;
mod subject;
mod text;

pub use subject::{Subject, printable};
pub use text::par_nests;

/// A way to show a [`Subject`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The loops of each function.
    Loops,
    /// The convergence regions of each function.
    Regions,
    /// The lanes that agree, for each line of source.
    Uniformity,
    /// The structurizer's result for each function, as pseudo-code.
    Structured,
    /// Each function before and after structurization, for Graphviz.
    Dot,
    /// The same, drawn.
    Svg,
    /// The same, drawn on a page beside the source.
    Html,
}

impl View {
    /// The text of the view.
    pub fn show(self, subject: &Subject) -> String {
        match self {
            Self::Loops => subject.each_function(text::loops::show),
            Self::Regions => subject.each_function(text::regions::show),
            Self::Uniformity => text::uniformity::show(subject),
            Self::Structured => subject.each_function(text::structured::show),
            Self::Dot => picture::dot::show(subject),
            Self::Svg => picture::svg::show(subject),
            Self::Html => picture::html::show(subject),
        }
    }
}
