//! `reknit lsp`, through the protocol, with the binary that users get.

mod diagnostics;
mod insight;
mod names;
mod neovim;
mod protocol;
mod typing;

use reknit_tests::editor::Editor;
use reknit_tests::release_binary;
use serde_json::Value;

/// An editor on these files, with the first of them open.
fn editor(files: &[(&str, &str)]) -> Editor {
    let mut editor = Editor::start(&release_binary(), files);
    editor.open(files[0].0, files[0].1);
    editor
}

/// One text of each member of a list.
fn texts(list: &Value, pointer: &str) -> Vec<String> {
    let members = list.as_array().unwrap_or_else(|| panic!("no list: {list}"));
    members.iter().map(|member| member.pointer(pointer).unwrap().as_str().unwrap().into()).collect()
}

#[track_caller]
fn holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

const SHAPES: &str = "\
/// How far from the origin things may be.
pub const REACH: f32 = 2.0 * 3.5;

/// A ball in space.
#[derive(Clone, Copy)]
pub struct Ball {
    pub kind: u32,
    /// Where its middle is.
    pub center: vec3<f32>,
    pub radius: f32,
    secret: u32,
}

pub enum Hit { Miss, Near(f32), Far { depth: f32 } }

pub trait Sized3 {
    /// The space that it takes.
    fn volume(&self) -> f32;
}

impl Sized3 for Ball {
    fn volume(&self) -> f32 { 4.19 * self.radius * self.radius * self.radius }
}

impl Ball {
    pub const UNIT: f32 = 1.0;

    /// A ball at the origin.
    pub fn new(radius: f32) -> Self { Self { kind: 0, center: vec3(0.0), radius, secret: 0 } }

    pub fn grown(&self, by: f32, times: u32) -> Ball { Ball::new(self.radius + by * times as f32) }

    fn hidden(&self) -> u32 { self.secret }
}
";

const MAIN: &str = "\
mod shapes;
use shapes::{Ball, Sized3, REACH};

const TABLE: [u32; 3] = [1, 1 << 4, 3];

fn total<T: Sized3>(thing: &T) -> f32 { thing.volume() }

#[workgroup(64)]
kernel measure(balls: &[Ball], out: &mut [f32], count: u32) {
    let i = global_id().x;
    let half = count / 2;
    if i < half {
        let Ball { mut radius, .. } = balls[i].grown(REACH, TABLE[i % 3]);
        radius += Some(1.0).unwrap_or(0.0);
        out[i] = total(&balls[i]) + balls[i].volume() + radius.sqrt();
    }
}
";

/// A program of two files, of which the second is only on the disk.
fn project() -> Editor {
    editor(&[("main.rk", MAIN), ("shapes.rk", SHAPES)])
}
