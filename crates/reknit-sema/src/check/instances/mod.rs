//! Makes the [instances](crate::instance) of a program, by following its calls.
//!
//! The search is depth first, from each kernel, each helper that is not generic, and each constant. That
//! also settles what follows from the call graph. A cycle in it is an error, since a GPU has no call stack.
//! Being convergent spreads from a callee to its callers, and `#[precise]` spreads the other way.

mod fill;

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{ExprId, Item};
use rustc_hash::FxHashMap;

use super::Checker;
use crate::instance::{Code, Instance, InstanceData};
use crate::types::{Ty, TyList};

/// How many of a cycle's calls an error shows.
const CALLS_SHOWN: usize = 4;

/// How many instances of one function may each call the next. `Pair<Pair<T>>::sum` may call
/// `Pair<T>::sum`, but `f::<N>` that calls `f::<{ N + 1 }>` would have no end.
const MOST_NESTED: u32 = 64;

/// How many bytes of source the generic instances may have together. Each counts for at least
/// [`LEAST_BYTES`], so there are at most 50,000.
const MOST_BYTES: u64 = 8_000_000;
const LEAST_BYTES: u32 = 160;

#[derive(Default)]
pub struct Instances {
    by_key: FxHashMap<(Code, TyList), Instance>,
    visits: SecondaryMap<Instance, Visit>,
    /// How many instances of each piece of code are on the path of a search.
    on_path: FxHashMap<Code, u32>,
    /// The calls of each instance and of its closures, each with the body that makes it.
    calls: SecondaryMap<Instance, Vec<(ExprId, Instance, Span)>>,
    /// See [`MOST_BYTES`].
    bytes: u64,
    /// Whether a limit has been passed. No further instance is looked at.
    has_given_up: bool,
    /// The value of each instance of a constant expression.
    pub values: FxHashMap<Instance, Ty>,
    /// The constant expressions that name overrides.
    pub formulas: EntitySet<ExprId>,
}

/// How far the search has come with an instance.
#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    #[default]
    NotYet,
    OnPath,
    Done,
}

/// An instance on the path of the search.
struct Frame {
    instance: Instance,
    /// The position among its callees of the one that is being followed.
    callee: usize,
}

impl Checker<'_, '_> {
    /// The instance of some code for arguments that are not generic. It is needed at `span`.
    pub(crate) fn instance(&mut self, code: Code, args: TyList, span: Span) -> Instance {
        if let Some(&known) = self.instances.by_key.get(&(code, args)) {
            return known;
        }
        let owner = match code {
            Code::Closure(expr) => self.instance(self.program.closures[&expr].owner, args, span),
            Code::Function(_) | Code::Constant(_) => self.program.instances.next_key(),
        };
        let instance = self.program.instances.push(InstanceData {
            code,
            args,
            owner,
            types: FxHashMap::default(),
            targets: Vec::new(),
            params: Vec::new(),
            result: Ty::UNIT,
            origin: Some((self.body.instance, span)),
            is_sound: false,
            is_sound_throughout: false,
            is_convergent: false,
            is_precise: matches!(code, Code::Function(item) if self.has_attribute(self.ast.items[item], "precise")),
            callees: Vec::new(),
        });
        self.instances.by_key.insert((code, args), instance);
        instance
    }

    /// Makes an instance of each helper that is not generic, so that one which nothing calls is lowered
    /// for its errors too. Then all instances are known.
    pub(crate) fn instantiate_helpers(&mut self, items: &[&Item]) {
        for item in items.iter().filter(|item| item.as_function().is_some() && !item.is_kernel()) {
            if self.names.generic_params(self.ast, item.id).is_empty() {
                let instance =
                    self.instance(Code::Function(item.id), TyList::default(), item.name.span);
                self.explore(instance, item.name.span);
                self.program.plain_helpers.push(instance);
            }
        }
        if self.instances.has_given_up {
            self.program.kernels.clear();
            self.program.plain_helpers.clear();
        }
        self.spread_precision();
    }

    /// Works out an instance that is needed at `span`, and all that it calls. The search has a stack of
    /// its own, since a chain of calls may be long.
    pub(crate) fn explore(&mut self, root: Instance, span: Span) {
        let mut path = Vec::new();
        self.follow(root, span, &mut path);
        while let Some(&Frame { instance: caller, callee }) = path.last() {
            let Some(&(callee, span)) = self.program.instances[caller].callees.get(callee) else {
                self.leave(caller);
                path.pop();
                continue;
            };
            let top = path.len() - 1;
            self.follow(callee, span, &mut path);
            path[top].callee += 1;
        }
    }

