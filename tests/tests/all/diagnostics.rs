//! What the compiler says about each file in tests/errors, against a snapshot.

#[test]
fn every_file_gets_the_diagnostics_in_its_snapshot() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/errors")).unwrap();
    let mut paths: Vec<_> = folder.map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rk"));
    assert!(paths.len() >= 10);
    for path in paths {
        let name = path.file_name().unwrap().to_str().unwrap();
        let text = match reknit::compile(name, std::fs::read(&path).unwrap(), &Default::default()) {
            Ok(compiled) => compiled.warnings.render(reknit::Format::Human),
            Err(error) => error.diagnostics().render(reknit::Format::Human),
        };
        let stem = name.trim_end_matches(".rk");
        insta::with_settings!({ snapshot_path => "../../errors", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(stem, text);
        });
    }
}
