//! Items: their names, then constants and structs in the order that they need each other, then
//! signatures, then bodies.

use cranelift_entity::EntitySet;
use reknit_ir::{Const, Spec, Type, TypeData};
use rustc_hash::FxHashMap;

use super::infer::Ty;
use super::{Checker, LocalKind};
use crate::Diagnostic;
use crate::syntax::ast::{Expr, Item, ItemKind, Kind, Name, Param};

/// SPIR-V's limits on the parameters of a function and the fields of a struct.
pub const MOST_PARAMS: usize = 255;
pub(super) const MOST_FIELDS: usize = 16_383;

#[derive(Clone, Copy, Default)]
pub(super) enum State {
    #[default]
    Unchecked,
    Failed,
    Const(Const),
    Override(Spec),
    Struct(Type),
}

impl Checker<'_> {
    pub(super) fn items(&mut self) {
        let ast = self.ast;
        self.distinct(ast.items.values().map(|item| item.name), "defined");
        for (item, data) in ast.items.iter().rev() {
            self.items[data.name.symbol] = Some(item);
        }
        let overrides =
            ast.items.iter().filter(|(_, data)| matches!(data.kind, ItemKind::Override { .. }));
        let ids: FxHashMap<Item, u32> = overrides.map(|each| each.0).zip(0..).collect();
        for item in self.dependency_order() {
            let data = &ast.items[item];
            self.no_attributes(data.attributes);
            self.states[item] = match data.kind {
                ItemKind::Const { ty, value } => self.typed_constant(ty, value).map(State::Const),
                ItemKind::Struct(fields) => self.structure(data.name, fields).map(State::Struct),
                ItemKind::Override { ty, value } => {
                    self.define_override(data.name, ids[&item], ty, value).map(State::Override)
                }
                ItemKind::Function { .. } => None,
            }
            .unwrap_or(State::Failed);
        }
        for item in ast.items.keys() {
            self.signature(item);
        }
        for item in ast.items.keys() {
            self.function(item);
        }
        self.follow_calls();
        self.spread_precision();

        // A file with no kernel is a library, or is not finished.
        if ast.items.values().any(|item| item.is_kernel())
            && !self.diagnostics.iter().any(Diagnostic::is_error)
        {
            // What only a replaced value names is in use without `-D`.
            let replaced =
                ast.items.values().filter(|data| data.is_replaced()).flat_map(|data| data.nodes());
            let named: Vec<Item> = replaced.filter_map(|node| self.named_item(node)).collect();
            self.used.extend(named);
            // So is a file that is imported.
            let is_own = |name: Name| (ast.root.start..ast.root.end).contains(&name.span.start);
            for (item, data) in
                ast.items.iter().filter(|(_, data)| !data.is_kernel() && is_own(data.name))
            {
                let name = ast.text(data.name);
                if !self.used.contains(item) && !name.starts_with('_') {
                    self.diagnostics.push(Diagnostic::warning(
                        data.name.span,
                        format!("`{name}` is never used"),
                    ));
                }
            }
        }
    }

    /// Reports each name that comes a second time.
    pub(super) fn distinct(&mut self, names: impl Iterator<Item = Name>, how: &str) {
        let mut seen = FxHashMap::default();
        for name in names.filter(|&name| self.ast.text(name) != "_") {
            let first = *seen.entry(name.symbol).or_insert(name.span);
            if first != name.span {
                let error = Diagnostic::error(
                    name.span,
                    format!("`{}` is {how} twice", self.ast.text(name)),
                );
                self.fail(error.label("again here").also(first, "first here"));
            }
        }
    }

    /// The constants and structs, each after those that it names unless they form a cycle.
    fn dependency_order(&self) -> Vec<Item> {
        let is_data =
            |item: &Item| !matches!(self.ast.items[*item].kind, ItemKind::Function { .. });
        let mut stack: Vec<_> =
            self.ast.items.keys().rev().filter(is_data).map(|item| (item, false)).collect();
        let (mut order, mut seen) = (Vec::new(), EntitySet::new());
        while let Some((item, is_ready)) = stack.pop() {
            if is_ready {
                order.push(item);
            } else if seen.insert(item) {
                stack.push((item, true));
                let named = self.ast.items[item].nodes().filter_map(|node| self.named_item(node));
                stack.extend(named.filter(is_data).map(|item| (item, false)));
            }
        }
        order
    }

    fn named_item(&self, node: Expr) -> Option<Item> {
        match self.ast[node] {
            Kind::Name(name) | Kind::Struct(&(name, _)) | Kind::VectorType(_, &name) => {
                self.items[name.symbol]
            }
            _ => None,
        }
    }

    /// Makes all that a precise function calls precise.
    fn spread_precision(&mut self) {
        let functions = &mut self.tables.functions;
        let mut work: Vec<Item> =
            self.ast.items.keys().filter(|&item| functions[item].is_precise).collect();
        while let Some(caller) = work.pop() {
            for (callee, _) in functions[caller].calls.clone() {
                if !std::mem::replace(&mut functions[callee].is_precise, true) {
                    work.push(callee);
                }
            }
        }
    }

    /// What a constant or struct came to, for a use of it.
    pub(super) fn state(&mut self, item: Item, name: Name) -> State {
        self.used.insert(item);
        if let State::Unchecked = self.states[item] {
            let error = Diagnostic::error(
                name.span,
                format!("`{}` depends on itself", self.ast.text(name)),
            );
            self.fail(
                error
                    .label("it is needed here")
                    .also(self.ast.items[item].name.span, "in order to define it"),
            );
        }
        self.states[item]
    }

    pub(super) fn typed_constant(&mut self, ty: Expr, value: Expr) -> Option<Const> {
        let wanted = self.value_type(ty).map_or(Ty::Error, Ty::Known);
        self.constant(value, |this, found| this.agree(value, found, wanted) && wanted != Ty::Error)
    }

    fn structure(&mut self, name: Name, written: &[(Name, Expr)]) -> Option<Type> {
        self.distinct(written.iter().map(|field| field.0), "declared");
        if !(1..=MOST_FIELDS).contains(&written.len()) {
            self.refuse(name.span, format!("a struct must have from 1 to {MOST_FIELDS} fields"));
            return None;
        }
        let field =
            |&(name, ty): &(Name, Expr)| Some((self.ast.text(name).into(), self.value_type(ty)?));
        let fields: Vec<_> = written.iter().map(field).collect();
        let data = TypeData::Struct(
            self.ast.text(name).into(),
            fields.into_iter().collect::<Option<_>>()?,
        );
        let ty = self.intern(data, name.span)?;
        let keys = written.iter().map(|field| (ty, field.0.symbol));
        self.tables.fields.extend(keys.zip(0..));
        Some(ty)
    }

    fn signature(&mut self, item: Item) {
        let data = &self.ast.items[item];
        let ItemKind::Function { is_kernel, params, result, .. } = data.kind else { return };
        self.body.has_errors = false;
        self.tables.functions[item].workgroup = [64, 1, 1];
        self.distinct(params.iter().map(|param| param.binder.name), "declared");
        self.tables.functions[item].params = params.iter().map(|param| self.param(param)).collect();
        let returns = result.map_or(Some(Type::UNIT), |result| self.value_type(result));
        for (attribute, name, args) in self.attributes(data.attributes) {
            match (name, args) {
                ("precise", []) => self.tables.functions[item].is_precise = true,
                ("precise", _) => _ = self.refuse(self.ast.span(attribute), "write `#[precise]`"),
                ("workgroup", _) if is_kernel => self.workgroup(item, attribute, args),
                _ => self.misplaced(attribute),
            }
        }
        if is_kernel {
            self.kernel(item, params, result);
        } else {
            for param in params {
                self.no_attributes(param.attributes);
            }
            if params.len() > MOST_PARAMS {
                self.refuse(
                    data.name.span,
                    format!("a function takes at most {MOST_PARAMS} parameters"),
                );
            }
        }
        self.tables.functions[item].result = if self.body.has_errors { None } else { returns };
    }

    /// A parameter whose type has errors gets `()`, which no other can have.
    fn param(&mut self, param: &Param) -> super::Local {
        let (kind, ty) = match self.ast[param.ty] {
            Kind::Borrow { mutable, of } => {
                (LocalKind::Reference { mutable }, self.referent_type(of))
            }
            _ if param.binder.mutable => (LocalKind::Mutable, self.value_type(param.ty)),
            _ => (LocalKind::Immutable, self.value_type(param.ty)),
        };
        self.body.has_errors |= ty.is_none();
        self.new_local(param.binder.name, kind, ty.unwrap_or(Type::UNIT))
    }

    pub(super) fn no_attributes(&mut self, attributes: &[Expr]) {
        for &attribute in attributes {
            self.misplaced(attribute);
        }
    }

    /// Reports an attribute that has no meaning where it stands.
    pub(super) fn misplaced(&mut self, attribute: Expr) {
        const PLACES: [(&str, &str); 7] = [
            ("precise", "a function or a kernel"),
            ("workgroup", "a kernel"),
            ("binding", "a reference parameter of a kernel"),
            ("uniform_buffer", "a `&T` parameter of a kernel"),
            ("uniform", "an `if`, a `match` or a loop"),
            ("unroll", "a loop"),
            ("no_unroll", "a loop"),
        ];
        let Kind::Attribute(&(name, _)) = self.ast[attribute] else { return };
        let text = self.ast.text(name);
        let error = match PLACES.iter().find(|place| place.0 == text) {
            Some((_, place)) => {
                Diagnostic::error(name.span, format!("`#[{text}]` belongs before {place}"))
            }
            None if text == "workgroup_size" => {
                Diagnostic::error(name.span, "unknown attribute `workgroup_size`")
                    .help("write `#[workgroup(64)]`")
            }
            None => {
                let error = Diagnostic::error(name.span, format!("unknown attribute `{text}`"));
                crate::spelling::suggest(error, text, PLACES.iter().map(|place| place.0))
            }
        };
        self.fail(error);
    }
}
