//! Works out a part of an item when it is first needed, and keeps the result.
//!
//! The parts are the [`Phase`]s. They are apart so that a use needs no more than it must: a call needs
//! the head of a function, and only a constant that calls it needs its body too. If a part is needed
//! while it is being worked out, the item depends on itself.

use cranelift_entity::SecondaryMap;
use reknit_ir::Span;
use reknit_syntax::ast::{GenericId, GenericKind, Item, ItemId, ItemKind};
use reknit_syntax::{Diagnostic, SHALLOW, with_stack_for};
use rustc_hash::FxHashMap;

use super::bounds::Requirement;
use crate::check::Checker;
use crate::check::body::BodyKind;
use crate::program::OverrideId;
use crate::types::{Ty, TyKind, TyList};

/// How many requests may wait, each for the next.
const MOST_NESTED: u32 = 256;

/// The stack that a request takes beside its walk over the tree, in levels of that tree.
const LEVELS_A_REQUEST: u16 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The types of its `const` parameters.
    ConstParams,
    /// The defaults of its generic parameters.
    Defaults,
    /// What it requires of its generic arguments.
    Bounds,
    /// The types that it is written with: a signature, fields, the target of an alias or an `impl`.
    Head,
    /// The body of a function, the value of a constant, or the discriminants of an enum.
    Value,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Progress {
    #[default]
    NotYet,
    Begun,
    Done,
    /// It has errors, which have been reported.
    Failed,
}

/// What is known of the items. The types here name their items' generic parameters, and may hold
/// associated types that a use has yet to normalize.
#[derive(Default)]
pub struct Definitions {
    progress: SecondaryMap<ItemId, [Progress; 5]>,
    /// A function's result, a constant's type, or the target of an alias or an `impl`.
    pub types: SecondaryMap<ItemId, Ty>,
    /// A function's parameters, the fields of a struct or a variant, or the arguments of an `impl`'s trait.
    pub lists: SecondaryMap<ItemId, TyList>,
    /// The value of each constant.
    pub values: SecondaryMap<ItemId, Ty>,
    pub defaults: SecondaryMap<GenericId, Ty>,
    /// An item's own bounds, without those of its parent.
    pub bounds: SecondaryMap<ItemId, Vec<Requirement>>,
    pub overrides: FxHashMap<ItemId, OverrideId>,
    /// The number by which the host sets each override.
    pub host_ids: FxHashMap<ItemId, u32>,
    /// How many requests wait.
    nesting: u32,
    /// How many levels of the tree those on the present stack may have used.
    levels_on_stack: u16,
}

