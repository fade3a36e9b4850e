//! A `match` that one number decides. The checker has worked out which intervals of values go to which arm, and here one
//! switch takes each lane to its arm.
//!
//! A switch lists single values of 32 bits. With a long range or a wider selector, comparisons first
//! find the arm's number, and the switch is on that. Either way the lanes part at one branch, so all
//! that take an arm run it together.

use reknit_ir::{Block, Edge, Prim, Switch, Terminator, Value};
use reknit_sema::Case;
use reknit_syntax::ast::{Arm, Expr};

use super::Lowerer;
use super::bundles::Bundle;

/// A range with more values than this is tested by comparison.
const LONGEST_LISTED: i128 = 32;

/// How many values one switch lists. SPIR-V allows 16,383.
const MOST_CASES: usize = 16_000;

/// A value that a switch lists, and the position of its arm.
#[derive(Clone, Copy, PartialEq)]
struct Listed {
    value: u32,
    arm: usize,
}

impl<'a> Lowerer<'a, '_> {
    /// Lowers such a `match` of a `value`, whose number or tag is `selector`.
    pub(crate) fn switch(
        &mut self,
        expr: &Expr,
        selector: Value,
        value: &Bundle,
        arms: &[Arm<'a>],
    ) -> Value {
        let join = self.join(expr);
        let blocks: Vec<Block> = arms.iter().map(|_| self.new_block()).collect();
        self.dispatch(expr, selector, &blocks);
        for (arm, block) in arms.iter().zip(blocks) {
            self.ir.move_to(block);
            self.bind(arm.pattern, value, self.may_skip());
            self.lead_to(join, arm.body);
        }
        self.go_on_at(join)
    }

    /// Ends the present block with the branch to the arms' `blocks`.
    fn dispatch(&mut self, expr: &Expr, mut selector: Value, blocks: &[Block]) {
        let cases = &self.program.cases[&expr.id];
        // The arm with the longest interval is the default. There is none only after an error.
        let Some(&Case { arm: default, .. }) = cases.iter().max_by_key(|case| case.high - case.low)
        else {
            return;
        };
        let others: Vec<Case> = cases.iter().filter(|case| case.arm != default).copied().collect();
        let is_32_bits = self.ir.ty(selector).scalar().is_some_and(|scalar| scalar.width() == 32);
        let mut listed = Vec::new();
        if is_32_bits && others.iter().all(|case| case.high - case.low < LONGEST_LISTED) {
            for Case { low, high, arm } in others {
                listed.extend((low..=high).map(|value| Listed { value: value as u32, arm }));
            }
        } else {
            selector = self.arm_number(selector, &others, default);
            listed
                .extend(others.iter().map(|case| Listed { value: case.arm as u32, arm: case.arm }));
            listed.dedup();
        }
        if listed.is_empty() {
            return self.ir.jump(blocks[default], &[]);
        }

        // With too many values, the default of each switch leads to another.
        let mut chunks = listed.chunks(MOST_CASES).peekable();
        while let Some(chunk) = chunks.next() {
            let otherwise =
                if chunks.peek().is_some() { self.new_block() } else { blocks[default] };
            let mut switch = Switch { selector, cases: Vec::new(), edges: vec![otherwise.into()] };
            for of_one_arm in chunk.chunk_by(|a, b| a.arm == b.arm) {
                let edge = switch.edges.len() as u32;
                switch.cases.extend(of_one_arm.iter().map(|listed| (listed.value, edge)));
                switch.edges.push(Edge::from(blocks[of_one_arm[0].arm]));
            }
            self.ir.end(Terminator::Switch(switch.into()));
            self.ir.function.blocks[self.ir.block].uniform_branch =
                self.program.uniform.contains(expr.id);
            self.ir.move_to(otherwise);
        }
    }

    /// Computes, with no branch, the arm of the case that holds the selector, or else `default`.
    fn arm_number(&mut self, selector: Value, cases: &[Case], default: usize) -> Value {
        let ty = self.ir.ty(selector);
        let scalar = ty.scalar().expect("a selector is an integer or a `bool`");
        let mut number = self.u32(default as u32);
        for case in cases {
            let low = self.ir.bits(ty, scalar.wrap(case.low));
            let high = self.ir.bits(ty, scalar.wrap(case.high));
            let holds = if low == high {
                self.ir.prim(Prim::Eq, &[selector, low])
            } else {
                let is_above = self.binary(Prim::Le, low, selector);
                let is_below = self.binary(Prim::Le, selector, high);
                self.ir.prim(Prim::And, &[is_above, is_below])
            };
            let arm = self.u32(case.arm as u32);
            number = self.ir.prim(Prim::Select, &[number, arm, holds]);
        }
        number
    }
}
