//! A sample as source text.
//!
//! Many statements and conditions have several spellings: with patterns, guards, `?`, closures and
//! methods. By the language's rule the same lanes run together in all of them, so the reference knows
//! only one. A number in the statement picks the spelling, which thus outlasts shrinking.

use super::{Collective, Cond, LANES, Repeat, Sample, Stmt};

const VARS: [&str; 3] = ["a", "b", "c"];

/// Each loop and label begins an iteration with this.
const TICK: &str = "t += 1; a = a * 69069 + t;";

impl Sample {
    /// The source. The kernel is `k` followed by `suffix`, and the helpers' names end in it too.
    pub fn source(&self, suffix: &str) -> String {
        let mut text = String::new();
        for (index, body) in self.0.iter().enumerate() {
            let (head, leave) = match index {
                0 => (
                    format!(
                        "#[workgroup({LANES})]\nkernel k{suffix}(out: &mut [vec2<u32>]) {{\n    let x = (local_index() + 1) * 2654435761;"
                    ),
                    "out[local_index()] = vec2(a ^ b ^ c ^ m[a & 3] ^ w.x, s); return;",
                ),
                _ => (
                    format!("fn f{index}{suffix}(x: u32) -> vec2<u32> {{"),
                    "return vec2(a ^ b ^ c ^ m[a & 3] ^ w.x, s);",
                ),
            };
            text += &head;
            text += "\n    let mut a = x; let mut b = x * 747796405; let mut c = x * 277803737;";
            text += "\n    let mut s = 0u32; let mut t = 0u32; let mut m = [0u32; 4]; let mut w = vec3(a, b, c);";
            text += "\n    let mut u = w; let mut d = b;\n";
            let mut printer = Printer { text: &mut text, suffix, leave, depth: 0 };
            printer.body(body);
            text += &format!("    {leave}\n}}\n");
        }
        text
    }
}

fn cond(cond: &Cond) -> String {
    match cond {
        Cond::Bits(var, shift, bound) => {
            let bits = format!("{} >> {shift} & 7", VARS[*var]);
            match shift % 4 {
                0 => format!("({bits}).checked_sub({bound}).is_none()"),
                _ => format!("{bits} < {bound}"),
            }
        }
        Cond::Tired => "t > 9".into(),
        Cond::Vote(id, var) if id % 2 == 0 => {
            format!("Some({}).is_some_and(|x| subgroup_any(x >> 29 == 0))", VARS[*var])
        }
        Cond::Vote(_, var) => format!("subgroup_any({} >> 29 == 0)", VARS[*var]),
        Cond::Element(var) => format!("m[{} >> 30] >> 20 & 1 == 0", VARS[*var]),
        Cond::Not(inner) => format!("!({})", self::cond(inner)),
        Cond::And(both) => {
            let [first, second] = both.each_ref().map(self::cond);
            match spelling(&both[1]) {
                0 => format!("matches!({first}, true if {second})"),
                1 => format!("({first}).then(|| {second}).unwrap_or(false)"),
                _ => format!("({first} && {second})"),
            }
        }
        Cond::Or(both) => {
            let [first, second] = both.each_ref().map(self::cond);
            match spelling(&both[1]) {
                0 => format!(
                    "(|| {{ (!({first})).then_some(())?; Some({second}) }})().unwrap_or(true)"
                ),
                _ => format!("({first} || {second})"),
            }
        }
    }
}

/// A number below 5 that a condition always gives.
fn spelling(cond: &Cond) -> usize {
    match cond {
        Cond::Bits(_, shift, _) => *shift as usize % 5,
        Cond::Tired => 4,
        Cond::Vote(number, _) | Cond::Element(number) => number % 5,
        Cond::Not(inner) => spelling(inner),
        Cond::And(both) | Cond::Or(both) => spelling(&both[1]),
    }
}

/// What follows `if` or `while`.
fn test(condition: &Cond) -> String {
    match spelling(condition) {
        2 => format!("let Some(()) = ({}).then_some(())", cond(condition)),
        _ => cond(condition),
    }
}

