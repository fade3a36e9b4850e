//! Replaces a `select` with a block parameter, where each edge into its block decides the condition:
//!
//! ```text
//! jump b(true, i) … jump b(false, 0)                      jump b(i) … jump b(9)
//! b(found, x):  y = select(9, x, found)       becomes     b(y):
//! ```
//!
//! That is what is left of `find(…).unwrap_or(9)` once both calls are inlined. Threading the jumps would
//! do as much, but this leaves the graph, and so the lanes that run together, as they are.

use cranelift_entity::SecondaryMap;
use reknit_ir::{Args, Block, Op, Prim, Type, Value};

use super::context::Context;

/// An edge, by the block that it leaves and its index among that block's edges.
#[derive(Clone, Copy)]
struct Arrival {
    from: Block,
    edge: usize,
}

/// A block with more parameters or edges into it is left alone, which keeps the time linear.
const WIDEST: usize = 32;

/// Tells whether it replaced any.
pub(super) fn run(cx: &mut Context) -> bool {
    let mut arrivals = SecondaryMap::<Block, Vec<Arrival>>::new();
    for (from, data) in &cx.function.blocks {
        for (edge, leaving) in data.terminator.edges().iter().enumerate() {
            arrivals[leaving.target].push(Arrival { from, edge });
        }
    }
    let mut has_changed = false;
    for block in cx.function.blocks.keys() {
        if !(1..=WIDEST).contains(&arrivals[block].len()) {
            continue;
        }
        for value in std::mem::take(&mut cx.function.blocks[block].insts) {
            let Some(choices) = choices(cx, block, value, &arrivals[block]) else {
                cx.function.blocks[block].insts.push(value);
                continue;
            };
            for (&Arrival { from, edge }, choice) in arrivals[block].iter().zip(choices) {
                cx.function.blocks[from].terminator.edges_mut()[edge].args.push(choice);
            }
            cx.function.values[value].op = Op::Param;
            cx.function.values[value].args = Args::new();
            cx.function.blocks[block].params.push(value);
            has_changed = true;
        }
    }
    has_changed
}

/// What a `select` gives after each edge, if the edges tell.
fn choices(cx: &Context, block: Block, select: Value, arrivals: &[Arrival]) -> Option<Vec<Value>> {
    let (Prim::Select, &[no, yes, condition]) = cx.prim(select)? else { return None };
    let params = &cx.function.blocks[block].params;
    if cx.function[condition].ty != Type::BOOL || params.len() > WIDEST {
        return None;
    }
    let mut choices = Vec::new();
    for &Arrival { from, edge } in arrivals {
        let args = &cx.function.blocks[from].terminator.edges()[edge].args;
        // Only a parameter or a constant is sure to have a value before the edge.
        let on_edge = |value: Value| match params.iter().position(|&param| param == value) {
            Some(position) => Some(args[position]),
            None => cx.function.as_const(value).map(|_| value),
        };
        let holds = cx.bits(on_edge(condition)?)? != 0;
        choices.push(on_edge(if holds { yes } else { no })?);
    }
    Some(choices)
}
