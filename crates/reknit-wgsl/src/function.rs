//! Prints the statements of one function.
//!
//! The value numbered 7 is `let v7`. If it is used where WGSL's scopes hide that, as after its loop, it is
//! a `var` at the top of the function instead. A block's parameter has a second variable, `p7`. Its
//! predecessors assign that whichever way they branch, since it is read only on arrival.
//!
//! A helper takes the positions that it needs, such as `workgroup_id()`, as further parameters. Passed in a
//! private variable, they would count as varying.

use std::fmt::Write;
use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_cfg::{Block, Jump, Test};
use reknit_ir::layout::{Extents, Rules};
use reknit_ir::prim::Position;
use reknit_ir::{
    ConstData, Func, Function, Kernel, Space, Switch, Terminator, Type, TypeData, Value,
};

use crate::declarations::Declarations;
use crate::statements::{Behaviour, Branch, Statement};
use crate::support;

/// What all the functions of a module share.
pub struct Context<'a> {
    pub declarations: Declarations<'a>,
    /// Those of the functions that have been printed.
    pub signatures: SecondaryMap<Func, Signature>,
}

/// What a function's callers must know.
#[derive(Clone, Default)]
pub struct Signature {
    pub name: String,
    /// The positions that it or its callees read.
    pub positions: Vec<Position>,
    /// Whether it [shares](crate::agreement) a test.
    shares: bool,
}

impl Context<'_> {
    /// The bytes of shared memory that a kernel uses. WebGPU rounds each variable up to 16.
    pub fn shared_bytes(&self, kernel: &Kernel) -> u64 {
        let Declarations { module, usage, .. } = self.declarations;
        let functions = module.call_order([kernel.function]);
        let vars = reknit_ir::set_of(functions.iter().flat_map(|&func| &usage.vars[func]).copied());
        let shares = functions.iter().any(|&func| self.signatures[func].shares);
        let mut bytes = if shares { support::SHARE_BYTES } else { 0 };
        let extents = Extents::new(&module.types, Rules::Std430);
        for data in vars.iter().map(|var| &module.vars[var]) {
            if data.space == Space::Shared {
                bytes += extents[data.ty].size.next_multiple_of(16);
            }
        }
        bytes
    }
}

/// The built-in value of WGSL for a position, with its type. That is also the name of the parameter for it.
pub fn built_in(position: Position) -> (&'static str, &'static str) {
    match position {
        Position::GlobalId => ("global_invocation_id", "vec3<u32>"),
        Position::LocalId => ("local_invocation_id", "vec3<u32>"),
        Position::WorkgroupId => ("workgroup_id", "vec3<u32>"),
        Position::NumWorkgroups => ("num_workgroups", "vec3<u32>"),
        Position::LocalIndex => ("local_invocation_index", "u32"),
        Position::LaneId => ("subgroup_invocation_id", "u32"),
        Position::SubgroupId => ("subgroup_id", "u32"),
        Position::NumSubgroups => ("num_subgroups", "u32"),
        Position::SubgroupSize => ("subgroup_size", "u32"),
        // WGSL has no such built-in, so the kernel spells it out.
        Position::WorkgroupSize => ("workgroup_size", "vec3<u32>"),
    }
}

/// Prints a function, from the bracket after its name on. Its callees must have been printed.
pub fn print(context: &mut Context, func: Func, body: &[Statement]) -> String {
    let Context { declarations, signatures } = context;
    let function = &declarations.module.functions[func];
    let mut printer = Printer {
        declarations,
        signatures,
        func,
        function,
        signature: Signature::default(),
        outliving: outliving_values(function, body),
        has_label: false,
        text: String::new(),
        depth: 1,
        temporaries: 0,
    };
    printer.statements(body);
    if function.result != Type::UNIT && Behaviour::of(body).falls {
        let result = printer.declarations.ty(function.result);
        printer.line(format!("return {result}();"));
    }
    let body = std::mem::take(&mut printer.text);
    printer.head();
    printer.locals();
    let Printer { mut signature, text, .. } = printer;
    if declarations.usage.kernels[func].is_none() {
        signature.name = declarations.names.add(&function.name);
    }
    signatures[func] = signature;
    text + &body + "}\n"
}

