//! The end of a node: its test, its merge instruction and its branch.

use reknit_cfg::{Block, Cfg, Construct, Exit, Listing, Node, Test};
use rustc_hash::FxHashMap;
use spirv::{Op, Word};

use super::{Ids, Selector, Source};

pub(super) struct Branch<'a> {
    pub cfg: &'a Cfg,
    pub listing: &'a Listing<'a>,
    pub ids: &'a Ids,
    pub node: Node,
}

fn number(source: &mut impl Source, value: u32) -> Word {
    let ty = source.label_type();
    source.integer(ty, false, value.into())
}

/// Computes the number for the target that a block takes. Other targets get any number.
pub(super) fn choose(
    source: &mut impl Source,
    selector: &Selector,
    numbers: &[(Block, u32)],
) -> Word {
    let (ty, boolean) = (source.label_type(), source.bool_type());
    match *selector {
        Selector::Bool { condition, yes } => {
            let first = usize::from(numbers[0].0 != yes);
            let [yes, no] = [first, 1 - first].map(|index| number(source, numbers[index].1));
            source.stream().value(Op::Select, ty, &[condition, yes, no])
        }
        Selector::Int { selector, ty: selector_type, is_wide, ref cases, default } => {
            let numbers_by_target: FxHashMap<Block, u32> = numbers.iter().copied().collect();
            let usual = numbers_by_target.get(&default).copied().unwrap_or(numbers[0].1);
            let mut chosen = number(source, usual);
            for &(value, target) in cases {
                let Some(&other) = numbers_by_target.get(&target).filter(|&&other| other != usual)
                else {
                    continue;
                };
                let (value, other) =
                    (source.integer(selector_type, is_wide, value), number(source, other));
                let holds = source.stream().value(Op::IEqual, boolean, &[selector, value]);
                chosen = source.stream().value(Op::Select, ty, &[holds, other, chosen]);
            }
            chosen
        }
    }
}

/// Computes a test, and tells whether the result is its opposite.
fn condition(source: &mut impl Source, test: &Test, label: Option<Word>) -> (Word, bool) {
    match (test, label) {
        (Test::Label(range), Some(label)) if range.len() == 1 => {
            let (boolean, wanted) = (source.bool_type(), number(source, range.start));
            (source.stream().value(Op::IEqual, boolean, &[label, wanted]), false)
        }
        (Test::Label(range), Some(label)) => {
            let (boolean, ty) = (source.bool_type(), source.label_type());
            let [start, count] =
                [range.start, range.end - range.start].map(|value| number(source, value));
            let offset = source.stream().value(Op::ISub, ty, &[label, start]);
            (source.stream().value(Op::ULessThan, boolean, &[offset, count]), false)
        }
        (Test::Label(_), None) => unreachable!("a node that tests the label has its value"),
        (Test::Takes(block, targets), _) => match source.selector(*block) {
            Selector::Bool { condition, yes } => (condition, !targets.contains(&yes)),
            Selector::Int { selector, ty, is_wide, cases, default } => {
                let targets: rustc_hash::FxHashSet<Block> = targets.iter().copied().collect();
                let (boolean, is_opposite) = (source.bool_type(), targets.contains(&default));
                let mut any = None;
                for (value, _) in
                    cases.iter().filter(|case| targets.contains(&case.1) != is_opposite)
                {
                    let value = source.integer(ty, is_wide, *value);
                    let stream = source.stream();
                    let holds = stream.value(Op::IEqual, boolean, &[selector, value]);
                    any =
                        Some(any.map_or(holds, |any| {
                            stream.value(Op::LogicalOr, boolean, &[any, holds])
                        }));
                }
                (any.expect("each target but the default has a case"), is_opposite)
            }
        },
    }
}

