//! Reads the declarations, types and constants of the text form.
//!
//! It takes any text. In the module that it gives, every handle names something and every
//! constant fits its type; the other rules are for [`verify`](crate::verify()).

use rustc_hash::FxHashMap;

use super::BUFFER_KINDS;
use super::tokens::{Cursor, ParseError, Parsed};
use crate::host::Binding;
use crate::{Const, Func, Kernel, Module, Scalar, Space, Span, Type, TypeData, Var, VarData};

/// How deep types may nest. It bounds all recursion on types and constants.
const MAX_DEPTH: u32 = 256;

/// Reads a module from the text that its `Display` prints.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let cursor = Cursor::new(text)?;
    let mut functions = FxHashMap::default();
    for pair in cursor.tokens.windows(2).filter(|pair| pair[0].0 == "fn") {
        let (name, line) = pair[1];
        if functions.insert(name, Func::from_u32(functions.len() as u32)).is_some() {
            return Err(ParseError { line, message: "the function is defined twice".into() });
        }
    }
    let (module, structs, vars) = Default::default();
    let mut parser = Parser { cursor, module, structs, vars, functions };
    while !parser.cursor.peek().is_empty() {
        parser.item()?;
    }
    Ok(parser.module)
}

pub(super) struct Parser<'a> {
    pub cursor: Cursor<'a>,
    pub module: Module,
    structs: FxHashMap<&'a str, Type>,
    vars: FxHashMap<&'a str, Var>,
    functions: FxHashMap<&'a str, Func>,
}

