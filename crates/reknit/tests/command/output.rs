//! Output is written whole or not at all, and only where the user meant.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

use crate::{DOUBLE, Folder, TWO, finish, holds};

#[test]
fn no_source_is_ever_replaced() {
    let folder = Folder::new();
    folder.write("text.spv", DOUBLE);
    symlink("double.rk", folder.path("link.spv")).unwrap();
    symlink(".", folder.path("here")).unwrap();
    folder.write("out/text.spv", "");
    symlink("../here/text.spv", folder.path("out/back")).unwrap();
    for line in [
        "build double.rk -o double.rk",
        "build double.rk -o here/double.rk",
        "build double.rk -o link.spv",
        "build double.rk -o two.rk",
        "build text.spv",
        "build text.spv -o here/text.spv",
        "build here/text.spv -o out/../text.spv",
        "build text.spv -o out/back",
        "run double.rk x=iota:4 y=zeros:4 --out y=link.spv",
    ] {
        holds(&folder.run(line, 1).err, &["error: the output `"]);
    }
    fs::hard_link(folder.path("double.rk"), folder.path("hard.spv")).unwrap();
    folder.run("build double.rk -o hard.spv", 0);
    folder.run("build text.spv -o out/text.spv", 0);
    let texts = ["double.rk", "text.spv", "two.rk"].map(|name| folder.read(name));
    assert_eq!(texts, [DOUBLE, DOUBLE, TWO].map(str::as_bytes));
}

#[test]
fn links_and_permissions_are_kept() {
    let folder = Folder::new();
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode();
    folder.write("out/other", "");
    symlink("real.spv", folder.path("out/link.spv")).unwrap();
    folder.run("build two.rk -o out/link.spv", 0);
    assert_eq!(mode("out/real.spv"), mode("out/other"));
    fs::set_permissions(folder.path("out/real.spv"), Permissions::from_mode(0o640)).unwrap();
    folder.run("build double.rk -o out/link.spv", 0);
    assert!(folder.path("out/link.spv").is_symlink());
    assert_eq!(mode("out/real.spv") & 0o777, 0o640);
    assert_eq!(folder.read("out/real.spv"), folder.run("build double.rk -o -", 0).bytes);
}

#[test]
fn streams_are_written_in_place() {
    let folder = Folder::new();
    // A socket stands for every file that is not regular: it must not be renamed over.
    let _socket = std::os::unix::net::UnixListener::bind(folder.path("socket")).unwrap();
    holds(&folder.run("build double.rk -o socket", 1).err, &["cannot write `socket`"]);
    assert!(fs::metadata(folder.path("socket")).unwrap().file_type().is_socket());
    folder.run("build double.rk -o /dev/null", 0);

    folder.write("log", "old");
    let log = File::options().append(true).open(folder.path("log")).unwrap();
    finish(folder.command("build double.rk -o /dev/stdout").stdout(log), 0);
    let module = folder.run("build double.rk -o -", 0).bytes;
    assert_eq!(folder.read("log"), [b"old", &module[..]].concat());
}

#[test]
fn a_place_that_cannot_be_written_is_named() {
    let folder = Folder::new();
    symlink("circle", folder.path("circle")).unwrap();
    for output in ["none/out.spv", ".", "new/", "circle", "double.rk/out.spv"] {
        let said = folder.run(&format!("build double.rk -o {output}"), 1);
        holds(&said.err, &[&format!("cannot write `{output}`")]);
    }
    let full = File::options().write(true).open("/dev/full").unwrap();
    let said = finish(folder.command("build double.rk -o -").stdout(full), 1);
    holds(&said.err, &["cannot write standard output"]);
}

#[test]
fn a_closed_pipe_does_not_change_the_status() {
    let folder = Folder::bare();
    for (line, status) in [
        ("build double.rk -o -", 0),
        ("build warns.rk", 0),
        ("build bad.rk", 1),
        ("inspect double.rk", 0),
        ("run double.rk x=iota:4 y=zeros:4", 0),
        ("test bad.rk", 1),
        ("completions bash", 0),
        ("--help", 0),
    ] {
        let closed = || std::io::pipe().unwrap().1;
        finish(folder.command(line).stdout(closed()).stderr(closed()), status);
    }
}

#[test]
fn parallel_builds_leave_one_whole_file() {
    let folder = Folder::new();
    fs::create_dir(folder.path("out")).unwrap();
    let names = ["double.rk", "two.rk"];
    let modules = names.map(|name| folder.run(&format!("build {name} -o -"), 0).bytes);
    let start = |name| folder.command(&format!("build {name} -o out/k.spv")).spawn().unwrap();
    for mut build in names.repeat(8).into_iter().map(start).collect::<Vec<_>>() {
        assert!(build.wait().unwrap().success());
        assert!(modules.contains(&folder.read("out/k.spv")));
    }
    assert_eq!(fs::read_dir(folder.path("out")).unwrap().count(), 1);
}
