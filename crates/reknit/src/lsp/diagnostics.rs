//! Keeps the editor's diagnostics up to date. They are those of `reknit check` on the roots of the open files.

use std::collections::{BTreeMap, BTreeSet};

use gen_lsp_types::{
    self as lsp, DiagnosticRelatedInformation, DiagnosticSeverity, PublishDiagnosticsParams, Uri,
};
use reknit_syntax::{Diagnostic, Loader, Severity, Sources};

use super::analysis::Places;
use super::workspace::{Edited, File, Workspace};
use crate::Options;
use crate::pipeline::{self, Goal};

/// Runs the whole compiler on a program.
pub fn check(workspace: &Workspace, root: &File, edited: &Edited) -> (Sources, Vec<Diagnostic>) {
    let mut loader = workspace.loader(edited);
    let name = workspace.name(root);
    let Ok(bytes) = loader.load(name) else { return Default::default() };
    match pipeline::compile_with(name, bytes, &Options::default(), Goal::Check, &mut loader) {
        Ok(program) => (program.sources, program.warnings),
        Err(error) => pipeline::into_parts(error),
    }
}

/// A diagnostic as the protocol has it, and its file. One with no place stands at the start of the root.
pub fn convert(places: &Places, root: &File, diagnostic: &Diagnostic) -> (File, lsp::Diagnostic) {
    let (file, range) = diagnostic
        .span()
        .and_then(|span| places.find(span))
        .unwrap_or((root, lsp::Range::default()));
    let mut related = Vec::new();
    for (span, text) in diagnostic.others() {
        if let Some(location) = places.location(*span) {
            related.push(DiagnosticRelatedInformation { location, message: text.clone() });
        }
    }
    let severity = match diagnostic.severity() {
        Severity::Error => DiagnosticSeverity::Error,
        Severity::Warning => DiagnosticSeverity::Warning,
        _ => DiagnosticSeverity::Information,
    };
    let converted = lsp::Diagnostic {
        range,
        severity: Some(severity),
        source: Some("reknit".into()),
        message: diagnostic.whole_message().into(),
        related_information: (!related.is_empty()).then_some(related),
        ..Default::default()
    };
    (file.clone(), converted)
}

/// The diagnostics of one program, by file.
type Findings = BTreeMap<File, Vec<lsp::Diagnostic>>;

#[derive(Default)]
pub struct Publisher {
    /// What was last found in each program that has an open file.
    by_root: BTreeMap<File, Findings>,
    /// The files for which the editor shows diagnostics, each with the URI under which it got them.
    shown: BTreeMap<File, Uri>,
}

impl Publisher {
    /// Checks the programs that have a changed file, and gives what to send.
    pub fn update(
        &mut self,
        workspace: &Workspace,
        changed: &BTreeSet<File>,
    ) -> Vec<PublishDiagnosticsParams> {
        let roots: BTreeSet<_> =
            workspace.open_files().map(|file| workspace.main_root_of(file)).collect();
        let mut to_send: BTreeSet<File> =
            changed.iter().filter(|file| workspace.version(file).is_some()).cloned().collect();
        self.by_root.retain(|root, findings| {
            let is_current =
                roots.contains(root) && !changed.iter().any(|file| workspace.reads(root, file));
            if !is_current {
                to_send.extend(findings.keys().cloned());
            }
            is_current
        });
        for root in roots {
            self.by_root.entry(root).or_insert_with_key(|root| {
                let findings = find(workspace, root);
                to_send.extend(findings.keys().cloned());
                to_send.extend(
                    workspace.open_files().filter(|file| workspace.reads(root, file)).cloned(),
                );
                findings
            });
        }
        to_send.iter().filter_map(|file| self.message_for(workspace, file)).collect()
    }

    fn message_for(
        &mut self,
        workspace: &Workspace,
        file: &File,
    ) -> Option<PublishDiagnosticsParams> {
        // Programs that share a file mostly find the same in it.
        let mut seen = std::collections::HashSet::new();
        let all = self.by_root.values().filter_map(|findings| findings.get(file)).flatten();
        let diagnostics: Vec<_> = all.filter(|&each| seen.insert(each)).cloned().collect();
        let version = workspace.version(file);
        let uri = match self.shown.remove(file) {
            Some(earlier) if version.is_none() => earlier,
            _ => workspace.uri(file)?,
        };
        if !diagnostics.is_empty() {
            self.shown.insert(file.clone(), uri.clone());
        }
        Some(PublishDiagnosticsParams { uri, version, diagnostics })
    }
}

fn find(workspace: &Workspace, root: &File) -> Findings {
    let (sources, diagnostics) = check(workspace, root, &Edited::new());
    let places = Places::new(workspace, &sources);
    let mut findings = Findings::new();
    for diagnostic in &diagnostics {
        let (file, converted) = convert(&places, root, diagnostic);
        findings.entry(file).or_default().push(converted);
    }
    findings
}
