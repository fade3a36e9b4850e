//! Gives each narrow value 32 bits: a `u8` or a `u16` becomes the `u32` of the same number, and an `i8` or
//! an `i16` that `i32`. An `f16` becomes an `f32` if the module does not compute with it.
//!
//! Registers have 32 bits on every GPU, so little is lost, and the module needs no feature for arithmetic.
//! Buffers keep their types, and so does shared memory unless the module is packed. Each load from those is
//! followed by a conversion, and each store comes after one. [`super::integers`] and [`super::halves`] have
//! the arithmetic.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::host::Narrow;
use reknit_ir::{
    Args, Builder, Class, Const, ConstData, Consts, Inst, Module, Op, Prim, Scalar, ScalarKind,
    Space, Type, TypeData, Types, Value, Var, eval,
};
use rustc_hash::FxHashMap;

use super::rewrite::{Pass, Rewriter};
use super::{halves, integers};

pub(super) fn run(module: &mut Module) {
    let mut pass = Widen::new(module);
    let Module { types, consts, functions, vars, .. } = module;
    for (var, data) in vars {
        let keeps_type = match data.space {
            Space::Buffer(_) | Space::Push => true,
            Space::Shared => !pass.is_packed,
            Space::Local | Space::Constant(_) => false,
        };
        if keeps_type {
            pass.narrow_vars.insert(var);
            continue;
        }
        data.ty = pass.wide(data.ty);
        if let Space::Constant(table) = &mut data.space {
            *table = pass.constant(consts, *table);
        }
    }
    for function in functions.values_mut() {
        function.result = pass.wide(function.result);
        let mut rewriter = Rewriter::new(Builder::new(types, consts, function));
        pass.constants_and_params(&mut rewriter);
        rewriter.run(&mut pass);
    }
}

struct Widen {
    /// The scalars that are widened.
    class: Class,
    is_packed: bool,
    /// What each type that holds one of those becomes.
    types: SecondaryMap<Type, Option<Type>>,
    constants: FxHashMap<Const, Const>,
    /// The variables that keep their types.
    narrow_vars: EntitySet<Var>,
    /// The narrow value that each load of this block gave. One that is stored again needs no conversion, and
    /// so keeps every bit. It must not be used in another block, where it might need a phi.
    loaded: FxHashMap<Value, Value>,
}

/// The 32-bit scalar of the same kind.
fn wide_scalar(scalar: Scalar) -> Scalar {
    match scalar.kind() {
        ScalarKind::Unsigned => Scalar::U32,
        ScalarKind::Signed => Scalar::I32,
        ScalarKind::Float => Scalar::F32,
        ScalarKind::Bool => scalar,
    }
}

impl Widen {
    fn new(module: &mut Module) -> Self {
        let mut pass = Self {
            class: module.widened(),
            is_packed: module.narrow == Narrow::Packed,
            types: SecondaryMap::new(),
            constants: FxHashMap::default(),
            narrow_vars: EntitySet::new(),
            loaded: FxHashMap::default(),
        };
        // Each type comes after its members.
        for ty in module.types.iter() {
            if module.types.holds_any(ty, pass.class) {
                pass.types[ty] = Some(pass.widen_type(&mut module.types, ty));
            }
        }
        pass
    }

    fn widen_type(&self, types: &mut Types, ty: Type) -> Type {
        let data = match types[ty].clone() {
            TypeData::Scalar(scalar) | TypeData::Vector(scalar, _) => {
                return ty.with(wide_scalar(scalar));
            }
            TypeData::Array(element, len) => TypeData::Array(self.wide(element), len),
            TypeData::Slice(element) => TypeData::Slice(self.wide(element)),
            TypeData::Struct(name, mut fields) => {
                for (_, field) in &mut fields {
                    *field = self.wide(*field);
                }
                TypeData::Struct(name, fields)
            }
            other => other,
        };
        types.intern(data)
    }

    fn wide(&self, ty: Type) -> Type {
        self.types[ty].unwrap_or(ty)
    }

    /// The scalar of a scalar or a vector that is widened.
    fn narrow_scalar(&self, ty: Type) -> Option<Scalar> {
        ty.scalar().filter(|&scalar| self.class.contains(scalar))
    }

    fn constant(&mut self, consts: &mut Consts, constant: Const) -> Const {
        let narrow = consts.ty(constant);
        let Some(ty) = self.types[narrow] else { return constant };
        if let Some(&known) = self.constants.get(&constant) {
            return known;
        }
        let wide = match consts[constant].clone() {
            ConstData::Bits(bits) => {
                let scalar = narrow.scalar().expect("only a scalar has bits");
                consts.splat(ty, eval::convert(scalar, wide_scalar(scalar), bits))
            }
            ConstData::Members(members) => {
                let members: Vec<Const> =
                    members.iter().map(|&member| self.constant(consts, member)).collect();
                consts.composite(ty, &members)
            }
            ConstData::Zero => consts.zero(ty),
            ConstData::Undefined => consts.undefined(ty),
        };
        self.constants.insert(constant, wide);
        wide
    }

