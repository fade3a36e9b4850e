//! Structs, constants, overrides, helpers and the kernel.

use reknit_ir::Class;

use super::types::{Ty, U32};
use super::{Generator, Helper, Home, Lanes, Place};

impl Generator<'_> {
    pub(super) fn program(&mut self) -> String {
        let mut items = [self.some(3, Self::structure), self.some(3, Self::constant)].concat();
        if self.has_overridden_arrays {
            items += &self.overridden_length();
        }
        self.scope.push(Place {
            text: "zero".into(),
            ty: U32,
            home: Home::Local,
            is_mutable: false,
        });
        [items, self.some(3, Self::helper), self.kernel()].concat()
    }

    fn structure(&mut self) -> String {
        let fields: Vec<Ty> = (0..=self.below(3)).map(|_| self.ty(false)).collect();
        let text: String =
            fields.iter().enumerate().map(|(i, ty)| format!("f{i}: {ty}, ")).collect();
        let number = self.structs.len();
        self.structs.push(Ty::Struct(number, fields.into()));
        format!("struct S{number} {{ {text}}}\n")
    }

    fn constant(&mut self) -> String {
        let (text, ty) = (self.name().to_uppercase(), self.ty(false));
        let may_be_set =
            matches!(ty, Ty::Numbers(scalar, 1) if !Class::NARROW_INT.contains(scalar));
        let keyword = if may_be_set && self.one_in(2) { "override" } else { "const" };
        let item = format!("{keyword} {text}: {ty} = {};\n", self.literal(&ty));
        self.scope.push(Place { text, ty, home: Home::Constant, is_mutable: false });
        item
    }

    /// Brings a parameter into scope, and gives it with whether it is a reference.
    fn param(&mut self, of_kernel: bool, text: &mut String) -> (Place, bool) {
        let (name, ty) = (self.name(), self.ty(of_kernel));
        let (sign, ty) = match self.below(5) {
            0 => ("&mut ", Ty::Slice(ty.into())),
            1 => ("&", Ty::Slice(ty.into())),
            2 => ("&mut ", ty),
            3 => ("&", ty),
            _ => ("", ty),
        };
        let is_slice = matches!(ty, Ty::Slice(_));
        let is_uniform = of_kernel && sign == "&" && !is_slice && self.one_in(2);
        let attribute = if is_uniform { "#[uniform_buffer] " } else { "" };
        *text += &format!(", {attribute}{name}: {sign}{ty}");
        let place = Place {
            text: if sign.is_empty() || is_slice { name } else { format!("(*{name})") },
            ty,
            home: if of_kernel { Home::Memory } else { Home::Local },
            is_mutable: sign == "&mut ",
        };
        self.scope.push(place.clone());
        (place, !sign.is_empty())
    }

    fn helper(&mut self) -> String {
        let (outer, mut head) = (self.scope.len(), self.pick(&["", "", "#[precise] "]).to_owned());
        head += &format!("fn h{}(zero: u32", self.helpers.len());
        let params = (0..self.below(4)).map(|_| self.param(false, &mut head)).collect();
        let result = self.ty(false);
        self.result = Some(result.clone());
        let text =
            format!("{head}) -> {result} {{\n{}{}\n}}\n", self.body(), self.expr(&result, 2));
        self.scope.truncate(outer);
        self.result = None;
        self.helpers.push(Helper { params, result });
        text
    }

    fn kernel(&mut self) -> String {
        let size = if self.lanes == Lanes::One { "1" } else { self.pick(&["8", "64", "8, 2"]) };
        let mut text = format!("#[workgroup({size})]\nkernel k(zero: u32, out: &mut u32");
        for _ in 0..=self.below(4) {
            self.param(true, &mut text);
        }
        let items = self.special_params(&mut text);
        text = format!("{items}{text}) {{\n");
        self.views();
        if self.lanes != Lanes::Par {
            text += &self.some(2, Self::shared);
        }
        let first = self.scope.len();
        text += &self.body();
        // Without any such loop, every lane would run the kernel, and they would race.
        if self.lanes == Lanes::Par {
            text += &self.par(0);
        }
        for variable in self.scope.split_off(first) {
            observe(&variable.text, &variable.ty, &mut text);
        }
        text + "}\n"
    }

    fn shared(&mut self) -> String {
        let (text, ty) = (self.name(), self.ty(false));
        let statement = format!("shared {text}: {ty};\n{text} = {};\n", self.expr(&ty, 1));
        self.scope.push(Place { text, ty, home: Home::Memory, is_mutable: true });
        statement
    }
}

/// Hashes the last number of each part of a variable into `out`.
fn observe(place: &str, ty: &Ty, text: &mut String) {
    match ty {
        Ty::Numbers(scalar, 1) if scalar.width() == 64 && !scalar.is_float() => {
            *text += &format!("*out = *out * 31 + ({place} ^ {place} >> 32) as u32;\n");
        }
        Ty::Numbers(_, 1) => *text += &format!("*out = *out * 31 + {place} as u32;\n"),
        Ty::Numbers(_, len) | Ty::Array(_, len) => {
            observe(&format!("{place}[{}]", len - 1), &ty.parts()[0], text);
        }
        Ty::Slice(element) => observe(&format!("{place}[{place}.len() - 1]"), element, text),
        Ty::Struct(..) => {
            for (i, field) in ty.parts().iter().enumerate() {
                observe(&format!("{place}.f{i}"), field, text);
            }
        }
    }
}