impl<'a> Checker<'a, '_> {
    /// Makes sure that a part of an item is worked out, for a use at `at`, and tells whether it is free
    /// of errors.
    pub(crate) fn demand(&mut self, item: ItemId, phase: Phase, at: Span) -> bool {
        match self.definitions.progress[item][phase as usize] {
            Progress::Done => return true,
            Progress::Failed => {}
            Progress::Begun => self.report_cycle(item, at),
            Progress::NotYet => {
                self.definitions.progress[item][phase as usize] = Progress::Begun;
                let is_right =
                    self.in_head(item, at, |this| this.work_out(this.ast.items[item], phase));
                let progress = if is_right.is_some() { Progress::Done } else { Progress::Failed };
                self.definitions.progress[item][phase as usize] = progress;
                if is_right.is_some() {
                    return true;
                }
            }
        }
        self.already_failed();
        false
    }

    pub(crate) fn is_begun(&self, item: ItemId, phase: Phase) -> bool {
        self.definitions.progress[item][phase as usize] == Progress::Begun
    }

    #[cold]
    fn report_cycle(&mut self, item: ItemId, at: Span) {
        let Item { name, kind, .. } = *self.ast.items[item];
        let what = match kind {
            ItemKind::Impl { .. } => "this `impl`".into(),
            _ => format!("`{}`", self.ast.text(name)),
        };
        let error = Diagnostic::error(at, format!("{what} depends on itself"))
            .label("it is needed here")
            .also(name.span, "in order to define it");
        self.fail(error);
    }

    /// Runs `work` in a body of its own for the head of an item. It gives `None` after an error.
    pub(crate) fn in_head<T: Send>(
        &mut self,
        item: ItemId,
        at: Span,
        work: impl FnOnce(&mut Self) -> T + Send,
    ) -> Option<T> {
        self.nested(at, |this| {
            let outer = this.begin_body(BodyKind::Head, Some(item), this.ast.items[item].name.span);
            let result = work(this);
            this.end_body(outer).is_sound.then_some(result)
        })?
    }

    /// Runs some work that the present work waits for, and that may walk a tree of its own. If the
    /// stack may be too short for that, the work gets a new one.
    pub(crate) fn nested<T: Send>(
        &mut self,
        at: Span,
        work: impl FnOnce(&mut Self) -> T + Send,
    ) -> Option<T> {
        if self.definitions.nesting >= MOST_NESTED {
            let note = format!("the limit is {MOST_NESTED} definitions that each need the next");
            self.fail(Diagnostic::error(at, "this depends on too long a chain").note(note));
            return None;
        }
        let (nesting, levels_before) = (self.definitions.nesting, self.definitions.levels_on_stack);
        let levels = self.ast.depth + LEVELS_A_REQUEST;
        self.definitions.nesting += 1;
        // The pipeline has made room for the first walk.
        let result = if nesting == 0 || levels_before + levels <= SHALLOW {
            self.definitions.levels_on_stack += levels;
            Ok(work(self))
        } else {
            self.definitions.levels_on_stack = levels;
            with_stack_for(SHALLOW + levels, || work(self))
        };
        (self.definitions.nesting, self.definitions.levels_on_stack) = (nesting, levels_before);
        result.map_err(|error| self.fail(*error)).ok()
    }

    fn work_out(&mut self, item: &'a Item<'a>, phase: Phase) {
        match (phase, item.kind) {
            (Phase::ConstParams, _) => self.const_params(item),
            (Phase::Defaults, _) => {
                for param in item.generics.params {
                    if let Some(default) = param.default {
                        self.definitions.defaults[param.id] = self.generic_arg(param, default);
                    }
                }
            }
            (Phase::Bounds, _) => self.definitions.bounds[item.id] = self.written_bounds(item),
            (Phase::Head, ItemKind::Function(function)) => self.signature(item.id, function),
            (Phase::Head, ItemKind::Struct(fields) | ItemKind::Variant { fields, .. }) => {
                self.fields(item, fields);
            }
            (Phase::Head, ItemKind::Const { ty, .. } | ItemKind::Override { ty, .. }) => {
                self.definitions.types[item.id] = self.sized_type(ty);
            }
            (Phase::Head, ItemKind::Alias { ty: Some(ty), .. }) => {
                self.definitions.types[item.id] = self.written_type(ty);
            }
            (Phase::Head, ItemKind::Alias { ty: None, .. }) => _ = self.already_failed(),
            (Phase::Head, ItemKind::Impl { of_trait, ty, .. }) => {
                self.impl_head(item.id, of_trait, ty)
            }
            (Phase::Value, ItemKind::Function(function)) => self.function_body(item, function),
            (Phase::Value, ItemKind::Const { value, .. }) => self.define_constant(item, value),
            (Phase::Value, ItemKind::Override { ty, default }) => {
                self.define_override(item, ty, default)
            }
            (Phase::Value, ItemKind::Enum(variants)) => self.discriminants(item, variants),
            (Phase::Head | Phase::Value, _) => {}
        }
    }

    fn const_params(&mut self, item: &Item<'a>) {
        for param in item.generics.params {
            let GenericKind::Const(written) = param.kind else { continue };
            self.program.const_param_types[param.id] = match self.written_type(written) {
                Ty::ERROR => Ty::ERROR,
                ty if matches!(self.kind(ty), TyKind::Scalar(scalar) if !scalar.is_float()) => ty,
                _ => self.refuse(written.span, "a `const` parameter is an integer or a `bool`"),
            };
        }
    }
}