    /// Replaces the values that no instruction defines.
    fn constants_and_params(&mut self, rewriter: &mut Rewriter) {
        let mut constants: Vec<(Value, Const)> = rewriter.b.function.constants().collect();
        constants.sort_unstable();
        for (value, constant) in constants {
            let wide = self.constant(rewriter.b.consts, constant);
            let wide = rewriter.b.constant(wide);
            rewriter.set_replacement(value, wide);
        }
        for block in rewriter.b.function.blocks.keys() {
            for param in std::mem::take(&mut rewriter.b.function.blocks[block].params) {
                let Inst { ty, span, .. } = rewriter.b.function[param];
                let wide = rewriter.b.function.add_param(block, self.wide(ty), span);
                rewriter.set_replacement(param, wide);
            }
        }
    }

    /// The narrow form of a value that is about to be stored.
    fn for_store(&self, rewriter: &mut Rewriter, value: Value) -> Value {
        if let Some(&loaded) = self.loaded.get(&value) {
            return loaded;
        }
        let inst = &rewriter.b.function[value];
        let ty = inst.ty;
        // The device's own conversion rounds an `f32` and cuts an integer, so those need not be done before.
        let source = match (inst.op, &inst.args[..]) {
            (Op::Convert, &[source]) if rewriter.b.ty(source) == self.wide(ty) => source,
            _ => value,
        };
        let args = Args::from_elem(rewriter.current(source), 1);
        // The builder would fold the conversion of a constant, and no constant may be narrow.
        let b = &mut rewriter.b;
        let narrow = b.function.values.push(Inst { op: Op::Convert, ty, args, span: b.span });
        b.function.blocks[b.block].insts.push(narrow);
        narrow
    }

    /// The bits of an `f16`. Those of one that was made from its bits are the same again, even for a NaN.
    fn bits_of_half(rewriter: &mut Rewriter, half: Value) -> Value {
        if let Inst { op: Op::FromBits, ref args, .. } = rewriter.b.function[half] {
            let bits = rewriter.current(args[0]);
            return rewriter.b.binary_with(Prim::And, bits, Scalar::F16.mask());
        }
        let value = rewriter.current(half);
        halves::to_bits(&mut rewriter.b, value)
    }
}

impl Pass for Widen {
    fn replace(&mut self, rewriter: &mut Rewriter, value: Value, old: &Inst) -> Option<Value> {
        let mut args = rewriter.all_current(&old.args);
        let first = old.args.first().map_or(Type::UNIT, |&first| rewriter.b.ty(first));
        let wide = self.wide(old.ty);
        // In a packed module even a true `f16` gets its bits by way of an `f32`, as naga needs.
        let is_half = |ty: Type| {
            ty.scalar() == Some(Scalar::F16) && (self.is_packed || self.class.contains(Scalar::F16))
        };
        Some(match old.op {
            Op::Load(var) if self.narrow_vars.contains(var) && wide != old.ty => {
                let narrow = rewriter.b.inst(old.op, old.ty, &args);
                self.loaded.insert(value, narrow);
                rewriter.b.convert(narrow, wide)
            }
            Op::Store(var) if self.narrow_vars.contains(var) => {
                let stored = *old.args.last()?;
                self.narrow_scalar(rewriter.b.ty(stored))?;
                *args.last_mut()? = self.for_store(rewriter, stored);
                rewriter.b.inst(old.op, old.ty, &args)
            }
            Op::FromBits if is_half(old.ty) => halves::from_bits(&mut rewriter.b, args[0], wide),
            Op::Prim(Prim::ToBits) if is_half(first) => Self::bits_of_half(rewriter, old.args[0]),
            Op::Convert => match (first.scalar(), self.narrow_scalar(old.ty)) {
                (_, Some(Scalar::F16)) => halves::round(&mut rewriter.b, args[0]),
                (Some(from), Some(to)) => {
                    integers::convert(&mut rewriter.b, args[0], from, to, wide)
                }
                // A narrow number has become the same number, so it converts as before.
                _ if self.narrow_scalar(first).is_some() => rewriter.b.convert(args[0], wide),
                _ => return None,
            },
            Op::Prim(prim)
                if let Some(scalar) =
                    self.narrow_scalar(first).filter(|scalar| scalar.is_int()) =>
            {
                integers::prim(&mut rewriter.b, prim, scalar, &args)
            }
            op if wide != old.ty => rewriter.b.inst(op, wide, &args),
            _ => return None,
        })
    }

    fn end_block(&mut self, _: &mut Rewriter) {
        self.loaded.clear();
    }
}
