//! Makes the parser from its grammar, with lalrpop.
//!
//! The result is checked in, so that users need not build lalrpop. This is a package of its own, since
//! `reknit-syntax` may not compile until the parser has been made again.

use std::error::Error;
use std::fs;

const FOLDER_OF_GRAMMAR: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../crates/reknit-syntax/src/parse");
const PARSER: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../crates/reknit-syntax/generated/grammar.rs");

fn generate() -> Result<String, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    lalrpop::Configuration::new()
        .emit_whitespace(false)
        .set_out_dir(folder.path())
        .process_dir(FOLDER_OF_GRAMMAR)?;
    Ok(fs::read_to_string(folder.path().join("grammar.rs"))?)
}

fn main() -> Result<(), Box<dyn Error>> {
    Ok(fs::write(PARSER, generate()?)?)
}

#[test]
fn the_parser_is_current() {
    let is_current = fs::read_to_string(PARSER).unwrap() == generate().unwrap();
    assert!(
        is_current,
        "the parser does not match the grammar; run `cargo run -p parser-generator`"
    );
}
