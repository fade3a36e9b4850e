//! The SSA form of the reknit compiler: the data structure, and the means to build, verify, print,
//! parse and evaluate it. The analyses and passes are in `reknit-passes`.
//!
//! Each module here uses only those above it in this list.
//!
//! | module | holds |
//! |---|---|
//! | `entities` | the handles by which everything else is named |
//! | `types`, `consts`, `prim`, `subgroup` | types, constants, and the table of operators and built-ins |
//! | `code`, `message` | instructions, blocks and functions; the texts that they print |
//! | `eval`, `fold`, `builder`, `ssa` | what operations compute, and how functions are built |
//! | `overrides`, `host`, `module` | a whole program, and what its host sees |
//! | `layout`, `interface`, `specialize` | byte layouts, and what follows from a module |
//! | `verify`, `text` | the rules of the IR, and its text form |

mod bounds;
mod builder;
mod code;
mod consts;
mod entities;
pub mod eval;
mod fold;
pub mod host;
mod interface;
pub mod layout;
mod message;
mod module;
mod overrides;
pub mod prim;
mod specialize;
pub mod ssa;
mod subgroup;
mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use code::{
    Args, BlockData, Edge, Function, Homes, ImageOp, Inst, Op, Params, Switch, Terminator,
    TileAccess, TileOp, Unroll, par,
};
pub use consts::{Const, ConstData, Consts};
pub use entities::{Func, Message, Slot, Span, Spec, Value, Var, set_of};
pub use fold::fold;
pub use interface::MOST_PARTS;
pub use message::MessageData;
pub use module::{Kernel, Module, Space, VarData};
pub use overrides::{Formula, Overrides};
pub use prim::{Atomic, Group, Operand, Prim, Signature};
pub use reknit_cfg::Block;
pub use subgroup::{Fold, FoldedLanes};
pub use text::{ParseError, parse};
pub use types::{
    Class, Encoding, FormatRow, Scalar, ScalarKind, Tile, TileRole, Type, TypeData, Types,
};
pub use verify::{VerifyError, verify, verify_function};
