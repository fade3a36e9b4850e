//! Makes a failing sample as small as it can be while it still fails.

use super::{Cond, Sample, Stmt};

impl Sample {
    /// Applies every simplification that keeps `fails` true.
    pub(super) fn shrink(mut self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        let (mut next, mut has_changed) = (0, false);
        loop {
            let (mut candidate, mut skipped) = (self.clone(), next);
            if candidate.0.iter_mut().any(|body| simplify(body, &mut skipped)) {
                if fails(&candidate) {
                    (self, has_changed) = (candidate, true);
                } else {
                    next += 1;
                }
            } else if std::mem::take(&mut has_changed) {
                next = 0;
            } else {
                return self;
            }
        }
    }
}

/// Skips some of the possible simplifications and makes the next, if there is one.
fn simplify(body: &mut Vec<Stmt>, skipped: &mut usize) -> bool {
    for index in 0..body.len() {
        let mut stmt = body[index].clone();
        let mut stand_ins = vec![Vec::new()];
        stand_ins.extend(stmt.bodies_mut().into_iter().map(|inner| inner.clone()));
        if let Stmt::If(Cond::And(both) | Cond::Or(both), yes, no) = &stmt {
            stand_ins.extend(
                both.iter().map(|cond| vec![Stmt::If(cond.clone(), yes.clone(), no.clone())]),
            );
        }
        if *skipped < stand_ins.len() {
            body.splice(index..=index, stand_ins.swap_remove(*skipped));
            return true;
        }
        *skipped -= stand_ins.len();
        if body[index].bodies_mut().into_iter().any(|inner| simplify(inner, skipped)) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaves_only_what_the_failure_needs() {
        let fails = |sample: &Sample| sample.source("").contains("subgroup_max");
        let large = (0..)
            .map(Sample::new)
            .find(|sample| fails(sample) && sample.source("").lines().count() > 40);
        assert_eq!(large.unwrap().shrink(fails).0.concat().len(), 1);
    }
}
