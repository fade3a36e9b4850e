//! Lays the collapsed graph out as a tree.
//!
//! A node with one way in stands in an arm of the branch that leads to it. A join follows its
//! immediate dominator, in sequence. It stands bare if all edges under way at that point lead
//! to it, and otherwise under a guard that tests the label. Recursion follows the depth of the
//! tree, which is bounded.

mod branch;

use smallvec::SmallVec;

use super::flow::{Flow, Way};
use super::plan::{Node, Plan, Target};
use crate::lists::Lists;
use crate::tree::Jumps;
use crate::{Cfg, End, Jump, Loop, LoopKind, Sequence, Statement, Structured, Test};

/// Past this depth nodes stand in sequence, under guards, and only loops nest further.
const DEPTH_BUDGET: u32 = 32;

/// How many guards in a row become one switch.
const SWITCH_CASES: std::ops::RangeInclusive<usize> = 4..=1024;

pub(super) fn build(cfg: &Cfg, plan: &Plan) -> Structured {
    let mut builder = Builder {
        cfg,
        plan,
        waiting: Vec::with_capacity(32),
        under_way: vec![0; plan.arrivals.len()],
        sets_label: vec![false; cfg.edge_count()],
        breaks: Vec::new(),
    };
    let top = Place { within: None, depth: 0, is_last: false };
    let (body, _) = builder.subtree(plan.root, top);
    let needs_label = |&edge: &usize| {
        let entered = plan.loops.entered_at(cfg.target(edge));
        builder.sets_label[edge] || entered.is_some_and(|id| plan.loops.entries(id).len() > 1)
    };
    let labels = cfg.order().iter().flat_map(|&from| {
        let targets = cfg.edges(from).filter(needs_label).map(|edge| cfg.target(edge));
        targets.map(move |to| (from.index(), (to, plan.labels[to.index()])))
    });
    Structured { body, labels: Lists::group(cfg.block_count(), labels) }
}

/// Where a sequence stands.
#[derive(Clone, Copy)]
struct Place {
    within: Option<Loop>,
    depth: u32,
    /// Whether falling out of it is as good as `continue`.
    is_last: bool,
}

struct Builder<'a> {
    cfg: &'a Cfg,
    plan: &'a Plan<'a>,
    /// The nodes that open sequences have yet to place; the next is on top.
    waiting: Vec<Node>,
    /// For each node, how many of its edges have been taken.
    under_way: Vec<u32>,
    sets_label: Vec<bool>,
    /// The edges that leave the open loops.
    breaks: Vec<usize>,
}

