use crate::{Folder, holds};

#[test]
fn it_needs_no_kernel_and_writes_nothing() {
    let folder = Folder::bare();
    assert_eq!(folder.run("check helpers.rk double.rk", 0).out, "");
    assert!(!folder.path("double.spv").exists());
}

#[test]
fn every_file_is_reported_in_the_chosen_format() {
    let folder = Folder::new();
    let check = |format| {
        folder.run(&format!("check bad.rk missing.rk warns.rk --message-format {format}"), 1).err
    };
    holds(&check("human"), &["bad.rk:2:14", "nowhere;", "missing.rk", "warns.rk:2:9"]);
    let (short, json) = (check("short"), check("json"));
    assert_eq!((short.lines().count(), json.lines().count()), (3, 3));
    holds(&short, &["bad.rk:2:14: error: ", "\nerror: cannot read", "\nwarns.rk:2:9: warning: "]);
    let place = r#""place":{"file":"bad.rk","line":2,"column":14,"end_line":2,"end_column":21"#;
    holds(&json, &[r#"{"severity":"error""#, place, r#""place":null"#, r#"{"severity":"warning""#]);
}

#[test]
fn the_text_is_the_librarys() {
    let folder = Folder::new();
    let error = reknit::compile("<stdin>", folder.read("bad.rk"), &Default::default()).unwrap_err();
    assert_eq!(folder.pipe("bad.rk", "check -", 1).err, format!("{error}\n"));
}
