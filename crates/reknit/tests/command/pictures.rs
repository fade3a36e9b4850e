//! `inspect --show html`, `svg` and `dot`. What is drawn is measured in headless Chromium.

use std::process::{Command, Stdio};

use crate::inspect::show_of;
use crate::{Folder, finish, holds};

const NESTED: &str = "\
kernel nested(data: &mut [u32]) {
    let x = data[local_index()];
    'outer: for i in 0..data[0] {
        loop {
            if x == subgroup_first(x) {
                data[1] = subgroup_add(i); // </code><img src=x> &lt; \\\"
                break;
            }
            if x == 7 { break 'outer; }
        }
        data[2] = half(x);
    }
}
fn half(x: u32) -> u32 { if x > 9 { return 9; } x / 2 }
";

const TANGLED: &str = "\
kernel tangled(data: &mut [u32]) {
    if data[1] == 0 { goto 'second; }
    'first: data[2] += 1;
    'second: match data[3] { 1 => goto 'first, 2 | 3 => data[4] = 1, 4 => goto 'second, _ => {} }
}
";

/// Opens a page with a script added, and gives what the script says, after any faults of layout.
fn browse(page: &str, script: &str) -> String {
    let folder = Folder::new();
    let probe = include_str!("probe.js");
    folder.write("page.html", format!("{page}<script>{probe}\n{script}</script>"));
    let exists = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let browser = ["chromium", "chromium-browser"].into_iter().find(exists);
    let mut command = Command::new(browser.expect("no Chromium: run scripts/setup --tests"));
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    command.args(["--disable-background-networking", "--disable-component-update"]);
    command.args(["--disable-sync", "--window-size=1500,700", "--dump-dom"]);
    // Its sandbox does not start for root.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path("page.html").metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    command.arg(format!("--user-data-dir={}", folder.path("profile").display()));
    let dom = finish(command.arg(folder.path("page.html")).stdin(Stdio::null()), 0).out;
    let said =
        dom.rsplit_once("<output hidden=\"\">").and_then(|(_, rest)| rest.split_once("</output>"));
    said.unwrap_or_else(|| panic!("the script did not run:\n{dom}")).0.into()
}

/// The script that says how many frames lie around each block, and what `--show regions` expects
/// of it, for the first function.
fn depths(regions: &str) -> (&'static str, String) {
    let first = regions.split("\n\n").next().unwrap();
    let rows = first.lines().filter_map(|line| line.split_once("blocks: "));
    let mut depths: Vec<_> = rows
        .flat_map(|(indent, blocks)| {
            blocks.split(", ").map(move |block| format!("{block}:{}\n", indent.len() / 4 - 1))
        })
        .collect();
    depths.sort();
    ("depths().forEach(say);", depths.concat())
}

#[test]
fn regions_nest_and_a_click_links_the_three_panes() {
    let (script, depths) = depths(&show_of(NESTED, "regions"));
    assert!(depths.contains(":2\n"), "{depths}");
    let script = script.to_owned()
        + "
        click(find('#before .card', 'subgroup_add'));
        say(chosen('#text', 'i'));
        say(chosen('#after', '.number'));
        say(all('.card.chosen').map(card => card.matches('.convergent')));
        say(all('.chosen').every(isInView));
        click(find('#text p', 'fn half'));
        say([...new Set(all('.card.chosen').map(card => card.closest('figure').dataset.function))]);
        say(all('.chosen').length > 4 && isInView(all('#after .chosen')[0]));
        click(all('h1')[0]);
        say(all('.chosen').length);
        say(all('#text .divergent i').map(number => number.textContent));
        say(all('#after figure .frame').length + ' ' + all('#after figure .arrow.continue').length);
        say(all('figure .guard').length > 0 && all('#before .guard').length == 0);
        say(all('img').length + ' ' + find('#text p', '</code><img src=x> &lt;').firstChild.textContent);";
    let expected = "6,7\n6,7\ntrue,true\ntrue\n1\ntrue\n0\n3,5,9,14\n2 2\ntrue\n0 6\n";
    assert_eq!(browse(&show_of(NESTED, "html"), &script), depths + expected);
}

#[test]
fn a_loop_with_two_entries_is_drawn() {
    let (script, depths) = depths(&show_of(TANGLED, "regions"));
    let page = show_of(TANGLED, "html");
    holds(&page, &["irreducible region", "2, 3", "label = ", "guard"]);
    assert_eq!(browse(&page, script), depths);
}

#[test]
fn a_large_function_gets_a_note_and_its_neighbour_a_picture() {
    let branches = "if data[0] > 1 { data[0] = half(data[1]); }\n".repeat(300);
    let source =
        format!("kernel k(data: &mut [u32]) {{\n{branches}}}\nfn half(x: u32) -> u32 {{ x / 2 }}");
    for stage in ["html", "svg"] {
        holds(&show_of(&source, stage), &["Not drawn: ", "too many", "--show dot", "x / 2"]);
    }
    assert!(show_of(&source, "dot").matches(" -> ").count() > 1200);
}

#[test]
fn dot_has_a_cluster_for_each_region_and_quotes_the_source() {
    let dot =
        show_of(&NESTED.replace("data[1] = subgroup_add(i); //", "subgroup_add(i);//\\\"&"), "dot");
    let clusters = ["cluster_before0 {", "cluster_before0_0 {", "cluster_before0_1 {"];
    holds(&dot, &clusters);
    holds(&dot, &[r#"subgroup_add(i);//\\\"&amp; "#, "cluster_after0 {", "merge", "continue"]);
    let bare = dot.replace(r"\\", "").replace(r#"\""#, "");
    assert!(bare.lines().all(|line| line.matches('"').count() % 2 == 0), "{dot}");
    let outside: String = bare.split('"').step_by(2).collect();
    assert_eq!(outside.matches('{').count(), outside.matches('}').count());
    assert!(!outside.contains("data"), "{outside}");
}

#[test]
fn a_module_is_drawn_beside_its_disassembly() {
    let folder = Folder::bare();
    folder.write("k.rk", NESTED);
    folder.run("build k.rk -O0", 0);
    let show = |stage: &str| folder.run(&format!("inspect k.spv --show {stage}"), 0).out;
    holds(&show("loops"), &["\n    loop at %", "latches: %", "\n        loop at %"]);
    holds(&show("structured"), &["loop {", "loop {", " -> %", "break"]);
    holds(&show("dot"), &["cluster_before", "OpGroupNonUniformIAdd", "label=\"true\""]);
    holds(&folder.run("inspect k.spv --show dot --optimized", 2).err, &["needs a source file"]);
    let script = "
        click(find('#text p', 'OpGroupNonUniformIAdd'));
        say(all('.card.chosen .together').map(row => row.textContent.includes('IAdd')));
        click(all('#after h2')[0]);
        say(box(all('#after')[0]).width == innerWidth);
        say(find('header', 'divergence not analysed') != null);";
    assert_eq!(browse(&show("html"), script), "true,true\ntrue\ntrue\n");
}
