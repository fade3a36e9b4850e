//! Reads the functions of the text form.
//!
//! A value may be used on a line before its definition. So its first mention adds a placeholder to
//! the function, which the definition fills in.

use rustc_hash::FxHashMap;

use super::COMPONENTS;
use super::parse::Parser;
use super::tokens::{Parsed, numbered};
use crate::par::{Level, ParMark, Reduction};
use crate::{
    Args, Atomic, Block, BlockData, Edge, Function, ImageOp, Inst, MessageData, Op, Prim, Slot,
    Span, Switch, Terminator, Type, Unroll, Value,
};

/// A function as far as it has been read.
struct Draft {
    function: Function,
    /// The values that the text has mentioned, by their numbers there.
    mentioned: FxHashMap<u32, Mentioned>,
}

/// A value that the text names, such as `v1`.
struct Mentioned {
    value: Value,
    /// Whether its definition has been read.
    is_defined: bool,
}

impl Draft {
    /// The value with this number in the text.
    fn mention(&mut self, number: u32) -> &mut Mentioned {
        self.mentioned.entry(number).or_insert_with(|| Mentioned {
            value: self.function.values.push(placeholder()),
            is_defined: false,
        })
    }

    /// The name of some block or value that is mentioned and never defined.
    fn first_undefined(&self) -> Option<String> {
        let blocks = &self.function.blocks;
        let mut targets = blocks.values().flat_map(|block| {
            block.terminator.edges().iter().map(|edge| edge.target).chain(block.within)
        });
        if let Some(block) = targets.find(|&block| !blocks.is_valid(block)) {
            return Some(block.to_string());
        }
        // The least number, so that the error does not depend on the order of the map.
        let undefined = self.mentioned.iter().filter(|(_, mentioned)| !mentioned.is_defined);
        undefined.map(|(number, _)| number).min().map(|number| format!("v{number}"))
    }
}

/// What a value is until its definition has been read.
fn placeholder() -> Inst {
    Inst { op: Op::Param, ty: Type::UNIT, args: Args::new(), span: Span::default() }
}

/// The operation with this name, if nothing but its arguments follows the name.
fn op_without_immediate(name: &str) -> Option<Op> {
    let others = [
        Op::Convert,
        Op::FromBits,
        Op::Bitcast,
        Op::Uniform,
        Op::Construct,
        Op::ExtractAt,
        Op::InsertAt,
    ];
    let named = Prim::named(name).map(Op::Prim).or(crate::TileOp::named(name).map(Op::Tile));
    named.or(others.into_iter().find(|op| op.name() == name))
}

/// The components that letters such as `zyx` pick.
fn swizzle_picks(letters: &str) -> Option<[u8; 4]> {
    let mut picks = [0; 4];
    for (index, letter) in letters.chars().enumerate() {
        *picks.get_mut(index)? = COMPONENTS.find(letter)? as u8;
    }
    Some(picks)
}

