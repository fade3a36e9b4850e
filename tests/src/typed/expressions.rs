//! Expressions of a given type.

use reknit_ir::{Class, Scalar};

use super::types::{BOOL, Ty, U32};
use super::{Generator, Home, Lanes, Place};

impl Generator<'_> {
    pub(super) fn expr(&mut self, ty: &Ty, depth: usize) -> String {
        let Some(d) = depth.checked_sub(1) else { return self.leaf(ty) };
        match (self.below(16), ty) {
            (2, &Ty::Numbers(Scalar::U32, len)) if self.has_image => {
                format!("image.load({}).{}", self.coordinates(d), &"wzyx"[..len])
            }
            (0..3, _) => self.leaf(ty),
            (3, _) => {
                let (condition, a, b) = (self.expr(&BOOL, d), self.expr(ty, d), self.expr(ty, d));
                format!("(if {condition} {{ {a} }} else {{ {b} }})")
            }
            (4, _) => self.call(Some(ty), d).unwrap_or_else(|| self.leaf(ty)),
            (5, _) => self.build(ty, |g, part| g.expr(part, d)),
            (6, _) => {
                let array = self.expr(&Ty::Array(ty.clone().into(), 2), d);
                format!("{array}[{}]", self.index("2"))
            }
            (7, &Ty::Numbers(scalar, len)) => {
                let from = 2 + self.below(3);
                let vector = self.expr(&Ty::Numbers(scalar, from), d);
                let letters = (0..len).map(|_| ['x', 'y', 'z', 'w'][self.below(from)]);
                format!("{vector}.{}", letters.collect::<String>())
            }
            (8, &Ty::Numbers(_, len)) => {
                let by = Ty::Numbers(Scalar::Bool, self.pick(&[1, len]));
                self.apply("select", &[ty, ty, &by], d)
            }
            (_, &Ty::Numbers(Scalar::Bool, len)) => self.condition(len, d),
            (9 | 10, &Ty::Numbers(scalar, len)) => {
                let is_bool = !scalar.is_float() && self.one_in(5);
                let from = if is_bool { Scalar::Bool } else { self.number() };
                let value = self.expr(&Ty::Numbers(from, len), d);
                if self.is_exact(from) || self.is_exact(scalar) {
                    return self.exact_conversion(&value, from, ty);
                }
                format!("({value} as {ty})")
            }
            (_, &Ty::Numbers(scalar, len)) if self.is_exact(scalar) => {
                self.exact_float(scalar, len, d)
            }
            (11..13, &Ty::Numbers(scalar, len)) => self.arithmetic(scalar, len, d),
            (_, &Ty::Numbers(scalar, len)) if scalar.is_float() => self.maths(scalar, len, d),
            (_, &Ty::Numbers(scalar, len)) => self.bits(scalar, len, d),
            _ => self.leaf(ty),
        }
    }

    fn leaf(&mut self, ty: &Ty) -> String {
        let place = if self.one_in(4) { None } else { self.place(ty, |_| true) };
        place.map_or_else(|| self.literal(ty), |place| place.text)
    }

    pub(super) fn literal(&mut self, ty: &Ty) -> String {
        let &Ty::Numbers(scalar, 1) = ty else { return self.build(ty, Self::literal) };
        let text = match scalar {
            Scalar::Bool => return self.word("true false").into(),
            Scalar::U32 | Scalar::U64 => self.word("1 0 2 3 7 8 31 32 63 64 255 65536 MAX"),
            Scalar::I32 | Scalar::I64 => self.word("1 0 2 3 7 32 -1 -2 -8 768 MIN MAX"),
            Scalar::U8 | Scalar::U16 => self.word("1 0 2 3 7 8 15 16 128 255 MAX"),
            Scalar::I8 | Scalar::I16 => self.word("1 0 2 3 7 16 -1 -2 -8 127 MIN MAX"),
            _ if self.is_exact(scalar) => {
                self.word("1.0 0.0 -0.0 2.0 3.0 -1.0 -7.0 16.0 31.0 -31.0")
            }
            _ => self.word("1.0 0.0 -0.0 2.0 0.5 -1.5 3e4 MIN MAX INFINITY NAN EPSILON"),
        };
        if text.starts_with(char::is_uppercase) {
            format!("{ty}::{text}")
        } else {
            format!("({text}{ty})")
        }
    }

    /// A vector, an array or a struct, from its parts.
    fn build(&mut self, ty: &Ty, mut part: impl FnMut(&mut Self, &Ty) -> String) -> String {
        let parts = ty.parts();
        let is_repeated = self.one_in(3);
        let mut list = |count| (0..count).map(|_| part(self, &parts[0]) + ", ").collect::<String>();
        match ty {
            Ty::Numbers(_, 1) | Ty::Slice(_) => part(self, ty),
            Ty::Numbers(_, len) => format!("{ty}({})", list(if is_repeated { 1 } else { *len })),
            Ty::Array(element, len) if is_repeated => format!("[{}; {len}]", part(self, element)),
            Ty::Array(_, len) => format!("[{}]", list(*len)),
            Ty::Struct(..) => {
                let field = |(i, ty)| format!("f{i}: {}, ", part(self, ty));
                format!("({ty} {{ {} }})", parts.iter().enumerate().map(field).collect::<String>())
            }
        }
    }

    /// An index below `len`, or with bounds checks, up to it.
    fn index(&mut self, len: &str) -> String {
        if self.below(3) == 0 {
            return "0".into();
        }
        let slack = usize::from(self.checks_bounds);
        format!("({} ^ zero) % ({len} + {slack})", self.leaf(&U32))
    }

    /// A part, with this type, of a variable that `fits`.
    pub(super) fn place(&mut self, ty: &Ty, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let found = self.scope.iter().rev().filter(|place| place.ty.holds(ty) && fits(place));
        let found: Vec<Place> = found.cloned().collect();
        let mut place = found.get(self.below(found.len().max(1)))?.clone();
        while place.ty != *ty {
            let parts = place.ty.parts().into_iter().enumerate();
            let (i, part) = self.pick(&parts.filter(|part| part.1.holds(ty)).collect::<Vec<_>>());
            place.text += &match place.ty {
                Ty::Struct(..) => format!(".f{i}"),
                Ty::Slice(_) => format!("[{}]", self.index(&format!("{}.len()", place.text))),
                Ty::Numbers(_, len) | Ty::Array(_, len) => {
                    format!("[{}]", self.index(&len.to_string()))
                }
            };
            place.ty = part;
        }
        Some(place)
    }

    fn apply(&mut self, name: &str, args: &[&Ty], d: usize) -> String {
        let args: Vec<_> = args.iter().map(|ty| self.expr(ty, d)).collect();
        format!("{name}({})", args.join(", "))
    }

    fn condition(&mut self, len: usize, d: usize) -> String {
        let (ty, number) = (Ty::Numbers(Scalar::Bool, len), self.number());
        let (compared, vector) = (Ty::Numbers(number, len), Ty::Numbers(Scalar::Bool, 3));
        let (operators, operand) = match self.below(10) {
            4 => return format!("(!{})", self.expr(&ty, d)),
            5 if number.is_float() => return self.apply("is_nan", &[&compared], d),
            6 if len == 1 => {
                let name = self.word("any all");
                return self.apply(name, &[&vector], d);
            }
            7 if len == 1 => ("&& ||", ty),
            8 if len == 1 => ("== !=", Ty::Array(compared.into(), 2)),
            9 => ("& | ^ == !=", ty),
            _ => ("< <= > >= == !=", compared),
        };
        format!("({} {} {})", self.expr(&operand, d), self.word(operators), self.expr(&operand, d))
    }

    /// An operator with its right operand.
    pub(super) fn operation(
        &mut self,
        scalar: Scalar,
        len: usize,
        d: usize,
    ) -> (&'static str, String) {
        let operator =
            self.word(if scalar.is_float() { "+ - * / %" } else { "+ - * / % & | ^ << >>" });
        let scalar = if operator.len() == 2 { self.integer() } else { scalar };
        let ty = Ty::Numbers(scalar, self.pick(&[len, 1]));
        let name = scalar.name();
        let operand = match operator {
            // A divisor may be zero, but not a constant zero.
            "/" | "%" if self.one_in(3) => format!("({} as {name})", self.word("1 2 3 8 -1 -4")),
            "/" | "%" => format!("({} + zero as {name})", self.expr(&ty, d)),
            _ => self.expr(&ty, d),
        };
        (operator, operand)
    }

    fn arithmetic(&mut self, scalar: Scalar, len: usize, d: usize) -> String {
        let (ty, vector) = (Ty::Numbers(scalar, len), Ty::Numbers(scalar, 2 + self.below(3)));
        let (names, args): (_, &[&Ty]) = match self.below(12) {
            6 => ("min max", &[&ty, &ty]),
            7 => ("clamp", &[&ty, &ty, &ty]),
            8 if len == 1 => ("dot", &[&vector, &vector]),
            9 if Class::SIGNED.contains(scalar) => ("abs sign -", &[&ty]),
            10 if self.lanes != Lanes::Par => (
                "subgroup_add subgroup_mul subgroup_min subgroup_max subgroup_first \
                 subgroup_inclusive_add subgroup_exclusive_add subgroup_inclusive_mul \
                 subgroup_exclusive_mul subgroup_inclusive_min subgroup_exclusive_max",
                &[&ty],
            ),
            11 if self.lanes != Lanes::Par => {
                let (way, value) = (self.word("e e_xor e_up e_down"), self.expr(&ty, d));
                return format!("subgroup_shuffl{way}({value}, zero)");
            }
            _ => {
                let left = self.expr(&ty, d);
                let (operator, right) = self.operation(scalar, len, d);
                return format!("({left} {operator} {right})");
            }
        };
        let name = self.word(names);
        format!("({})", self.apply(name, args, d))
    }

    fn maths(&mut self, scalar: Scalar, len: usize, d: usize) -> String {
        let (ty, one) = (Ty::Numbers(scalar, len), Ty::Numbers(scalar, 1));
        let any = Ty::Numbers(scalar, 1 + self.below(4));
        let (names, args): (_, &[&Ty]) = match self.below(10) {
            1 if scalar != Scalar::F64 => {
                ("exp exp2 log log2 sin cos tan asin acos atan tanh", &[&ty])
            }
            2 if scalar != Scalar::F64 => ("pow atan2", &[&ty, &ty]),
            3 => ("fma mix", &[&ty, &ty, &ty]),
            4 => ("mix", &[&ty, &ty, &one]),
            5 if len == 1 => ("length", &[&any]),
            6 if len == 1 => ("distance", &[&any, &any]),
            7 if len > 1 => ("normalize", &[&ty]),
            8 if len == 3 => ("cross", &[&ty, &ty]),
            9 if ty == Ty::Numbers(Scalar::F32, 1) => ("f32::from_bits", &[&U32]),
            _ => ("floor ceil round trunc fract sqrt inverse_sqrt", &[&ty]),
        };
        let name = self.word(names);
        self.apply(name, args, d)
    }

    fn bits(&mut self, scalar: Scalar, len: usize, d: usize) -> String {
        let (ty, other) = (Ty::Numbers(scalar, len), Ty::Numbers(self.integer(), len));
        let has_lanes = self.lanes != Lanes::Par;
        let (names, args): (_, &[&Ty]) = match self.below(14) {
            10 => ("mul_high", &[&ty, &ty]),
            11 => ("extract_bits", &[&ty, &U32, &U32]),
            12 => ("insert_bits", &[&ty, &ty, &U32, &U32]),
            13 => return self.bit_cast(scalar, len, d),
            1 => ("rotate_left rotate_right", &[&ty, &other]),
            2 | 3 if scalar == Scalar::U32 => {
                ("count_ones leading_zeros trailing_zeros", &[&other])
            }
            4 if has_lanes => ("subgroup_and subgroup_or subgroup_xor", &[&ty]),
            5 if has_lanes && ty == U32 => ("subgroup_count subgroup_rank", &[&BOOL]),
            4 if matches!(ty, Ty::Numbers(Scalar::I32, 1))
                && self.numbers.contains(&Scalar::I8) =>
            {
                let bytes = Ty::Numbers(Scalar::I8, 4);
                return self.apply("dot4", &[&bytes, &bytes], d);
            }
            6 if has_lanes && ty == U32 => ("local_index subgroup_id num_subgroups", &[]),
            6 if has_lanes && ty == Ty::Numbers(Scalar::U32, 3) => {
                ("global_id local_id workgroup_id num_workgroups workgroup_size", &[])
            }
            7..10 if has_lanes && len == 1 && Class::ATOMIC.contains(scalar) => {
                return self.atomic(&ty, d);
            }
            _ => ("! reverse_bits", &[&ty]),
        };
        let name = self.word(names);
        format!("({})", self.apply(name, args, d))
    }

    /// The bits of other integers that have the same size together.
    fn bit_cast(&mut self, scalar: Scalar, len: usize, d: usize) -> String {
        let width = scalar.width() as usize * len;
        let count_of = |other: Scalar| width / other.width() as usize;
        let fits =
            |other: Scalar| width.is_multiple_of(other.width() as usize) && count_of(other) <= 4;
        let from = self.number_where(|other| other.is_int() && fits(other));
        let value = self.expr(&Ty::Numbers(from, count_of(from)), d);
        format!("bitcast::<{}>({value})", Ty::Numbers(scalar, len))
    }

    pub(super) fn atomic(&mut self, ty: &Ty, d: usize) -> String {
        let is_float = matches!(ty, Ty::Numbers(scalar, _) if scalar.is_float());
        let place = self.place(ty, |place| place.is_mutable && place.home == Home::Memory);
        let Some(Place { text, .. }) = place else { return self.leaf(ty) };
        let value = self.expr(ty, d);
        match self.word(if is_float {
            "add min max exchange"
        } else {
            "add sub min max and or xor exchange load swap"
        }) {
            "load" => format!("atomic_load(&{text})"),
            "swap" => format!("atomic_compare_exchange(&mut {text}, {value}, {})", self.leaf(ty)),
            name => format!("atomic_{name}(&mut {text}, {value})"),
        }
    }

    /// A call of a helper, where there are places for its references.
    pub(super) fn call(&mut self, result: Option<&Ty>, d: usize) -> Option<String> {
        let fits = |&i: &usize| result.is_none_or(|ty| self.helpers[i].result == *ty);
        let found: Vec<usize> = (0..self.helpers.len()).filter(fits).collect();
        let helper = *found.get(self.below(found.len().max(1)))?;
        let mut text = format!("h{helper}(zero");
        for (param, is_reference) in self.helpers[helper].params.clone() {
            let sign = if param.is_mutable { "&mut " } else { "&" };
            let fits = |place: &Place| place.is_mutable || !param.is_mutable;
            text += ", ";
            text += &match &param.ty {
                Ty::Slice(element) => {
                    let ty = Ty::Array(element.clone(), 1 + self.below(3));
                    let whole = self.place(&param.ty, fits).or_else(|| self.place(&ty, fits))?;
                    format!("{sign}{}{}", whole.text, self.pick(&["", "[zero..]", "[..=zero]"]))
                }
                ty if is_reference => format!("{sign}{}", self.place(ty, fits)?.text),
                ty => self.expr(ty, d),
            };
        }
        Some(text + ")")
    }
}
