//! Reads the functions of the text form. A value may be used on a line before its definition.

use rustc_hash::FxHashMap;

use super::COMPONENTS;
use super::parse::Parser;
use super::tokens::{Parsed, numbered};
use crate::par::{Level, Mark, Reduction};
use crate::{
    Args, Atomic, Block, BlockData, Edge, Function, Inst, Op, Prim, Slot, Span, Switch, Terminator,
    Type, Unroll, Value,
};

/// A function as far as it has been read.
struct Body {
    function: Function,
    /// The value with each number, and whether its definition has been read.
    values: FxHashMap<u32, (Value, bool)>,
}

impl Body {
    fn named(&mut self, number: u32) -> &mut (Value, bool) {
        let unknown =
            || (self.function.values.push(inst(Op::Param, Type::UNIT, Vec::new())), false);
        self.values.entry(number).or_insert_with(unknown)
    }
}

fn inst(op: Op, ty: Type, args: Vec<Value>) -> Inst {
    Inst { op, ty, args: args.into(), span: Span::default() }
}

impl Parser<'_> {
    pub(super) fn function(&mut self) -> Parsed {
        let (_, name) = self.cursor.name('@')?;
        let result = if self.cursor.eat("->") { self.ty()? } else { Type::UNIT };
        let mut body =
            Body { function: Function::new(&name, result), values: FxHashMap::default() };
        body.function.blocks.clear();
        self.cursor.expect("{")?;
        self.cursor.expect("\n")?;
        while body.function.blocks.is_empty() || !self.cursor.eat("}") {
            let block = self.block(&mut body)?;
            body.function.blocks.push(block);
        }
        let blocks = &body.function.blocks;
        let mut named = blocks.values().flat_map(|block| {
            block.terminator.edges().iter().map(|edge| edge.target).chain(block.within)
        });
        if let Some(block) = named.find(|&block| !blocks.is_valid(block)) {
            return Err(self.cursor.error(format!("{block} is never defined")));
        }
        if let Some((number, _)) = body.values.iter().filter(|(_, (_, known))| !known).min() {
            return Err(self.cursor.error(format!("v{number} is never defined")));
        }
        self.module.functions.push(body.function);
        Ok(())
    }

    fn block_name(&mut self) -> Parsed<Block> {
        self.cursor.take("a block", |token| numbered("b", token).map(Block::from_u32))
    }

    fn block(&mut self, body: &mut Body) -> Parsed<BlockData> {
        self.cursor.expect(&body.function.blocks.next_key().to_string())?;
        let params = self.list(["(", ")"], |parser| parser.definition(body))?;
        let mut block = BlockData { params: params.into(), ..BlockData::default() };
        if self.cursor.eat("within") {
            block.within = Some(self.block_name()?);
        }
        block.uniform_loop = self.cursor.eat("uniform_loop");
        block.uniform_branch = self.cursor.eat("uniform_branch");
        if self.cursor.eat("unroll") {
            let count = self.list(["(", ")"], |parser| parser.cursor.number())?;
            block.unroll = Some(count.first().map_or(Unroll::Fully, |&count| Unroll::By(count)));
        }
        if self.cursor.eat("par") {
            block.par = Some(Box::new(self.mark()?));
        }
        self.cursor.expect(":")?;
        block.terminator = loop {
            self.cursor.expect("\n")?;
            match self.terminator(body)? {
                Some(terminator) => break terminator,
                None => block.insts.push(self.instruction(body)?),
            }
        };
        self.cursor.expect("\n")?;
        Ok(block)
    }

    fn mark(&mut self) -> Parsed<Mark> {
        let levels = self.list(["(", ")"], |parser| parser.cursor.take("a level", Level::named))?;
        let ((_, counter), span) = (self.cursor.name('$')?, Span::default());
        let prim = |name| Prim::named(name).filter(|&prim| Reduction::spelling(prim).is_some());
        let reduction =
            |p: &mut Self| Ok(Reduction { prim: p.cursor.take("a reduction", prim)?, span });
        let reductions =
            if self.cursor.eat("reduce") { self.list(["(", ")"], reduction)? } else { Vec::new() };
        Ok(Mark { counter, fixed: levels.into_iter().collect(), reductions, span })
    }

    /// `v1: u32`, which makes a parameter until an instruction is put in its place.
    fn definition(&mut self, body: &mut Body) -> Parsed<Value> {
        let number = self.cursor.take("a value", |token| numbered("v", token))?;
        let (value, known) = body.named(number);
        if std::mem::replace(known, true) {
            return Err(self.cursor.error(format!("v{number} is defined twice")));
        }
        let value = *value;
        self.cursor.expect(":")?;
        body.function.values[value].ty = self.ty()?;
        Ok(value)
    }

    fn value(&mut self, body: &mut Body) -> Parsed<Value> {
        if let Some(number) = self.cursor.maybe(|token| numbered("v", token)) {
            return Ok(body.named(number).0);
        }
        let constant = self.constant(None)?;
        Ok(body.function.constant(&self.module.consts, constant))
    }

    fn instruction(&mut self, body: &mut Body) -> Parsed<Value> {
        let value = match numbered("v", self.cursor.peek()) {
            Some(_) => self.definition(body).and_then(|v| self.cursor.expect("=").map(|()| v))?,
            None => body.function.values.push(inst(Op::Param, Type::UNIT, Vec::new())),
        };
        if self.cursor.eat("unguarded") {
            body.function.unguarded.insert(value);
        }
        let plain = |name: &str| {
            let others = [Op::Convert, Op::FromBits, Op::Construct, Op::ExtractAt, Op::InsertAt];
            Prim::named(name).map(Op::Prim).or(others.into_iter().find(|op| op.name() == name))
        };
        let (op, mut args) = match self.cursor.maybe(plain) {
            Some(op) if self.cursor.peek() == "\n" => (op, Vec::new()),
            Some(op) => (op, vec![self.value(body)?]),
            None => match self.op_with_immediate()? {
                op if op.var().is_some() => (op, self.list(["[", "]"], |p| p.value(body))?),
                op => (op, Vec::new()),
            },
        };
        while self.cursor.eat(",") {
            args.push(self.value(body)?);
        }
        body.function.values[value] = inst(op, body.function[value].ty, args);
        Ok(value)
    }

    fn op_with_immediate(&mut self) -> Parsed<Op> {
        let slot = |token| numbered("slot", token).map(Slot::from_u32);
        let picks = |letters: &str| {
            let mut picks = [0; 4];
            for (index, letter) in letters.chars().enumerate() {
                *picks.get_mut(index)? = COMPONENTS.find(letter)? as u8;
            }
            Some(picks)
        };
        let name = self.cursor.take("an instruction", |name| {
            name.starts_with(|c: char| c.is_ascii_lowercase()).then_some(name)
        })?;
        Ok(match name {
            "extract" => Op::Extract(self.cursor.number()?),
            "insert" => Op::Insert(self.cursor.number()?),
            "swizzle" => Op::Swizzle(self.cursor.take("components", picks)?),
            "load" => Op::Load(self.var()?),
            "store" => Op::Store(self.var()?),
            "len" => Op::Len(self.var()?),
            "precise" => Op::Precise(self.cursor.take("an operation", Prim::named)?),
            "override" => Op::Override(self.spec()?),
            "print" => {
                let (is_failure, (_, text)) = (self.cursor.eat("failure"), self.cursor.name('$')?);
                Op::Print(self.module.messages.push(crate::MessageData { text, is_failure }))
            }
            "call" => Op::Call { convergent: self.cursor.eat("convergent"), callee: self.func()? },
            "get" => Op::Get(self.cursor.take("a slot", slot)?),
            "set" => Op::Set(self.cursor.take("a slot", slot)?),
            _ => match Atomic::named(name) {
                Some(atomic) => Op::Atomic(atomic, self.var()?),
                None => return Err(self.cursor.error(format!("`{name:.40}` is no instruction"))),
            },
        })
    }

    fn edge(&mut self, body: &mut Body) -> Parsed<Edge> {
        let target = self.block_name()?;
        Ok(Edge { target, args: Args::from(self.list(["(", ")"], |parser| parser.value(body))?) })
    }

    fn terminator(&mut self, body: &mut Body) -> Parsed<Option<Terminator>> {
        let known = |word| ["jump", "branch", "switch", "return", "unreachable"].contains(&word);
        let Some(word) = self.cursor.maybe(|word| known(word).then_some(word)) else {
            return Ok(None);
        };
        Ok(Some(match word {
            "jump" => Terminator::Jump(self.edge(body)?),
            "branch" => {
                let condition = self.value(body)?;
                let mut edge = || self.cursor.expect(",").and_then(|()| self.edge(body));
                Terminator::Branch(condition, [edge()?, edge()?])
            }
            "switch" => {
                let (selector, mut cases, mut edges) = (self.value(body)?, Vec::new(), Vec::new());
                while self.cursor.eat(",") {
                    let index = edges.len() as u32;
                    edges.push(self.edge(body)?);
                    cases.extend(self.list(["[", "]"], |p| Ok((p.cursor.number()?, index)))?);
                }
                Terminator::Switch(Box::new(Switch { selector, cases, edges }))
            }
            "return" if self.cursor.peek() == "\n" => Terminator::Return(None),
            "return" => Terminator::Return(Some(self.value(body)?)),
            _ => Terminator::Unreachable,
        }))
    }
}