impl Parser<'_> {
    /// What follows `fn`: `@name -> u32 {`, the blocks, and `}`.
    pub(super) fn function(&mut self) -> Parsed {
        let name = self.cursor.name('@')?;
        let result = if self.cursor.eat("->") { self.ty()? } else { Type::UNIT };
        let mut draft =
            Draft { function: Function::new(&name, result), mentioned: FxHashMap::default() };
        // A new function has an entry block, but here that comes from the text like any other.
        draft.function.blocks.clear();
        self.cursor.expect("{")?;
        self.cursor.expect("\n")?;
        loop {
            let block = self.block(&mut draft)?;
            draft.function.blocks.push(block);
            if self.cursor.eat("}") {
                break;
            }
        }
        if let Some(name) = draft.first_undefined() {
            return Err(self.cursor.error(format!("{name} is never defined")));
        }
        self.module.functions.push(draft.function);
        Ok(())
    }

    fn block_name(&mut self) -> Parsed<Block> {
        self.cursor.take("a block", |token| numbered("b", token).map(Block::from_u32))
    }

    /// The next block: a line such as `b1(v0: u32) within b0:`, its instructions and its
    /// terminator.
    fn block(&mut self, draft: &mut Draft) -> Parsed<BlockData> {
        self.cursor.expect(&draft.function.blocks.next_key().to_string())?;
        let params = self.list(["(", ")"], |parser| parser.definition(draft))?;
        let mut block = BlockData { params: params.into(), ..BlockData::default() };
        if self.cursor.eat("within") {
            block.within = Some(self.block_name()?);
        }
        block.uniform_loop = self.cursor.eat("uniform_loop");
        block.uniform_branch = self.cursor.eat("uniform_branch");
        if self.cursor.eat("unroll_if_short") {
            block.unroll = Some(Unroll::IfShort);
        } else if self.cursor.eat("unroll") {
            let count = self.list(["(", ")"], |parser| parser.cursor.number())?;
            block.unroll = Some(count.first().map_or(Unroll::Fully, |&count| Unroll::By(count)));
        }
        if self.cursor.eat("par") {
            block.par = Some(Box::new(self.par_mark()?));
        }
        self.cursor.expect(":")?;
        block.terminator = loop {
            self.cursor.expect("\n")?;
            match self.terminator(draft)? {
                Some(terminator) => break terminator,
                None => block.insts.push(self.instruction(draft)?),
            }
        };
        self.cursor.expect("\n")?;
        Ok(block)
    }

    /// What follows `par`: `(gang, worker) $i reduce(add, max)`.
    fn par_mark(&mut self) -> Parsed<ParMark> {
        let levels = self.list(["(", ")"], |parser| parser.cursor.take("a level", Level::named))?;
        let counter = self.cursor.name('$')?;
        let has_reductions = self.cursor.eat("reduce");
        let reductions =
            if has_reductions { self.list(["(", ")"], Self::reduction)? } else { Vec::new() };
        Ok(ParMark {
            counter,
            fixed: levels.into_iter().collect(),
            reductions,
            span: Span::default(),
        })
    }

    fn reduction(&mut self) -> Parsed<Reduction> {
        let reducing = |name| Prim::named(name).filter(|&prim| Reduction::spelling(prim).is_some());
        Ok(Reduction { prim: self.cursor.take("a reduction", reducing)?, span: Span::default() })
    }

    /// `v1: u32`. The value is a parameter, unless the caller then gives it another operation.
    fn definition(&mut self, draft: &mut Draft) -> Parsed<Value> {
        let number = self.cursor.take("a value", |token| numbered("v", token))?;
        let mentioned = draft.mention(number);
        if mentioned.is_defined {
            return Err(self.cursor.error(format!("v{number} is defined twice")));
        }
        mentioned.is_defined = true;
        let value = mentioned.value;
        self.cursor.expect(":")?;
        draft.function.values[value].ty = self.ty()?;
        Ok(value)
    }

    /// A use of a value: `v1`, or a constant.
    fn value(&mut self, draft: &mut Draft) -> Parsed<Value> {
        if let Some(number) = self.cursor.maybe(|token| numbered("v", token)) {
            return Ok(draft.mention(number).value);
        }
        let constant = self.constant(None)?;
        Ok(draft.function.constant(&self.module.consts, constant))
    }

    /// `v2: u32 = add v1, 1u32`, or for one that gives no value, `store $out[v1], v2`.
    fn instruction(&mut self, draft: &mut Draft) -> Parsed<Value> {
        let value = if numbered("v", self.cursor.peek()).is_some() {
            let value = self.definition(draft)?;
            self.cursor.expect("=")?;
            value
        } else {
            draft.function.values.push(placeholder())
        };
        if self.cursor.eat("unguarded") {
            draft.function.unguarded.insert(value);
        }

        // First come the arguments that follow no comma: the first of a plain operation, or the
        // path of an access to memory.
        let (op, mut args) = match self.cursor.maybe(op_without_immediate) {
            Some(op) if self.cursor.peek() == "\n" => (op, Vec::new()),
            Some(op) => (op, vec![self.value(draft)?]),
            None => match self.op_with_immediate()? {
                op if op.var().is_some() => {
                    (op, self.list(["[", "]"], |parser| parser.value(draft))?)
                }
                op => (op, Vec::new()),
            },
        };
        while self.cursor.eat(",") {
            args.push(self.value(draft)?);
        }
        let inst = &mut draft.function.values[value];
        inst.op = op;
        inst.args = args.into();
        Ok(value)
    }

    /// An operation with what it holds besides its arguments, such as `extract 2` or `call @f`.
    fn op_with_immediate(&mut self) -> Parsed<Op> {
        let slot = |token| numbered("slot", token).map(Slot::from_u32);
        let name = self.cursor.take("an instruction", |name| {
            name.starts_with(|c: char| c.is_ascii_lowercase()).then_some(name)
        })?;
        Ok(match name {
            "extract" => Op::Extract(self.cursor.number()?),
            "insert" => Op::Insert(self.cursor.number()?),
            "swizzle" => Op::Swizzle(self.cursor.take("components", swizzle_picks)?),
            "load" => Op::Load(self.var()?),
            "store" => Op::Store(self.var()?),
            "len" => Op::Len(self.var()?),
            "sample" => Op::Sample { texture: self.var()?, sampler: self.var()? },
            _ if let Some(operation) = ImageOp::named(name) => Op::Image(operation, self.var()?),
            _ if let Some(access) = crate::TileAccess::named(name) => {
                Op::TileAccess(access, self.var()?)
            }
            "precise" => Op::Precise(self.cursor.take("an operation", Prim::named)?),
            "override" => Op::Override(self.spec()?),
            "print" => {
                let is_failure = self.cursor.eat("failure");
                let text = self.cursor.name('$')?;
                Op::Print(self.module.messages.push(MessageData { text, is_failure }))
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

    /// `b1`, or with arguments, `b1(v0, 1u32)`.
    fn edge(&mut self, draft: &mut Draft) -> Parsed<Edge> {
        let target = self.block_name()?;
        let args = self.list(["(", ")"], |parser| parser.value(draft))?;
        Ok(Edge { target, args: args.into() })
    }

    /// The terminator on this line; `None` if the line holds something else.
    fn terminator(&mut self, draft: &mut Draft) -> Parsed<Option<Terminator>> {
        let terminator = if self.cursor.eat("jump") {
            Terminator::Jump(self.edge(draft)?)
        } else if self.cursor.eat("branch") {
            let condition = self.value(draft)?;
            self.cursor.expect(",")?;
            let yes = self.edge(draft)?;
            self.cursor.expect(",")?;
            let no = self.edge(draft)?;
            Terminator::Branch(condition, [yes, no])
        } else if self.cursor.eat("switch") {
            Terminator::Switch(Box::new(self.switch(draft)?))
        } else if self.cursor.eat("return") {
            let has_value = self.cursor.peek() != "\n";
            Terminator::Return(if has_value { Some(self.value(draft)?) } else { None })
        } else if self.cursor.eat("unreachable") {
            Terminator::Unreachable
        } else {
            return Ok(None);
        };
        Ok(Some(terminator))
    }

    /// What follows `switch`: `v0, b1, b2 [1, 2], b3 [7]`.
    fn switch(&mut self, draft: &mut Draft) -> Parsed<Switch> {
        let selector = self.value(draft)?;
        let mut cases = Vec::new();
        let mut edges = Vec::new();
        while self.cursor.eat(",") {
            let index = edges.len() as u32;
            edges.push(self.edge(draft)?);
            for case in self.list(["[", "]"], |parser| parser.cursor.number())? {
                cases.push((case, index));
            }
        }
        Ok(Switch { selector, cases, edges })
    }
}
