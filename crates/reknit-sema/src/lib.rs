//! The second stage of the reknit compiler: from a syntax tree to a checked [`Program`].
//!
//! It has two passes. [`resolve`] finds what each name stands for, with no knowledge of types.
//! [`check`] then infers the type of each expression, and applies the rules that depend on types:
//! that each bound is met, that a `match` takes every value, and what the body of a `par` loop may
//! do. Last, it makes an [`Instance`] of each function for each list of generic arguments that it is
//! called with.
//!
//! Both go on after an error, so one run reports many. Nothing here knows of blocks or of SPIR-V.

mod built_ins;
mod check;
pub mod editor;
mod habits;
mod instance;
mod naming;
mod par;
mod program;
mod resolve;
mod types;

pub use built_ins::{BuiltIn, Intrinsic, NumberConstant, prim_of, prim_of_unary};
pub use check::{Evaluate, check, literal_out_of_range};
pub use instance::{Code, Instance, InstanceData, Target};
pub use par::{LocalReferent, check_par_instance};
pub use program::*;
pub use resolve::{ItemInfo, LabelInfo, Local, Names, SideEntry, resolve, resolve_for_editor};
pub use types::{ConstValue, Ty, TyKind, TyList, Types, Unknown};
