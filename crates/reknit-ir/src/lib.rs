//! The SSA form of the reknit compiler, with its analyses and passes.

mod builder;
mod consts;
pub mod eval;
mod fold;
mod function;
pub mod host;
mod inline;
mod inst;
pub mod layout;
mod module;
mod opt;
pub mod par;
mod prim;
mod prune;
mod remark;
mod scalar;
pub mod ssa;
mod text;
mod types;
pub mod uniformity;
mod verify;

pub use builder::Builder;
pub use consts::{Const, ConstData, Consts};
pub use fold::fold;
pub use function::{BlockData, Edge, Function, Switch, Terminator, Unroll};
pub use inline::inline;
pub use inst::{Args, Inst, Op, Slot, Value};
pub use module::{Func, Kernel, Module, Space, Span, Var, VarData};
pub use opt::optimize;
pub use prim::{Atomic, Class, Group, Operand, Prim, Signature};
pub use reknit_cfg::Block;
pub use remark::Remark;
pub use scalar::Scalar;
pub use text::{ParseError, parse};
pub use types::{Type, TypeData, Types};
pub use verify::{VerifyError, verify};
