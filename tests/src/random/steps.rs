//! A sample's function as a flat list of steps, with its loops as the language defines them.
//! Everything is computed in the most literal way, by searching the graph afresh.

use std::collections::HashMap;

use super::{Cond, Id, Repeat, Stmt};

pub(super) enum Step<'a> {
    /// A statement with no control flow.
    Do(&'a Stmt),
    Tick,
    /// Goes on if the condition holds, else jumps.
    Unless(&'a Cond),
    Match(usize, [usize; 8]),
    /// Evaluates the bound of a `for`.
    Begin(Id, Result<usize, u32>),
    /// Advances its counter, or jumps at the end.
    Count(Id),
    Jump,
    Return,
}

pub(super) struct Steps<'a> {
    pub steps: Vec<Step<'a>>,
    /// For each step, those that may follow; of two, the jump is second.
    pub targets: Vec<Vec<usize>>,
    /// Each loop's start, and whether it holds each step.
    pub loops: Vec<(usize, Vec<bool>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mark {
    Start(Id),
    End(Id),
    At(usize),
}

#[derive(Default)]
struct Writer<'a> {
    steps: Vec<(Step<'a>, Vec<Mark>)>,
    marks: HashMap<Mark, usize>,
    source_loops: Vec<std::ops::Range<usize>>,
    labels: Vec<usize>,
}

impl<'a> Writer<'a> {
    fn add(&mut self, step: Step<'a>, jump: Option<Mark>) -> usize {
        let goes_on = !matches!(step, Step::Jump | Step::Return | Step::Match(..));
        let next = goes_on.then_some(Mark::At(self.steps.len() + 1));
        self.steps.push((step, next.into_iter().chain(jump).collect()));
        self.steps.len() - 1
    }

    fn mark(&mut self, mark: Mark) {
        self.marks.insert(mark, self.steps.len());
    }

    /// Lets an earlier step lead to the next one.
    fn land(&mut self, from: usize) {
        let here = Mark::At(self.steps.len());
        self.steps[from].1.push(here);
    }

    fn arms(&mut self, branch: usize, arms: &[&'a [Stmt]]) {
        let mut ends = Vec::new();
        self.steps[branch].1.clear();
        for arm in arms {
            self.land(branch);
            self.body(arm);
            ends.push(self.add(Step::Jump, None));
        }
        for end in ends {
            self.land(end);
        }
    }

    fn body(&mut self, body: &'a [Stmt]) {
        for stmt in body {
            match *stmt {
                Stmt::If(ref cond, ref yes, ref no) => {
                    let branch = self.add(Step::Unless(cond), None);
                    self.arms(branch, &[yes, no]);
                }
                Stmt::Match(var, table, ref arms) => {
                    let branch = self.add(Step::Match(var, table), None);
                    self.arms(branch, &arms.iter().map(Vec::as_slice).collect::<Vec<_>>());
                }
                Stmt::Loop(id, ref repeat, ref body) => {
                    let count = if let Repeat::For(count) = *repeat { count } else { Err(0) };
                    let start = self.add(Step::Begin(id, count), None) + 1;
                    self.mark(Mark::Start(id));
                    match repeat {
                        Repeat::Loop => start,
                        Repeat::While(cond) => self.add(Step::Unless(cond), Some(Mark::End(id))),
                        Repeat::For(_) => self.add(Step::Count(id), Some(Mark::End(id))),
                    };
                    self.add(Step::Tick, None);
                    self.body(body);
                    let last = self.add(Step::Jump, Some(Mark::Start(id)));
                    self.source_loops.push(start..last + 1);
                    self.mark(Mark::End(id));
                }
                Stmt::Block(id, ref body) => {
                    self.body(body);
                    self.mark(Mark::End(id));
                }
                Stmt::Label(id) => {
                    self.mark(Mark::Start(id));
                    let label = self.add(Step::Tick, None);
                    self.labels.push(label);
                }
                Stmt::Goto(id) | Stmt::Continue(id) => {
                    _ = self.add(Step::Jump, Some(Mark::Start(id)))
                }
                Stmt::Break(id) => _ = self.add(Step::Jump, Some(Mark::End(id))),
                Stmt::Return => _ = self.add(Step::Return, None),
                _ => _ = self.add(Step::Do(stmt), None),
            }
        }
    }
}

impl<'a> Steps<'a> {
    /// `None` if a jump has no target.
    pub fn new(body: &'a [Stmt]) -> Option<Self> {
        let mut writer = Writer::default();
        writer.body(body);
        writer.add(Step::Return, None);
        let Writer { steps, marks, source_loops, labels } = writer;
        let resolve = |mark: &Mark| {
            if let Mark::At(step) = *mark { Some(step) } else { marks.get(mark).copied() }
        };
        let targets =
            steps.iter().map(|step| step.1.iter().map(resolve).collect()).collect::<Option<_>>()?;
        let mut this = Self {
            steps: steps.into_iter().map(|step| step.0).collect(),
            targets,
            loops: Vec::new(),
        };
        let all = 0..this.steps.len();
        this.loops.extend(
            source_loops.iter().map(|range| {
                (range.start, all.clone().map(|step| range.contains(&step)).collect())
            }),
        );
        for label in labels {
            // The steps that only the label leads to, and that can lead back to it among those.
            let (reached, otherwise) = (
                this.reach(0, |_, _| true),
                this.reach(0, |from, to| from != label && to != label),
            );
            let is_behind = |step: usize| reached[step] && (!otherwise[step] || step == label);
            let leads_back = |step: usize| {
                let onward = this.reach(step, |_, to| is_behind(to));
                all.clone().any(|last| onward[last] && this.targets[last].contains(&label))
            };
            let mut holds: Vec<bool> =
                all.clone().map(|step| is_behind(step) && leads_back(step)).collect();
            for range in source_loops.iter().rev().filter(|range| !range.contains(&label)) {
                let is_cut = holds[range.clone()].contains(&true);
                for holds in &mut holds[range.clone()] {
                    *holds |= is_cut;
                }
            }
            this.loops.push((label, holds));
        }
        Some(this)
    }

    /// The steps that can be reached from one, along the edges for which `follow` holds.
    fn reach(&self, start: usize, follow: impl Fn(usize, usize) -> bool) -> Vec<bool> {
        let (mut seen, mut work) = (vec![false; self.steps.len()], vec![start]);
        while let Some(step) = work.pop() {
            if !std::mem::replace(&mut seen[step], true) {
                work.extend(self.targets[step].iter().filter(|&&to| follow(step, to)));
            }
        }
        seen
    }

    /// Whether some cycle remains when no loop repeats.
    pub fn has_loop_with_several_entries(&self) -> bool {
        let goes_on = |from: usize, to: usize| {
            !self.loops.iter().any(|(start, holds)| *start == to && holds[from])
        };
        let reached = self.reach(0, |_, _| true);
        let is_on_cycle = |step: usize| {
            self.targets[step].iter().any(|&to| goes_on(step, to) && self.reach(to, goes_on)[step])
        };
        (0..self.steps.len()).any(|step| reached[step] && is_on_cycle(step))
    }
}
