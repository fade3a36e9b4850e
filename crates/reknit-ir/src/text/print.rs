//! Prints a module in the text form. Blocks keep their numbers, but values are numbered afresh in
//! the order of their definitions, so the text does not show the gaps that passes leave.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{BUFFER_KINDS, COMPONENTS, GROUPS};
use crate::par::ParMark;
use crate::{
    BlockData, Const, ConstData, Edge, Formula, Func, Function, Inst, Module, Op, Scalar, Space,
    Terminator, Type, TypeData, Unroll, Value, Var,
};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let printer = ModulePrinter::new(self);
        printer.print_structs(f)?;
        printer.print_overrides(f)?;
        printer.print_variables(f)?;
        printer.print_kernels(f)?;
        for (func, function) in &self.functions {
            FunctionPrinter::new(&printer, function).print(f, &printer.functions[func])?;
        }
        Ok(())
    }
}

/// A name as one token, behind its sigil. One with ASCII punctuation or spaces stands in quotes.
fn escaped(sigil: char, name: &str) -> String {
    if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()) {
        return format!("{sigil}{name}");
    }
    let mut inside = String::new();
    for c in name.chars() {
        if c.is_ascii_control() || matches!(c, '"' | '\\' | '.') {
            inside += &format!("\\{:02X}", c as u8);
        } else {
            inside.push(c);
        }
    }
    format!("{sigil}\"{inside}\"")
}

/// A scalar constant. An infinity or a NaN has no literal, so it is shown by its bits.
fn literal(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::Bool => scalar.show(bits),
        _ if scalar.is_int() || scalar.to_float(bits).is_finite() => {
            scalar.show(bits) + scalar.name()
        }
        _ => format!("{}({bits:#x})", scalar.name()),
    }
}

/// The items with commas between them.
fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The [`list`] of the items between `open` and `close`, or nothing at all if there are none. Given
/// an `Option`, it prints an optional part.
fn between(open: &str, items: impl IntoIterator<Item = impl ToString>, close: &str) -> String {
    let items = list(items);
    if items.is_empty() { items } else { format!("{open}{items}{close}") }
}

fn par_mark(mark: &ParMark) -> String {
    let levels = between("(", mark.fixed.iter().map(|level| level.name()), ")");
    let operations = mark.reductions.iter().map(|reduction| reduction.prim.name());
    let reductions = between(" reduce(", operations, ")");
    format!(" par{levels} {}{reductions}", escaped('$', &mark.counter))
}

/// Prints a module's declarations. It holds the text by which each type, variable and function is
/// named.
struct ModulePrinter<'a> {
    module: &'a Module,
    types: PrimaryMap<Type, String>,
    vars: PrimaryMap<Var, String>,
    functions: PrimaryMap<Func, String>,
}

impl<'a> ModulePrinter<'a> {
    fn new(module: &'a Module) -> Self {
        // Names need not be unique in a module, so the second `$x` becomes `$x.1`.
        let mut uses = FxHashMap::<String, u32>::default();
        let mut unique = |sigil, name: &str| {
            let name = escaped(sigil, name);
            let earlier = uses.entry(name.clone()).or_default();
            let name = if *earlier == 0 { name } else { format!("{name}.{earlier}") };
            *earlier += 1;
            name
        };
        let mut types = PrimaryMap::<Type, String>::new();
        for ty in module.types.iter() {
            types.push(match &module.types[ty] {
                TypeData::Array(element, len) => format!("[{}; {len}]", types[*element]),
                TypeData::Slice(element) => format!("[{}]", types[*element]),
                TypeData::Struct(name, _) => unique('%', name),
                _ => module.types.name(ty),
            });
        }
        let vars = module.vars.values().map(|var| unique('$', &var.name)).collect();
        let functions = module.functions.values().map(|body| unique('@', &body.name)).collect();
        Self { module, types, vars, functions }
    }

    fn print_structs(&self, f: &mut Formatter) -> fmt::Result {
        for ty in self.module.types.iter() {
            if let TypeData::Struct(_, fields) = &self.module.types[ty] {
                let field = |(name, ty): &(Box<str>, Type)| {
                    format!("{}: {}", escaped('.', name), self.types[*ty])
                };
                writeln!(f, "struct {} {{ {} }}", self.types[ty], list(fields.iter().map(field)))?;
            }
        }
        Ok(())
    }

