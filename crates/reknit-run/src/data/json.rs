//! Reads what `run --json` prints: an object with a list of numbers for each buffer.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::cells::cells;
use super::shape::ParamShape;
use super::{list, number, quote};

/// The bytes of the member that has the parameter's name, or of the only member.
pub(super) fn read_member(shape: ParamShape, name: &str, text: &str) -> Result<Vec<u8>, String> {
    // The members stay text, so that each number is rounded once, to the type that it goes into.
    let members: BTreeMap<String, &RawValue> =
        serde_json::from_str(text).map_err(|error| format!("this is not JSON: {error}"))?;
    let only = if members.len() == 1 { members.iter().next() } else { None };
    let Some((key, member)) = members.get_key_value(name).or(only) else {
        let keys = list(members.keys().map(String::as_str));
        return Err(format!("the object has no member {}; it has {keys}", quote(name)));
    };
    if member.get().contains('{') {
        return Err(format!("{} holds an object; write a list of its numbers", quote(key)));
    }
    // Only `"NaN"` and its like are strings. Any other could hide separators.
    let mut strings = member.get().split('"').skip(1).step_by(2);
    if let Some(string) = strings.find(|string| cells(string).count() != 1) {
        return Err(format!("in {}, {} is not a number", quote(key), quote(string)));
    }
    let mut numbers = cells(member.get());
    shape.encode(shape.elements(cells(member.get()).count())?, |index, scalar| {
        let cell = numbers.next().expect("the cells have been counted");
        number::parse(cell, scalar).map_err(|cause| format!("at {key}[{index}], {cause}"))
    })
}
