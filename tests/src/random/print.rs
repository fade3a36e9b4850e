//! A sample as source text.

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
        Cond::Bits(var, shift, bound) => format!("{} >> {shift} & 7 < {bound}", VARS[*var]),
        Cond::Tired => "t > 9".into(),
        Cond::Vote(_, var) => format!("subgroup_any({} >> 29 == 0)", VARS[*var]),
        Cond::Element(var) => format!("m[{} >> 30] >> 20 & 1 == 0", VARS[*var]),
        Cond::Not(inner) => format!("!({})", self::cond(inner)),
        Cond::And(both) => format!("({} && {})", self::cond(&both[0]), self::cond(&both[1])),
        Cond::Or(both) => format!("({} || {})", self::cond(&both[0]), self::cond(&both[1])),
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
            Stmt::Collective(_, kind, var) => {
                let (call, var) = (|name| format!("subgroup_{name}({})", VARS[var]), VARS[var]);
                let result = match kind {
                    Collective::Add => call("add"),
                    Collective::Max => call("max"),
                    Collective::InclusiveAdd => call("inclusive_add"),
                    Collective::First => call("first"),
                    Collective::Ballot => format!("subgroup_ballot({var} >> 30 != 0).x"),
                    Collective::Elect => "subgroup_elect() as u32".into(),
                };
                format!("s = s * 31 + {result};")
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
            Stmt::If(ref condition, ref yes, ref no) => {
                self.braces(&format!("if {} {{", cond(condition)), yes);
                if !no.is_empty() {
                    self.braces("else {", no);
                }
                return;
            }
            Stmt::Match(var, table, ref arms) => {
                self.line(&format!("match {} >> 12 & 7 {{", VARS[var]));
                for (arm, body) in arms.iter().enumerate() {
                    let values: Vec<_> = (0..8)
                        .filter(|&value| table[value] == arm)
                        .map(|value| value.to_string())
                        .collect();
                    let pattern =
                        if arm + 1 == arms.len() { "_".into() } else { values.join(" | ") };
                    self.braces(&format!("{pattern} => {{"), body);
                }
                "}".into()
            }
            Stmt::Loop(id, ref repeat, ref body) => {
                let head = match repeat {
                    Repeat::Loop => "loop".into(),
                    Repeat::While(condition) => format!("while {}", cond(condition)),
                    Repeat::For(Ok(var)) => format!("for v{id} in 0..{} >> 30", VARS[*var]),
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
