//! Keeps a program in SSA form when its graph is replaced by a [`Listing`].
//!
//! Three things need new phis: a block's parameters, whose edges may now arrive by way of other
//! nodes; a value whose definition no longer dominates a use; and the label. Each is a variable
//! that some blocks assign. Its value is looked up backwards from each use, as by Braun et al.
//! ("Simple and Efficient Construction of Static Single Assignment Form", 2013).
//!
//! Many values across many guards would take quadratic room, so a lookup has a budget. Past it,
//! the value goes through a memory slot.

mod lookup;
mod parameters;

use std::cell::OnceCell;

use lookup::{NodeValues, Query, UsePoint};
pub use parameters::Parameter;

use crate::{Block, Cfg, Construct, Dominators, Exit, Listing, LoopKind, Loops, Node, Test};

/// How many nodes a lookup may visit, and how many paths it may join, for each definition and use.
const BUDGET: usize = 40;

/// Something that the repaired program can use. `V` is the client's type for values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand<V> {
    /// A value of the client's.
    Value(V),
    /// The result of one of [`Repair::phis`].
    Phi(u32),
    /// The result of one of [`Repair::loads`].
    Load(u32),
    /// This integer, as the label.
    Label(u32),
    /// The label for the target that a block takes; see [`Listing::labels`].
    Choice(Block),
    /// Anything of the right type.
    Undefined,
}

/// A phi for the start of a node. `T` is the client's type for types.
#[derive(Clone, Debug)]
pub struct Phi<V, T> {
    /// Where it stands.
    pub node: Node,
    /// Its type.
    pub ty: T,
    /// Its value for each predecessor.
    pub inputs: Inputs<V>,
}

type Inputs<V> = smallvec::SmallVec<[(Node, Operand<V>); 2]>;

/// What a variable holds after a block.
#[derive(Clone, Copy, Debug)]
pub struct Assignment<V> {
    /// The block.
    pub block: Block,
    /// The value, which must be usable at the block's end.
    pub value: Operand<V>,
    /// The block that defines the value; `None` if it can be used anywhere.
    pub home: Option<Block>,
}

/// The phis, loads and stores that a listing needs. The client asks for what it uses.
#[derive(Debug)]
pub struct Repair<'a, V, T> {
    /// The phis.
    pub phis: Vec<Phi<V, T>>,
    /// The type of each memory slot.
    pub slots: Vec<T>,
    /// The loads: the block at whose start each stands, and the slot that it reads.
    pub loads: Vec<(Block, u32)>,
    /// The stores: the block at whose end each stands, the slot that it writes, and the value.
    pub stores: Vec<(Block, u32, Operand<V>)>,
    /// The types that no slot may have, sorted.
    never_in_slots: Vec<T>,
    listing: &'a Listing<'a>,
    /// The regions of the client's graph.
    loops: &'a Loops,
    /// The graph of the listing's nodes.
    graph: Cfg,
    /// The dominators of that graph. They are computed on demand, since most functions need none.
    dominators: OnceCell<Dominators>,
    /// The header node of each loop.
    headers: Vec<Node>,
    /// What the variable that is being looked up holds in each node. The first lookup makes room.
    node_values: Vec<NodeValues<V>>,
}

/// A node as a vertex of [`Repair::graph`], which calls its vertices blocks.
fn as_block(node: Node) -> Block {
    Block::new(node.index())
}

/// The reverse of [`as_block`].
fn as_node(block: Block) -> Node {
    Node::from_u32(block.as_u32())
}

impl<'a, V: Copy + PartialEq, T: Copy + Ord> Repair<'a, V, T> {
    /// Begins with nothing to add. `loops` are the regions that the listing was made from.
    pub fn new(listing: &'a Listing<'a>, loops: &'a Loops) -> Self {
        let graph = Cfg::new(listing);
        let mut headers = vec![Node::default(); loops.iter().len()];
        for (node, data) in listing.nodes() {
            if let Some(Construct::Loop { header, .. }) = data.construct
                && let Some(id) = loops.entered_at(header)
            {
                headers[id.index()] = node;
            }
        }
        Self {
            phis: Vec::with_capacity(graph.block_count()),
            slots: Vec::new(),
            loads: Vec::new(),
            stores: Vec::new(),
            never_in_slots: Vec::new(),
            listing,
            loops,
            graph,
            dominators: OnceCell::new(),
            headers,
            node_values: Vec::new(),
        }
    }

