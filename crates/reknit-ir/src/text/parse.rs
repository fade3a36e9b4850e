//! Reads the declarations, types and constants of the text form.
//!
//! It takes any text. In the module that it gives, every handle names something and every
//! constant fits its type; the other rules are for [`verify`](crate::verify()).

use rustc_hash::FxHashMap;

use super::tokens::{Cursor, ParseError, Parsed, Token};
use super::{BUFFER_KINDS, GROUPS};
use crate::host::{Binding, Groups, Opaque};
use crate::{Const, Func, Kernel, Module, Scalar, Space, Span, Type, TypeData, Var, VarData};

/// How deep types may nest. It bounds all recursion on types and constants.
const MAX_DEPTH: u32 = 256;

/// Reads a module from the text that its `Display` prints.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let cursor = Cursor::new(text)?;
    let mut parser = Parser {
        functions: number_functions(&cursor.tokens)?,
        cursor,
        module: Module::default(),
        structs: FxHashMap::default(),
        vars: FxHashMap::default(),
    };
    while !parser.cursor.peek().is_empty() {
        parser.item()?;
    }
    Ok(parser.module)
}

/// Gives each function its handle beforehand, since kernels and calls may name one that comes
/// later.
fn number_functions<'a>(tokens: &[Token<'a>]) -> Parsed<FxHashMap<&'a str, Func>> {
    let mut functions = FxHashMap::default();
    for pair in tokens.windows(2).filter(|pair| pair[0].text == "fn") {
        let Token { text: name, line } = pair[1];
        if functions.insert(name, Func::from_u32(functions.len() as u32)).is_some() {
            return Err(ParseError { line, message: "the function is defined twice".into() });
        }
    }
    Ok(functions)
}

/// A recursive-descent parser. Its maps go by names as they are written, with sigil and suffix.
pub(super) struct Parser<'a> {
    pub cursor: Cursor<'a>,
    /// What has been read so far.
    pub module: Module,
    structs: FxHashMap<&'a str, Type>,
    vars: FxHashMap<&'a str, Var>,
    functions: FxHashMap<&'a str, Func>,
}

