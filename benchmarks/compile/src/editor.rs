//! The language server as an editor meets it: a process of its own, behind two pipes.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use reknit::pipeline::{self, Goal};
use reknit_tests::editor::{Editor, position};
use serde_json::{Value, json};

use crate::programs::{Language, PROGRAMS};
use crate::table::{Ratio, head, row, time};
use crate::{measure, paired};

const FILE: &str = "k.rk";
const EDITS: usize = 10_000;

/// Types and deletes a character in turn, at the start of a line in the middle of a file.
struct Typist {
    editor: Editor,
    at: Value,
    character: &'static str,
    has_typed: bool,
}

impl Typist {
    fn new(source: &str, character: &'static str) -> Result<Self> {
        let mut editor = Editor::start(&measure::beside("reknit")?, &[]);
        editor.open(FILE, source);
        ensure!(
            editor.diagnostics(FILE).iter().all(|each| each["severity"] != 1),
            "the program has errors"
        );
        let line = source[..source.len() / 2].rfind('\n').context("the program has one line")? + 1;
        Ok(Self { editor, at: position(source, line), character, has_typed: false })
    }

    /// Gives the seconds until the diagnostics come.
    fn press(&mut self) -> f64 {
        self.has_typed = !self.has_typed;
        let end = json!({ "line": self.at["line"], "character": u32::from(!self.has_typed) });
        let change = json!({ "range": { "start": self.at, "end": end }, "text": if self.has_typed { self.character } else { "" } });
        let document = json!({ "uri": self.editor.uri(FILE), "version": 1 });
        let start = Instant::now();
        self.editor.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        );
        while self.editor.receive()["method"] != "textDocument/publishDiagnostics" {}
        start.elapsed().as_secs_f64()
    }

    fn resident_mebibytes(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.editor.process_id()))?;
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:"))
            .context("no resident size")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

pub fn editor() -> Result<()> {
    let program = PROGRAMS[2];
    let source = program.source(Language::Reknit);
    // A space leaves the program sound, so that every stage runs.
    let mut typist = Typist::new(&source, " ")?;
    let pair = paired::compare(|side| {
        if side == 0 {
            return Ok(typist.press());
        }
        let start = Instant::now();
        pipeline::compile(FILE, source.as_bytes(), &reknit::Options::default(), Goal::Check)?;
        Ok(start.elapsed().as_secs_f64())
    })?;

    // With this character, every other text has a syntax error.
    let mut typist = Typist::new(&source, "(")?;
    let mut after = |edits| {
        for _ in 0..edits {
            typist.press();
        }
        typist.resident_mebibytes()
    };
    let [early, late] = [after(100)?, after(EDITS - 100)?];
    head(
        "In an editor",
        "program | keystroke to diagnostics | check, in process | ratio (≤ 1.5) | memory after 100 edits | after 10,000 | ratio",
    );
    row(&[
        &program.title(),
        &time(pair.seconds[0]),
        &time(pair.seconds[1]),
        &Ratio::Exactly(pair.ratio).at_most(1.5),
        &format!("{early:.1} MiB"),
        &format!("{late:.1} MiB"),
        &Ratio::Exactly(late / early),
    ]);
    Ok(())
}