struct Printer<'a> {
    text: &'a mut String,
    suffix: &'a str,
    leave: &'a str,
    depth: usize,
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        *self.text += &format!("{}{line}\n", "    ".repeat(self.depth));
    }

    fn body(&mut self, body: &[Stmt]) {
        self.depth += 1;
        for stmt in body {
            self.statement(stmt);
        }
        self.depth -= 1;
    }

    fn braces(&mut self, head: &str, body: &[Stmt]) {
        self.line(head);
        self.body(body);
        self.line("}");
    }

    fn statement(&mut self, stmt: &Stmt) {
        let line = match *stmt {
            Stmt::Mix(to, from, number) => {
                format!("{0} = ({0} ^ {1} >> 7) * 1664525 + {number};", VARS[to], VARS[from])
            }
            Stmt::Store(index, var) => format!("m[{} >> 30] = {};", VARS[index], VARS[var]),
            Stmt::Collective(id, kind, var) => {
                let (call, var) = (|name| format!("subgroup_{name}({})", VARS[var]), VARS[var]);
                let result = match kind {
                    Collective::Add => call("add"),
                    Collective::Max => call("max"),
                    Collective::InclusiveAdd => call("inclusive_add"),
                    Collective::First => call("first"),
                    Collective::Ballot => format!("subgroup_ballot({var} >> 30 != 0).x"),
                    Collective::Elect => "subgroup_elect() as u32".into(),
                };
                match id % 4 {
                    0 => format!("(|| s = s * 31 + {result})();"),
                    _ => format!("s = s * 31 + {result};"),
                }
            }
            Stmt::Turn => "w = w.zxy * 3 + 1;".into(),
            Stmt::Prepare => "u = w.zxy * 3 + 1; d = b * 747796405 + 1;".into(),
            Stmt::Commit => "w = u; b = d;".into(),
            Stmt::Sight(var) => format!("{} += w.y * 40503;", VARS[var]),
            Stmt::Rest => "t = 0;".into(),
            Stmt::Keep(id) => format!("let v{id} = a;"),
            Stmt::Recall(id) => format!("a = a * 22695477 + v{id} * 12345;"),
            Stmt::Call(callee, var) => {
                format!(
                    "let r = f{callee}{}({1}); {1} = r.x; s = s * 31 + r.y;",
                    self.suffix, VARS[var]
                )
            }
            Stmt::If(ref condition, ref yes, ref no) if spelling(condition) == 3 => {
                self.line("match () {");
                self.braces(&format!("_ if {} => {{", cond(condition)), yes);
                self.braces("_ => {", no);
                "}".into()
            }
            Stmt::If(ref condition, ref yes, ref no) => {
                self.braces(&format!("if {} {{", test(condition)), yes);
                if !no.is_empty() {
                    self.braces("else {", no);
                }
                return;
            }
            Stmt::Match(var, table, ref arms) => {
                let is_tuple = table[0] % 2 == 1;
                let selector = format!("{} >> 12 & 7", VARS[var]);
                if is_tuple {
                    self.line(&format!("match (({selector}) / 2, ({selector}) % 2 == 1) {{"));
                } else {
                    self.line(&format!("match {selector} {{"));
                }
                for (arm, body) in arms.iter().enumerate() {
                    let mut values = Vec::new();
                    for value in (0..8).filter(|&value| table[value] == arm) {
                        let tuple = format!("({}, {})", value / 2, value % 2 == 1);
                        values.push(if is_tuple { tuple } else { value.to_string() });
                    }
                    let pattern =
                        if arm + 1 == arms.len() { "_".into() } else { values.join(" | ") };
                    self.braces(&format!("{pattern} => {{"), body);
                }
                "}".into()
            }
            Stmt::Loop(id, ref repeat, ref body) => {
                let head = match repeat {
                    Repeat::Loop => "loop".into(),
                    Repeat::While(condition) => format!("while {}", test(condition)),
                    Repeat::For(Ok(var)) => format!("for v{id} in 0..{} >> 30", VARS[*var]),
                    Repeat::For(Err(count @ 1..)) if id % 2 == 0 => {
                        format!("for (v{id}, _) in [0; {count}].iter().enumerate()")
                    }
                    Repeat::For(Err(count)) => format!("for v{id} in 0..{count}u32"),
                };
                return self.braces(&format!("'l{id}: {head} {{ {TICK}"), body);
            }
            Stmt::Block(id, ref body) => return self.braces(&format!("'l{id}: {{"), body),
            Stmt::Label(id) => format!("'l{id}: {TICK}"),
            Stmt::Goto(id) => format!("goto 'l{id};"),
            Stmt::Break(id) => format!("break 'l{id};"),
            Stmt::Continue(id) => format!("continue 'l{id};"),
            Stmt::Return => self.leave.into(),
        };
        self.line(&line);
    }
}
