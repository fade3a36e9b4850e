//! Random nests of `par` loops whose iterations are independent by construction.
//!
//! Code owns a range of the buffers `a` and `b`, and may touch any of it. A loop deals that range
//! out among its iterations, in a way of its own, so lanes do read what other lanes wrote.

use fastrand::Rng;

/// The length of `a` and `b`.
pub const SIZE: u32 = 160;
/// The length of `input` and `tally`.
pub const SMALL: u32 = 16;

const PARAMS: &str = "input: &[u32], a: &mut [u32], b: &mut [u32], tally: &mut [u32]";
const OPERATORS: [&str; 7] = ["+", "*", "min", "max", "&", "|", "^"];
const LEVELS: [&str; 3] = ["gang", "worker", "vector"];

/// What the code at some point may use.
#[derive(Clone)]
struct Scope {
    /// The variable that holds the start of its range, and the range's length.
    base: String,
    size: u32,
    values: Vec<String>,
    /// The operation and place of each reduction that it may update.
    reductions: Vec<(&'static str, String)>,
    /// The coarsest level that a loop may fix.
    free: usize,
    depth: u32,
    may_continue: bool,
}

struct Nests {
    rng: Rng,
    names: u32,
    helpers: String,
}

/// A kernel `k`, and the same with `par` left out, for one lane.
pub fn generate(seed: u64) -> [String; 2] {
    let mut nests = Nests { rng: Rng::with_seed(seed), names: 0, helpers: String::new() };
    let values = vec!["input[0]".into()];
    let mut scope = Scope {
        base: "0".into(),
        size: SIZE,
        values,
        reductions: Vec::new(),
        free: 1,
        depth: 0,
        may_continue: false,
    };
    // A loop that stands alone can be `gang`.
    let body = match nests.rng.u32(..3) {
        0 => nests.block(&scope) + &nests.par(&mut scope) + &nests.block(&scope),
        _ => nests.par(&mut Scope { free: 0, ..scope }),
    };
    let size = nests.pick(&["1", "5", "8", "13", "4, 3", "2, 3, 2", "16", "40"]);
    let text =
        format!("{}«#[workgroup({size})]»\nkernel k({PARAMS}) {{\n{body}}}\n", nests.helpers);
    let plain: String = text.split(['«', '»']).step_by(2).collect();
    [text.replace(['«', '»'], ""), plain.replace("kernel k", "#[workgroup(1)] kernel k")]
}

impl Nests {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn name(&mut self, letter: char) -> String {
        self.names += 1;
        format!("{letter}{}", self.names)
    }

    fn place(&mut self, scope: &Scope) -> String {
        let (buffer, index) = (self.pick(&["a", "b"]), self.pick(&scope.values));
        format!("{buffer}[{} + ({index} + {}) % {}]", scope.base, self.rng.u32(..99), scope.size)
    }

    fn value(&mut self, scope: &Scope) -> String {
        let (x, y) = (self.pick(&scope.values), self.pick(&scope.values));
        match self.rng.u32(..4) {
            0 if scope.free > 0 => format!("({} * 3 + {x})", self.place(scope)),
            1 => format!("input[{x} % {SMALL}]"),
            _ => format!("({x} * {} ^ {y} >> 3)", self.rng.u32(..9999) | 1),
        }
    }

    fn block(&mut self, scope: &Scope) -> String {
        let mut scope = Scope { depth: scope.depth + 1, ..scope.clone() };
        let mut text: String =
            (0..self.rng.u32(1..5)).map(|_| self.statement(&mut scope)).collect();
        for (operator, place) in scope.reductions.clone() {
            // An odd factor keeps a product from coming to zero.
            let value = self.value(&scope) + if operator == "*" { " | 1" } else { "" };
            text += &match operator {
                "min" | "max" => format!("{place} = {operator}({place}, {value});\n"),
                _ => format!("{place} {operator}= {value};\n"),
            };
        }
        text
    }

    fn statement(&mut self, scope: &mut Scope) -> String {
        let (value, place, name) = (self.value(scope), self.place(scope), self.name('v'));
        let defined = match self.rng.u32(..if scope.depth < 5 { 17 } else { 8 }) {
            0 | 1 => return format!("{place} = {value};\n"),
            2 => return format!("{place} += {value};\n"),
            3 => return format!("atomic_add(&mut tally[{value} % {SMALL}], 1);\n"),
            4 if scope.may_continue => return format!("if {value} % 5 == 0 {{ continue; }}\n"),
            4 | 5 => format!("let {name} = {place};\n"),
            6 => format!("let {name} = atomic_xor(&mut {place}, {value});\n"),
            7 => {
                let index = self.value(scope);
                format!(
                    "let mut {name} = [1, 2, 3]; {name}[{index} % 3] = {value}; let {name} = {name}[1];\n"
                )
            }
            8 => {
                return format!(
                    "if {value} % 3 > 0 {{\n{}}} else {{\n{}}}\n",
                    self.block(scope),
                    self.block(scope)
                );
            }
            9 => return format!("for _ in 0..{value} % 3 {{\n{}}}\n", self.block(scope)),
            10 => format!(
                "let {name} = {}(input, a, b, tally, {}, {value});\n",
                self.helper(scope),
                scope.base
            ),
            _ => return self.par(scope),
        };
        scope.values.push(name);
        defined
    }

