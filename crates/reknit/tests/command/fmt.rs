//! `reknit fmt`.

use crate::{Folder, holds};

const CRAMPED: &str = "// é\nkernel k(x:&mut u32){*x=1;}\n";
const NEAT: &str = "// é\nkernel k(x: &mut u32) {\n    *x = 1;\n}\n";

#[test]
fn it_formats_files_folders_and_standard_input() {
    let folder = Folder::new();
    folder.write("src/a.rk", CRAMPED);
    folder.write("src/deep/b.rk", CRAMPED);
    assert_eq!(folder.pipe("src/a.rk", "fmt -", 0).out, NEAT);
    holds(&folder.run("fmt --check src", 1).err, &["a.rk` would change, from line 2", "b.rk"]);
    assert_eq!(folder.read("src/a.rk"), CRAMPED.as_bytes());
    folder.run("fmt src", 0);
    assert_eq!([folder.read("src/a.rk"), folder.read("src/deep/b.rk")], [NEAT.as_bytes(); 2]);

    let modified = || folder.path("src/a.rk").metadata().unwrap().modified().unwrap();
    let before = modified();
    folder.run("fmt --check src", 0);
    folder.run("fmt src", 0);
    assert_eq!(modified(), before);
    assert_eq!(folder.pipe("src/a.rk", "fmt -", 0).out, NEAT);
}

#[test]
fn a_file_keeps_its_line_ends_and_its_byte_order_mark() {
    let folder = Folder::new();
    for (mark, line_end) in [("", "\r\n"), ("\u{FEFF}", "\n"), ("\u{FEFF}", "\r\n"), ("", "\r")] {
        let saved = |text: &str| format!("{mark}{}", text.replace('\n', line_end)).into_bytes();
        folder.write("a.rk", saved(CRAMPED));
        folder.run("fmt a.rk", 0);
        assert_eq!(folder.read("a.rk"), saved(NEAT));
    }
}

#[test]
fn a_file_that_it_cannot_read_is_left_as_it_is_and_the_others_are_formatted() {
    let folder = Folder::new();
    let utf16 = "\u{FEFF}fn  f() {}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (b"fn  f() { let = 1; }".to_vec(), "a.rk:1:15"),
        (b"// caf\xE9\nfn  f() {}".to_vec(), "is not UTF-8"),
        (utf16, "is not UTF-8"),
    ] {
        folder.write("a.rk", &bytes);
        folder.write("b.rk", CRAMPED);
        holds(&folder.run("fmt a.rk b.rk", 1).err, &[cause]);
        assert_eq!((folder.read("a.rk"), folder.read("b.rk")), (bytes, NEAT.into()));
    }
}