    /// Follows a call, and puts the callee on the path if it is new.
    fn follow(&mut self, callee: Instance, span: Span, path: &mut Vec<Frame>) {
        let visit = self.instances.visits[callee];
        match visit {
            Visit::Done => {}
            Visit::OnPath => self.report_recursion(callee, span, path),
            Visit::NotYet if !self.is_within_limits(callee, span) => {}
            Visit::NotYet => {
                self.instances.visits[callee] = Visit::OnPath;
                *self.instances.on_path.entry(self.program.instances[callee].code).or_default() +=
                    1;
                self.fill(callee);
                path.push(Frame { instance: callee, callee: 0 });
            }
        }
    }

    /// Ends the visit of an instance whose callees are done.
    fn leave(&mut self, instance: Instance) {
        let all = &self.program.instances;
        let callees = || all[instance].callees.iter().map(|&(callee, _)| &all[callee]);
        let is_convergent = callees().any(|callee| callee.is_convergent);
        let are_sound = callees().all(|callee| callee.is_sound_throughout);
        let data = &mut self.program.instances[instance];
        data.is_convergent |= is_convergent;
        data.is_sound_throughout = data.is_sound && are_sound;
        self.instances.visits[instance] = Visit::Done;
        *self.instances.on_path.entry(data.code).or_insert(1) -= 1;
    }

    fn is_within_limits(&mut self, instance: Instance, span: Span) -> bool {
        let InstanceData { code, args, .. } = self.program.instances[instance];
        if self.instances.has_given_up || args == TyList::default() {
            return !self.instances.has_given_up;
        }
        let body = self.program.body_of(code).map_or(span, |body| body.span);
        self.instances.bytes += u64::from((body.end - body.start).max(LEAST_BYTES));
        let error = if self.instances.on_path.get(&code).is_some_and(|&count| count >= MOST_NESTED)
        {
            Diagnostic::error(
                span,
                format!("this makes instances of `{}` without end", self.short_name(instance)),
            )
            .note(format!(
                "the limit is {MOST_NESTED} instances of one function that each need the next"
            ))
            .help("a GPU has no call stack; use a loop instead of recursion")
        } else if self.instances.bytes > MOST_BYTES {
            Diagnostic::error(span, "the program makes too many instances of generic code")
                .note(format!("the limit is {MOST_BYTES} bytes of source in all instances together, and each counts for at least {LEAST_BYTES}"))
        } else {
            return true;
        };
        self.instances.has_given_up = true;
        self.diagnostics.push(self.program.blame(error, instance));
        false
    }

    /// The name of an instance without its arguments.
    fn short_name(&self, instance: Instance) -> &str {
        match self.program.instances[instance].code {
            Code::Function(item) => self.program.item_name(item),
            Code::Closure(_) => "{closure}",
            Code::Constant(_) => "{constant}",
        }
    }

    /// Reports a call at `span` that leads back to an instance whose visit has not ended.
    fn report_recursion(&mut self, callee: Instance, span: Span, path: &[Frame]) {
        let name = self.short_name(callee);
        let Some(start) = path.iter().position(|frame| frame.instance == callee) else {
            // It is on the path of a search that waits for the value of a constant.
            let error = Diagnostic::error(span, "this constant depends on itself");
            return self.diagnostics.push(self.program.blame(error, callee));
        };
        let mut error = Diagnostic::error(span, format!("`{name}` is recursive"))
            .label(format!("this calls `{name}` again"))
            .note("a GPU has no call stack")
            .help("use a loop, with an array as the stack if one is needed");
        for pair in path[start..].windows(2).take(CALLS_SHOWN) {
            // The search has moved on to the caller's next call.
            let (_, call) = self.program.instances[pair[0].instance].callees[pair[0].callee - 1];
            let [caller, callee] =
                [&pair[0], &pair[1]].map(|frame| self.short_name(frame.instance));
            error = error.also(call, format!("`{caller}` calls `{callee}`"));
        }
        let caller = path[path.len() - 1].instance;
        self.diagnostics.push(self.program.blame(error, caller));
        self.program.instances[caller].is_sound = false;
    }

    /// Makes every instance precise that a precise one calls, directly or not.
    fn spread_precision(&mut self) {
        let all = &mut self.program.instances;
        let mut work: Vec<Instance> = all.keys().filter(|&each| all[each].is_precise).collect();
        while let Some(caller) = work.pop() {
            for (callee, _) in all[caller].callees.clone() {
                if !all[callee].is_precise {
                    all[callee].is_precise = true;
                    work.push(callee);
                }
            }
        }
    }
}