impl Parser<'_> {
    fn item(&mut self) -> Parsed {
        let item = self.cursor.take("`struct`, `var`, `kernel` or `fn`", |word| match word {
            "struct" => Some(Self::structure as fn(&mut Self) -> Parsed),
            "var" => Some(Self::variable),
            "override" => Some(Self::formula),
            "kernel" => Some(Self::kernel),
            "fn" => Some(Self::function),
            _ => None,
        })?;
        item(self)?;
        self.cursor.expect("\n")
    }

    /// One or more items between two marks; none if the first mark is not there.
    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while self.cursor.eat(if items.is_empty() { open } else { "," }) {
            items.push(item(self)?);
        }
        if !items.is_empty() {
            self.cursor.expect(close)?;
        }
        Ok(items)
    }

    fn numbers<const N: usize>(&mut self) -> Parsed<[u32; N]> {
        let numbers = self.list(["(", ")"], |parser| parser.cursor.number())?;
        numbers.try_into().map_err(|_| self.cursor.error(format!("expected {N} numbers")))
    }

    pub fn var(&mut self) -> Parsed<Var> {
        self.cursor.take("a declared variable", |name| self.vars.get(name).copied())
    }

    pub fn func(&mut self) -> Parsed<Func> {
        self.cursor.take("a defined function", |name| self.functions.get(name).copied())
    }

    fn structure(&mut self) -> Parsed {
        let (token, name) = self.cursor.name('%')?;
        let fields = self.list(["{", "}"], |parser| {
            let (_, name) = parser.cursor.name('.')?;
            parser.cursor.expect(":")?;
            Ok((name, parser.ty()?))
        })?;
        let ty = self.intern(TypeData::Struct(name, fields.into()))?;
        match self.structs.insert(token, ty) {
            Some(_) => Err(self.cursor.error("the struct is declared twice")),
            None => Ok(()),
        }
    }

    fn variable(&mut self) -> Parsed {
        let (token, name) = self.cursor.name('$')?;
        self.cursor.expect(":")?;
        let ty = self.ty()?;
        let space = if self.cursor.eat("buffer") {
            let [set, index] = self.numbers()?;
            let kind = |word| BUFFER_KINDS.into_iter().find(|row| row.1 == word);
            let (kind, _) = self.cursor.take("`read`, `write` or `uniform`", kind)?;
            Space::Buffer(Binding { set, index, kind })
        } else if self.cursor.eat("constant") {
            Space::Constant(self.constant(None)?)
        } else {
            self.cursor.take("an address space", |word| match word {
                "push" => Some(Space::Push),
                "shared" => Some(Space::Shared),
                "local" => Some(Space::Local),
                _ => None,
            })?
        };
        let var = self.module.vars.push(VarData { name, ty, space, span: Span::default() });
        let lengths = self.list(["(", ")"], Self::spec)?;
        if !lengths.is_empty() {
            self.module.overrides.lengths[var] = lengths;
        }
        match self.vars.insert(token, var) {
            Some(_) => Err(self.cursor.error("the variable is declared twice")),
            None => Ok(()),
        }
    }

    fn kernel(&mut self) -> Parsed {
        let function = self.func()?;
        self.cursor.expect("workgroup")?;
        let workgroup = self.numbers()?;
        let sizes = self.cursor.eat("overridden").then(|| self.list(["(", ")"], Self::spec));
        let overridden = sizes.transpose()?.map(<[_; 3]>::try_from).transpose();
        let overridden = overridden.map_err(|_| self.cursor.error("expected 3 overrides"))?;
        let has_buffers = self.cursor.eat("buffers");
        let buffers = if has_buffers { self.list(["(", ")"], Self::var)? } else { Vec::new() };
        let push = if self.cursor.eat("push") { Some(self.var()?) } else { None };
        let groups = super::GROUPS.into_iter().find(|row| self.cursor.eat(row.1));
        let groups = groups.map(|row| row.0).unwrap_or_default();
        self.module.kernels.push(Kernel { function, workgroup, overridden, buffers, push, groups });
        Ok(())
    }

    fn intern(&mut self, data: TypeData) -> Parsed<Type> {
        let types = &mut self.module.types;
        let ty = types.intern(data);
        let fault = if types.depth(ty) > MAX_DEPTH {
            "the type nests too deeply"
        } else if types.scalar_count(ty) == 0 {
            "the type is empty"
        } else {
            return Ok(ty);
        };
        Err(self.cursor.error(fault))
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        let mut brackets = 0usize;
        while self.cursor.eat("[") {
            brackets += 1;
        }
        let vector = |word| ["vec2", "vec3", "vec4"].into_iter().zip(2..).find(|v| v.0 == word);
        let mut ty = if let Some((_, components)) = self.cursor.maybe(vector) {
            self.cursor.expect("<")?;
            let scalar = self.cursor.take("a scalar type", Scalar::named)?;
            self.cursor.expect(">")?;
            Type::of(scalar, components)
        } else {
            let named =
                |name| self.structs.get(name).copied().or(Scalar::named(name).map(Type::from));
            self.cursor.take("a type", named)?
        };
        for _ in 0..brackets {
            let len = if self.cursor.eat(";") { Some(self.cursor.number()?) } else { None };
            self.cursor.expect("]")?;
            ty = self.intern(len.map_or(TypeData::Slice(ty), |len| TypeData::Array(ty, len)))?;
        }
        Ok(ty)
    }

    /// A constant, of the `expected` type if there is one.
    pub fn constant(&mut self, expected: Option<Type>) -> Parsed<Const> {
        let literal = self.cursor.maybe(literal);
        let zero = literal.is_none() && self.cursor.eat("zero");
        let undefined = literal.is_none() && !zero && self.cursor.eat("undef");
        let ty = literal.map_or_else(|| self.ty(), |(scalar, _)| Ok(scalar.into()))?;
        if expected.is_some_and(|expected| expected != ty) {
            return Err(self.cursor.error("a member of the constant has the wrong type"));
        }
        Ok(match (literal, &self.module.types[ty]) {
            (Some((_, bits)), _) => self.module.consts.splat(ty, bits),
            _ if zero => self.module.consts.zero(ty),
            _ if undefined => self.module.consts.undefined(ty),
            (_, &TypeData::Scalar(scalar)) => {
                self.cursor.expect("(")?;
                let bits = self.cursor.take("the bits in hexadecimal", |token| {
                    let bits = u64::from_str_radix(token.strip_prefix("0x")?, 16).ok();
                    bits.filter(|&bits| bits <= scalar.mask())
                })?;
                self.cursor.expect(")")?;
                self.module.consts.splat(ty, bits)
            }
            _ => {
                let mut members = Vec::new();
                for index in 0..self.module.types.member_count(ty) {
                    self.cursor.expect(if index == 0 { "{" } else { "," })?;
                    members.push(self.constant(self.module.types.member(ty, index))?);
                }
                self.cursor.expect("}")?;
                self.module.consts.composite(ty, &members)
            }
        })
    }
}

fn literal(token: &str) -> Option<(Scalar, u64)> {
    if let Ok(truth) = token.parse::<bool>() {
        return Some((Scalar::Bool, truth.into()));
    }
    let (digits, suffix) = token.split_at_checked(token.len().checked_sub(3)?)?;
    let scalar = Scalar::named(suffix)?;
    let bits = match scalar {
        Scalar::F16 | Scalar::F32 => scalar.round(digits.parse::<f32>().ok()?.into()),
        Scalar::F64 => scalar.round(digits.parse().ok()?),
        _ => {
            let (least, greatest) = scalar.range();
            scalar.wrap(digits.parse().ok().filter(|n| (least..=greatest).contains(n))?)
        }
    };
    Some((scalar, bits))
}
