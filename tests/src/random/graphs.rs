//! Programs that are one flat graph of labels and `goto`s. Each block hashes its number and a
//! value from a dominator into a running value, so any wrong path or phi changes the result.

use fastrand::Rng;

use super::generate::{collective, unless_tired};
use super::{Cond, Sample, Stmt};

/// Where a graph's back edges lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphKind {
    /// It has none.
    Acyclic,
    /// To dominators.
    Reducible,
    /// To any earlier block. Such a graph has no subgroup operations.
    Irreducible,
}

impl GraphKind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Acyclic, Self::Reducible, Self::Irreducible];
}

/// The blocks other than `block` that lie on every path to it.
fn dominators(edges: &[Vec<usize>], block: usize) -> Vec<usize> {
    let reaches_without = |avoided: usize| {
        let (mut seen, mut work) = (vec![false; edges.len()], vec![0]);
        while let Some(next) = work.pop() {
            if next != avoided && !std::mem::replace(&mut seen[next], true) {
                work.extend(&edges[next]);
            }
        }
        seen[block]
    };
    (0..block).filter(|&other| !reaches_without(other)).collect()
}

impl Sample {
    /// A graph whose blocks have one to three forward edges, each reaching at most eight blocks
    /// ahead. Most blocks with just one have a back edge too.
    pub fn graph(kind: GraphKind, blocks: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut edges: Vec<Vec<usize>> = vec![Vec::new(); blocks];
        for from in 0..blocks - 1 {
            let last = (from + 8).min(blocks - 1);
            let is_reached = edges.iter().flatten().any(|&to| to == from + 1);
            let first = if is_reached { rng.usize(from + 1..=last) } else { from + 1 };
            edges[from] = [first]
                .into_iter()
                .chain((0..rng.usize(0..3)).map(|_| rng.usize(from + 1..=last)))
                .collect();
        }
        for from in (0..blocks - 1).filter(|_| kind != GraphKind::Acyclic) {
            if edges[from].len() == 1 && rng.u32(0..4) > 0 {
                let earlier = if kind == GraphKind::Reducible {
                    dominators(&edges, from)
                } else {
                    (0..from).collect()
                };
                edges[from].push(
                    rng.choice(earlier.into_iter().chain([from]).collect::<Vec<_>>())
                        .unwrap_or(from),
                );
            }
        }
        let mut body = Vec::new();
        for (block, targets) in edges.iter().enumerate() {
            body.extend([Stmt::Label(block), Stmt::Mix(rng.usize(0..3), 0, block as u32)]);
            body.extend(rng.choice(dominators(&edges, block)).map(Stmt::Recall));
            body.push(Stmt::Keep(block));
            body.extend(
                (kind != GraphKind::Irreducible && rng.bool()).then(|| collective(&mut rng, block)),
            );
            let (goto, cond) = (|to: usize| vec![Stmt::Goto(to)], Cond::Bits(0, rng.u32(8..29), 4));
            body.push(match targets[..] {
                [] => Stmt::Return,
                [to] => Stmt::Goto(to),
                [ahead, back] if back <= block => {
                    Stmt::If(unless_tired(cond), goto(back), goto(ahead))
                }
                [yes, no] => Stmt::If(cond, goto(yes), goto(no)),
                _ => Stmt::Match(
                    0,
                    [0, 1, 2, 0, 1, 2, 0, 1],
                    targets.iter().copied().map(goto).collect(),
                ),
            });
        }
        Self(vec![body])
    }
}
