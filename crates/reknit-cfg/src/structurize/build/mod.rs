//! Lays the collapsed graph of a [`Plan`] out as a structured tree.
//!
//! A vertex with one way in stands in an arm of the branch that leads to it. A join follows its
//! immediate dominator, in sequence. It stands bare if all the edges that are [`Pending`] at that
//! point lead to it, and otherwise under a guard that tests the label:
//!
//! ```text
//! a → b, a → c        a
//! b → c, b → d        if a -> b { b }         // three edges fall out: two to c, and one to d
//! c → d               if label == c { c }     // so c needs a guard
//!                     d                       // both edges that are left lead here
//! ```
//!
//! An edge sets the label only if its lanes meet such a test. Recursion follows the depth of the
//! tree, which is bounded.

mod branch;

use smallvec::SmallVec;

use super::pending::{Direction, Pending};
use super::plan::{Plan, Target, Vertex};
use crate::lists::Lists;
use crate::tree::Jumps;
use crate::{Block, Cfg, End, Jump, Loop, LoopKind, Sequence, Statement, Structured, Test};

/// Past this depth vertices stand in sequence, under guards, and only loops nest further.
const DEPTH_BUDGET: u32 = 32;

/// How many guards in a row become one switch.
const SWITCH_CASES: std::ops::RangeInclusive<usize> = 4..=1024;

pub(super) fn build(cfg: &Cfg, plan: &Plan) -> Structured {
    let mut builder = Builder {
        cfg,
        plan,
        waiting: Vec::with_capacity(32),
        edges_taken: vec![0; plan.arrivals.len()],
        sets_label: vec![false; cfg.edge_count()],
        breaks: Vec::new(),
    };
    let top = Nesting { within: None, depth: 0, is_last: false };
    let (body, _) = builder.subtree(plan.root, top);
    Structured { body, labels: builder.labels() }
}

/// Where in the tree a sequence stands.
#[derive(Clone, Copy)]
struct Nesting {
    /// The innermost loop around it.
    within: Option<Loop>,
    /// How many statements are around it.
    depth: u32,
    /// Whether nothing follows it in that loop, so that falling out is as good as `continue`.
    is_last: bool,
}

struct Builder<'a> {
    cfg: &'a Cfg,
    plan: &'a Plan<'a>,
    /// The vertices that the open sequences have yet to place; the next is on top. A sequence owns
    /// those above its *base*, which is the height that this stack had when the sequence began.
    waiting: Vec<Vertex>,
    /// For each vertex, how many of the edges that lead to it have been taken.
    edges_taken: Vec<u32>,
    /// For each edge, whether its lanes meet a test of the label.
    sets_label: Vec<bool>,
    /// The edges that leave the open loops; those of the innermost are on top.
    breaks: Vec<usize>,
}

