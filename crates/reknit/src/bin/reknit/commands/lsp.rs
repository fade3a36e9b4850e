//! `reknit lsp` serves an editor on standard input and output.

use std::io::{self, BufReader};

use crate::failure::{Outcome, error};

#[derive(clap::Args)]
pub struct Args {
    // Some editors add this flag to every server's command.
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn execute() -> Outcome {
    match reknit::lsp::serve(BufReader::new(io::stdin()), io::stdout().lock()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(error("the editor left without asking for a shutdown").into()),
        Err(cause) => Err(error(format!("cannot write to the editor: {cause}")).into()),
    }
}
