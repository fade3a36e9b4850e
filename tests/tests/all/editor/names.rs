//! Definitions, references, renaming and symbols.

use serde_json::json;

use super::*;

/// A location as the file's name, the line from 1, and the text there.
fn shown(editor: &Editor, location: &Value) -> String {
    let name = editor.name(location["uri"].as_str().unwrap());
    let line = location["range"]["start"]["line"].as_u64().unwrap() + 1;
    format!("{name}:{line} {}", editor.text_in(&name, &location["range"]))
}

#[test]
fn definitions_lead_across_files_and_into_the_library() {
    let mut editor = project();
    let mut definition = |around| {
        let location = editor.request("textDocument/definition", editor.place("main.rk", around));
        shown(&editor, &location)
    };
    assert_eq!(definition("if $i"), "main.rk:10 i");
    assert_eq!(definition("&[Ball$]"), "shapes.rk:6 Ball");
    assert_eq!(definition(".$grown"), "shapes.rk:31 grown");
    assert_eq!(definition("thing.$volume"), "shapes.rk:18 volume");
    assert_eq!(definition("use $shapes"), "shapes.rk:1 ");
    let in_library = definition(".$unwrap_or");
    holds(&in_library, &["/option.rk:", " unwrap_or"]);

    // The library's own text is no program, and gets no errors.
    let path = in_library.split(':').next().unwrap();
    editor.open(path, &editor.text(path));
    editor.notify("$/nothing", Value::Null);
    editor.send(r#"{"jsonrpc":"2.0","id":0,"method":"$/nothing"}"#);
    assert_eq!(editor.receive()["id"], 0);
}

#[test]
fn references_join_a_traits_method_with_its_impls() {
    let mut editor = project();
    let mut params = editor.place("main.rk", "].$volume");
    params["context"] = json!({ "includeDeclaration": true });
    let found = editor.request("textDocument/references", params.clone());
    let found: Vec<_> =
        found.as_array().unwrap().iter().map(|location| shown(&editor, location)).collect();
    assert_eq!(
        found,
        ["main.rk:6 volume", "main.rk:15 volume", "shapes.rk:18 volume", "shapes.rk:22 volume"]
    );
    params["context"] = json!({ "includeDeclaration": false });
    assert_eq!(editor.request("textDocument/references", params).as_array().unwrap().len(), 2);
}

fn rename(editor: &mut Editor, name: &str, around: &str, new: &str) -> Result<(), String> {
    let mut params = editor.place(name, around);
    params["newName"] = new.into();
    let edit = editor
        .try_request("textDocument/rename", params)
        .map_err(|error| error["message"].to_string())?;
    editor.apply(&edit);
    Ok(())
}

#[test]
fn a_rename_reaches_every_program_that_has_the_file() {
    let other = "mod shapes;\r\nuse shapes::Ball as Orb;\r\nkernel k(x: &mut f32) { *x = Orb::new(*x).radius; }\r\n";
    let mut editor = editor(&[("main.rk", MAIN), ("shapes.rk", SHAPES), ("other.rk", other)]);
    rename(&mut editor, "main.rk", "&[$Ball]", "Sphere").unwrap();
    assert_eq!(editor.text("main.rk"), MAIN.replace("Ball", "Sphere"));
    assert_eq!(editor.text("shapes.rk"), SHAPES.replace("Ball", "Sphere"));
    assert_eq!(editor.text("other.rk"), other.replace("Ball", "Sphere"));

    rename(&mut editor, "shapes.rk", "pub $radius", "r").unwrap();
    holds(&editor.text("shapes.rk"), &["r: radius, secret", "self.r * self.r"]);
    holds(&editor.text("main.rk"), &["{ r: mut radius, .. }"]);
    holds(&editor.text("other.rk"), &[").r;"]);
    assert_eq!(editor.diagnostics("main.rk"), [] as [Value; 0]);
}

#[test]
fn a_rename_spells_out_shorthands_and_keeps_a_labels_quote() {
    let mut editor = project();
    rename(&mut editor, "main.rk", "$radius +=", "size").unwrap();
    holds(&editor.text("main.rk"), &["{ radius: mut size, .. }", "size.sqrt()"]);
    rename(&mut editor, "shapes.rk", "new($radius", "size").unwrap();
    holds(&editor.text("shapes.rk"), &["new(size: f32)", "radius: size, secret"]);
    editor.open("k.rk", "fn f() { 'a: loop { 'b: loop { break 'a; } } }");
    holds(&rename(&mut editor, "k.rk", "'$b", "a").unwrap_err(), &["`a`"]);
    rename(&mut editor, "k.rk", "break '$a", "outer").unwrap();
    assert_eq!(editor.text("k.rk"), "fn f() { 'outer: loop { 'b: loop { break 'outer; } } }");
}

#[test]
fn a_rename_that_would_change_the_program_is_refused() {
    let mut editor = project();
    let cases = [
        ("let $half", "i", "hide"),
        ("let $half", "loop", "would cause an error"),
        ("let $half", "2x", "not a name"),
        ("fn $total", "TABLE(", "not a name"),
        ("const $TABLE", "REACH", "`REACH`"),
        (".$unwrap_or", "or", "standard library"),
        ("$global_id", "id", "nothing to rename"),
    ];
    for (around, new, why) in cases {
        holds(&rename(&mut editor, "main.rk", around, new).unwrap_err(), &[why]);
    }
    editor.replace("main.rk", "out[i] =", "out[i] = =");
    holds(
        &rename(&mut editor, "main.rk", "let $i", "index").unwrap_err(),
        &["syntax error at", "main.rk:15"],
    );
}

#[test]
fn symbols_are_listed_for_a_file_and_found_in_all() {
    let mut editor = project();
    let outline = editor.request("textDocument/documentSymbol", editor.document("shapes.rk"));
    assert_eq!(
        texts(&outline, "/name"),
        ["REACH", "Ball", "Hit", "Sized3", "impl Sized3 for Ball", "impl Ball"]
    );
    assert_eq!(texts(&outline[1]["children"], "/name"), ["kind", "center", "radius", "secret"]);
    let outline = editor.request("textDocument/documentSymbol", editor.document("main.rk"));
    assert_eq!(texts(&outline, "/name"), ["shapes", "TABLE", "total", "measure"]);
    let found = editor.request("workspace/symbol", json!({ "query": "GRn" }));
    assert_eq!(texts(&found, "/containerName"), ["impl Ball"]);
    assert_eq!(shown(&editor, &found[0]["location"]), "shapes.rk:31 grown");
}