impl Parser<'_> {
    /// A declaration or a function.
    fn item(&mut self) -> Parsed {
        if self.cursor.eat("struct") {
            self.structure()?;
        } else if self.cursor.eat("var") {
            self.variable()?;
        } else if self.cursor.eat("override") {
            self.formula()?;
        } else if self.cursor.eat("kernel") {
            self.kernel()?;
        } else if self.cursor.eat("fn") {
            self.function()?;
        } else {
            return Err(self.cursor.expected("`struct`, `var`, `kernel` or `fn`"));
        }
        self.cursor.expect("\n")
    }

    /// One or more items, with commas, between two brackets; none if the first bracket is not
    /// there.
    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        if self.cursor.eat(open) {
            items.push(item(self)?);
            while self.cursor.eat(",") {
                items.push(item(self)?);
            }
            self.cursor.expect(close)?;
        }
        Ok(items)
    }

    /// Exactly `N` numbers in parentheses.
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

    /// What follows `struct`: `%Args { .n: u32 }`.
    fn structure(&mut self) -> Parsed {
        let token = self.cursor.peek();
        let name = self.cursor.name('%')?;
        let fields = self.list(["{", "}"], |parser| {
            let name = parser.cursor.name('.')?;
            parser.cursor.expect(":")?;
            Ok((name, parser.ty()?))
        })?;
        let ty = self.intern(TypeData::Struct(name, fields.into()))?;
        match self.structs.insert(token, ty) {
            Some(_) => Err(self.cursor.error("the struct is declared twice")),
            None => Ok(()),
        }
    }

    /// What follows `var`: `$out: [f32] buffer(0, 0) write`.
    fn variable(&mut self) -> Parsed {
        let token = self.cursor.peek();
        let name = self.cursor.name('$')?;
        self.cursor.expect(":")?;
        let is_opaque = self.cursor.peek().starts_with(char::is_uppercase);
        let ty = if is_opaque { self.opaque()? } else { self.ty()? };
        let space = self.space()?;
        let viewed = if self.cursor.eat("views") { Some(self.var()?) } else { None };
        let has_same_value_races = self.cursor.eat("same_value_races");
        let data = VarData::new(name, ty, space, Span::default());
        let var = self.module.vars.push(VarData { viewed, has_same_value_races, ..data });
        let lengths = self.list(["(", ")"], Self::spec)?;
        if !lengths.is_empty() {
            self.module.overrides.lengths[var] = lengths;
        }
        match self.vars.insert(token, var) {
            Some(_) => Err(self.cursor.error("the variable is declared twice")),
            None => Ok(()),
        }
    }

    /// `Sampler`, or a type such as `Image2d<R32Float>`.
    fn opaque(&mut self) -> Parsed<Type> {
        let name = self.cursor.take("a type", Some)?;
        let arguments = self.list(["<", ">"], |parser| parser.cursor.take("a format", Some))?;
        let opaque = Opaque::named(name, &arguments.concat())
            .ok_or_else(|| self.cursor.error("there is no such type"))?;
        Ok(self.module.types.intern(TypeData::Opaque(opaque)))
    }

    fn space(&mut self) -> Parsed<Space> {
        if self.cursor.eat("buffer") {
            let [set, index] = self.numbers()?;
            let row = |token| BUFFER_KINDS.into_iter().find(|&(_, word)| word == token);
            let (kind, _) = self.cursor.take("`read`, `write` or `uniform`", row)?;
            Ok(Space::Buffer(Binding { set, index, kind }))
        } else if self.cursor.eat("constant") {
            Ok(Space::Constant(self.constant(None)?))
        } else {
            self.cursor.take("an address space", |word| match word {
                "push" => Some(Space::Push),
                "shared" => Some(Space::Shared),
                "local" => Some(Space::Local),
                _ => None,
            })
        }
    }

    /// What follows `kernel`: `@fill workgroup(64, 1, 1) buffers($out) push $args`.
    fn kernel(&mut self) -> Parsed {
        let function = self.func()?;
        self.cursor.expect("workgroup")?;
        let workgroup = self.numbers()?;
        let overridden = if self.cursor.eat("overridden") {
            let sizes = self.list(["(", ")"], Self::spec)?;
            Some(sizes.try_into().map_err(|_| self.cursor.error("expected 3 overrides"))?)
        } else {
            None
        };
        let has_buffers = self.cursor.eat("buffers");
        let buffers = if has_buffers { self.list(["(", ")"], Self::var)? } else { Vec::new() };
        let push = if self.cursor.eat("push") { Some(self.var()?) } else { None };
        let row = |token| GROUPS.into_iter().find(|&(_, word)| word == token);
        let groups = self.cursor.maybe(row).map_or(Groups::Given, |(groups, _)| groups);
        let (span, params) = (Span::default(), Vec::new());
        let kernel =
            Kernel { function, span, params, workgroup, overridden, buffers, push, groups };
        self.module.kernels.push(kernel);
        Ok(())
    }

    /// The handle for an array, slice or struct, which must be neither empty nor too deep.
    fn intern(&mut self, data: TypeData) -> Parsed<Type> {
        let types = &mut self.module.types;
        let ty = types.intern(data);
        if types.depth(ty) > MAX_DEPTH {
            return Err(self.cursor.error("the type nests too deeply"));
        }
        if types.scalar_count(ty) == 0 {
            return Err(self.cursor.error("the type is empty"));
        }
        Ok(ty)
    }

    /// A type: `u32`, `vec2<f32>`, `%Args`, `[u32; 4]` or `[u32]`.
    pub fn ty(&mut self) -> Parsed<Type> {
        // The brackets are counted, since recursion on a long run of them could overflow the stack.
        let mut brackets = 0usize;
        while self.cursor.eat("[") {
            brackets += 1;
        }
        let vector_size = |word| match word {
            "vec2" => Some(2),
            "vec3" => Some(3),
            "vec4" => Some(4),
            _ => None,
        };
        let mut ty = if let Some(components) = self.cursor.maybe(vector_size) {
            self.cursor.expect("<")?;
            let scalar = self.cursor.take("a scalar type", Scalar::named)?;
            self.cursor.expect(">")?;
            Type::of(scalar, components)
        } else if let Some(role) = self.cursor.maybe(crate::TileRole::of_type) {
            self.cursor.expect("<")?;
            let scalar = self.cursor.take("a scalar type", Scalar::named)?;
            self.cursor.expect(",")?;
            let rows = self.cursor.number()?;
            self.cursor.expect(",")?;
            let columns = self.cursor.number()?;
            self.cursor.expect(">")?;
            self.module.types.intern(TypeData::Tile(crate::Tile { role, scalar, rows, columns }))
        } else {
            let named =
                |name| self.structs.get(name).copied().or(Scalar::named(name).map(Type::from));
            self.cursor.take("a type", named)?
        };
        for _ in 0..brackets {
            let data = if self.cursor.eat(";") {
                TypeData::Array(ty, self.cursor.number()?)
            } else {
                TypeData::Slice(ty)
            };
            self.cursor.expect("]")?;
            ty = self.intern(data)?;
        }
        Ok(ty)
    }

    /// A constant, of the `expected` type if there is one.
    pub fn constant(&mut self, expected: Option<Type>) -> Parsed<Const> {
        if let Some((scalar, bits)) = self.cursor.maybe(literal) {
            self.check_constant_type(expected, scalar.into())?;
            return Ok(self.module.consts.splat(scalar.into(), bits));
        }
        // Every other form spells its type out.
        let is_zero = self.cursor.eat("zero");
        let is_undefined = !is_zero && self.cursor.eat("undef");
        let ty = self.ty()?;
        self.check_constant_type(expected, ty)?;
        if is_zero {
            Ok(self.module.consts.zero(ty))
        } else if is_undefined {
            Ok(self.module.consts.undefined(ty))
        } else if let TypeData::Scalar(scalar) = self.module.types[ty] {
            self.constant_from_bits(scalar)
        } else {
            self.constant_from_members(ty)
        }
    }

    fn check_constant_type(&self, expected: Option<Type>, found: Type) -> Parsed {
        if expected.is_some_and(|expected| expected != found) {
            return Err(self.cursor.error("a member of the constant has the wrong type"));
        }
        Ok(())
    }

    /// What follows the type in `f32(0x7f800000)`.
    fn constant_from_bits(&mut self, scalar: Scalar) -> Parsed<Const> {
        self.cursor.expect("(")?;
        let bits = self.cursor.take("the bits in hexadecimal", |token| {
            let bits = u64::from_str_radix(token.strip_prefix("0x")?, 16).ok();
            bits.filter(|&bits| bits <= scalar.mask())
        })?;
        self.cursor.expect(")")?;
        Ok(self.module.consts.splat(scalar.into(), bits))
    }

    /// What follows the type in `vec2<u32>{1u32, 2u32}`.
    fn constant_from_members(&mut self, ty: Type) -> Parsed<Const> {
        let mut members = Vec::new();
        for index in 0..self.module.types.member_count(ty) {
            self.cursor.expect(if index == 0 { "{" } else { "," })?;
            members.push(self.constant(self.module.types.member(ty, index))?);
        }
        self.cursor.expect("}")?;
        Ok(self.module.consts.composite(ty, &members))
    }
}

/// The type and the bits of a token such as `true`, `-7i32` or `1.5f32`.
fn literal(token: &str) -> Option<(Scalar, u64)> {
    if let Ok(truth) = token.parse::<bool>() {
        return Some((Scalar::Bool, truth.into()));
    }
    let (digits, suffix) = token.split_at(token.rfind(['i', 'u', 'f'])?);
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
