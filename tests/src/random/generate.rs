//! Programs with nested loops, labelled exits, returns, `match`, short circuits, helpers and
//! `goto`, and subgroup operations throughout.

use fastrand::Rng;

use super::{Collective, Cond, GraphKind, Id, Repeat, Sample, Stmt};

/// Puts a statement with this number around a body.
type Wrap = fn(Id, Vec<Stmt>) -> Stmt;

impl Sample {
    /// The program for a seed. One in four is a `goto` graph, and a few stand so deep in loops or
    /// branches that the structurizer flattens them.
    pub fn new(seed: u64) -> Self {
        let mut sample = Self::shallow(seed);
        if seed % 5 < 2 {
            let mut rng = Rng::with_seed(seed);
            for body in &mut sample.0 {
                overlap(&mut rng, body);
            }
        }
        let (depth, wrap): (Id, Wrap) = match seed % 40 {
            7 => (15, |id, body| Stmt::Loop(1000 + id, Repeat::For(Err(1)), body)),
            2 | 19 => (31, |id, body| {
                Stmt::If(
                    Cond::Not(unless_tired(Cond::Tired).into()),
                    body,
                    vec![Stmt::Mix(0, 1, id as u32)],
                )
            }),
            _ => return sample,
        };
        let body = [Stmt::Rest].into_iter().chain(sample.0[0].drain(..)).collect();
        sample.0[0] = (0..depth).fold(body, |body, id| vec![wrap(id, body)]);
        sample
    }

    fn shallow(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        if seed % 4 == 3 {
            return Self::graph(GraphKind::ALL[rng.usize(0..3)], rng.usize(4..14), seed);
        }
        let functions = rng.usize(1..4);
        let mut maker = Maker {
            rng,
            next_id: 0,
            budget: 0,
            callees: 0..0,
            around: Vec::new(),
            labels: Vec::new(),
        };
        let function = |index| {
            maker.callees = index + 1..functions;
            maker.budget = if index == 0 { maker.rng.i32(6..26) } else { maker.rng.i32(2..9) };
            maker.body(0)
        };
        Self((0..functions).map(function).collect())
    }
}

