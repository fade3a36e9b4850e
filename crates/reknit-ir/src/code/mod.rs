//! The code of a function: instructions in blocks, which edges join in any shape.

mod block;
mod edit;
mod function;
mod inst;
pub mod par;
mod tiles;

pub use block::{BlockData, Edge, Params, Switch, Terminator, Unroll};
pub use function::{Function, Homes};
pub use inst::{Args, ImageOp, Inst, Op};
pub use tiles::{TileAccess, TileOp};