    /// Makes values of these types pass through phis, however many that takes.
    pub fn keep_out_of_slots(&mut self, types: impl IntoIterator<Item = T>) {
        self.never_in_slots.extend(types);
        self.never_in_slots.sort_unstable();
    }

    /// Whether `user` can still use the values of `home`, which dominates it in the graph.
    pub fn reaches(&self, home: Block, user: Block) -> bool {
        let [home, user] = [home, user].map(|block| as_block(self.listing.home(block)));
        self.dominators().dominates(home, user)
    }

    fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(&self.graph))
    }

    /// What to use in each of `users` for a value of `home` that no longer reaches them.
    pub fn value(&mut self, value: V, ty: T, home: Block, users: &[Block]) -> Vec<Operand<V>> {
        // Only in a flattened loop does a value live on from one iteration to the next.
        let cycle =
            self.loops.innermost(home).filter(|&id| self.loops.kind(id) == LoopKind::Flattened);
        let header = cycle.map(|id| self.headers[id.index()]);
        let assignment = Assignment { block: home, value: Operand::Value(value), home: Some(home) };
        self.variable(ty, &[assignment], header.as_slice(), users)
    }

    /// Like [`Repair::value`], for a value that may not pass through a phi.
    pub fn value_in_slot(
        &mut self,
        value: V,
        ty: T,
        home: Block,
        users: &[Block],
    ) -> Vec<Operand<V>> {
        let assignment = Assignment { block: home, value: Operand::Value(value), home: Some(home) };
        self.slot(ty, &[assignment], users)
    }

    /// The label at the end of each node that tests it, in order. `ty` is the label's type.
    pub fn labels(&mut self, ty: T) -> Vec<(Node, Operand<V>)> {
        let mut users = Vec::new();
        for (node, data) in self.listing.nodes() {
            let tests_label = match &data.exit {
                Exit::If(test) => matches!(test, Test::Label(_)),
                Exit::Switch(tests) => matches!(tests[0], Test::Label(_)),
                _ => false,
            };
            if tests_label {
                users.push(node);
            }
        }
        if users.is_empty() {
            return Vec::new();
        }

        let mut assignments = Vec::new();
        for &block in &self.listing.blocks {
            assignments.push(match *self.listing.labels(block) {
                [] => continue,
                // The other targets may get any label, so a single one is a constant.
                [(_, label)] => Assignment { block, value: Operand::Label(label), home: None },
                _ => Assignment { block, value: Operand::Choice(block), home: Some(block) },
            });
        }
        // The label lives on along the back edge of a loop with several entries, to choose among
        // them.
        let dispatching = self.loops.iter().filter(|&id| self.loops.entries(id).len() > 1);
        let mut headers: Vec<Node> = dispatching.map(|id| self.headers[id.index()]).collect();
        headers.sort_unstable();
        let found = self.look_up(&Query {
            ty,
            assignments: &assignments,
            headers: &headers,
            users: &users,
            used_at: UsePoint::End,
            budget: usize::MAX,
        });
        users.into_iter().zip(found.unwrap_or_default()).collect()
    }

    /// A variable at the start of each of `users`: by way of phis, or past the budget, of a slot.
    fn variable(
        &mut self,
        ty: T,
        assignments: &[Assignment<V>],
        headers: &[Node],
        users: &[Block],
    ) -> Vec<Operand<V>> {
        let nodes: smallvec::SmallVec<[Node; 4]> =
            users.iter().map(|&user| self.listing.home(user)).collect();
        let budget = match self.never_in_slots.binary_search(&ty) {
            Ok(_) => usize::MAX,
            Err(_) => BUDGET * (assignments.len() + users.len()),
        };
        let query =
            Query { ty, assignments, headers, users: &nodes, used_at: UsePoint::Start, budget };
        self.look_up(&query).unwrap_or_else(|| self.slot(ty, assignments, users))
    }

    /// Puts a variable in a new slot, with a store for each assignment and a load for each user.
    fn slot(&mut self, ty: T, assignments: &[Assignment<V>], users: &[Block]) -> Vec<Operand<V>> {
        let slot = self.slots.len() as u32;
        self.slots.push(ty);
        for assignment in assignments {
            self.stores.push((assignment.block, slot, assignment.value));
        }
        let first = self.loads.len() as u32;
        self.loads.extend(users.iter().map(|&user| (user, slot)));
        (first..self.loads.len() as u32).map(Operand::Load).collect()
    }
}
