//! Writes one seeded program in reknit, WGSL and GLSL, statement for statement.
//!
//! Every assignment reads its own target, and every variable reaches a buffer, so nothing is dead.
//! The floats stay small, and only continuous functions of them are taken, so that the outputs of
//! two compilers can be compared.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Reknit,
    Wgsl,
    Glsl,
}
use Language::{Glsl, Reknit, Wgsl};

impl Language {
    pub const ALL: [Self; 3] = [Reknit, Wgsl, Glsl];

    pub fn extension(self) -> &'static str {
        ["rk", "wgsl", "comp"][self as usize]
    }
}

/// The size of a program.
#[derive(Clone, Copy)]
pub struct Program {
    pub lines: usize,
    pub functions: usize,
}

pub const PROGRAMS: [Program; 4] = [
    Program { lines: 25, functions: 1 },
    Program { lines: 900, functions: 11 },
    Program { lines: 8_300, functions: 101 },
    Program { lines: 71_000, functions: 1 },
];

/// The elements of `data` that a program may read.
pub const DATA: usize = 1024;

impl Program {
    pub fn title(self) -> String {
        let plural = if self.functions == 1 { "" } else { "s" };
        format!("{} lines, {} function{plural}", self.lines, self.functions)
    }

    pub fn file_name(self, language: Language) -> String {
        format!("lines_{}.{}", self.lines, language.extension())
    }

    /// The source, of about `self.lines` lines.
    pub fn source(self, language: Language) -> String {
        // The first seed that gives the smallest program a loop, a `break`, a load and floats.
        let rng = Rng::with_seed(183);
        let (text, lines, depth, loads, stirs) = (String::new(), 0, 0, true, false);
        let mut writer = Writer { language, rng, text, lines, depth, loads, stirs };
        writer.program(self);
        writer.text
    }
}

struct Writer {
    language: Language,
    rng: Rng,
    text: String,
    /// The lines so far, counted alike in all languages.
    lines: usize,
    depth: usize,
    /// Whether this function may read `data`.
    loads: bool,
    /// Whether the program has the function `stir`.
    stirs: bool,
}

/// Of three spellings, the one for the writer's language.
macro_rules! spell {
    ($writer:expr, $reknit:literal, $wgsl:literal, $glsl:literal) => {
        match $writer.language {
            Reknit => format!($reknit),
            Wgsl => format!($wgsl),
            Glsl => format!($glsl),
        }
    };
}

impl Writer {
    /// A kernel that calls each helper once. Half of the helpers read the buffer, and all
    /// functions call one small leaf.
    fn program(&mut self, Program { lines, functions }: Program) {
        self.text += ["", WGSL_BUFFERS, GLSL_BUFFERS][self.language as usize];
        let helpers = functions.saturating_sub(2);
        self.stirs = functions > 1;
        if self.stirs {
            self.line(if self.language == Glsl { GLSL_STIR } else { STIR });
        }
        let data = |helper: usize, text| if helper.is_multiple_of(2) { text } else { "" };
        for n in 0..helpers {
            let data = data(n, "data: &[u32], ");
            self.loads = !data.is_empty();
            self.open(spell!(
                self,
                "fn helper{n}({data}i: u32, f: f32) -> Pair",
                "fn helper{n}(i: u32, f: f32) -> Pair",
                "Pair helper{n}(uint i, float f)"
            ));
            self.variables();
            self.statements((lines - 4 * helpers) * (n + 1) / (helpers + 1) - 2, false);
            self.line(spell!(
                self,
                "return Pair {{ u: a ^ b ^ c, f: (x + y) * 0.5 }};",
                "return Pair(a ^ b ^ c, (x + y) * 0.5);",
                "return Pair(a ^ b ^ c, (x + y) * 0.5);"
            ));
            self.close();
        }

        self.loads = true;
        self.open(spell!(
            self,
            "#[workgroup(64)] kernel main(data: &[u32], ints: &mut [u32], floats: &mut [f32])",
            "@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>)",
            "void main()"
        ));
        self.line(spell!(
            self,
            "let i = global_id().x;",
            "let i = id.x;",
            "uint i = gl_GlobalInvocationID.x;"
        ));
        let f = self.as_float("data[i] & 255u");
        self.constant("float", "f", f);
        self.variables();
        for n in 0..helpers {
            let data = if self.language == Reknit { data(n, "data, ") } else { "" };
            self.constant("Pair", &format!("r{n}"), format!("helper{n}({data}a, x)"));
            self.line(format!("a += r{n}.u;"));
            self.line(format!("x = (x + r{n}.f) * 0.5;"));
        }
        self.statements(lines - 3, false);
        self.line("ints[i] = a ^ b ^ c;");
        self.line("floats[i] = x + y;");
        self.close();
    }

    fn variables(&mut self) {
        let (b, c) = (self.rng.u32(3..999), self.rng.u32(3..999));
        for (ty, name, value) in [
            ("uint", "a", "i".to_string()),
            ("uint", "b", format!("i * {b}u")),
            ("uint", "c", format!("i + {c}u")),
            ("float", "x", "f".to_string()),
            ("float", "y", "f * 0.75".to_string()),
        ] {
            self.line(spell!(
                self,
                "let mut {name} = {value};",
                "var {name} = {value};",
                "{ty} {name} = {value};"
            ));
        }
    }

