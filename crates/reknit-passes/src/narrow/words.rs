//! Turns the buffers that hold narrow numbers into arrays of `u32`, for [`Narrow::Packed`]. So it does with
//! those that naga or WGSL could not declare otherwise: see [`packed_variables`].
//!
//! A load becomes the load of its word, and a shift. [`super::address`] finds the word, and
//! [`super::partial_stores`] writes the stores. Every access must be of a scalar or a vector by now.
//!
//! ```text
//! v: u8 = load bytes[i]      becomes      v = convert (load bytes[i >> 2]) >> (i & 3) * 8
//! ```

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use reknit_ir::host::Narrow;
use reknit_ir::layout::{Extents, Rules};
use reknit_ir::{
    Args, Atomic, Builder, Class, Inst, Module, Op, Prim, Scalar, Space, Type, TypeData, Types,
    Value, Var, VarData,
};

use super::WideAtomic;
use super::address::{Address, Alignments, WORD};
use super::bitcasts::{from_words, to_words};
use super::partial_stores::PartialStores;
use super::rewrite::{Pass, Rewriter};

/// The variables that become words.
pub(super) fn packed_variables(module: &Module) -> EntitySet<Var> {
    if module.narrow == Narrow::Packed { would_be_packed(module) } else { EntitySet::new() }
}

/// The same, whatever the module is planned to be.
pub(super) fn would_be_packed(module: &Module) -> EntitySet<Var> {
    let mut packed = EntitySet::new();
    let spread_out = spread_out_in_std140(&module.types);
    for (var, data) in &module.vars {
        if Rules::of(data.space).is_some() && module.types.holds_any(data.ty, Class::NARROW) {
            packed.insert(var);
        }
        // WGSL gives a type one layout, which is that of std430.
        if Rules::of(data.space) == Some(Rules::Std140) && spread_out.contains(data.ty) {
            packed.insert(var);
        }
        // A binding can have only one variable, so the views go.
        if let Some(buffer) = data.viewed {
            packed.extend([var, buffer]);
        }
    }
    module.visit_live(|func, inst| {
        if module.is_atomic_on_component(&module.functions[func], inst) {
            packed.extend(inst.op.var().filter(|&var| module.vars[var].space != Space::Shared));
        }
    });
    packed
}

/// The types of which some part lies elsewhere in std140 than in std430.
fn spread_out_in_std140(types: &Types) -> EntitySet<Type> {
    let [std430, std140] = [Rules::Std430, Rules::Std140].map(|rules| Extents::new(types, rules));
    let mut found = EntitySet::new();
    // Each type comes after its members.
    for ty in types.iter() {
        let is_spread_out = match &types[ty] {
            TypeData::Array(element, _) => {
                found.contains(*element) || std430[ty].stride != std140[ty].stride
            }
            TypeData::Struct(_, fields) => {
                fields.iter().any(|&(_, field)| found.contains(field))
                    || std430[ty].offsets != std140[ty].offsets
            }
            _ => false,
        };
        if is_spread_out {
            found.insert(ty);
        }
    }
    found
}

/// Tells whether any variable has become words.
pub(super) fn run(module: &mut Module) -> Result<bool, WideAtomic> {
    let packed = packed_variables(module);
    if packed.is_empty() {
        return Ok(false);
    }
    let extents = [Rules::Std430, Rules::Std140].map(|rules| Extents::new(&module.types, rules));
    let mut sources = SecondaryMap::new();
    for var in packed.iter() {
        let data = &mut module.vars[var];
        let source = Source { ty: data.ty, rules: Rules::of(data.space).unwrap_or(Rules::Std430) };
        data.ty = as_words(&mut module.types, &extents[source.rules as usize], data);
        sources[var] = Some(source);
    }
    // A view is a slice, and can ask for its length, even if its buffer has a fixed size.
    for var in packed.iter() {
        if let Some(buffer) = module.vars[var].viewed {
            module.vars[buffer].ty = module.vars[var].ty;
        }
    }

    let Module { types, consts, functions, vars, .. } = module;
    for function in functions.values_mut() {
        let rewriter = Rewriter::new(Builder::new(types, consts, function));
        let mut pass = Words {
            vars,
            sources: &sources,
            extents: &extents,
            alignments: Alignments::new(rewriter.b.function, rewriter.b.consts),
            stores: PartialStores::default(),
            error: None,
        };
        rewriter.run(&mut pass);
        if let Some(error) = pass.error {
            return Err(error);
        }
    }
    Ok(true)
}