/// The values that are used outside the scope in which they are defined.
fn outliving_values(function: &Function, body: &[Statement]) -> EntitySet<Value> {
    let mut scopes = SecondaryMap::new();
    number_blocks(body, &mut 0, &mut scopes);
    let homes = function.homes();
    let mut outliving = EntitySet::new();
    for (block, data) in function.blocks.iter().filter(|&(block, _)| !scopes[block].is_empty()) {
        let args = data.insts.iter().flat_map(|&value| function[value].args.iter().copied());
        for used in args.chain(data.terminator.uses()) {
            if homes[used].expand().is_some_and(|home| !scopes[home].contains(&scopes[block].start))
            {
                outliving.insert(used);
            }
        }
    }
    outliving
}

/// Numbers the blocks in the order in which they are printed, from `count` on. Each gets the numbers from
/// its own to the end of its scope.
fn number_blocks(
    statements: &[Statement],
    count: &mut u32,
    scopes: &mut SecondaryMap<Block, Range<u32>>,
) {
    for statement in statements {
        match statement {
            Statement::Run { block, .. } => {
                scopes[*block].start = *count;
                *count += 1;
            }
            Statement::Branch(branch) => {
                for arm in &branch.arms {
                    number_blocks(arm, count, scopes);
                }
            }
            // A `continue` may skip a declaration, so the latch sees none of the body.
            Statement::Loop { body, latch, .. } => {
                number_blocks(body, count, scopes);
                number_blocks(latch, count, scopes);
            }
            Statement::Once(body) => number_blocks(body, count, scopes),
            Statement::Jump(_) | Statement::Return(_) => {}
        }
    }
    for statement in statements {
        if let Statement::Run { block, .. } = statement {
            scopes[*block].end = *count;
        }
    }
}

/// A function while it is being printed.
pub struct Printer<'a, 'c> {
    pub declarations: &'c mut Declarations<'a>,
    pub signatures: &'c SecondaryMap<Func, Signature>,
    pub func: Func,
    pub function: &'a Function,
    signature: Signature,
    /// See [`outliving_values`].
    outliving: EntitySet<Value>,
    has_label: bool,
    text: String,
    /// How far the next line is indented.
    depth: usize,
    temporaries: u32,
}

impl Printer<'_, '_> {
    pub fn line(&mut self, line: impl AsRef<str>) {
        let indent = 4 * self.depth;
        writeln!(self.text, "{:indent$}{}", "", line.as_ref()).expect("a string takes any text");
    }

    /// Prints `head { … }`.
    pub fn braces(&mut self, head: impl AsRef<str>, print: impl FnOnce(&mut Self)) {
        self.line(format!("{} {{", head.as_ref()));
        self.depth += 1;
        print(self);
        self.depth -= 1;
        self.line("}");
    }

    /// The name or the constant that stands for a value.
    pub fn operand(&mut self, value: Value) -> String {
        match self.function.as_const(value) {
            Some(constant) => self.declarations.operand(constant),
            None => format!("v{}", value.as_u32()),
        }
    }

    /// Gives a value its expression.
    pub fn define(&mut self, value: Value, expression: String) {
        let keyword = if self.outliving.contains(value) { "" } else { "let " };
        self.line(format!("{keyword}v{} = {expression};", value.as_u32()));
    }

    /// Declares a `let` or a `var` that no value of the IR stands for, and gives its name.
    pub fn temporary(&mut self, keyword: &str, expression: String) -> String {
        self.temporaries += 1;
        let name = format!("t{}", self.temporaries);
        self.line(format!("{keyword} {name} = {expression};"));
        name
    }

