//! Random programs for differential testing: they are generated from a seed, printed as source,
//! given their right results by a reference that shares no code with the compiler, and shrunk
//! when they fail.

mod compare;
mod generate;
mod graphs;
mod print;
mod reference;
mod shrink;
mod steps;

pub use compare::{Outcome, validate_seeds};
pub use graphs::GraphKind;

/// The lanes of the one workgroup, which leave the last subgroup partly filled on most devices.
const LANES: u32 = 36;

/// One of a function's three variables that steer control flow.
type Var = usize;

/// Names a label, a loop, a kept value or a subgroup operation.
type Id = usize;

/// A kernel, then the helpers. Each function calls only later ones.
#[derive(Clone, Debug)]
pub struct Sample(Vec<Vec<Stmt>>);

#[derive(Clone, Copy, Debug)]
enum Collective {
    Add,
    Max,
    InclusiveAdd,
    First,
    Ballot,
    Elect,
}

#[derive(Clone, Debug)]
enum Cond {
    /// Three bits of a variable, from this one up, are below a bound.
    Bits(Var, u32, u32),
    /// The function has begun many iterations.
    Tired,
    /// `subgroup_any` of a rare event in a variable.
    Vote(Id, Var),
    /// A bit of an element of the local array.
    Element(Var),
    Not(Box<Cond>),
    And(Box<[Cond; 2]>),
    Or(Box<[Cond; 2]>),
}

#[derive(Clone, Debug)]
enum Repeat {
    Loop,
    While(Cond),
    /// Up to two bits of a variable, or else a constant.
    For(Result<Var, u32>),
}

#[derive(Clone, Debug)]
enum Stmt {
    /// Hashes the second variable and a number into the first.
    Mix(Var, Var, u32),
    /// Writes the second variable to the local array, at an index from the first.
    Store(Var, Var),
    /// Hashes the result of a subgroup operation on a variable into the function's sum.
    Collective(Id, Collective, Var),
    /// Gives the first variable's value a name.
    Keep(Id),
    /// Hashes a kept value, or a `for`'s counter, into the first variable.
    Recall(Id),
    /// Starts the count of iterations afresh.
    Rest,
    /// Changes the vector.
    Turn,
    /// Computes next values for the vector and the second variable.
    Prepare,
    /// Gives them those values.
    Commit,
    /// Adds a component of the vector to a variable.
    Sight(Var),
    Call(usize, Var),
    If(Cond, Vec<Stmt>, Vec<Stmt>),
    /// On three bits of a variable. The list has the arm for each value.
    Match(Var, [usize; 8], Vec<Vec<Stmt>>),
    Loop(Id, Repeat, Vec<Stmt>),
    Block(Id, Vec<Stmt>),
    Label(Id),
    Goto(Id),
    Break(Id),
    Continue(Id),
    Return,
}

impl Stmt {
    fn bodies_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        match self {
            Self::If(_, yes, no) => vec![yes, no],
            Self::Match(_, _, arms) => arms.iter_mut().collect(),
            Self::Loop(_, _, body) | Self::Block(_, body) => vec![body],
            _ => Vec::new(),
        }
    }
}
