//! Prints a module. Blocks keep their numbers; values are numbered as they are defined.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{BUFFER_KINDS, COMPONENTS};
use crate::{
    Const, ConstData, Edge, Formula, Func, Function, Inst, Module, Op, Scalar, Space, Terminator,
    Type, TypeData, Unroll, Value, Var,
};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut taken = FxHashMap::<String, u32>::default();
        let mut unique = |sigil, name: &str| {
            let name = escaped(sigil, name);
            match *taken.entry(name.clone()).and_modify(|count| *count += 1).or_default() {
                0 => name,
                count => format!("{name}.{count}"),
            }
        };
        let mut types = PrimaryMap::<Type, String>::new();
        for ty in self.types.iter() {
            types.push(match &self.types[ty] {
                TypeData::Array(element, len) => format!("[{}; {len}]", types[*element]),
                TypeData::Slice(element) => format!("[{}]", types[*element]),
                TypeData::Struct(name, _) => unique('%', name),
                _ => self.types.name(ty),
            });
        }
        let vars = self.vars.values().map(|var| unique('$', &var.name)).collect();
        let functions = self.functions.values().map(|body| unique('@', &body.name)).collect();
        let names = Names { module: self, types, vars, functions };
        names.declarations(f)?;
        self.functions.keys().try_for_each(|func| Body::new(&names, func).print(f, func))
    }
}

fn escaped(sigil: char, name: &str) -> String {
    let mut out = String::from(sigil);
    for c in name.chars() {
        if c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() {
            out.push(c);
        } else {
            out += &format!("\\{:02X}", c as u8);
        }
    }
    out
}

fn literal(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::Bool => scalar.show(bits),
        _ if scalar.is_int() || scalar.to_float(bits).is_finite() => {
            scalar.show(bits) + scalar.name()
        }
        _ => format!("{}({bits:#x})", scalar.name()),
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The items between two marks, or nothing if there are none.
fn between(open: &str, items: impl IntoIterator<Item = impl ToString>, close: &str) -> String {
    let items = list(items);
    if items.is_empty() { items } else { format!("{open}{items}{close}") }
}

fn mark(mark: &crate::par::Mark) -> String {
    let levels = between("(", mark.fixed.iter().map(|level| level.name()), ")");
    let reductions = between(" reduce(", mark.reductions.iter().map(|each| each.prim.name()), ")");
    format!(" par{levels} {}{reductions}", escaped('$', &mark.counter))
}

struct Names<'a> {
    module: &'a Module,
    types: PrimaryMap<Type, String>,
    vars: PrimaryMap<Var, String>,
    functions: PrimaryMap<Func, String>,
}

