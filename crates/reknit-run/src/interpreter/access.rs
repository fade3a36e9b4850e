//! Loads, stores and atomics, with the checks on them: range, races and unwritten shared memory.

use reknit_ir::{Atomic, Prim, Scalar, Var, eval};

use super::Fault;
use super::clock::Clock;
use super::code::{Path, Place, Word};
use super::machine::{Machine, Outcome, Turn};
use super::order::Moment;
use super::races::{Access, Kind};

impl Machine<'_> {
    /// The register or byte that a path leads to.
    pub fn locate(&self, turn: Turn, regs: &[Word], path: &Path) -> Outcome<usize> {
        let mut at = path.base;
        for index in &path.indices {
            let word = regs[index.reg];
            let number = index.scalar.to_int(word.bits);
            if let Some(poison) = word.poison {
                return Err(self.poisoned(turn, poison, "an index"));
            }
            if number < 0 || word.bits >= index.len {
                let vars = &self.memory.module.vars;
                let name = path.var.map_or("a vector".into(), |v| format!("`{}`", vars[v].name));
                let (len, lane) = (index.len, self.name(self.order.group, turn.lane));
                let message = format!(
                    "index {number} is out of range for {name}, where the length is {len}, in {lane}"
                );
                return Err(self.fault(turn, message));
            }
            at += word.bits as usize * index.stride;
        }
        Ok(at)
    }

    pub fn load(&mut self, turn: Turn, regs: &mut [Word], place: &Place, mut to: usize) -> Outcome {
        let base = self.locate(turn, regs, &place.path)?;
        self.steps += place.scalars.len() as u64;
        let index = place.var.as_u32() as usize;
        for &(offset, size) in &*place.scalars {
            let storage = &self.memory.storage.as_slice()[index];
            regs[to] = Word { bits: storage.read(base + offset, size), poison: None };
            if storage.watched {
                self.touch(turn, place.var, base + offset, Kind::Read, true)?;
            }
            to += 1;
        }
        Ok(())
    }

    pub fn store(&mut self, turn: Turn, regs: &[Word], place: &Place, from: usize) -> Outcome {
        let base = self.locate(turn, regs, &place.path)?;
        self.steps += place.scalars.len() as u64;
        for (&(offset, size), word) in place.scalars.iter().zip(&regs[from..]) {
            if let Some(poison) = word.poison {
                return Err(self.poisoned(turn, poison, "a store"));
            }
            self.touch(turn, place.var, base + offset, Kind::Write, false)?;
            self.memory.storage[place.var.as_u32() as usize].write(base + offset, size, word.bits);
        }
        Ok(())
    }

    /// Gives the value that the place had.
    pub fn atomic(
        &mut self,
        turn: Turn,
        regs: &[Word],
        place: &Place,
        (atomic, scalar): (Atomic, Scalar),
        [first, last]: [Word; 2],
    ) -> Outcome<u64> {
        let at = self.locate(turn, regs, &place.path)?;
        if let Some(poison) = first.poison.or(last.poison) {
            return Err(self.poisoned(turn, poison, "an atomic operation"));
        }
        let (index, size) = (place.var.as_u32() as usize, place.scalars[0].1);
        let old = self.memory.storage[index].read(at, size);
        let apply = |prim| eval::component(prim, scalar, old, last.bits, 0);
        let new = match atomic {
            Atomic::Load => None,
            Atomic::Store | Atomic::Exchange => Some(last.bits),
            Atomic::CompareExchange => (old == first.bits).then_some(last.bits),
            Atomic::Add => apply(Prim::Add),
            Atomic::Sub => apply(Prim::Sub),
            Atomic::Min => apply(Prim::Min),
            Atomic::Max => apply(Prim::Max),
            Atomic::And => apply(Prim::And),
            Atomic::Or => apply(Prim::Or),
            Atomic::Xor => apply(Prim::Xor),
        };
        if !self.memory.storage[index].watched {
            return Ok(old);
        }
        let kind = if new.is_some() { Kind::AtomicWrite } else { Kind::AtomicRead };
        self.touch(turn, place.var, at, kind, atomic != Atomic::Store)?;
        let storage = &mut self.memory.storage[index];
        let clock = &mut storage.history(at).clock;
        match atomic {
            Atomic::Store => *clock = Clock::default(),
            _ => self.order.pick_up(turn.lane, clock),
        }
        if let Some(new) = new {
            self.order.pass_on(turn.lane, clock);
            storage.write(at, size, new);
        }
        Ok(old)
    }

    /// Checks and records an access to a scalar that the kernel can write.
    fn touch(&mut self, turn: Turn, var: Var, at: usize, kind: Kind, reads: bool) -> Outcome {
        self.check_independence(turn, var, at, kind)?;
        let storage = &mut self.memory.storage.as_mut_slice()[var.as_u32() as usize];
        let (shared, order) = (storage.shared, &self.order);
        let history = storage.history(at);
        if shared {
            history.expire(order);
        }
        let moment = Moment { group: order.group, lane: turn.lane, time: order.now };
        let access = Access { kind, at: moment, step: turn.step as u32 };
        if let Some(earlier) = history.record(access, order) {
            return Err(self.race(turn, var, at, kind, earlier));
        }
        if !reads {
            history.written = true;
        } else if shared && !history.written && self.unwritten.is_none() {
            let (name, lane) = (self.memory.name(var, at), self.name(order.group, turn.lane));
            let message =
                format!("read of unwritten shared memory: {lane} reads `{name}` before any write");
            let declaration = self.memory.module.vars[var].span;
            let fault = self.fault(turn, message).with(declaration, "it has no initial value");
            self.unwritten = Some((var, Box::new(fault)));
        }
        Ok(())
    }

    fn race(&mut self, turn: Turn, var: Var, at: usize, kind: Kind, other: Access) -> Box<Fault> {
        self.unwritten.take_if(|read| read.0 == var);
        let storage = &mut self.memory.storage[var.as_u32() as usize];
        let unwritten = storage.shared && !storage.history(at).written;
        let (name, verb, other_verb) = (self.memory.name(var, at), kind.verb(), other.kind.verb());
        let lane = self.name(self.order.group, turn.lane);
        let other_lane = self.name(other.at.group, other.at.lane);
        let message = format!(
            "data race on `{name}`: {lane} {verb} it and {other_lane} {other_verb} it, with \
             nothing to order them"
        );
        let state = if unwritten { ", while it is still unwritten" } else { "" };
        let note = format!("{other_lane} {other_verb} it here{state}");
        Box::new(self.fault(turn, message).with(self.program.spans[other.step as usize], note))
    }
}