    fn print_overrides(&self, f: &mut Formatter) -> fmt::Result {
        for (spec, (scalar, formula)) in &self.module.overrides.specs {
            let formula = match formula {
                Formula::Given(given) => {
                    let name = escaped('$', &given.name);
                    format!("id {} {name} {}", given.id, literal(*scalar, given.default))
                }
                Formula::Literal(bits) => literal(*scalar, *bits),
                Formula::Apply(op, args) => format!("{} {}", op.name(), list(args)),
            };
            writeln!(f, "override {spec}: {} = {formula}", scalar.name())?;
        }
        Ok(())
    }

    fn print_variables(&self, f: &mut Formatter) -> fmt::Result {
        for (var, data) in &self.module.vars {
            let space = match data.space {
                Space::Buffer(binding) => {
                    let (_, kind) = BUFFER_KINDS[binding.kind as usize];
                    format!("buffer({}, {}) {kind}", binding.set, binding.index)
                }
                Space::Push => "push".into(),
                Space::Shared => "shared".into(),
                Space::Local => "local".into(),
                Space::Constant(constant) => format!("constant {}", self.constant(constant)),
            };
            let viewed = between(" views ", data.viewed.map(|buffer| &self.vars[buffer]), "");
            let races = if data.has_same_value_races { " same_value_races" } else { "" };
            let lengths = between("(", &self.module.overrides.lengths[var], ")");
            writeln!(
                f,
                "var {}: {} {space}{viewed}{races}{lengths}",
                self.vars[var], self.types[data.ty]
            )?;
        }
        Ok(())
    }

    fn print_kernels(&self, f: &mut Formatter) -> fmt::Result {
        for kernel in &self.module.kernels {
            let name = &self.functions[kernel.function];
            let workgroup = list(kernel.workgroup);
            let sizes = between(" overridden(", kernel.overridden.into_iter().flatten(), ")");
            let buffers = between(" buffers(", kernel.buffers.iter().map(|&v| &self.vars[v]), ")");
            let push = between(" push ", kernel.push.map(|var| &self.vars[var]), "");
            let row = GROUPS.into_iter().find(|&(groups, _)| groups == kernel.groups);
            let groups = between(" ", row.map(|(_, word)| word), "");
            writeln!(f, "kernel {name} workgroup({workgroup}){sizes}{buffers}{push}{groups}")?;
        }
        Ok(())
    }

    fn constant(&self, constant: Const) -> String {
        let ty = self.module.consts.ty(constant);
        let name = &self.types[ty];
        match &self.module.consts[constant] {
            ConstData::Zero => format!("zero {name}"),
            ConstData::Undefined => format!("undef {name}"),
            ConstData::Members(members) => {
                format!("{name}{{{}}}", list(members.iter().map(|&member| self.constant(member))))
            }
            &ConstData::Bits(bits) => literal(ty.scalar().unwrap_or(Scalar::U64), bits),
        }
    }
}

/// Prints one function.
struct FunctionPrinter<'a> {
    names: &'a ModulePrinter<'a>,
    function: &'a Function,
    /// The number in the text of each parameter, and of each instruction that gives a value.
    numbers: SecondaryMap<Value, Option<usize>>,
}

impl<'a> FunctionPrinter<'a> {
    fn new(names: &'a ModulePrinter<'a>, function: &'a Function) -> Self {
        let defined = function.blocks.values().flat_map(|block| {
            let results = block.insts.iter().filter(|&&value| function[value].ty != Type::UNIT);
            block.params.iter().chain(results)
        });
        let mut numbers = SecondaryMap::new();
        for (number, &value) in defined.enumerate() {
            numbers[value] = Some(number);
        }
        Self { names, function, numbers }
    }

    fn value(&self, value: Value) -> String {
        match (self.function.as_const(value), self.numbers[value]) {
            (Some(constant), _) => self.names.constant(constant),
            (None, Some(number)) => format!("v{number}"),
            (None, None) => format!("<{value} is in no block>"),
        }
    }

    fn values(&self, open: &str, values: &[Value], close: &str) -> String {
        between(open, values.iter().map(|&value| self.value(value)), close)
    }

    /// A value where it is defined: `v1: u32`.
    fn typed(&self, value: Value) -> String {
        format!("{}: {}", self.value(value), self.names.types[self.function[value].ty])
    }

