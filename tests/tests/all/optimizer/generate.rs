//! Random programs that are rich in what the optimizer rewrites: arithmetic at the ends of its
//! types, counted loops, memory, aggregates and calls. None has a fault or a race.

use fastrand::Rng;

/// The lanes of the one workgroup. Each has `WORDS` words of `data` to itself.
pub const LANES: usize = 6;
pub const WORDS: usize = 8;

const NUMBERS: [u32; 14] =
    [0, 0, 1, 1, 2, 3, 4, 7, 31, 32, 0x7FFF_FFFF, 0x8000_0000, u32::MAX - 1, u32::MAX];
const STATE: &str = "let me = local_index() * 8; let mut a = x; let mut b = data[me + 1];
    let mut c = 3u32; let mut m = [x, 1, b, 2]; let mut v = vec3(x, b, 5u32);
    let mut p = Pair { n: b, t: [x, 7] };\n";
const SUM: &str =
    "a ^ b * 3 ^ c * 5 ^ m[0] * 7 ^ m[3] * 9 ^ dot(v, vec3(11u32, 13, 15)) ^ p.n ^ p.t[1]";

pub fn program(seed: u64) -> String {
    let mut g = Generator { rng: Rng::with_seed(seed), counters: Vec::new(), may_call: false };
    let helper = g.block(1);
    g.may_call = true;
    let (pure, body) = (g.expr(0), [g.block(3), g.block(2)].concat());
    format!(
        "struct Pair {{ n: u32, t: [u32; 2] }}
const TABLE: [u32; 4] = [5, 0, 31, 9];
fn pure(a: u32, b: u32) -> u32 {{ if a < b {{ return a / b; }} a * 3 + b }}
fn helper(data: &mut [u32], input: &[u32], n: u32, r: &mut u32, x: u32) {{
    {STATE}{helper}*r += {SUM};
}}
#[workgroup({LANES})]
kernel k(data: &mut [u32], input: &[u32], n: u32) {{
    let x = data[local_index() * 8];
    {STATE}a += {pure};\n{body}data[me + 7] ^= {SUM};
}}"
    )
}

struct Generator {
    rng: Rng,
    /// The `u32` values that the loops around count.
    counters: Vec<String>,
    may_call: bool,
}

impl Generator {
    fn pick(&mut self, choices: &str) -> String {
        let choices: Vec<&str> = choices.split(' ').collect();
        choices[self.rng.usize(..choices.len())].into()
    }

    fn number(&mut self) -> String {
        format!("{}u32", NUMBERS[self.rng.usize(..NUMBERS.len())])
    }

    fn invariant(&mut self) -> String {
        if self.rng.bool() { self.number() } else { self.pick("n x 5u32 12u32") }
    }

    fn index(&mut self, len: u32) -> String {
        match self.rng.u32(..4) {
            0 => format!("({}) % {len}", self.variable()),
            _ => format!("{}u32", self.rng.u32(..len)),
        }
    }

    fn variable(&mut self) -> String {
        self.rng
            .choice(&self.counters)
            .cloned()
            .filter(|_| self.rng.bool())
            .unwrap_or_else(|| self.pick("a b c n x"))
    }

    fn place(&mut self) -> String {
        match self.rng.u32(..10) {
            0 => format!("m[{}]", self.index(4)),
            1 | 2 => format!("data[me + {}]", self.index(3)),
            3 => self.pick("v.x v.y v.z v[a%3] p.n p.t[0] p.t[1]"),
            _ => self.pick("a b c"),
        }
    }

    fn affine(&mut self) -> String {
        let Some(mut text) = self.rng.choice(&self.counters).cloned() else { return self.place() };
        for _ in 0..self.rng.u32(1..4) {
            let (by, other) = (self.invariant(), self.variable());
            text = match self.rng.u32(..8) {
                0 => format!("({by} - {text})"),
                1 => format!("({text} + {other})"),
                2 => format!("({text} as i32 * {by} as i32) as u32"),
                _ => format!("(({text}) {} {by})", self.pick("+ - * * <<")),
            };
        }
        format!("({text})")
    }

