//! A code lens over each `// run:` comment, and the command behind it, which runs that test in the interpreter.

use std::path::Path;

use gen_lsp_types::{
    CodeLens, CodeLensParams, Command, ExecuteCommandParams, Position, Range, Uri,
};
use reknit_run::Settings;
use reknit_run::data::{Buffers, Run, Test};
use reknit_syntax::{Format, Loader};
use serde_json::{Value, json};

use super::workspace::{Edited, File, Workspace};
use super::{Answer, read, refuse};
use crate::Options;
use crate::pipeline::{self, Goal};

/// Its arguments are the file's URI, and the comment's line, from 0.
pub const COMMAND: &str = "reknit.test";

#[derive(serde::Serialize)]
pub struct Verdict {
    pub passed: bool,
    pub message: String,
}

/// The file's runs, each with its line as the protocol counts.
fn runs(workspace: &Workspace, file: &File) -> Result<Vec<(u32, Run)>, String> {
    let text = workspace.text(file).ok_or("the file cannot be read")?;
    Ok(match Test::parse(&text).map_err(|cause| cause.to_string())? {
        Test::Runs(runs) => {
            runs.into_iter().map(|run| (run.steps[0].line as u32 - 1, run)).collect()
        }
        Test::Errors(_) => Vec::new(),
    })
}

pub fn lenses(workspace: &Workspace, params: &CodeLensParams) -> Vec<CodeLens> {
    let uri = &params.text_document.uri;
    let lens = |line: u32, title: String| {
        let start = Position { line, character: 0 };
        let command = Command {
            title,
            tooltip: None,
            command: COMMAND.into(),
            arguments: Some(vec![json!(uri), json!(line)]),
        };
        CodeLens { range: Range { start, end: start }, command: Some(command), data: None }
    };
    match runs(workspace, &workspace.file(uri)) {
        Ok(runs) => runs.into_iter().map(|(line, _)| lens(line, "Run test".into())).collect(),
        Err(cause) => vec![lens(0, format!("The tests cannot run: {cause}"))],
    }
}

pub fn execute(workspace: &Workspace, params: ExecuteCommandParams) -> Answer<Verdict> {
    if params.command != COMMAND {
        return refuse(format!("there is no command `{}`", params.command));
    }
    let (uri, line): (Uri, u32) = read(Value::Array(params.arguments.unwrap_or_default()))?;
    let file = workspace.file(&uri);
    let outcome = runs(workspace, &file).and_then(|runs| {
        let (_, run) =
            runs.iter().find(|(at, _)| *at == line).ok_or("there is no `// run:` comment there")?;
        test(workspace, &file, run)
    });
    let which = format!("The test at line {}", u64::from(line) + 1);
    Ok(match outcome {
        Ok(()) => Verdict { passed: true, message: format!("{which} passed in the interpreter.") },
        Err(why) => {
            Verdict { passed: false, message: format!("{which} failed: {}", why.trim_end()) }
        }
    })
}

fn test(workspace: &Workspace, file: &File, run: &Run) -> Result<(), String> {
    let name = workspace.name(file);
    let folder = Path::new(name).parent().unwrap_or(Path::new(""));
    let edited = Edited::new();
    let mut loader = workspace.loader(&edited);
    let bytes = loader.load(name).map_err(|cause| cause.to_string())?;
    let options = Options { interpreted: true, ..Options::default() };
    let render = |error: crate::Error| error.diagnostics().render(Format::Short);
    let program =
        pipeline::compile_with(name, bytes, &options, Goal::Ir, &mut loader).map_err(render)?;

    let mut buffers = Buffers::default();
    for step in &run.steps {
        let index = program.choose_kernel(step.entry.as_deref())?;
        let (kernel, interface) = (&program.module.kernels[index], &program.kernels[index]);
        let mut dispatch =
            step.dispatch(interface, &buffers, folder).map_err(|cause| cause.to_string())?;
        let mut settings = Settings::default();
        settings.subgroup_size = step.subgroup_size.unwrap_or(settings.subgroup_size);
        reknit_run::interpret_both_ways(
            &program.module,
            program.sequential.as_ref(),
            kernel,
            &mut dispatch,
            &settings,
            &mut |_| {},
        )
        .map_err(|fault| render(program.error_at(fault.span, fault.message, fault.related)))?;
        buffers.keep(step, interface, dispatch);
        step.check(&buffers, folder).map_err(|cause| cause.to_string())?;
    }
    Ok(())
}
