//! Prints the accesses to variables, images and textures. Each function gives an expression, or for an
//! instruction with no value, a statement without its `;`.

use reknit_ir::host::Dimension;
use reknit_ir::{Atomic, ImageOp, Inst, Type, TypeData, Value, Var};

use crate::declarations::field_path;
use crate::function::Printer;

impl Printer<'_, '_> {
    /// An index into a vector, an array or a slice. Code that never runs may have a constant one that is out
    /// of range, which WGSL refuses.
    pub fn index(&mut self, index: Value, whole: Type) -> String {
        let len = match self.declarations.module.types.member_count(whole) {
            0 => i32::MAX as u32,
            len => len,
        };
        self.constant_if(index, |index| index < len.into())
    }

    /// The place that an access leads to, such as `bodies_[v3].mass_`.
    fn place(&mut self, inst: &Inst, var: Var) -> String {
        let module = self.declarations.module;
        let mut fields = field_path(module, self.function, inst, var).into_iter();
        let mut place = self.declarations.variable(var);
        let mut ty = module.vars[var].ty;
        for &index in inst.path().0 {
            let mut member = 0;
            if let TypeData::Struct(..) = module.types[ty] {
                member = fields.next().expect("there is a field for each struct on the way");
                place += &format!(".{}", self.declarations.field(ty, member));
            } else {
                place += &format!("[{}]", self.index(index, ty));
            }
            ty = module.types.member(ty, member).expect("a path follows its variable's type");
        }
        place
    }

    /// Whether an access leads to a place whose type is atomic. Even a plain access must then be an atomic.
    fn is_to_atomic(&self, inst: &Inst, var: Var) -> bool {
        let path = field_path(self.declarations.module, self.function, inst, var);
        self.declarations.is_atomic(var, &path)
    }

    /// A load, a store or an atomic. A place that no atomic changes has a plain type, and is read and
    /// written plainly.
    pub fn access(&mut self, inst: &Inst, atomic: Atomic, var: Var) -> String {
        let place = self.place(inst, var);
        let (_, values) = inst.path();
        if !self.is_to_atomic(inst, var) {
            return match values {
                [stored] => format!("{place} = {}", self.operand(*stored)),
                _ => place,
            };
        }
        let mut args = vec![format!("&{place}")];
        for &value in values {
            let operand = self.operand(value);
            let is_float = self.function[value].ty == Type::F32;
            args.push(if is_float { format!("bitcast<u32>({operand})") } else { operand });
        }
        let call = |name: &str| format!("atomic{name}({})", args.join(", "));
        let found = match atomic {
            Atomic::Load => call("Load"),
            Atomic::Store => call("Store"),
            Atomic::Add => call("Add"),
            Atomic::Sub => call("Sub"),
            Atomic::Min => call("Min"),
            Atomic::Max => call("Max"),
            Atomic::And => call("And"),
            Atomic::Or => call("Or"),
            Atomic::Xor => call("Xor"),
            Atomic::Exchange => call("Exchange"),
            // WGSL's may fail although the place has the expected value, and is then tried again.
            Atomic::CompareExchange => {
                let exchange = call("CompareExchangeWeak");
                let outcome = self.temporary("var", exchange.clone());
                let expected = &args[1];
                let has_failed =
                    format!("!{outcome}.exchanged && {outcome}.old_value == {expected}");
                self.braces(format!("while {has_failed}"), |this| {
                    this.line(format!("{outcome} = {exchange};"))
                });
                format!("{outcome}.old_value")
            }
        };
        if inst.ty == Type::F32 { format!("bitcast<f32>({found})") } else { found }
    }

    pub fn len(&mut self, var: Var) -> String {
        let module = self.declarations.module;
        let ty = module.vars[var].ty;
        let mut slice = self.declarations.variable(var);
        if let TypeData::Struct(_, fields) = &module.types[ty] {
            slice += &format!(".{}", self.declarations.field(ty, fields.len() as u32 - 1));
        }
        format!("arrayLength(&{slice})")
    }

    fn has_layers(&self, var: Var) -> bool {
        let module = self.declarations.module;
        let TypeData::Opaque(opaque) = module.types[module.vars[var].ty] else { return false };
        matches!(opaque.texels(), Some((Dimension::D2Array, _)))
    }

    pub fn image(&mut self, inst: &Inst, operation: ImageOp, var: Var) -> String {
        let image = self.declarations.variable(var);
        let mut args = self.operands(&inst.args);
        // WGSL takes the layer apart from the other coordinates.
        if let (Some(at), true) = (args.first_mut(), self.has_layers(var)) {
            *at = format!("{at}.xy, {at}.z");
        }
        match operation {
            ImageOp::Size if self.has_layers(var) => {
                format!("vec3(textureDimensions({image}), textureNumLayers({image}))")
            }
            ImageOp::Size => format!("textureDimensions({image})"),
            ImageOp::Levels => format!("textureNumLevels({image})"),
            ImageOp::Load => format!("textureLoad({image}, {})", args.join(", ")),
            ImageOp::Store => format!("textureStore({image}, {})", args.join(", ")),
        }
    }

    pub fn sample(&mut self, inst: &Inst, texture: Var, sampler: Var) -> String {
        let mut at = self.not_constant(inst.args[0]);
        if self.has_layers(texture) {
            at = format!("{at}.xy, u32(round(max({at}.z, 0.0)))");
        }
        let level = self.operand(inst.args[1]);
        let [texture, sampler] = [texture, sampler].map(|var| self.declarations.variable(var));
        format!("textureSampleLevel({texture}, {sampler}, {at}, {level})")
    }
}