/// The type that a variable has as words.
fn as_words(types: &mut Types, extents: &Extents, data: &VarData) -> Type {
    let words_in = |bytes: u64| bytes.div_ceil(WORD.into()) as u32;
    let count = words_in(extents[data.ty].size);
    match (data.space, Rules::of(data.space)) {
        _ if types.items(data.ty).is_some() => types.intern(TypeData::Slice(Type::U32)),
        // Each word is a field, since the values are loaded by constant paths alone. The block ends with the
        // last of them, and not with the padding after that.
        (Space::Push, _) => {
            let last = types.members(data.ty).zip(&extents[data.ty].offsets).last();
            let count = last.map_or(1, |(field, offset)| words_in(offset + extents[field].size));
            let fields = (0..count).map(|word| (format!("word{word}").into(), Type::U32));
            types.intern(TypeData::Struct(types.name(data.ty).into(), fields.collect()))
        }
        // The elements of an array in a uniform buffer lie 16 bytes apart, so it takes them four at a time.
        (_, Some(Rules::Std140)) if count <= 4 => Type::of(Scalar::U32, count),
        (_, Some(Rules::Std140)) => {
            types.intern(TypeData::Array(Type::of(Scalar::U32, 4), count / 4))
        }
        _ => types.intern(TypeData::Array(Type::U32, count)),
    }
}

/// The path to the word with this index, in a variable whose type is [`as_words`].
pub(super) fn path_to_word(b: &mut Builder, ty: Type, word: Value) -> Args {
    match b.types.member(ty, 0) {
        None => Args::new(),
        Some(Type::U32) => Args::from_elem(word, 1),
        Some(_) => Args::from_slice(&[
            b.binary_with(Prim::Shr, word, 2),
            b.binary_with(Prim::And, word, 3),
        ]),
    }
}

/// What a variable was before it became words.
#[derive(Clone, Copy)]
struct Source {
    ty: Type,
    rules: Rules,
}

struct Words<'a> {
    vars: &'a PrimaryMap<Var, VarData>,
    sources: &'a SecondaryMap<Var, Option<Source>>,
    /// The layouts of the old types, indexed by [`Rules`].
    extents: &'a [Extents; 2],
    alignments: Alignments,
    stores: PartialStores,
    error: Option<WideAtomic>,
}

impl Pass for Words<'_> {
    fn replace(&mut self, rewriter: &mut Rewriter, _: Value, old: &Inst) -> Option<Value> {
        // Other lanes and callees may see memory after any of these, so no store can wait beyond them.
        if old.op.has_effect() && !matches!(old.op, Op::Store(_)) {
            self.end_block(rewriter);
        }
        let var = old.op.var()?;
        let source = self.sources[var]?;
        let var = self.vars[var].viewed.unwrap_or(var);
        let extents = &self.extents[source.rules as usize];
        let (path, operands) = old.path();
        let (path, operands) = (rewriter.all_current(path), rewriter.all_current(operands));
        let b = &mut rewriter.b;
        let at = Address::new(b, &self.alignments, extents, source.ty, &path);
        Some(match old.op {
            Op::Load(_) => self.load(b, var, &at, old.ty),
            Op::Store(_) => self.store(b, var, &at, operands[0]),
            Op::Atomic(atomic, _) => self.atomic(b, var, &at, atomic, old, &operands),
            _ => len(b, var, extents, source.ty),
        })
    }

    fn end_block(&mut self, rewriter: &mut Rewriter) {
        self.stores.flush(&mut rewriter.b, |var| self.vars[var].ty);
    }
}

