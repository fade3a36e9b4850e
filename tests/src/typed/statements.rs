//! Statements, and the bodies of functions.

use reknit_ir::{Class, Scalar};

use super::gpu_data::TEXEL;
use super::types::{BOOL, Ty, U32};
use super::{Floats, Generator, Home, Lanes, Place};

impl Generator<'_> {
    /// Variables, and then blocks between which `goto` may jump.
    pub(super) fn body(&mut self) -> String {
        let mut text = format!("let mut fuel = 12u32;\n{}", self.some(4, Self::declaration));
        self.labels = self.below(4);
        for label in 0..self.labels {
            text += &format!("'g{label}: {}\n", self.block(2));
        }
        self.labels = 0;
        text + &self.some(6, |g| g.statement(3))
    }

    fn declaration(&mut self) -> String {
        if self.has_overridden_arrays && self.one_in(3) {
            return self.overridden_array();
        }
        let (text, ty) = (self.name(), self.ty(false));
        let statement = format!("let mut {text}: {ty} = {};\n", self.expr(&ty, 2));
        self.scope.push(Place { text, ty, home: Home::Local, is_mutable: true });
        statement
    }

    fn block(&mut self, depth: usize) -> String {
        let outer = self.scope.len();
        let text = self.some(4, |g| g.statement(depth));
        self.scope.truncate(outer);
        format!("{{\n{text}}}")
    }

    fn statement(&mut self, depth: usize) -> String {
        let (d, may_nest) = (depth.saturating_sub(1), depth > 0);
        match self.below(20) {
            4..6 => self.declaration(),
            6..8 if may_nest => {
                format!("if {} {} else {}\n", self.expr(&BOOL, 2), self.block(d), self.block(d))
            }
            8 if may_nest => {
                let ty = Ty::Numbers(self.integer(), 1);
                let mut text = format!("match {} % 8 {{\n", self.expr(&ty, 2));
                for pattern in self.pick::<&[&str]>(&[&["0"], &["1 | 3", "2"], &["0..=2", "5.."]]) {
                    text += &format!("{pattern} => {}\n", self.block(d));
                }
                format!("{text}_ => {}\n}}\n", self.block(d))
            }
            9..12 if may_nest => self.repetition(d),
            12 | 13 if self.pars == 0 => {
                format!("if {} {{ {} }}\n", self.expr(&BOOL, 2), self.jump())
            }
            14 => self.call(None, 1).map_or_else(String::new, |call| format!("_ = {call};\n")),
            15 if self.lanes == Lanes::Par && may_nest => self.par(d),
            15 if self.lanes != Lanes::Par => {
                format!("{}();\n", self.word("fence subgroup_barrier barrier"))
            }
            16 if self.lanes != Lanes::Par => {
                // A sum would leave the range of exact floats.
                let takes_f32 = self.floats == Floats::Any;
                let scalar = self.number_where(|it| {
                    Class::ATOMIC.contains(it) || it == Scalar::F32 && takes_f32
                });
                let ty = Ty::Numbers(scalar, 1);
                format!("_ = {};\n", self.atomic(&ty, 1))
            }
            17 => {
                let ty = Ty::Numbers(self.number(), 1 + self.below(4));
                format!("print(\"{{}}\", {});\n", self.expr(&ty, 1))
            }
            0 | 18 if self.has_image => {
                format!("image.store({}, {});\n", self.coordinates(1), self.expr(&TEXEL, 2))
            }
            _ => self.assignment(),
        }
    }

    fn assignment(&mut self) -> String {
        let mutable = self.scope.iter().filter(|place| place.is_mutable);
        let types: Vec<Ty> = mutable.map(|place| place.ty.clone()).collect();
        let mut ty = types.get(self.below(types.len().max(1))).unwrap_or(&U32).clone();
        while matches!(ty, Ty::Slice(_)) || !ty.parts().is_empty() && self.one_in(2) {
            ty = self.pick(&ty.parts());
        }
        let Some(mut place) = self.place(&ty, |place| place.is_mutable) else {
            return String::new();
        };
        // Some of a vector's components, in any order.
        if let Ty::Numbers(scalar, len @ 2..) = ty
            && self.one_in(4)
        {
            let mut unused = vec!['x', 'y', 'z', 'w'][..len].to_vec();
            place.text.push('.');
            let count = 2 + self.below(len - 1);
            for _ in 0..count {
                place.text.push(unused.remove(self.below(unused.len())));
            }
            ty = Ty::Numbers(scalar, count);
        }
        let (operator, value) = match ty {
            Ty::Numbers(scalar, len)
                if scalar != Scalar::Bool && !self.is_exact(scalar) && self.one_in(2) =>
            {
                self.operation(scalar, len, 2)
            }
            _ => ("", self.expr(&ty, 3)),
        };
        format!("{} {operator}= {value};\n", place.text)
    }

    fn jump(&mut self) -> String {
        match self.below(4) {
            0 | 1 if self.loops > 0 => {
                format!("{} 'l{};", self.word("break continue"), self.below(self.loops))
            }
            0..3 if self.labels > 0 => {
                format!("if fuel > 0 {{ fuel -= 1; goto 'g{}; }}", self.below(self.labels))
            }
            _ => format!(
                "return {};",
                self.result.clone().map_or_else(String::new, |ty| self.expr(&ty, 1))
            ),
        }
    }

    fn repetition(&mut self, d: usize) -> String {
        let label =
            format!("{} 'l{}:", self.pick(&["", "", "#[unroll(2)]", "#[no_unroll]"]), self.loops);
        let (text, ty) = (self.name(), Ty::Numbers(self.integer(), 1));
        if self.below(6) == 4 && self.pars == 0 {
            let (condition, body) = (self.expr(&BOOL, 2), self.loop_body(d));
            return format!("{label} while fuel > 0 && {{ fuel -= 1; {condition} }} {body}\n");
        }
        // Near the end of the type, the range may wrap and so be empty.
        let (start, dots, len) = (self.expr(&ty, 1), self.word(".. ..="), self.below(5));
        let varying = &format!(".step_by(({}) % 3 + 1)", self.expr(&U32, 1));
        let adapter = self.pick(&["", "", ".rev()", ".step_by(2)", ".step_by(3).rev()", varying]);
        let start = if self.one_in(2) { start } else { format!("0{ty}") };
        let first = self.name();
        let head = format!("for {text} in ({first}{dots}{first} + {len}){adapter}");
        self.scope.push(Place { text, ty, home: Home::Local, is_mutable: false });
        let body = self.loop_body(d);
        self.scope.pop();
        format!("let {first} = {start};\n{label} {head} {body}\n")
    }

    fn loop_body(&mut self, d: usize) -> String {
        self.loops += 1;
        let body = self.block(d);
        self.loops -= 1;
        body
    }

    /// A `par` loop that folds into a new variable. Its body changes no other outer one.
    pub(super) fn par(&mut self, d: usize) -> String {
        let (sum, counter, ty) = (self.name(), self.name(), Ty::Numbers(self.integer(), 1));
        let (start, operator) = (self.expr(&ty, 1), self.word("+ * & | ^"));
        let head = format!("par for {counter} in 0..{}u32 + zero", self.word("3 0 1 70"));
        let outer = self.scope.clone();
        for place in &mut self.scope {
            place.is_mutable = false;
        }
        self.scope.push(Place { text: counter, ty: U32, home: Home::Local, is_mutable: false });
        self.pars += 1;
        let (body, term) = (self.some(3, |g| g.statement(d)), self.expr(&ty, 2));
        self.pars -= 1;
        self.scope = outer;
        self.scope.push(Place {
            text: sum.clone(),
            ty: ty.clone(),
            home: Home::Local,
            is_mutable: true,
        });
        format!(
            "let mut {sum}: {ty} = {start};\n\
             {head} reduce({operator}: {sum}) {{\n{body}{sum} {operator}= {term};\n}}\n"
        )
    }
}
