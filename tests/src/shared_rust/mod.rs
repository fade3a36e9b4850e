//! Random programs that are both Rust and reknit, for [rustc](crate::rustc) to judge.
//!
//! They have tuples, arrays, generic structs and enums, `Option` and `?`, patterns with guards,
//! closures, trait methods, references and iterators. Each value is hashed into `*log`, and so are
//! many operands, which shows the order of evaluation.
//!
//! Two rules keep rustc's borrow checker content. An expression changes nothing but `*log`, and
//! keeps no reference to that. And a variable is out of sight while a `&mut` into it lives.

mod expressions;
mod patterns;
mod statements;
mod types;

use fastrand::Rng;

use types::Ty;

const PRELUDE: &str = include_str!("prelude.rk");

/// A variable, or what a reference leads to.
#[derive(Clone)]
struct Variable {
    /// How it is written: `v1`, or `(*v1)`.
    text: String,
    ty: Ty,
    is_mutable: bool,
}

/// A function that has been written, and that later ones may call.
#[derive(Clone)]
struct Helper {
    name: String,
    param: Ty,
    /// The function returns an `Option` of this.
    payload: Ty,
}

struct Generator {
    rng: Rng,
    in_sight: Vec<Variable>,
    helpers: Vec<Helper>,
    names_made: u32,
    /// Whether `?` and `return None` may stand here.
    may_return_none: bool,
}

/// The program of a seed.
pub fn seeded(seed: u64) -> String {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        in_sight: Vec::new(),
        helpers: Vec::new(),
        names_made: 0,
        may_return_none: true,
    };
    let mut text = PRELUDE.to_string();
    for _ in 0..2 {
        text += &generator.helper();
    }
    text + &generator.run()
}

impl Generator {
    fn helper(&mut self) -> String {
        let helper = Helper { name: self.new_name(), param: self.ty(2), payload: self.ty(1) };
        let Helper { name, param, payload } = &helper;
        self.in_sight = vec![Variable { text: "x".into(), ty: param.clone(), is_mutable: true }];
        let statements = self.statements(1);
        let result = self.expression(payload, 3);
        let head = format!("fn {name}(mut x: {param}, log: &mut u32) -> Option<{payload}>");
        self.helpers.push(helper);
        format!("{head} {{\n{statements}Some({result})\n}}\n")
    }

    fn run(&mut self) -> String {
        self.may_return_none = false;
        self.in_sight.clear();
        for index in 0..8 {
            let text = format!("input[{index}]");
            self.in_sight.push(Variable { text, ty: Ty::U32, is_mutable: false });
        }
        let statements = self.statements(2);
        format!(
            "fn run(input: &[u32], out: &mut [u32]) {{\nlet log = &mut out[0];\n{statements}}}\n"
        )
    }

    fn new_name(&mut self) -> String {
        self.names_made += 1;
        format!("v{}", self.names_made)
    }

    /// Brings a new variable in sight, and gives its name.
    fn declare(&mut self, ty: &Ty, binding: Binding) -> String {
        let name = self.new_name();
        let (text, is_mutable) = match binding {
            Binding::Value => (name.clone(), false),
            Binding::MutableValue => (name.clone(), true),
            Binding::Reference => (format!("(*{name})"), false),
            Binding::MutableReference => (format!("(*{name})"), true),
        };
        self.in_sight.push(Variable { text, ty: ty.clone(), is_mutable });
        name
    }

    /// Writes something, and then puts back the variables that were in sight before.
    fn scoped(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let before = self.in_sight.clone();
        let text = write(self);
        self.in_sight = before;
        text
    }
}

/// What a new variable holds.
#[derive(Clone, Copy)]
enum Binding {
    Value,
    MutableValue,
    Reference,
    MutableReference,
}