    fn helper(&mut self, scope: &Scope) -> String {
        let (name, values) = (self.name('f'), vec!["x".into()]);
        let mut scope = Scope {
            base: "base".into(),
            values,
            reductions: Vec::new(),
            may_continue: false,
            ..scope.clone()
        };
        scope.depth += 1;
        let (first, early) = (self.statement(&mut scope), self.value(&scope));
        let (second, late) = (self.statement(&mut scope), self.value(&scope));
        self.helpers += &format!(
            "fn {name}({PARAMS}, base: u32, x: u32) -> u32 {{\n{first}if {early} % 4 == 0 {{ return 7; }}\n{second}{late}\n}}\n"
        );
        name
    }

    /// A range with `count` values, and the number of `i` among them.
    fn range(&mut self, count: &str, i: &str) -> (String, String) {
        match self.rng.u32(..8) {
            0 => (format!("(3..3 + {count}).rev()"), format!("{i} - 3")),
            1 => (format!("u32::MAX - {count}..u32::MAX"), format!("u32::MAX - 1 - {i}")),
            2 => (
                format!("(-4..={count} as i32 * 3 - 5).step_by(3)"),
                format!("({i} + 4) as u32 / 3"),
            ),
            3 => (format!("(0..{count} * 5).step_by(5).rev()"), format!("{i} / 5")),
            4 => (
                format!("(1..={count} as u64 * 2).rev().step_by(2)"),
                format!("{i} as u32 / 2 - 1"),
            ),
            _ => (format!("0..{count}"), i.into()),
        }
    }

    fn par(&mut self, scope: &mut Scope) -> String {
        let is_alone = scope.free == 0;
        let fixed: Vec<usize> = (scope.free..3).filter(|_| self.rng.u32(..4) == 0).collect();
        let levels = fixed.iter().map(|&level| LEVELS[level]).collect::<Vec<_>>().join(", ");
        let levels = if fixed.is_empty() { levels } else { format!("({levels})") };

        let (mut inner, mut before, mut results) = (scope.clone(), String::new(), Vec::new());
        inner.reductions.retain(|_| self.rng.bool());
        for _ in 0..if is_alone { 0 } else { self.rng.u32(..3) } {
            let (name, operator) = (self.name('r'), self.pick(&OPERATORS));
            before += &format!("let mut {name} = {};\n", self.value(scope));
            inner.reductions.push((operator, name.clone()));
            results.push(name);
        }
        if inner.size > 1 && self.rng.u32(..3) <= u32::from(is_alone) {
            inner.size -= 1;
            inner
                .reductions
                .push((self.pick(&OPERATORS), format!("b[{} + {}]", scope.base, inner.size)));
        }
        let clause =
            inner.reductions.iter().map(|(operator, place)| format!("{operator}: {place}"));
        let clause = if inner.reductions.is_empty() {
            String::new()
        } else {
            format!("reduce({})", clause.collect::<Vec<_>>().join(", "))
        };

        let most = self.pick(&[2, 3, 5, 11, 45]).min(inner.size);
        let count = match self.rng.bool() {
            true => format!("{most}u32"),
            false => format!("({} % {})", self.pick(&scope.values), most + 1),
        };
        let (i, k, base) = (self.name('i'), self.name('k'), self.name('s'));
        let (range, number) = self.range(&count, &i);
        inner.size /= most;
        let start =
            format!("{} + ({k} + {}) % {most} * {}", scope.base, self.rng.u32(..most), inner.size);
        inner.values.extend([k.clone(), k.clone()]);
        (inner.base, inner.may_continue) = (base.clone(), true);
        inner.free = fixed.last().map_or(scope.free.max(1), |level| level + 1);
        let body = self.block(&inner);
        scope.values.extend(results.iter().cloned());
        let kept = results.iter().map(|result| format!("{} ^= {result};\n", self.place(scope)));
        format!(
            "{before}«par{levels} »for {i} in {range} «{clause}» {{\nlet {k} = {number};\nlet {base} = {start};\n{body}}}\n{}",
            kept.collect::<String>()
        )
    }
}