impl Builder<'_> {
    /// For each block, the targets for which it must set the label, once the tree is complete.
    fn labels(&self) -> Lists<(Block, u32)> {
        let Self { cfg, plan, .. } = *self;
        // A loop with several entries begins by testing the label, so every edge to one sets it.
        let needs_label = |&edge: &usize| {
            let entered = plan.loops.entered_at(cfg.target(edge));
            self.sets_label[edge] || entered.is_some_and(|id| plan.loops.entries(id).len() > 1)
        };
        let labels = cfg.order().iter().flat_map(|&from| {
            let targets = cfg.edges(from).filter(needs_label).map(|edge| cfg.target(edge));
            targets.map(move |to| (from.index(), (to, plan.labels[to.index()])))
        });
        Lists::group(cfg.block_count(), labels)
    }

    /// Places a vertex and all that it dominates, and gives the edges that fall out. Past the depth
    /// budget, the vertices that would need a guard are left waiting for the sequence around.
    fn subtree<J: Jumps>(&mut self, vertex: Vertex, nesting: Nesting) -> (Sequence<J>, Pending) {
        let base = self.waiting.len();
        self.waiting.push(vertex);
        let pending = Pending::arrived(self.plan.arrivals[vertex.index()]);
        let may_guard = nesting.depth <= DEPTH_BUDGET;
        self.sequence(base, pending, nesting, may_guard)
    }

    /// Places a subtree as an arm of a statement, and adds the edges that fall out to `pending`.
    fn arm<J: Jumps>(
        &mut self,
        vertex: Vertex,
        nesting: Nesting,
        pending: &mut Pending,
    ) -> Sequence<J> {
        let (sequence, fallen) = self.subtree(vertex, nesting);
        pending.join(fallen);
        sequence
    }

    /// Places the vertices that wait above `base`, and gives the edges that fall out.
    fn sequence<J: Jumps>(
        &mut self,
        base: usize,
        mut pending: Pending,
        nesting: Nesting,
        may_guard: bool,
    ) -> (Sequence<J>, Pending) {
        let mut out = Sequence::just(End::Fall);
        while let Some(&vertex) = self.waiting[base..].last() {
            // Vertices are placed in order, so all the edges to this one are among those pending.
            let arrivals = self.plan.arrivals[vertex.index()];
            // If the others all break or continue, sending them off spares the vertex its guard.
            if pending.count(Direction::Forward) == arrivals && !self.rejoins(nesting) {
                self.send_off(Direction::Break, &mut pending, nesting, &mut out);
                self.send_off(Direction::Continue, &mut pending, nesting, &mut out);
            }
            if pending.total() == arrivals {
                self.waiting.pop();
                pending = match self.plan.as_loop(vertex) {
                    Some(id) => self.place_loop(id, vertex, nesting, &mut out),
                    None => self.place_block(vertex, base, nesting, &mut out),
                };
            } else if may_guard {
                self.guard(base, &mut pending, nesting, &mut out);
            } else {
                return (out, pending);
            }
        }

        if pending.total() == 0 {
            // No lane falls out. The sequence may already end by leaving the graph.
            if matches!(out.end, End::Fall) {
                out.end = End::Unreachable;
            }
        } else if let Some(jump) = self.jump_for_all(&pending, nesting) {
            out.end = End::Jump(jump);
            pending = Pending::default();
        }
        (out, pending)
    }

    /// Makes these vertices the next to be placed, in order.
    fn queue(&mut self, vertices: impl Iterator<Item = Vertex>) {
        let before = self.waiting.len();
        self.waiting.extend(vertices);
        self.waiting[before..].reverse();
    }

    /// The nesting of an arm of the next statement, in the sequence with this nesting and base.
    fn inside(&self, nesting: Nesting, base: usize) -> Nesting {
        let is_last = nesting.is_last && self.waiting.len() == base;
        Nesting { depth: nesting.depth + 1, is_last, ..nesting }
    }

    /// Whether the exit paths of the innermost loop must [rejoin](super::plan::LoopPlan::rejoins)
    /// the other paths before they leave.
    fn rejoins(&self, nesting: Nesting) -> bool {
        nesting.within.is_some_and(|id| self.plan.of_loop[id.index()].rejoins)
    }

    /// The jump for edges in this direction, if one is allowed and falling out is no better.
    fn jump_for<J: Jumps>(&self, direction: Direction, nesting: Nesting) -> Option<J> {
        match direction {
            Direction::Forward => None,
            Direction::Break => J::allow(Jump::Break),
            Direction::Continue if nesting.is_last && nesting.depth < DEPTH_BUDGET => None,
            Direction::Continue if self.rejoins(nesting) => None,
            Direction::Continue => J::allow(Jump::Continue),
        }
    }

    /// The jump that can end a sequence with no test, because all the pending edges take it.
    fn jump_for_all<J: Jumps>(&self, pending: &Pending, nesting: Nesting) -> Option<J> {
        if self.rejoins(nesting) {
            return None;
        }
        let is_taken_by_all = |&direction: &Direction| pending.count(direction) == pending.total();
        let direction =
            [Direction::Break, Direction::Continue].into_iter().find(is_taken_by_all)?;
        self.jump_for(direction, nesting)
    }

    /// Adds a test of the label that makes the lanes jump whose pending edges break, or continue.
    /// It does nothing if there are none, or if that jump is not possible here.
    fn send_off<J: Jumps>(
        &mut self,
        direction: Direction,
        pending: &mut Pending,
        nesting: Nesting,
        out: &mut Sequence<J>,
    ) {
        let Some(id) = nesting.within else { return };
        let count = pending.count(direction);
        if count == 0 {
            return;
        }
        // Code may follow the test, so falling out of it is no `continue`.
        let Some(jump) = self.jump_for(direction, Nesting { is_last: false, ..nesting }) else {
            return;
        };
        let plan = &self.plan.of_loop[id.index()];
        let jump = Sequence::just(End::Jump(jump));
        let stay = Sequence::just(End::Fall);
        let statement = if direction == Direction::Break {
            Statement::If(Test::Label(plan.labels.clone()), [stay, jump])
        } else if self.plan.loops.kind(id) == LoopKind::Natural {
            let next = plan.latch.unwrap_or(self.plan.loops.header(id));
            Statement::If(Test::Label(self.plan.labels_of(next)), [jump, stay])
        } else {
            // With several entries, the label cannot tell a lane that continues from one that has
            // just begun this iteration and is on its way to a later entry.
            return;
        };
        pending.pass_test(direction, count, &mut self.sets_label);
        out.statements.push(statement);
    }

    /// Places the next vertex under a test of the label. Where that saves tests, the ones after it
    /// join the same statement, as its `else` or as more cases of a switch.
    fn guard<J: Jumps>(
        &mut self,
        base: usize,
        pending: &mut Pending,
        nesting: Nesting,
        out: &mut Sequence<J>,
    ) {
        let plan = self.plan;
        let mut vertices = self.vertices_to_guard(base, pending);
        self.waiting.truncate(self.waiting.len() - vertices.len());
        pending.pass_test(Direction::Forward, self.arrivals(&vertices), &mut self.sets_label);

        let inside = self.inside(nesting, base);
        let test = |vertex| Test::Label(plan.labels_of(vertex));
        let statement = if vertices.len() > 2 {
            // If no lane passes the switch by, the last case is its default. A default that no lane
            // takes would still count as a way to fall out.
            let last = if pending.total() == 0 { vertices.pop() } else { None };
            let mut cases = Vec::with_capacity(vertices.len());
            for &vertex in &vertices {
                cases.push((test(vertex), self.arm(vertex, inside, pending)));
            }
            let default = match last {
                Some(vertex) => self.arm(vertex, inside, pending),
                None => Sequence::just(End::Fall),
            };
            Statement::Switch { cases, default }
        } else {
            let yes = self.arm(vertices[0], inside, pending);
            let no = match vertices.get(1) {
                Some(&vertex) => self.arm(vertex, inside, pending),
                None => Sequence::just(End::Fall),
            };
            Statement::If(test(vertices[0]), [yes, no])
        };
        out.statements.push(statement);
    }

    /// The next of the vertices above `base` that one guard is to hold: two if every lane here is
    /// on its way to one of them, enough for a switch, or else just one.
    fn vertices_to_guard(&self, base: usize, pending: &Pending) -> SmallVec<[Vertex; 4]> {
        // Vertices whose edges have all been taken cannot lead to each other, so they can be arms
        // of one statement.
        let is_ready = |vertex: &Vertex| {
            self.edges_taken[vertex.index()] == self.plan.arrivals[vertex.index()]
        };
        let next = self.waiting[base..].iter().rev().copied();
        let mut vertices: SmallVec<_> =
            next.take(*SWITCH_CASES.end()).take_while(is_ready).collect();
        let is_if_else = vertices.len() == 2 && self.arrivals(&vertices) == pending.total();
        if !is_if_else && !SWITCH_CASES.contains(&vertices.len()) {
            vertices.truncate(1);
        }
        vertices
    }

    /// How many edges lead to these vertices in all.
    fn arrivals(&self, vertices: &[Vertex]) -> u32 {
        vertices.iter().map(|vertex| self.plan.arrivals[vertex.index()]).sum()
    }

    /// Where an edge leads, as seen from a sequence with this nesting.
    fn direction(&self, edge: usize, nesting: Nesting) -> Direction {
        match self.plan.targets[edge] {
            Target::Repeat(id) if Some(id) == nesting.within => Direction::Continue,
            Target::Vertex(to) if self.plan.loop_around(to) == nesting.within => Direction::Forward,
            // To continue an outer loop, a lane must break out of this one too.
            Target::Repeat(_) | Target::Vertex(_) => Direction::Break,
        }
    }

    /// Notes that an edge is taken, and adds it to `pending`.
    fn take(&mut self, edge: usize, nesting: Nesting, pending: &mut Pending) {
        let direction = self.direction(edge, nesting);
        if direction == Direction::Break {
            self.breaks.push(edge);
        } else if let Target::Vertex(to) = self.plan.targets[edge] {
            self.edges_taken[to.index()] += 1;
        }
        pending.add(direction, edge);
    }

    /// Adds the loop `id`, whose vertex is `vertex`, to `out`, and gives the edges that leave it.
    fn place_loop<J>(
        &mut self,
        id: Loop,
        vertex: Vertex,
        nesting: Nesting,
        out: &mut Sequence<J>,
    ) -> Pending {
        let plan = self.plan;
        let entries = plan.loops.entries(id);
        let children = plan.dominators.children(vertex);
        let is_inside = |child: Vertex| plan.loop_around(child) == Some(id);
        let is_entry =
            |child: Vertex| plan.as_loop(child).is_none() && plan.loops.entered_at(child).is_some();

        // What the loop's exits lead to follows it in this sequence.
        self.queue(children.clone().filter(|&child| !is_inside(child)));

        // The body begins with the entries. After them come the joins of paths from several
        // entries.
        let base = self.waiting.len();
        let outer_breaks = self.breaks.len();
        self.queue(children.filter(|&child| is_inside(child) && !is_entry(child)));
        self.waiting.extend(entries.iter().rev());
        for entry in entries {
            self.edges_taken[entry.index()] = 1;
        }
        let inside = Nesting { within: Some(id), depth: nesting.depth + 1, is_last: true };
        let arrived = Pending::arrived(entries.len() as u32);
        let (mut body, mut fallen) = self.sequence(base, arrived, inside, true);
        // Falling out of the body continues the loop, so the lanes that leave it must break first.
        self.send_off(Direction::Break, &mut fallen, inside, &mut body);
        let latch = plan.of_loop[id.index()].latch;
        out.statements.push(Statement::Loop { header: entries[0], body, latch });

        // Each edge that left the loop is taken again from behind it, and may break again.
        let mut pending = Pending::default();
        for edge in self.breaks.split_off(outer_breaks) {
            self.take(edge, nesting, &mut pending);
        }
        pending
    }
}
