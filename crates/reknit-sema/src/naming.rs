//! The names of types and instances, as diagnostics, debug information and the host show them. They are
//! written as in the source: `Pair<f32, 4>`, `shapes::Ray`, `sum::<u32>`, `Pair<f32, 4>::new`.

use reknit_syntax::ast::{Expr, ExprKind, GenericKind, ItemId, ItemKind};

use crate::instance::{Code, Instance};
use crate::program::Program;
use crate::resolve::{Scopes, path_of};
use crate::types::{ConstValue, Ty, TyKind, Unknown};

impl Program<'_> {
    /// The name of a type in which no unknown has a solution.
    pub fn type_name(&self, ty: Ty) -> String {
        match self.types[ty] {
            TyKind::Unit => "()".into(),
            TyKind::Scalar(scalar) => scalar.name().into(),
            TyKind::Vector { component, size } => {
                format!("vec{size}<{}>", self.type_name(component))
            }
            TyKind::Array { element, len } => {
                format!("[{}; {}]", self.type_name(element), self.type_name(len))
            }
            TyKind::Slice(element) => format!("[{}]", self.type_name(element)),
            TyKind::Tuple(members) => {
                let comma = if self.types[members].len() == 1 { "," } else { "" };
                format!("({}{comma})", self.type_names(&self.types[members]))
            }
            TyKind::Named { args, .. }
                if let Some(name) = self.matrix_name(ty, &self.types[args]) =>
            {
                name
            }
            TyKind::Named { .. } if let Some((role, args)) = self.tile(ty) => {
                format!("Tile{role:?}<{}>", self.type_names(&args))
            }
            TyKind::Named { item, args } => {
                self.item_path(item) + &self.args_text(item, &self.types[args], "")
            }
            TyKind::Reference { mutable, referent } => {
                format!("&{}{}", if mutable { "mut " } else { "" }, self.type_name(referent))
            }
            TyKind::Closure { .. } => "{closure}".into(),
            TyKind::Function { item, .. } => format!("fn {}", self.item_name(item)),
            TyKind::Prim { prim, .. } => format!("fn {}", prim.name()),
            TyKind::Param(id) => self.ast.text(self.names.generic(id).param.name).into(),
            TyKind::Associated { item, args } => {
                format!("{}::{}", self.type_name(self.types[args][0]), self.item_name(item))
            }
            TyKind::Unevaluated { expr, .. } => self.spell(self.constants[&expr]),
            TyKind::Const(ConstValue::Scalar(bits) | ConstValue::Formula { default: bits, .. }) => {
                bits.to_string()
            }
            TyKind::Unknown(Unknown::Integer) => "{integer}".into(),
            TyKind::Unknown(Unknown::Float) => "{float}".into(),
            TyKind::Const(ConstValue::Interned(_) | ConstValue::Computed(_))
            | TyKind::Unknown(Unknown::Any)
            | TyKind::Error => "_".into(),
        }
    }

    /// The name of a matrix as programs write it. Its arguments are its scalar, its column and its row.
    fn matrix_name(&self, ty: Ty, args: &[Ty]) -> Option<String> {
        let &[scalar, column, row] = args else { return None };
        let (TyKind::Vector { size: rows, .. }, TyKind::Vector { size: columns, .. }) =
            (self.types[column], self.types[row])
        else {
            return None;
        };
        let shape = if rows == columns { rows.to_string() } else { format!("{columns}x{rows}") };
        self.is_matrix(ty).then(|| format!("mat{shape}<{}>", self.type_name(scalar)))
    }

    /// The names of some types, with commas between them.
    pub(crate) fn type_names(&self, types: &[Ty]) -> String {
        types.iter().map(|&ty| self.type_name(ty)).collect::<Vec<_>>().join(", ")
    }

    /// The name of an instance.
    pub fn instance_name(&self, instance: Instance) -> String {
        let data = &self.instances[instance];
        let item = match data.code {
            Code::Function(item) => item,
            Code::Closure(_) => return self.instance_name(data.owner) + "::{closure}",
            Code::Constant(_) => return "{constant}".into(),
        };
        let args = self.args_text(item, &self.types[data.args], "::");
        match self.self_types.get(&instance) {
            Some(&self_ty) => {
                format!("{}::{}{args}", self.type_name(self_ty), self.item_name(item))
            }
            None => self.item_path(item) + &args,
        }
    }

    pub(crate) fn item_name(&self, item: ItemId) -> &str {
        self.ast.text(self.ast.items[item].name)
    }

    /// The name of an item, after those of the program's modules around it.
    fn item_path(&self, item: ItemId) -> String {
        let scopes = &self.names.scopes;
        let module = scopes.all[self.names.items[item].scope].module;
        let name = self.ast.items[item].name;
        if module == Scopes::ROOT || reknit_syntax::is_in_library(name.span) {
            return self.ast.text(name).into();
        }
        let path = path_of(self.ast, scopes, module);
        format!("{}::{}", path.trim_start_matches("crate::"), self.ast.text(name))
    }

    /// `<…>` after a `prefix`, with those of an item's arguments that are for its own parameters.
    fn args_text(&self, item: ItemId, args: &[Ty], prefix: &str) -> String {
        let params = self.ast.items[item].generics.params;
        let mut names = Vec::new();
        for (param, &arg) in params.iter().zip(&args[args.len() - params.len()..]) {
            names.push(
                match (param.kind, self.types[arg], self.const_param_types[param.id].scalar()) {
                    (
                        GenericKind::Const(_),
                        TyKind::Const(ConstValue::Scalar(bits)),
                        Some(scalar),
                    ) => scalar.show(bits),
                    _ => self.type_name(arg),
                },
            );
        }
        if names.is_empty() { String::new() } else { format!("{prefix}<{}>", names.join(", ")) }
    }

    /// A constant expression as it is written, if it is as simple as `N * 2`.
    fn spell(&self, expr: &Expr) -> String {
        let leaf = |expr: &Expr| match expr.kind {
            ExprKind::Int { value, .. } => value.to_string(),
            ExprKind::Path(path) => self.ast.text(path.last().name).into(),
            _ => "…".into(),
        };
        match expr.kind {
            ExprKind::Binary { op, left, right } => {
                format!("{} {} {}", leaf(left), op.symbol(), leaf(right))
            }
            ExprKind::Block(block) if let Some(tail) = block.tail() => self.spell(tail),
            _ => leaf(expr),
        }
    }

    /// `Enum::Variant` for a variant, and its name for a struct.
    pub(crate) fn constructor_name(&self, item: ItemId) -> String {
        match (self.ast.items[item].kind, self.names.items[item].parent) {
            (ItemKind::Variant { .. }, Some(parent))
                if !reknit_syntax::is_in_library(self.ast.items[parent].span) =>
            {
                format!("{}::{}", self.item_name(parent), self.item_name(item))
            }
            _ => self.item_name(item).into(),
        }
    }
}