    fn print(&self, f: &mut Formatter, name: &str) -> fmt::Result {
        write!(f, "\nfn {name}")?;
        if self.function.result != Type::UNIT {
            write!(f, " -> {}", self.names.types[self.function.result])?;
        }
        writeln!(f, " {{")?;
        for (block, data) in &self.function.blocks {
            writeln!(f, "{block}{}:", self.block_head(data))?;
            for &value in &data.insts {
                writeln!(f, "    {}", self.instruction(value))?;
            }
            writeln!(f, "    {}", self.terminator(&data.terminator))?;
        }
        writeln!(f, "}}")
    }

    /// What stands between a block's name and its colon: its parameters and its marks.
    fn block_head(&self, data: &BlockData) -> String {
        let params = between("(", data.params.iter().map(|&param| self.typed(param)), ")");
        let within = between(" within ", data.within, "");
        let uniform_loop = if data.uniform_loop { " uniform_loop" } else { "" };
        let uniform_branch = if data.uniform_branch { " uniform_branch" } else { "" };
        let unroll = match data.unroll {
            None => String::new(),
            Some(Unroll::Fully) => " unroll".into(),
            Some(Unroll::IfShort) => " unroll_if_short".into(),
            Some(Unroll::By(count)) => format!(" unroll({count})"),
        };
        let par = data.par.as_deref().map(par_mark).unwrap_or_default();
        format!("{params}{within}{uniform_loop}{uniform_branch}{unroll}{par}")
    }

    fn instruction(&self, value: Value) -> String {
        let inst = &self.function[value];
        let result = match self.numbers[value] {
            Some(_) => self.typed(value) + " = ",
            None => String::new(),
        };
        let unguarded = if self.function.unguarded.contains(value) { "unguarded " } else { "" };
        format!("{result}{unguarded}{}{}", inst.op.name(), self.operands(inst))
    }

    /// What follows the name of an operation: its immediate, if it has one, and then its arguments.
    fn operands(&self, inst: &Inst) -> String {
        if let Op::Sample { texture, sampler } = inst.op {
            let [texture, sampler] = [texture, sampler].map(|var| &self.names.vars[var]);
            return format!(" {texture} {sampler}{}", self.values(", ", &inst.args, ""));
        }
        if let Some(var) = inst.op.var() {
            let (path, operands) = inst.path();
            let path = self.values("[", path, "]");
            let operands = self.values(", ", operands, "");
            return format!(" {}{path}{operands}", self.names.vars[var]);
        }
        let immediate = match inst.op {
            Op::Precise(prim) => format!(" {}", prim.name()),
            Op::Override(spec) => format!(" {spec}"),
            Op::Print(message) => {
                let data = &self.names.module.messages[message];
                let failure = if data.is_failure { " failure" } else { "" };
                format!("{failure} {}", escaped('$', &data.text))
            }
            Op::Extract(member) | Op::Insert(member) => format!(" {member}"),
            Op::Get(slot) | Op::Set(slot) => format!(" {slot}"),
            Op::Swizzle(picks) => {
                let letter = |&pick: &u8| COMPONENTS.chars().nth(pick.into()).unwrap_or('?');
                let letters = picks.iter().take(inst.ty.components() as usize).map(letter);
                format!(" {}", letters.collect::<String>())
            }
            Op::Call { callee, convergent } => {
                let convergent = if convergent { " convergent" } else { "" };
                format!("{convergent} {}", self.names.functions[callee])
            }
            _ => return self.values(" ", &inst.args, ""),
        };
        immediate + &self.values(", ", &inst.args, "")
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        let edge = |edge: &Edge| format!("{}{}", edge.target, self.values("(", &edge.args, ")"));
        let mut edges: Vec<String> = terminator.edges().iter().map(edge).collect();
        let name = match terminator {
            Terminator::Jump(_) => "jump",
            Terminator::Branch(..) => "branch",
            Terminator::Return(_) => "return",
            Terminator::Unreachable => "unreachable",
            Terminator::Switch(switch) => {
                // Each edge is followed by the cases that take it.
                let mut cases = vec![Vec::new(); edges.len()];
                for &(case, edge) in &switch.cases {
                    if let Some(cases) = cases.get_mut(edge as usize) {
                        cases.push(case);
                    }
                }
                for (edge, cases) in edges.iter_mut().zip(cases) {
                    *edge += &between(" [", cases, "]");
                }
                "switch"
            }
        };
        let operand = terminator.operand().map(|value| self.value(value));
        format!("{name}{}", between(" ", operand.into_iter().chain(edges), ""))
    }
}
