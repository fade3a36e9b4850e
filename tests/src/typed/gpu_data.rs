//! Views, headers with items, images, and the arrays that overrides size.

use reknit_ir::{Class, Scalar};

use super::types::{Ty, U32};
use super::{Generator, Home, Lanes, Place};

/// A texel of the kernel's image.
pub const TEXEL: Ty = Ty::Numbers(Scalar::U32, 4);

/// Whether any bits are a value of the type that every device keeps as they are.
fn has_only_integers(ty: &Ty) -> bool {
    match ty {
        Ty::Numbers(scalar, _) => scalar.is_int(),
        _ => ty.parts().iter().all(has_only_integers),
    }
}

impl Generator<'_> {
    /// Adds parameters of the rarer kinds to a kernel's `head`, and gives the items that those need.
    pub(super) fn special_params(&mut self, head: &mut String) -> String {
        let mut items = String::new();
        if self.one_in(4) {
            let (name, header, item) = (self.name(), self.ty(true), self.ty(true));
            items = format!("struct List {{ header: {header}, items: [{item}] }}\n");
            *head += &format!(", {name}: &mut List");
            for (field, ty) in [("header", header), ("items", Ty::Slice(item.into()))] {
                self.scope.push(Place {
                    text: format!("{name}.{field}"),
                    ty,
                    home: Home::Memory,
                    is_mutable: true,
                });
            }
        }
        self.has_image = self.lanes == Lanes::One && self.one_in(5);
        if self.has_image {
            *head += ", image: &mut Image2d<Rgba32Uint>";
        }
        items
    }

    /// Brings views of some of the kernel's slices into scope. Those have at least four bytes.
    pub(super) fn views(&mut self) {
        for buffer in self.scope.clone() {
            // The items of a list may start at any multiple of their own alignment.
            let is_whole = !buffer.text.contains('.');
            if matches!(buffer.ty, Ty::Slice(_))
                && is_whole
                && has_only_integers(&buffer.ty)
                && self.one_in(2)
            {
                let scalar = self.number_where(|it| Class::WORD.or(Class::NARROW_INT).contains(it));
                let element = Ty::Numbers(scalar, self.pick(&[1, 32 / scalar.width() as usize]));
                let text = format!("{}.view::<{element}>()", buffer.text);
                self.scope.push(Place { text, ty: Ty::Slice(element.into()), ..buffer });
            }
        }
    }

    /// Coordinates within the kernel's image, or with bounds checks, up to its size.
    pub(super) fn coordinates(&mut self, d: usize) -> String {
        let at = self.expr(&Ty::Numbers(Scalar::U32, 2), d);
        format!("{at} % (image.size() + {})", usize::from(self.checks_bounds))
    }

    /// An override, and a constant that depends on it.
    pub(super) fn overridden_length(&mut self) -> String {
        self.scope.push(Place {
            text: "LENGTH".into(),
            ty: U32,
            home: Home::Constant,
            is_mutable: false,
        });
        format!("override HALF: u32 = {};\nconst LENGTH: u32 = 2 * HALF - 1;\n", 1 + self.below(2))
    }

    /// A local array of that length.
    pub(super) fn overridden_array(&mut self) -> String {
        let (text, element) = (self.name(), self.ty(false));
        let statement = format!("let mut {text} = [{}; LENGTH];\n", self.expr(&element, 2));
        self.scope.push(Place {
            text,
            ty: Ty::Slice(element.into()),
            home: Home::Local,
            is_mutable: true,
        });
        statement
    }
}
