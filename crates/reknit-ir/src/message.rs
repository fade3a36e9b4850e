//! The texts that `print` and a failed `assert` show, with holes for the values.

/// The text of an [`Op::Print`](crate::Op::Print), with a hole for each of its arguments, all scalars.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageData {
    /// The text, with [`Self::HOLE`] where a value goes.
    pub text: Box<str>,
    /// Whether it tells of a fault, at which the interpreter stops.
    pub is_failure: bool,
}

impl MessageData {
    /// The mark of a hole. It is the one character that a string of SPIR-V cannot hold.
    pub const HOLE: char = '\0';

    /// The text with these in its holes. `escape` is applied to the rest, as for a `%` in a printf format.
    pub fn fill(
        &self,
        values: impl IntoIterator<Item = impl AsRef<str>>,
        escape: impl Fn(&str) -> String,
    ) -> String {
        let mut out = String::new();
        let mut values = values.into_iter();
        for piece in self.text.split(Self::HOLE) {
            out += &escape(piece);
            if let Some(value) = values.next() {
                out += value.as_ref();
            }
        }
        out
    }
}