impl Builder<'_> {
    /// A node and all that it dominates. Past the depth budget, the nodes that would need a
    /// guard are left waiting for the sequence around this one.
    fn subtree<J: Jumps>(&mut self, node: Node, place: Place) -> (Sequence<J>, Flow) {
        let base = self.waiting.len();
        self.waiting.push(node);
        let flow = Flow::arrived(self.plan.arrivals[node.index()]);
        self.sequence(base, flow, place, place.depth <= DEPTH_BUDGET)
    }

    /// Places the nodes that wait above `base`, and gives the edges that fall out.
    fn sequence<J: Jumps>(
        &mut self,
        base: usize,
        mut flow: Flow,
        place: Place,
        may_guard: bool,
    ) -> (Sequence<J>, Flow) {
        let mut out = Sequence::just(End::Fall);
        while let Some(&node) = self.waiting[base..].last() {
            let arrivals = self.plan.arrivals[node.index()];
            if flow.count(Way::Forward) == arrivals && !self.rejoins(place) {
                self.send_off(Way::Break, &mut flow, place, &mut out);
                self.send_off(Way::Continue, &mut flow, place, &mut out);
            }
            if flow.total() == arrivals {
                self.waiting.pop();
                flow = match self.plan.as_loop(node) {
                    Some(id) => self.place_loop(id, node, place, &mut out),
                    None => self.place_block(node, base, place, &mut out),
                };
            } else if may_guard {
                self.guard(base, &mut flow, place, &mut out);
            } else {
                return (out, flow);
            }
        }
        let only = [Way::Break, Way::Continue].into_iter().find(|&w| flow.count(w) == flow.total());
        if flow.total() == 0 {
            if matches!(out.end, End::Fall) {
                out.end = End::Unreachable;
            }
        } else if let Some(jump) = only.and_then(|way| self.direct(way, place))
            && !self.rejoins(place)
        {
            (out.end, flow) = (End::Jump(jump), Flow::default());
        }
        (out, flow)
    }

    /// Makes these nodes the next to be placed, in order.
    fn queue(&mut self, nodes: impl Iterator<Item = Node>) {
        let before = self.waiting.len();
        self.waiting.extend(nodes);
        self.waiting[before..].reverse();
    }

    fn rejoins(&self, place: Place) -> bool {
        place.within.is_some_and(|id| self.plan.of_loop[id.index()].rejoins)
    }

    /// The jump for edges that lead this way, if there is one and falling out is no better.
    fn direct<J: Jumps>(&self, way: Way, place: Place) -> Option<J> {
        match way {
            Way::Break => J::allow(Jump::Break),
            Way::Continue if place.is_last && place.depth < DEPTH_BUDGET => None,
            Way::Continue if !self.rejoins(place) => J::allow(Jump::Continue),
            _ => None,
        }
    }

    /// Adds a test of the label that makes the lanes jump which are going this way.
    fn send_off<J: Jumps>(
        &mut self,
        way: Way,
        flow: &mut Flow,
        place: Place,
        out: &mut Sequence<J>,
    ) {
        let (Some(id), 1..) = (place.within, flow.count(way)) else { return };
        let Some(jump) = self.direct(way, Place { is_last: false, ..place }) else { return };
        let plan = &self.plan.of_loop[id.index()];
        let [jump, stay] = [End::Jump(jump), End::Fall].map(Sequence::just);
        let statement = match way {
            Way::Break => Statement::If(Test::Label(plan.labels.clone()), [stay, jump]),
            // Lanes on their way to an entry may be at the start of this iteration.
            _ if self.plan.loops.kind(id) != LoopKind::Natural => return,
            _ => {
                let next = plan.latch.unwrap_or(self.plan.loops.header(id));
                Statement::If(Test::Label(self.plan.labels_of(next)), [jump, stay])
            }
        };
        flow.test(way, flow.count(way), &mut self.sets_label);
        out.statements.push(statement);
    }

    /// The place of an arm, when the nodes above `base` are yet to follow it.
    fn inside(&self, place: Place, base: usize) -> Place {
        let is_last = place.is_last && self.waiting.len() == base;
        Place { depth: place.depth + 1, is_last, ..place }
    }

    /// Places the next node under a test of the label, and with it those that cannot lead to
    /// each other, where that saves tests.
    fn guard<J: Jumps>(
        &mut self,
        base: usize,
        flow: &mut Flow,
        place: Place,
        out: &mut Sequence<J>,
    ) {
        let plan = self.plan;
        let arrivals = |nodes: &[Node]| nodes.iter().map(|n| plan.arrivals[n.index()]).sum::<u32>();
        let is_ready = |node: &&Node| self.under_way[node.index()] == plan.arrivals[node.index()];
        let ready =
            self.waiting[base..].iter().rev().take(*SWITCH_CASES.end()).take_while(is_ready);
        let mut nodes: SmallVec<[Node; 4]> = ready.copied().collect();
        let is_choice = nodes.len() == 2 && arrivals(&nodes) == flow.total();
        if !is_choice && !SWITCH_CASES.contains(&nodes.len()) {
            nodes.truncate(1);
        }
        self.waiting.truncate(self.waiting.len() - nodes.len());
        flow.test(Way::Forward, arrivals(&nodes), &mut self.sets_label);
        let inner = self.inside(place, base);
        let test = |node| Test::Label(plan.labels_of(node));
        let statement = if nodes.len() > 2 {
            // A default that no lane takes would still count as a way to fall out.
            let last = if flow.total() == 0 { nodes.pop() } else { None };
            let cases =
                nodes.iter().map(|&node| (test(node), self.arm(node, inner, flow))).collect();
            let default =
                last.map_or(Sequence::just(End::Fall), |node| self.arm(node, inner, flow));
            Statement::Switch { cases, default }
        } else {
            let yes = self.arm(nodes[0], inner, flow);
            let no = nodes.get(1).map_or(Sequence::just(End::Fall), |&n| self.arm(n, inner, flow));
            Statement::If(test(nodes[0]), [yes, no])
        };
        out.statements.push(statement);
    }

    /// A subtree whose edges fall out into `flow`.
    fn arm<J: Jumps>(&mut self, node: Node, place: Place, flow: &mut Flow) -> Sequence<J> {
        let (sequence, fallen) = self.subtree(node, place);
        flow.join(fallen);
        sequence
    }

    fn way(&self, edge: usize, place: Place) -> Way {
        match self.plan.targets[edge] {
            Target::Repeat(id) if Some(id) == place.within => Way::Continue,
            Target::Node(node) if self.plan.level(node) == place.within => Way::Forward,
            _ => Way::Break,
        }
    }

    /// Notes that an edge is taken, and adds it to `flow`.
    fn take(&mut self, edge: usize, place: Place, flow: &mut Flow) {
        let way = self.way(edge, place);
        match (way, self.plan.targets[edge]) {
            (Way::Break, _) => self.breaks.push(edge),
            (_, Target::Node(node)) => self.under_way[node.index()] += 1,
            _ => {}
        }
        flow.add(way, edge);
    }

    fn place_loop<J>(&mut self, id: Loop, node: Node, place: Place, out: &mut Sequence<J>) -> Flow {
        let plan = self.plan;
        let entries = plan.loops.entries(id);
        let children = plan.dominators.children(node);
        self.queue(children.clone().filter(|&child| plan.level(child) != Some(id)));
        let (base, breaks) = (self.waiting.len(), self.breaks.len());
        let is_entry =
            |child: Node| plan.as_loop(child).is_none() && plan.loops.entered_at(child).is_some();
        self.queue(children.filter(|&c| plan.level(c) == Some(id) && !is_entry(c)));
        self.waiting.extend(entries.iter().rev());
        for entry in entries {
            self.under_way[entry.index()] = 1;
        }

        let inner = Place { within: Some(id), depth: place.depth + 1, is_last: true };
        let (mut body, mut end) =
            self.sequence(base, Flow::arrived(entries.len() as u32), inner, true);
        self.send_off(Way::Break, &mut end, inner, &mut body);
        let (header, latch) = (entries[0], plan.of_loop[id.index()].latch);
        out.statements.push(Statement::Loop { header, body, latch });

        let mut flow = Flow::default();
        for edge in self.breaks.split_off(breaks) {
            self.take(edge, place, &mut flow);
        }
        flow
    }
}
