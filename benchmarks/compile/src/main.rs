//! Measures reknit beside naga, Slang, glslang and spirv-opt, and prints Markdown tables.
//! docs/performance.md has the method.

mod abstraction;
mod amd;
mod cases;
mod editor;
mod generics;
mod interpreter;
mod kernels;
mod measure;
mod paired;
mod programs;
mod rates;
mod shapes;
mod size;
mod speed;
mod table;
mod tools;
mod wgsl;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use programs::{Language, PROGRAMS};

const SECTIONS: [&str; 10] = [
    "speed",
    "generics",
    "scaling",
    "editor",
    "interpreter",
    "size",
    "amd",
    "abstraction",
    "kernels",
    "rates",
];

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let sections = match arguments[..] {
        ["write", folder] => {
            return write(folder.as_ref()).with_context(|| format!("cannot write to {folder}"));
        }
        [] => &SECTIONS[..],
        _ => &arguments,
    };
    ensure!(
        sections.iter().all(|section| SECTIONS.contains(section)),
        "usage: scripts/benchmark [{}] | write FOLDER",
        SECTIONS.join("] [")
    );

    let folder = tempfile::tempdir()?;
    write(folder.path())?;
    for &section in sections {
        match section {
            "speed" => speed::speed(folder.path())?,
            "generics" => generics::generics(folder.path())?,
            "scaling" => speed::scaling(folder.path())?,
            "editor" => editor::editor()?,
            "interpreter" => interpreter::interpreter(folder.path())?,
            "rates" => rates::rates()?,
            "size" => size::size()?,
            "amd" => amd::amd()?,
            "abstraction" => abstraction::abstraction()?,
            _ => kernels::kernels()?,
        }
    }
    Ok(())
}

/// Writes the generated programs and the scaling shapes.
fn write(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for program in PROGRAMS {
        for language in Language::ALL {
            fs::write(folder.join(program.file_name(language)), program.source(language))?;
        }
    }
    for (name, source) in shapes::SHAPES.iter().flat_map(shapes::Shape::files) {
        fs::write(folder.join(name), source)?;
    }
    Ok(())
}
