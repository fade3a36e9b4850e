//! The right result of a sample, straight from the language's rule: two lanes run an operation
//! together exactly when they reach it through the same calls and in the same iteration of every
//! loop around it.
//!
//! Nothing is scheduled. Each lane runs alone and notes where and with what it reaches each
//! operation; it takes the other lanes' parts from the last round, until no round changes anything.

use std::collections::{BTreeMap, HashMap};

use super::steps::{Step, Steps};
use super::{Collective, Cond, Id, LANES, Sample, Stmt};

/// A sample in which a lane takes more steps than this is of no use.
const MOST_STEPS: u32 = 3000;

/// For each run of an operation, each lane's argument.
type Meetings = HashMap<Vec<usize>, BTreeMap<u32, u32>>;

impl Sample {
    fn steps(&self) -> Option<Vec<Steps<'_>>> {
        self.0.iter().map(|body| Steps::new(body)).collect()
    }

    pub(super) fn has_loop_with_several_entries(&self) -> bool {
        self.steps().is_some_and(|all| all.iter().any(Steps::has_loop_with_several_entries))
    }

    /// The two words that each lane writes. `None` if the sample runs too long.
    pub(super) fn expected(&self, subgroup_size: u32) -> Option<Vec<u32>> {
        let functions = self.steps()?;
        let mut words = Vec::new();
        for first in (0..LANES).step_by(subgroup_size as usize) {
            let mut known = Meetings::new();
            loop {
                let mut met = Meetings::new();
                let run = |lane: u32| {
                    let mut runner = Lane {
                        functions: &functions,
                        known: &known,
                        met: &mut met,
                        lane: lane - first,
                        steps: 0,
                    };
                    runner.call(0, &[], (lane + 1).wrapping_mul(2654435761))
                };
                let results: Vec<[u32; 2]> =
                    (first..LANES.min(first + subgroup_size)).map(run).collect::<Option<_>>()?;
                if met == known {
                    break words.extend(results.into_iter().flatten());
                }
                known = met;
            }
        }
        Some(words)
    }
}

struct Lane<'a> {
    functions: &'a [Steps<'a>],
    known: &'a Meetings,
    met: &'a mut Meetings,
    lane: u32,
    steps: u32,
}

#[derive(Default)]
struct Frame {
    vars: [u32; 3],
    array: [u32; 4],
    vector: [u32; 3],
    next: ([u32; 3], u32),
    sum: u32,
    ticks: u32,
    kept: HashMap<Id, u32>,
    /// For each `for`, the values that it has yet to take.
    ranges: HashMap<Id, std::ops::Range<u32>>,
    /// The calls and iterations that lead to the present step.
    place: Vec<usize>,
}

fn hash(value: u32, factor: u32, more: u32) -> u32 {
    value.wrapping_mul(factor).wrapping_add(more)
}