    /// At least one statement, and more until the program has `end` lines.
    fn statements(&mut self, end: usize, in_loop: bool) {
        loop {
            let nests = self.depth < 4 && self.lines + 7 < end;
            let inner = (self.lines + self.rng.usize(2..14)).min(end.saturating_sub(2));
            match self.rng.u32(0..16) {
                0 | 1 if nests => {
                    let condition = self.condition();
                    self.open_if(condition);
                    self.statements(inner, in_loop);
                    if self.rng.bool() {
                        self.depth -= 1;
                        self.open("} else".into());
                        self.statements((self.lines + 3).min(end - 1), in_loop);
                    }
                    self.close();
                }
                2 if nests => self.counted_loop(inner),
                3..=5 if in_loop => {
                    let (condition, jump) = (self.condition(), self.rng.usize(0..2));
                    self.open_if(condition);
                    self.line(["break;", "continue;"][jump]);
                    self.close();
                }
                _ => self.assignment(),
            }
            if self.lines >= end {
                return;
            }
        }
    }

    fn counted_loop(&mut self, end: usize) {
        let ([p, q, _], k, n) = (self.integers(), self.depth, self.lines);
        self.constant("uint", &format!("n{n}"), format!("({p} & 3u) + 2u"));
        self.open(spell!(
            self,
            "for k{k} in 0..n{n}",
            "for (var k{k} = 0u; k{k} < n{n}; k{k}++)",
            "for (uint k{k} = 0u; k{k} < n{n}; k{k}++)"
        ));
        self.line(format!("{q} += {p} ^ k{k};"));
        self.statements(end, true);
        self.close();
    }

    fn assignment(&mut self) {
        let [p, q, r] = self.integers();
        let (x, y) = if self.rng.bool() { ("x", "y") } else { ("y", "x") };
        let (odd, shift) = (self.rng.u32(1..5000) * 2 + 1, self.rng.u32(1..16));
        let (weight, mask) = (self.rng.u32(10..50), DATA - 1);
        let line = match self.rng.u32(0..10) {
            0 | 1 if self.loads => format!("{p} += data[({q} + {odd}u) & {mask}u];"),
            2 if self.stirs => format!("{p} = stir({p} + {q});"),
            0 | 3 => format!("{p} ^= ({q} >> {shift}u) + {r};"),
            4 => format!("{p} += min({q}, {r}) >> {shift}u;"),
            5 => format!("{x} = {x} * 0.{weight} + {y} * 0.5;"),
            6 => format!("{x} = {x} * 0.{weight} + {};", self.as_float(&format!("{p} & 255u"))),
            7 => format!("{x} = sqrt({x} * {y} + {shift}.5);"),
            _ => format!("{p} = {p} * {odd}u + {q};"),
        };
        self.line(line);
    }

    fn condition(&mut self) -> String {
        let ([p, q, r], bit) = (self.integers(), 1 << self.rng.u32(0..12));
        match self.rng.u32(0..4) {
            0 => format!("{p} + {bit}u < {q}"),
            1 => format!("{p} > {q} && ({r} & {bit}u) == 0u"),
            _ => format!("(({p} ^ {q}) & {bit}u) != 0u"),
        }
    }

    fn integers(&mut self) -> [&'static str; 3] {
        let mut names = ["a", "b", "c"];
        self.rng.shuffle(&mut names);
        names
    }

    fn as_float(&self, value: &str) -> String {
        spell!(self, "({value}) as f32", "f32({value})", "float({value})")
    }

    fn constant(&mut self, ty: &str, name: &str, value: String) {
        let keyword = if self.language == Glsl { ty } else { "let" };
        self.line(format!("{keyword} {name} = {value};"));
    }

    fn open_if(&mut self, condition: String) {
        self.open(spell!(self, "if {condition}", "if {condition}", "if ({condition})"));
    }

    fn open(&mut self, head: String) {
        self.line(head + " {");
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    /// Adds a line. reknit's literals go without the suffix `u`.
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &"    ".repeat(self.depth);
        let mut last = ' ';
        for c in line.as_ref().chars().chain(['\n']) {
            if !(self.language == Reknit && c == 'u' && last.is_ascii_digit()) {
                self.text.push(c);
            }
            last = c;
        }
        self.lines += 1;
    }
}

const WGSL_BUFFERS: &str = "\
@group(0) @binding(0) var<storage, read> data: array<u32>;
@group(0) @binding(1) var<storage, read_write> ints: array<u32>;
@group(0) @binding(2) var<storage, read_write> floats: array<f32>;
";

const GLSL_BUFFERS: &str = "\
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Data { uint data[]; };
layout(binding = 1) buffer Ints { uint ints[]; };
layout(binding = 2) buffer Floats { float floats[]; };
";

const STIR: &str = "struct Pair { u: u32, f: f32 }
fn stir(v: u32) -> u32 { return (v ^ (v >> 15u)) * 73244475u; }";

const GLSL_STIR: &str = "struct Pair { uint u; float f; };
uint stir(uint v) { return (v ^ (v >> 15u)) * 73244475u; }";