impl Branch<'_> {
    /// `label` is the label's value, if the node tests it.
    pub fn write(&self, source: &mut impl Source, label: Option<Word>) {
        let data = &self.listing[self.node];
        let target = |index: usize| self.ids.node(data.targets[index]);
        match &data.exit {
            Exit::Jump => {
                self.merge(source, None);
                source.stream().inst(Op::Branch, &[target(0)]);
            }
            Exit::If(test) => {
                let (holds, is_opposite) = condition(source, test, label);
                self.merge(source, Some(test));
                let first = usize::from(is_opposite);
                let weights = match test {
                    Test::Takes(block, _) => source.weights(*block),
                    Test::Label(_) => None,
                };
                source.stream().parts(
                    Op::BranchConditional,
                    &[holds, target(first), target(1 - first)],
                    weights.as_slice().as_flattened(),
                );
            }
            Exit::Switch(tests) => {
                let (selector, default, cases) = self.switch(source, tests, label);
                self.merge(source, Some(tests[0]));
                let cases: Vec<Word> =
                    cases.into_iter().flat_map(|(value, arm)| [value, target(arm)]).collect();
                source.stream().parts(Op::Switch, &[selector, target(default)], &cases);
            }
            Exit::Idle => {
                let Some(Construct::Loop { latch, .. }) = data.construct else {
                    unreachable!("an idle exit is a loop header's")
                };
                // Nothing is both 1 and 2. The driver that needs the exit sees that only once it
                // has placed its phis, so the exit costs next to nothing.
                let (ty, boolean) = (source.label_type(), source.bool_type());
                let [zero, one, two] = [0, 1, 2].map(|value| number(source, value));
                let [before, latch] =
                    [Node::from_u32(self.node.as_u32() - 1), latch].map(|node| self.ids.node(node));
                let stream = source.stream();
                let repeats = stream.value(Op::Phi, ty, &[zero, before, one, latch]);
                let tests = [one, two].map(|n| stream.value(Op::IEqual, boolean, &[repeats, n]));
                let never = stream.value(Op::LogicalAnd, boolean, &tests);
                self.merge(source, None);
                source.stream().inst(Op::BranchConditional, &[never, target(0), target(1)]);
            }
            Exit::Leave(block) => source.leave(*block),
            Exit::Unreachable => source.stream().inst(Op::Unreachable, &[]),
        }
    }

    fn merge(&self, source: &mut impl Source, test: Option<&Test>) {
        match self.listing[self.node].construct {
            Some(Construct::Selection { merge }) => {
                let control = if let Some(&Test::Takes(block, _)) = test {
                    source.selection_control(block)
                } else {
                    0
                };
                source.stream().inst(Op::SelectionMerge, &[self.ids.node(merge), control]);
            }
            Some(Construct::Loop { merge, latch, header }) => {
                let control = source.loop_control(header);
                source.stream().parts(
                    Op::LoopMerge,
                    &[self.ids.node(merge), self.ids.node(latch)],
                    &control,
                );
            }
            None => {}
        }
    }

    /// The selector, the default's arm, and each case's value and arm.
    fn switch(
        &self,
        source: &mut impl Source,
        tests: &[&Test],
        label: Option<Word>,
    ) -> (Word, usize, Vec<(Word, usize)>) {
        let mut arms = FxHashMap::default();
        let mut cases = Vec::new();
        let mut branching = None;
        for (arm, test) in (1..).zip(tests) {
            match test {
                Test::Label(range) => cases.extend(range.clone().map(|value| (value, arm))),
                Test::Takes(block, targets) => {
                    arms.extend(targets.iter().map(|&target| (target, arm)));
                    branching = Some(*block);
                }
            }
        }
        let Some(block) = branching else { return (label.unwrap_or_default(), 0, cases) };
        let arm = |target: Block| arms.get(&target).copied().unwrap_or(0);
        let selector = source.selector(block);
        let Selector::Int { selector: id, is_wide, cases: values, default, .. } = &selector else {
            unreachable!("two targets make no switch")
        };
        let default = arm(*default);
        cases.extend(
            values
                .iter()
                .map(|&(value, target)| (value as Word, arm(target)))
                .filter(|case| case.1 != default),
        );
        if !is_wide && !self.may_split_lanes(default, &cases) {
            return (*id, default, cases);
        }
        let numbers: Vec<_> =
            self.cfg.successors(block).iter().map(|&target| (target, arm(target) as u32)).collect();
        (
            choose(source, &selector, &numbers),
            0,
            (1..=tests.len()).map(|arm| (arm as Word, arm)).collect(),
        )
    }

    /// Whether an arm that several values reach holds a convergent block. Lanes need not run such
    /// an arm together, so the switch must then take the arm's number instead.
    fn may_split_lanes(&self, default: usize, cases: &[(Word, usize)]) -> bool {
        let data = &self.listing[self.node];
        let Some(Construct::Selection { merge }) = data.construct else { return false };
        let mut values = vec![0; data.targets.len()];
        values[default] = 2;
        for case in cases {
            values[case.1] += 1;
        }
        let mut starts: Vec<(Node, u32)> =
            data.targets.iter().copied().zip(values).chain([(merge, 0)]).collect();
        starts.sort_unstable();
        let shared = starts.windows(2).filter(|pair| pair[0].1 > 1);
        let nodes =
            shared.flat_map(|pair| pair[0].0.as_u32()..pair[1].0.as_u32()).map(Node::from_u32);
        nodes.flat_map(|node| self.listing.blocks(node)).any(|&block| self.cfg.is_convergent(block))
    }
}