impl Lane<'_> {
    fn call(&mut self, function: usize, place: &[usize], x: u32) -> Option<[u32; 2]> {
        let Steps { steps, targets, loops } = &self.functions[function];
        let mut frame = Frame {
            vars: [1, 747796405, 277803737].map(|factor| x.wrapping_mul(factor)),
            ..Frame::default()
        };
        frame.vector = frame.vars;
        frame.next = (frame.vector, frame.vars[1]);
        let (mut at, mut iterations) = (0, vec![0; loops.len()]);
        while self.steps < MOST_STEPS {
            self.steps += 1;
            let around = loops
                .iter()
                .zip(&iterations)
                .filter(|(each, _)| each.1[at])
                .map(|(_, &iteration)| iteration);
            frame.place = place.iter().copied().chain([at]).chain(around).collect();
            let [a, b, c] = frame.vars;
            let mut choice = 0;
            match steps[at] {
                Step::Do(stmt) => self.execute(stmt, &mut frame)?,
                Step::Tick => {
                    (frame.ticks, frame.vars[0]) =
                        (frame.ticks + 1, hash(a, 69069, frame.ticks + 1))
                }
                Step::Unless(cond) => choice = usize::from(!self.holds(cond, &frame)),
                Step::Match(var, table) => choice = table[frame.vars[var] as usize >> 12 & 7],
                Step::Begin(id, count) => {
                    _ = frame
                        .ranges
                        .insert(id, 0..count.map_or_else(|n| n, |var| frame.vars[var] >> 30))
                }
                Step::Count(id) => {
                    choice = usize::from(
                        frame
                            .ranges
                            .get_mut(&id)?
                            .next()
                            .map(|i| frame.kept.insert(id, i))
                            .is_none(),
                    )
                }
                Step::Jump => {}
                Step::Return => {
                    return Some([
                        a ^ b ^ c ^ frame.array[a as usize & 3] ^ frame.vector[0],
                        frame.sum,
                    ]);
                }
            }
            let next = targets[at][choice];
            for ((_, holds), iteration) in
                loops.iter().zip(&mut iterations).filter(|(each, _)| each.0 == next)
            {
                *iteration = if holds[at] { *iteration + 1 } else { 0 };
            }
            at = next;
        }
        None
    }

    /// The lanes that run an operation with this one, each with its argument.
    fn meet(&mut self, frame: &Frame, site: Id, argument: u32) -> BTreeMap<u32, u32> {
        let key = [&frame.place[..], &[site]].concat();
        let mut lanes = self.known.get(&key).cloned().unwrap_or_default();
        lanes.insert(self.lane, argument);
        self.met.entry(key).or_default().insert(self.lane, argument);
        lanes
    }

    fn holds(&mut self, cond: &Cond, frame: &Frame) -> bool {
        match *cond {
            Cond::Bits(var, shift, bound) => frame.vars[var] >> shift & 7 < bound,
            Cond::Tired => frame.ticks > 9,
            Cond::Vote(site, var) => {
                self.meet(frame, site, frame.vars[var]).values().any(|value| value >> 29 == 0)
            }
            Cond::Element(var) => frame.array[frame.vars[var] as usize >> 30] >> 20 & 1 == 0,
            Cond::Not(ref inner) => !self.holds(inner, frame),
            Cond::And(ref both) => both.iter().all(|cond| self.holds(cond, frame)),
            Cond::Or(ref both) => both.iter().any(|cond| self.holds(cond, frame)),
        }
    }

    fn execute(&mut self, stmt: &Stmt, frame: &mut Frame) -> Option<()> {
        let vars = frame.vars;
        match *stmt {
            Stmt::Mix(to, from, number) => {
                frame.vars[to] = hash(vars[to] ^ vars[from] >> 7, 1664525, number)
            }
            Stmt::Store(index, var) => frame.array[vars[index] as usize >> 30] = vars[var],
            Stmt::Turn => frame.vector = [2, 0, 1].map(|index| hash(frame.vector[index], 3, 1)),
            Stmt::Prepare => {
                let vector = [2, 0, 1].map(|index| hash(frame.vector[index], 3, 1));
                frame.next = (vector, hash(vars[1], 747796405, 1));
            }
            Stmt::Commit => (frame.vector, frame.vars[1]) = frame.next,
            Stmt::Sight(var) => frame.vars[var] = hash(frame.vector[1], 40503, vars[var]),
            Stmt::Rest => frame.ticks = 0,
            Stmt::Keep(id) => _ = frame.kept.insert(id, vars[0]),
            Stmt::Recall(id) => {
                frame.vars[0] = hash(vars[0], 22695477, frame.kept.get(&id)?.wrapping_mul(12345))
            }
            Stmt::Call(callee, var) => {
                let [value, sum] = self.call(callee, &frame.place, vars[var])?;
                (frame.vars[var], frame.sum) = (value, hash(frame.sum, 31, sum));
            }
            Stmt::Collective(site, kind, var) => {
                let lanes = self.meet(frame, site, vars[var]);
                let add = |sum: u32, (_, value): (_, &u32)| sum.wrapping_add(*value);
                let result = match kind {
                    Collective::Add => lanes.iter().fold(0, add),
                    Collective::InclusiveAdd => lanes.range(..=self.lane).fold(0, add),
                    Collective::Max => *lanes.values().max()?,
                    Collective::First => *lanes.values().next()?,
                    Collective::Ballot => lanes
                        .range(..32)
                        .map(|(lane, value)| u32::from(value >> 30 != 0) << lane)
                        .sum(),
                    Collective::Elect => u32::from(lanes.keys().next() == Some(&self.lane)),
                };
                frame.sum = hash(frame.sum, 31, result);
            }
            _ => unreachable!("control flow has steps of its own"),
        }
        Some(())
    }
}