/// The bytes of a scalar or a vector.
fn size_of(ty: Type) -> u32 {
    ty.width().expect("arrays and structs have been taken apart") / 8
}

/// The same bits, as another type of the same size.
fn bitcast(b: &mut Builder, value: Value, ty: Type) -> Value {
    if b.ty(value) == ty { value } else { b.inst(Op::Bitcast, ty, &[value]) }
}

/// The length of the slice that a variable of type `ty` was, or ended in.
fn len(b: &mut Builder, var: Var, extents: &Extents, ty: Type) -> Value {
    let items = b.types.items(ty).expect("only a slice has a length");
    let words = b.inst(Op::Len(var), Type::U32, &[]);
    let bytes = b.binary_with(Prim::Mul, words, WORD.into());
    let after_header = b.binary_with(Prim::Sub, bytes, extents[ty].size);
    b.binary_with(Prim::Div, after_header, extents[items].stride)
}

impl Words<'_> {
    /// A number is aligned to its size, so one that is smaller than a word lies within one, and any other
    /// begins where a word does.
    fn load(&mut self, b: &mut Builder, var: Var, at: &Address, ty: Type) -> Value {
        let size = size_of(ty);
        self.stores.before_access(b, var, self.vars[var].ty, at, size);
        let mut words = Args::new();
        for offset in (0..size).step_by(WORD as usize) {
            let (index, shift) = at.plus(offset).locate(b);
            let path = path_to_word(b, self.vars[var].ty, index);
            let word = b.inst(Op::Load(var), Type::U32, &path);
            words.push(if b.as_int(shift) == Some(0) {
                word
            } else {
                b.binary(Prim::Shr, word, shift)
            });
        }
        // The optimizer undoes a bit cast by another, as where four bytes go on to `dot4`.
        if size == WORD { bitcast(b, words[0], ty) } else { from_words(b, &words, ty) }
    }

    fn store(&mut self, b: &mut Builder, var: Var, at: &Address, value: Value) -> Value {
        let size = size_of(b.ty(value));
        let words = match size {
            WORD => Args::from_elem(bitcast(b, value, Type::U32), 1),
            _ => to_words(b, value),
        };
        for (offset, word) in (0..size).step_by(WORD as usize).zip(words) {
            self.stores.store(
                b,
                var,
                self.vars[var].ty,
                &at.plus(offset),
                WORD.min(size - offset),
                word,
            );
        }
        b.undefined(Type::UNIT)
    }

    fn atomic(
        &mut self,
        b: &mut Builder,
        var: Var,
        at: &Address,
        atomic: Atomic,
        old: &Inst,
        operands: &[Value],
    ) -> Value {
        let ty = operands.first().map_or(old.ty, |&operand| b.ty(operand));
        if size_of(ty) > WORD {
            self.error = Some(WideAtomic(old.span));
            return b.undefined(old.ty);
        }
        let (index, _) = at.locate(b);
        let path = path_to_word(b, self.vars[var].ty, index);
        let found = if ty == Type::I32 && matches!(atomic, Atomic::Min | Atomic::Max) {
            // The atomics on a `u32` put numbers in another order.
            let prim = if atomic == Atomic::Min { Prim::Min } else { Prim::Max };
            b.atomic_update(var, &path, Type::U32, |b, word| {
                let signed = b.convert(word, Type::I32);
                let chosen = b.binary(prim, signed, operands[0]);
                b.convert(chosen, Type::U32)
            })
        } else {
            let operands: Args =
                operands.iter().map(|&operand| bitcast(b, operand, Type::U32)).collect();
            let result = if old.ty == Type::UNIT { Type::UNIT } else { Type::U32 };
            b.access(Op::Atomic(atomic, var), result, &path, &operands)
        };
        bitcast(b, found, old.ty)
    }
}
