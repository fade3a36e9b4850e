//! Writes the end of a node: the code for its test, its merge instruction and its branch.
//!
//! A test of the structured tree asks either whether the label is in a range, or whether the block
//! that has just run takes one of certain targets. The second kind need not match that block's own
//! terminator. A switch may, for example, be taken apart by an `if` that tests some of its cases.

use reknit_cfg::{Block, Cfg, Construct, Exit, Listing, Node, Test};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, Word};

use super::{Ids, Selector, Source};

/// The branch that ends one node.
pub(super) struct Branch<'a> {
    pub cfg: &'a Cfg,
    pub listing: &'a Listing<'a>,
    pub ids: &'a Ids,
    pub node: Node,
}

/// A test that has been computed.
struct Condition {
    /// The id of a `bool`.
    id: Word,
    /// Whether that is the opposite of the test. The branch then swaps its targets.
    is_inverted: bool,
}

/// The operands of an `OpSwitch`. An *arm* is an index into the targets of the node.
struct Switch {
    selector: Word,
    default_arm: usize,
    cases: Vec<Case>,
}

/// A value of a switch's selector, and the arm that it leads to.
#[derive(Clone, Copy)]
struct Case {
    value: Word,
    arm: usize,
}

/// A constant of the label's type.
fn number(source: &mut impl Source, value: u32) -> Word {
    let ty = source.label_type();
    source.integer(ty, false, value.into())
}

/// Computes, without branching, the number that `numbers` has for the target that a block takes.
/// For a target that is not in `numbers`, the result may be any number.
pub(super) fn choose(
    source: &mut impl Source,
    selector: &Selector,
    numbers: &[(Block, u32)],
) -> Word {
    let ty = source.label_type();
    let boolean = source.bool_type();
    let (first_target, first_number) = numbers[0];
    match *selector {
        Selector::Bool { condition, yes } => {
            let (_, second_number) = numbers[1];
            let (if_true, if_false) = if first_target == yes {
                (first_number, second_number)
            } else {
                (second_number, first_number)
            };
            let if_true = number(source, if_true);
            let if_false = number(source, if_false);
            source.stream().value(Op::Select, ty, &[condition, if_true, if_false])
        }
        Selector::Int { selector, ty: selector_type, is_wide, ref cases, default } => {
            // A chain of selects starts from the default's number, and has a link for each case
            // whose number is another.
            let numbers_by_target: FxHashMap<Block, u32> = numbers.iter().copied().collect();
            let usual = numbers_by_target.get(&default).copied().unwrap_or(first_number);
            let mut chosen = number(source, usual);
            for &(value, target) in cases {
                if let Some(&other) = numbers_by_target.get(&target)
                    && other != usual
                {
                    let value = source.integer(selector_type, is_wide, value);
                    let other = number(source, other);
                    let holds = source.stream().value(Op::IEqual, boolean, &[selector, value]);
                    chosen = source.stream().value(Op::Select, ty, &[holds, other, chosen]);
                }
            }
            chosen
        }
    }
}

/// Computes a test. `label` is the label's value, if the test is of that.
fn condition(source: &mut impl Source, test: &Test, label: Option<Word>) -> Condition {
    match test {
        Test::Label(range) => {
            let label = label.expect("a node that tests the label has its value");
            let boolean = source.bool_type();
            let id = if range.len() == 1 {
                let wanted = number(source, range.start);
                source.stream().value(Op::IEqual, boolean, &[label, wanted])
            } else {
                // A label below the range wraps around, so one comparison tests both ends.
                let ty = source.label_type();
                let start = number(source, range.start);
                let count = number(source, range.end - range.start);
                let offset = source.stream().value(Op::ISub, ty, &[label, start]);
                source.stream().value(Op::ULessThan, boolean, &[offset, count])
            };
            Condition { id, is_inverted: false }
        }
        Test::Takes(block, targets) => takes_one_of(source, *block, targets),
    }
}

/// Computes whether the block that has just been written takes one of these targets.
fn takes_one_of(source: &mut impl Source, block: Block, targets: &[Block]) -> Condition {
    match source.selector(block) {
        Selector::Bool { condition, yes } => {
            Condition { id: condition, is_inverted: !targets.contains(&yes) }
        }
        Selector::Int { selector, ty, is_wide, cases, default } => {
            let targets: FxHashSet<Block> = targets.iter().copied().collect();
            let boolean = source.bool_type();
            // The default has no value to compare with, so the cases on the other side are tested.
            let is_inverted = targets.contains(&default);
            let mut any = None;
            for (value, target) in cases {
                if targets.contains(&target) == is_inverted {
                    continue;
                }
                let value = source.integer(ty, is_wide, value);
                let stream = source.stream();
                let holds = stream.value(Op::IEqual, boolean, &[selector, value]);
                any = Some(match any {
                    Some(earlier) => stream.value(Op::LogicalOr, boolean, &[earlier, holds]),
                    None => holds,
                });
            }
            Condition { id: any.expect("each target but the default has a case"), is_inverted }
        }
    }
}