impl Names<'_> {
    fn declarations(&self, f: &mut Formatter) -> fmt::Result {
        let module = self.module;
        for ty in module.types.iter() {
            if let TypeData::Struct(_, fields) = &module.types[ty] {
                let field = |(name, ty): &(Box<str>, Type)| {
                    format!("{}: {}", escaped('.', name), self.types[*ty])
                };
                writeln!(f, "struct {} {{ {} }}", self.types[ty], list(fields.iter().map(field)))?;
            }
        }
        for (spec, (scalar, formula)) in &module.overrides.specs {
            let formula = match formula {
                Formula::Given(given) => format!(
                    "id {} {} {}",
                    given.id,
                    escaped('$', &given.name),
                    literal(*scalar, given.default)
                ),
                Formula::Literal(bits) => literal(*scalar, *bits),
                Formula::Apply(op, args) => format!("{} {}", op.name(), list(args)),
            };
            writeln!(f, "override {spec}: {} = {formula}", scalar.name())?;
        }
        for (var, data) in &module.vars {
            write!(f, "var {}: {} ", self.vars[var], self.types[data.ty])?;
            match data.space {
                Space::Buffer(at) => {
                    let kind = BUFFER_KINDS[at.kind as usize].1;
                    writeln!(f, "buffer({}, {}) {kind}", at.set, at.index)
                }
                Space::Push => writeln!(f, "push"),
                Space::Shared => {
                    writeln!(f, "shared{}", between("(", &module.overrides.lengths[var], ")"))
                }
                Space::Local => writeln!(f, "local"),
                Space::Constant(constant) => writeln!(f, "constant {}", self.constant(constant)),
            }?;
        }
        for kernel in &module.kernels {
            let (name, workgroup) = (&self.functions[kernel.function], list(kernel.workgroup));
            let buffers = between(" buffers(", kernel.buffers.iter().map(|&v| &self.vars[v]), ")");
            let push = between(" push ", kernel.push.map(|var| &self.vars[var]), "");
            let groups = super::GROUPS.into_iter().filter(|row| row.0 == kernel.groups);
            let groups = between(" ", groups.map(|row| row.1), "");
            let sizes = between(" overridden(", kernel.overridden.into_iter().flatten(), ")");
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

struct Body<'a> {
    names: &'a Names<'a>,
    function: &'a Function,
    numbers: SecondaryMap<Value, Option<usize>>,
}

impl<'a> Body<'a> {
    fn new(names: &'a Names<'a>, func: Func) -> Self {
        let function = &names.module.functions[func];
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

    fn typed(&self, value: Value) -> String {
        format!("{}: {}", self.value(value), self.names.types[self.function[value].ty])
    }

    fn print(&self, f: &mut Formatter, func: Func) -> fmt::Result {
        let result = Some(self.function.result).filter(|&ty| ty != Type::UNIT);
        let result = between(" -> ", result.map(|ty| &self.names.types[ty]), "");
        writeln!(f, "\nfn {}{result} {{", self.names.functions[func])?;
        for (block, data) in &self.function.blocks {
            let params = between("(", data.params.iter().map(|&param| self.typed(param)), ")");
            let within = between(" within ", data.within, "");
            let uniform_loop = if data.uniform_loop { " uniform_loop" } else { "" };
            let uniform_branch = if data.uniform_branch { " uniform_branch" } else { "" };
            let unroll = data.unroll.map_or(String::new(), |unroll| match unroll {
                Unroll::Fully => " unroll".into(),
                Unroll::By(count) => format!(" unroll({count})"),
            });
            let par = data.par.as_deref().map(mark).unwrap_or_default();
            writeln!(f, "{block}{params}{within}{uniform_loop}{uniform_branch}{unroll}{par}:")?;
            for &value in &data.insts {
                let result = between("", self.numbers[value].map(|_| self.typed(value)), " = ");
                let inst = &self.function[value];
                let mark = if self.function.unguarded.contains(value) { "unguarded " } else { "" };
                writeln!(f, "    {result}{mark}{}{}", inst.op.name(), self.operands(inst))?;
            }
            writeln!(f, "    {}", self.terminator(&data.terminator))?;
        }
        writeln!(f, "}}")
    }

    fn operands(&self, inst: &Inst) -> String {
        if let Some(var) = inst.op.var() {
            let (path, operands) = inst.path();
            let (path, operands) = (self.values("[", path, "]"), self.values(", ", operands, ""));
            return format!(" {}{path}{operands}", self.names.vars[var]);
        }
        let immediate = match inst.op {
            Op::Precise(prim) => format!(" {}", prim.name()),
            Op::Override(spec) => format!(" {spec}"),
            Op::Print(message) => {
                let data = &self.names.module.messages[message];
                format!(
                    "{} {}",
                    if data.is_failure { " failure" } else { "" },
                    escaped('$', &data.text)
                )
            }
            Op::Extract(member) | Op::Insert(member) => format!(" {member}"),
            Op::Get(slot) | Op::Set(slot) => format!(" {slot}"),
            Op::Swizzle(picks) => {
                let letter = |&pick: &u8| COMPONENTS.chars().nth(pick.into()).unwrap_or('?');
                let letters = picks.iter().take(inst.ty.components() as usize).map(letter);
                [' '].into_iter().chain(letters).collect()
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
                let mut cases = vec![Vec::new(); edges.len()];
                for &(case, edge) in &switch.cases {
                    if let Some(cases) = cases.get_mut(edge as usize) {
                        cases.push(case);
                    }
                }
                for (e, cases) in edges.iter_mut().zip(cases) {
                    *e += &between(" [", cases, "]");
                }
                "switch"
            }
        };
        let operand = terminator.operand().map(|value| self.value(value));
        format!("{name}{}", between(" ", operand.into_iter().chain(edges), ""))
    }
}