    fn expr(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.rng.u32(..12) {
                0..3 => self.number(),
                3..6 => self.variable(),
                6 | 7 => self.affine(),
                8 => format!("{}[{}]", self.pick("TABLE input"), self.index(4)),
                _ => self.place(),
            };
        }
        let [first, second] = [(); 2].map(|()| self.rng.u32(..depth));
        let (a, b) = (self.expr(first), self.expr(second));
        let (op, again) = (self.pick("+ - * & | ^ << >>"), self.pick("+ - * & | ^ << >>"));
        // A divisor that is constant in the source must not be zero.
        let divisor = format!("({b} {op} {})", self.pick("a c n"));
        let divisor =
            if self.rng.bool() { divisor } else { self.pick("1u32 3u32 !0u32 (c|1) (a&7) c") };
        match self.rng.u32(..16) {
            0 => format!("({a} {} {divisor})", self.pick("/ %")),
            1 => format!("(({a} as i32 {} {divisor} as i32) as u32)", self.pick("/ % >>")),
            2 => format!("{}({a}, {b})", self.pick("min max pure rotate_left")),
            3 => format!("({}({a} as i32, {b} as i32).abs() as u32)", self.pick("min max")),
            4 => format!("({}({a}))", self.pick("! count_ones reverse_bits")),
            5 => format!("(if {} {{ {a} }} else {{ {b} }})", self.test(depth - 1)),
            6 => format!("(({}) as u32)", self.test(depth - 1)),
            7 => format!("((({a} as {0}) {op} ({b} as {0})) as u32)", self.pick("i32 i64 u64")),
            8 => format!("(({a} as f32 * {}) as u32)", self.pick("1.0 0.5 3.0 -1.0")),
            9 => format!("vec4({a}, v.{}, {b}).wzx.{}", self.pick("xy zy"), self.pick("x y z")),
            10 => format!("(({a} {op} {b}) {again} {b})"),
            11 => format!("(({a} {op} {}) {op} {})", self.number(), self.number()),
            12 => format!("(({a} {op} {}) {again} {})", self.number(), self.number()),
            _ => format!("({a} {op} {b})"),
        }
    }

    fn test(&mut self, depth: u32) -> String {
        let (a, b, op) = (self.expr(depth), self.expr(0), self.pick("< <= > >= == !="));
        match self.rng.u32(..8) {
            0 if depth > 0 => {
                format!("(({}) {} ({}))", self.test(0), self.pick("&& || =="), self.test(depth - 1))
            }
            1 => format!("!({a} {op} {b})"),
            2 => format!("({a} as i32) {op} ({b} as i32)"),
            3 | 4 => format!("{} {op} {}", self.variable(), self.number()),
            _ => format!("{a} {op} {b}"),
        }
    }

    fn block(&mut self, depth: u32) -> String {
        (0..self.rng.u32(1..5)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.rng.u32(if depth == 0 { 6..16 } else { 0..16 }) {
            0 => format!("if {} {{ {} }}", self.test(1), self.block(depth - 1)),
            1 => {
                let (test, yes, no) = (self.test(1), self.block(0), self.block(depth - 1));
                let [first, second] = [(); 2].map(|()| self.pick("{} a=c; c=a; c=7;"));
                format!("if {test} {{ {yes} {first} }} else {{ {second} {no} }}")
            }
            2..6 => self.repeat(depth),
            6 if !self.counters.is_empty() => format!("if {} {{ break; }}", self.test(1)),
            7 if self.may_call => {
                let place = self.pick("b m[1] m[a&3] p.n data[me+1]");
                format!("helper(data, input, n, &mut {place}, {});", self.expr(1))
            }
            8 => self
                .pick("v=v.zxy; v=vec3(v.x,v.y,a); p.t=[p.t[1],c]; m=[m[1],a,m[0],m[2]]; fence();"),
            9 => self.pick("c^=subgroup_add(a); c+=atomic_add(&mut\tdata[me+1],a); a=c; c=n&7;"),
            10 | 11 => format!("a = a * 33 + {};", self.affine()),
            _ => format!("{} {} {};", self.place(), self.pick("= = += ^="), self.expr(2)),
        }
    }

    fn repeat(&mut self, depth: u32) -> String {
        let [i, j] = ["i", "j"].map(|name| format!("{name}{}", self.counters.len()));
        let mut mark = if self.rng.u32(..3) > 0 {
            String::new()
        } else {
            self.pick("#[unroll] #[unroll(2)] #[unroll(3)] #[no_unroll]")
        };
        let ty = self.pick("u32 u32 i32 u64");
        let (base, ends) =
            (self.pick("0u32 0u32 0u32 0x7FFF_FFF8u32 0xFFFF_FFF8u32"), "0 1 4 6 7 n%8 (a&7)");
        let (low, high) = (self.pick("0 0 1 n%3"), self.pick(ends));
        let mut is_constant = [&low, &high].iter().all(|end| end.parse::<u32>().is_ok());
        let (low, high) =
            (format!("(({base} + {low}) as {ty})"), format!("(({base} + {high}) as {ty})"));
        let range = match self.rng.u32(..8) {
            0 => format!("({low}..{high}).rev()"),
            1 => format!("({low}..{high}).step_by(3)"),
            2 => format!("{low}..={high}"),
            3 => {
                is_constant = false;
                format!("({low}..{high}).step_by({})", self.pick("n%3+1 n|1"))
            }
            _ => format!("{low}..{high}"),
        };
        // Mesa would unroll as far as any `break` on a counter allows, which can be 2³² times.
        if mark == "#[unroll]" && !is_constant {
            mark.clear();
        }
        let (start, step) = (self.invariant(), self.pick("+=1 +=2 -=1 +=3 +=n -=x"));
        let outer = self.counters.len();
        self.counters.push(j.clone());
        if self.rng.bool() {
            self.counters.push(format!("({i} as u32)"));
        }
        let body = self.block(depth - 1);
        self.counters.truncate(outer);
        format!(
            "{{ let mut {j} = {start}; {mark} for {i} in {range} {{\n{body} {j} {step}; }} c ^= {j}; }}"
        )
    }
}