/// Makes each loop compute some next values early, so that they are live beside the present ones.
fn overlap(rng: &mut Rng, body: &mut [Stmt]) {
    for statement in body {
        for body in statement.bodies_mut() {
            overlap(rng, body);
        }
        if let Stmt::Loop(_, _, body) = statement {
            body.insert(rng.usize(1..=body.len()), Stmt::Commit);
            body.insert(0, Stmt::Prepare);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Around {
    Block,
    Loop,
    For,
}

struct Maker {
    rng: Rng,
    next_id: Id,
    /// How many more statements the function should get.
    budget: i32,
    callees: std::ops::Range<usize>,
    around: Vec<(Id, Around)>,
    /// The labels of the open bodies, each with whether it has been passed.
    labels: Vec<(Id, bool)>,
}

pub(super) fn collective(rng: &mut Rng, id: Id) -> Stmt {
    use Collective::*;
    Stmt::Collective(
        id,
        [Add, Add, Add, Max, InclusiveAdd, First, Ballot, Elect][rng.usize(0..8)],
        rng.usize(0..3),
    )
}

pub(super) fn unless_tired(cond: Cond) -> Cond {
    Cond::And([Cond::Not(Cond::Tired.into()), cond].into())
}

impl Maker {
    fn id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id
    }

    fn var(&mut self) -> usize {
        self.rng.usize(0..3)
    }

    fn cond(&mut self) -> Cond {
        match self.rng.u32(0..16) {
            0 => Cond::And([self.cond(), self.cond()].into()),
            1 => Cond::Or([self.cond(), self.cond()].into()),
            2 => Cond::Vote(self.id(), self.var()),
            3 => Cond::Element(self.var()),
            // With 0 and 8 the condition is constant, which the optimizer may find.
            4 => Cond::Bits(self.var(), 9, self.rng.u32(0..=8)),
            _ => Cond::Bits(self.var(), self.rng.u32(8..29), self.rng.u32(2..6)),
        }
    }

    fn body(&mut self, depth: u32) -> Vec<Stmt> {
        let outer = self.labels.len();
        for _ in 0..self.rng.u32(0..12).saturating_sub(if depth == 0 { 6 } else { 9 }).min(2) {
            let id = self.id();
            self.labels.push((id, false));
        }
        let mut body = Vec::new();
        let mut count = if depth == 0 { 100 } else { self.rng.u32(1..4) };
        let mut next_label = outer;
        while count > 0 && (self.budget > 0 || body.is_empty()) {
            if next_label < self.labels.len() && self.rng.u32(0..3) == 0 {
                self.labels[next_label].1 = true;
                body.push(Stmt::Label(self.labels[next_label].0));
                next_label += 1;
            }
            body.push(self.statement(depth));
            count -= 1;
        }
        body.extend(
            self.labels.drain(outer..).skip(next_label - outer).map(|label| Stmt::Label(label.0)),
        );
        body
    }

    fn statement(&mut self, depth: u32) -> Stmt {
        self.budget -= 1;
        let id = self.id();
        match self.rng.u32(0..if depth < 5 && self.budget > 0 { 24 } else { 10 }) {
            0 => Stmt::Mix(self.var(), self.var(), self.rng.u32(..)),
            1 => Stmt::Store(self.var(), self.var()),
            2 | 3 if !self.callees.is_empty() => {
                Stmt::Call(self.rng.usize(self.callees.clone()), self.var())
            }
            4 if let Some(&(id, _)) =
                self.around.iter().rfind(|around| around.1 == Around::For) =>
            {
                Stmt::Recall(id)
            }
            5 => Stmt::Turn,
            6 if self.rng.bool() => Stmt::Sight(self.var()),
            2..10 => collective(&mut self.rng, id),
            10..15 => self.exit(depth),
            15 | 16 => Stmt::If(
                self.cond(),
                self.body(depth + 1),
                if self.rng.bool() { self.body(depth + 1) } else { Vec::new() },
            ),
            17 => {
                let arms = self.rng.usize(2..5);
                let table =
                    std::array::from_fn(
                        |value| if value < arms { value } else { self.rng.usize(0..arms) },
                    );
                let arm = |_| {
                    if self.rng.u32(0..3) == 0 { self.jump(depth).1 } else { self.body(depth + 1) }
                };
                let arms = (0..arms).map(arm).collect();
                Stmt::Match(self.var(), table, arms)
            }
            18 => Stmt::Block(id, self.inside(id, Around::Block, depth)),
            19 | 20 => {
                let count = if self.rng.bool() { Ok(self.var()) } else { Err(self.rng.u32(1..4)) };
                Stmt::Loop(id, Repeat::For(count), self.inside(id, Around::For, depth))
            }
            21 => Stmt::Loop(
                id,
                Repeat::While(unless_tired(self.cond())),
                self.inside(id, Around::Loop, depth),
            ),
            _ => {
                let mut body = self.inside(id, Around::Loop, depth);
                let site = self.id();
                let last = self.rng.bool().then(|| collective(&mut self.rng, site));
                let leave = last.into_iter().chain([Stmt::Break(id)]).collect();
                let exit = Stmt::If(Cond::Or([Cond::Tired, self.cond()].into()), leave, Vec::new());
                body.insert(self.rng.usize(0..=body.len()), exit);
                Stmt::Loop(id, Repeat::Loop, body)
            }
        }
    }

    fn inside(&mut self, id: Id, kind: Around, depth: u32) -> Vec<Stmt> {
        self.around.push((id, kind));
        let body = self.body(depth + 1);
        self.around.pop();
        body
    }

    fn exit(&mut self, depth: u32) -> Stmt {
        let (cond, (goes_back, body)) = (self.cond(), self.jump(depth));
        let otherwise = if self.rng.u32(0..6) == 0 { self.jump(depth).1 } else { Vec::new() };
        Stmt::If(if goes_back { unless_tired(cond) } else { cond }, body, otherwise)
    }

    /// Statements that end in a jump, and whether that leads back.
    fn jump(&mut self, depth: u32) -> (bool, Vec<Stmt>) {
        let mut body = if self.rng.bool() { self.body(depth + 1) } else { Vec::new() };
        let (around, label) =
            (self.rng.choice(&self.around).copied(), self.rng.choice(&self.labels).copied());
        let (goes_back, jump) = match (self.rng.u32(0..10), around, label) {
            (0..3, _, Some((id, is_passed))) | (_, None, Some((id, is_passed))) => {
                (is_passed, Stmt::Goto(id))
            }
            (3..5, Some((id, Around::Loop | Around::For)), _) => (true, Stmt::Continue(id)),
            (0..9, Some((id, _)), _) => (false, Stmt::Break(id)),
            _ => (false, Stmt::Return),
        };
        body.push(jump);
        (goes_back, body)
    }
}