    /// The name under which this function has a position.
    pub fn position(&mut self, position: Position) -> &'static str {
        use Position::{LaneId, NumSubgroups, SubgroupId, SubgroupSize};
        self.declarations.has_subgroups |=
            matches!(position, LaneId | SubgroupId | NumSubgroups | SubgroupSize);
        if !self.signature.positions.contains(&position) {
            self.signature.positions.push(position);
        }
        built_in(position).0
    }

    // ---- The top of the function, which is printed last

    /// Prints the parameters and the type of the result.
    fn head(&mut self) {
        let Declarations { module, usage, .. } = *self.declarations;
        let kernel = usage.kernels[self.func].map(|index| &module.kernels[index]);
        let mut params = Vec::new();
        for &param in self.function.params() {
            let ty = self.declarations.ty(self.function[param].ty);
            params.push(format!("p{}: {ty}", param.as_u32()));
        }
        for &position in &self.signature.positions {
            let (name, ty) = built_in(position);
            match kernel {
                None => params.push(format!("{name}: {ty}")),
                Some(_) if position == Position::WorkgroupSize => {}
                Some(_) => params.push(format!("@builtin({name}) {name}: {ty}")),
            }
        }
        self.text = format!("({}) ", params.join(", "));
        if self.function.result != Type::UNIT {
            self.text += &format!("-> {} ", self.declarations.ty(self.function.result));
        }
        self.text += "{\n";
        if let Some(kernel) = kernel {
            self.kernel_prologue(kernel);
        }
    }

    fn kernel_prologue(&mut self, kernel: &Kernel) {
        let Declarations { module, usage, .. } = *self.declarations;
        if self.signature.positions.contains(&Position::WorkgroupSize) {
            let [x, y, z] = kernel.workgroup;
            self.line(format!("let workgroup_size = vec3<u32>({x}, {y}, {z});"));
        }
        // `layout: "auto"` would leave out a binding that is never named, and then refuse an entry for it.
        for &var in kernel.buffers.iter().chain(&kernel.push) {
            if !usage.vars[self.func].contains(&var) {
                let is_opaque = matches!(module.types[module.vars[var].ty], TypeData::Opaque(_));
                let name = self.declarations.variable(var);
                self.line(format!("_ = {}{name};", if is_opaque { "" } else { "&" }));
            }
        }
    }

    /// Declares the function's variables.
    fn locals(&mut self) {
        let Declarations { module, usage, .. } = *self.declarations;
        let function = self.function;
        let mut locals = Vec::new();
        for &var in &usage.vars[self.func] {
            if self.declarations.is_in_function(var) {
                locals.push((self.declarations.variable(var), module.vars[var].ty));
            }
        }
        for &param in function.blocks.values().skip(1).flat_map(|data| &data.params) {
            locals.push((format!("p{}", param.as_u32()), function[param].ty));
        }
        for value in self.outliving.iter() {
            locals.push((format!("v{}", value.as_u32()), function[value].ty));
        }
        if self.has_label {
            locals.push(("label".into(), Type::U32));
        }
        for (name, ty) in locals {
            let ty = self.declarations.ty(ty);
            self.line(format!("var {name}: {ty};"));
        }
    }

    // ---- Statements

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Run { block, labels, .. } => {
                    self.block(*block);
                    self.set_label(*block, labels);
                }
                Statement::Branch(branch) if branch.arms.len() == 2 => self.if_else(branch),
                Statement::Branch(branch) => self.switch(branch),
                Statement::Loop { body, latch, .. } => self.braces("loop", |this| {
                    // WGSL refuses a loop with no way out.
                    let Behaviour { breaks, returns, .. } = Behaviour::of(body);
                    if !breaks && !returns {
                        this.line("if false { break; }");
                    }
                    this.statements(body);
                    if !latch.is_empty() {
                        this.braces("continuing", |this| this.statements(latch));
                    }
                }),
                Statement::Once(body) => self.braces("switch 0", |this| {
                    this.braces("default", |this| this.statements(body));
                }),
                Statement::Jump(Jump::Break) => self.line("break;"),
                Statement::Jump(Jump::Continue) => self.line("continue;"),
                Statement::Return(block) => {
                    let result = match self.function.blocks[*block].terminator.operand() {
                        Some(value) => format!(" {}", self.operand(value)),
                        None if self.function.result == Type::UNIT => String::new(),
                        None => format!(" {}()", self.declarations.ty(self.function.result)),
                    };
                    self.line(format!("return{result};"));
                }
            }
        }
    }

    fn block(&mut self, block: Block) {
        let data = &self.function.blocks[block];
        for &param in &data.params {
            self.define(param, format!("p{}", param.as_u32()));
        }
        for &value in &data.insts {
            self.inst(value);
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in self.function.blocks[edge.target].params.iter().zip(&edge.args) {
                let constant = self.function.as_const(arg);
                if constant
                    .is_none_or(|it| self.declarations.module.consts[it] != ConstData::Undefined)
                {
                    let arg = self.operand(arg);
                    self.line(format!("p{} = {arg};", param.as_u32()));
                }
            }
        }
    }

    /// Sets the label after a block. It may take any value for a target that needs none.
    fn set_label(&mut self, block: Block, labels: &[(Block, u32)]) {
        self.has_label |= !labels.is_empty();
        match (labels, &self.function.blocks[block].terminator) {
            ([], _) => {}
            ([(_, only)], _) => self.line(format!("label = {only}u;")),
            (&[(target, first), (_, second)], Terminator::Branch(..)) => {
                let takes_first = self.takes(block, &[target]);
                self.line(format!("label = select({second}u, {first}u, {takes_first});"));
            }
            (_, Terminator::Switch(switch)) => {
                let selector = self.operand(switch.selector);
                let targets: Vec<&[Block]> =
                    labels[1..].iter().map(|(target, _)| std::slice::from_ref(target)).collect();
                let values = labels[1..].iter().chain(&labels[..1]);
                self.braces(format!("switch u32({selector})"), |this| {
                    for (case, (_, label)) in cases(switch, &targets).into_iter().zip(values) {
                        this.line(format!("case {case} {{ label = {label}u; }}"));
                    }
                });
            }
            _ => unreachable!("a block with several targets branches or switches"),
        }
    }

    /// An expression for whether a block branches to one of these targets.
    fn takes(&mut self, block: Block, targets: &[Block]) -> String {
        match &self.function.blocks[block].terminator {
            Terminator::Branch(condition, [yes, _]) => {
                let condition = self.operand(*condition);
                if targets.contains(&yes.target) { condition } else { format!("!{condition}") }
            }
            Terminator::Switch(switch) => {
                let (selector, takes) =
                    (self.operand(switch.selector), self.temporary("var", "false".into()));
                let cases = cases(switch, &[targets]);
                self.braces(format!("switch u32({selector})"), |this| {
                    this.line(format!("case {} {{ {takes} = true; }}", cases[0]));
                    this.line(format!("case {} {{}}", cases[1]));
                });
                takes
            }
            _ => unreachable!("only a block with several targets is tested"),
        }
    }

    /// The call that [shares](crate::agreement) a `u32`.
    fn share(&mut self, value: &str) -> String {
        self.signature.shares = true;
        let share = self.declarations.support(&support::SHARE, Type::U32);
        format!("{share}({value}, {})", self.position(Position::LocalIndex))
    }

    fn if_else(&mut self, branch: &Branch) {
        let mut condition = match &branch.tests[0] {
            Test::Takes(block, targets) => self.takes(*block, targets),
            Test::Label(range) if range.len() == 1 => format!("label == {}u", range.start),
            Test::Label(range) => format!("label - {}u < {}u", range.start, range.len()),
        };
        if branch.is_shared {
            condition = format!("{} != 0u", self.share(&format!("u32({condition})")));
        }
        let (mut yes, mut no) = (&branch.arms[0], &branch.arms[1]);
        if yes.is_empty() {
            (condition, yes, no) = (format!("!({condition})"), no, yes);
        }
        self.braces(format!("if {condition}"), |this| this.statements(yes));
        if !no.is_empty() {
            self.braces("else", |this| this.statements(no));
        }
    }

    fn switch(&mut self, branch: &Branch) {
        let (mut targets, mut cases_of_label) = (Vec::new(), Vec::new());
        for test in &branch.tests {
            match test {
                Test::Takes(_, taken) => targets.push(&taken[..]),
                Test::Label(range) => {
                    let values: Vec<String> =
                        range.clone().map(|label| label.to_string()).collect();
                    cases_of_label.push(values.join(", "));
                }
            }
        }
        let (mut selector, cases) = if let Test::Takes(block, _) = branch.tests[0]
            && let Terminator::Switch(switch) = &self.function.blocks[block].terminator
        {
            (format!("u32({})", self.operand(switch.selector)), cases(switch, &targets))
        } else {
            cases_of_label.push("default".into());
            ("label".into(), cases_of_label)
        };
        if branch.is_shared {
            selector = self.share(&selector);
        }
        self.braces(format!("switch {selector}"), |this| {
            for (case, arm) in cases.iter().zip(&branch.arms) {
                this.braces(format!("case {case}"), |this| this.statements(arm));
            }
        });
    }
}

/// The selectors of a `switch` of WGSL that has a case for each of these sets of targets, and a last one for
/// all other targets.
fn cases(switch: &Switch, targets: &[&[Block]]) -> Vec<String> {
    let mut case_of = SecondaryMap::with_default(targets.len());
    for (case, &blocks) in targets.iter().enumerate() {
        for &target in blocks {
            case_of[target] = case;
        }
    }
    let mut selectors = vec![Vec::new(); targets.len() + 1];
    for &(value, edge) in &switch.cases {
        selectors[case_of[switch.edges[edge as usize].target]].push(value.to_string());
    }
    selectors[case_of[switch.edges[0].target]].push("default".into());
    selectors.iter().map(|values| values.join(", ")).collect()
}