impl Branch<'_> {
    /// Writes the end of the node. `label` is the label's value, if the node tests it.
    pub fn write(&self, source: &mut impl Source, label: Option<Word>) {
        let data = &self.listing[self.node];
        let target = |index: usize| self.ids.node(data.targets[index]);
        match &data.exit {
            Exit::Jump => {
                self.merge(source, None);
                source.stream().inst(Op::Branch, &[target(0)]);
            }
            Exit::If(test) => {
                let Condition { id, is_inverted } = condition(source, test, label);
                self.merge(source, Some(test));
                let (if_true, if_false) = if is_inverted { (1, 0) } else { (0, 1) };
                let weights = match test {
                    Test::Takes(block, _) => source.weights(*block),
                    Test::Label(_) => None,
                };
                source.stream().parts(
                    Op::BranchConditional,
                    &[id, target(if_true), target(if_false)],
                    weights.as_slice().as_flattened(),
                );
            }
            Exit::Switch(tests) => {
                let Switch { selector, default_arm, cases } = self.switch(source, tests, label);
                self.merge(source, Some(tests[0]));
                let cases: Vec<Word> =
                    cases.into_iter().flat_map(|case| [case.value, target(case.arm)]).collect();
                source.stream().parts(Op::Switch, &[selector, target(default_arm)], &cases);
            }
            Exit::Idle => {
                let never = self.never(source);
                self.merge(source, None);
                source.stream().inst(Op::BranchConditional, &[never, target(0), target(1)]);
            }
            Exit::Leave(block) => source.leave(*block),
            Exit::Unreachable => source.stream().inst(Op::Unreachable, &[]),
        }
    }

    /// Computes the condition of an idle exit: `repeats == 1 && repeats == 2`, where `repeats` is a
    /// phi of the loop's header. The driver that needs the exit sees that this is false only once
    /// it has placed its phis, so the exit costs next to nothing.
    fn never(&self, source: &mut impl Source) -> Word {
        let Some(Construct::Loop { latch, .. }) = self.listing[self.node].construct else {
            unreachable!("an idle exit is a loop header's")
        };
        let ty = source.label_type();
        let boolean = source.bool_type();
        let [zero, one, two] = [0, 1, 2].map(|value| number(source, value));
        // The loop is entered from the node that stands right before its header.
        let before = self.ids.node(Node::from_u32(self.node.as_u32() - 1));
        let stream = source.stream();
        let repeats = stream.value(Op::Phi, ty, &[zero, before, one, self.ids.node(latch)]);
        let is_one = stream.value(Op::IEqual, boolean, &[repeats, one]);
        let is_two = stream.value(Op::IEqual, boolean, &[repeats, two]);
        stream.value(Op::LogicalAnd, boolean, &[is_one, is_two])
    }

    /// Writes the merge instruction, if the node is the header of a construct. If `test` is of a
    /// block's branch, a selection takes over that branch's hints.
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

    /// Works out the `OpSwitch` for some tests. Arm 0 is taken if no test holds, and the tests lead
    /// to the arms from 1 on.
    fn switch(&self, source: &mut impl Source, tests: &[&Test], label: Option<Word>) -> Switch {
        let mut arms = FxHashMap::default();
        let mut cases = Vec::new();
        // The block whose branch is tested, unless the label is.
        let mut branching = None;
        for (arm, test) in (1..).zip(tests) {
            match test {
                Test::Label(range) => cases.extend(range.clone().map(|value| Case { value, arm })),
                Test::Takes(block, targets) => {
                    arms.extend(targets.iter().map(|&target| (target, arm)));
                    branching = Some(*block);
                }
            }
        }
        let Some(block) = branching else {
            return Switch { selector: label.unwrap_or_default(), default_arm: 0, cases };
        };

        // If it can, the switch uses the block's own selector and values.
        let arm_of = |target: Block| arms.get(&target).copied().unwrap_or(0);
        let selector = source.selector(block);
        let Selector::Int { selector: id, is_wide, cases: values, default, .. } = &selector else {
            unreachable!("two targets make no switch")
        };
        let default_arm = arm_of(*default);
        for &(value, target) in values {
            let arm = arm_of(target);
            if arm != default_arm {
                cases.push(Case { value: value as Word, arm });
            }
        }
        if !is_wide && !self.may_split_lanes(default_arm, &cases) {
            return Switch { selector: *id, default_arm, cases };
        }

        // Otherwise it computes the number of the arm, and switches on that.
        let targets = self.cfg.successors(block).iter();
        let numbers: Vec<_> = targets.map(|&target| (target, arm_of(target) as u32)).collect();
        Switch {
            selector: choose(source, &selector, &numbers),
            default_arm: 0,
            cases: (1..=tests.len()).map(|arm| Case { value: arm as Word, arm }).collect(),
        }
    }

    /// Whether an arm that several values reach holds a convergent block. Lanes need not run such
    /// an arm together, so the switch must then take the arm's number instead.
    fn may_split_lanes(&self, default_arm: usize, cases: &[Case]) -> bool {
        let data = &self.listing[self.node];
        let Some(Construct::Selection { merge }) = data.construct else { return false };
        // How many values reach each arm. The default stands for several.
        let mut value_counts = vec![0; data.targets.len()];
        value_counts[default_arm] = 2;
        for case in cases {
            value_counts[case.arm] += 1;
        }
        // An arm's nodes reach from its first to that of the next arm, or to the merge block.
        let mut starts: Vec<(Node, u32)> =
            data.targets.iter().copied().zip(value_counts).chain([(merge, 0)]).collect();
        starts.sort_unstable();
        starts.array_windows().any(|&[(start, value_count), (end, _)]| {
            let nodes = (start.as_u32()..end.as_u32()).map(Node::from_u32);
            let mut blocks = nodes.flat_map(|node| self.listing.blocks(node));
            value_count > 1 && blocks.any(|&block| self.cfg.is_convergent(block))
        })
    }
}
