//! Modules in files of their own, aliases that `-D` replaces, and the names of instances.

use crate::{Folder, holds};

fn project() -> Folder {
    let folder = Folder::new();
    folder.write(
        "app/main.rk",
        "mod shapes; use shapes::square::area; const SIDE: u32 = 3;
        #[workgroup(1)] kernel main(out: &mut [u32]) { out[0] = area() + shapes::CORNERS; }",
    );
    folder.write("app/shapes/mod.rk", "pub mod square; pub const CORNERS: u32 = 4;");
    folder.write("app/shapes/square.rk", "pub fn area() -> u32 { crate::SIDE * super::CORNERS }");
    folder
}

#[test]
fn a_module_comes_from_its_file_or_its_folder() {
    let folder = project();
    folder.gives("app/main.rk -Werror", "out=0", [3 * 4 + 4]);
    folder.run("build app/main.rk -o main.spv --depfile main.d", 0);
    let depfile = String::from_utf8(folder.read("main.d")).unwrap();
    holds(&depfile, &["shapes/mod.rk", "shapes/square.rk"]);
}

#[test]
fn a_module_needs_exactly_one_file() {
    let folder = project();
    folder.write("app/shapes.rk", "");
    holds(&folder.run("check app/main.rk", 1).err, &["this module has two files"]);
    folder.write("lost.rk", "mod nowhere;");
    holds(&folder.run("check lost.rk", 1).err, &["`nowhere.rk` or `nowhere/mod.rk`"]);
}

#[test]
fn an_alias_can_be_replaced() {
    let folder = Folder::new();
    folder.write(
        "k.rk",
        "type Word = u32;
        #[workgroup(1)] kernel k(out: &mut [u32]) { out[0] = (Word::MAX >> 28) as u32; }",
    );
    folder.gives("k.rk", "out=0", [15]);
    folder.gives("k.rk -D Word=i32", "out=0", [7]);
    folder.run("check k.rk -D Word=Nothing", 1);
}

#[test]
fn instances_have_the_names_of_the_source() {
    let folder = Folder::new();
    folder.write(
        "k.rk",
        "struct Pair<T>(T, T); fn first<T>(pair: Pair<T>) -> T { pair.0 }
        kernel k(pair: &Pair<f32>, out: &mut f32) { *out = first(*pair); }",
    );
    holds(&folder.run("inspect k.rk --show ir", 0).out, &["%\"Pair<f32>\"", "@\"first::<f32>\""]);
    holds(&folder.run("inspect k.rk --show asm -O0 -g", 0).out, &["\"first::<f32>\""]);
    folder.run("build k.rk -o k.spv --reflect k.json", 0);
    holds(&String::from_utf8(folder.read("k.json")).unwrap(), &["\"Pair<f32>\""]);
}
