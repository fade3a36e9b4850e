//! The IR's text form, for dumps and for tests. Printing a module, parsing that and printing again
//! gives the same text, though the spans are lost.
//!
//! ```
//! let text = "\
//! struct %Args { .n: u32 }
//! var $out: [f32] buffer(0, 0) write
//! var $args: %Args push
//! kernel @fill workgroup(64, 1, 1) buffers($out) push $args
//!
//! fn @fill {
//! b0:
//!     v0: u32 = load $args[0u32]
//!     jump b1(0u32)
//! b1(v1: u32) uniform_loop:
//!     v2: bool = lt v1, v0
//!     branch v2, b2, b3
//! b2 within b1:
//!     store $out[v1], 1.5f32
//!     v3: u32 = add v1, 1u32
//!     jump b1(v3)
//! b3:
//!     return
//! }
//! ";
//! let module = reknit_ir::parse(text)?;
//! reknit_ir::verify(&module)?;
//! assert_eq!(module.to_string(), text);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - `%`, `$`, `@` and `.` begin the names of structs, variables, functions and fields. A name
//!   may stand in quotes, as in `@"max::<f32>"`. In it, `\2E` is the ASCII character with that code,
//!   and after it, a suffix such as `.1` tells namesakes apart.
//! - Blocks stand in the order of their numbers.
//! - A constant is written where it is used: `-7i32`, `true`, `f32(0x7f800000)`,
//!   `vec2<u32>{1u32, 2u32}`, `zero [u32; 4]` or `undef u32`.
//! - A switch lists its edges, the default first, each with its cases:
//!   `switch v0, b1, b2 [1, 2], b3 [7]`.
//! - The header of a `par` loop ends with its mark, as in `par(gang, worker) $i reduce(add, max):`.
//! - Overrides are declared as `override o0: u32 = id 0 $N 64u32`, `override o1: u32 = 2u32` and
//!   `override o2: u32 = mul o0, o1`, and give sizes as `shared(o2)` and `overridden(o0, o1, o1)`.
//! - A view is declared as `var $bytes: [u8] buffer(0, 0) write views $out`.
//! - `//` begins a comment.

mod body;
mod overrides;
mod parse;
mod print;
mod tokens;

pub use parse::parse;
pub use tokens::ParseError;

use crate::host::{BufferKind, Groups};
use crate::{ImageOp, Op};

/// The word for each kind of buffer, in the order of the discriminants.
const BUFFER_KINDS: [(BufferKind, &str); 8] = [
    (BufferKind::Read, "read"),
    (BufferKind::Write, "write"),
    (BufferKind::Uniform, "uniform"),
    (BufferKind::ReadImage, "read_image"),
    (BufferKind::WriteImage, "write_image"),
    (BufferKind::ReadWriteImage, "read_write_image"),
    (BufferKind::Texture, "texture"),
    (BufferKind::Sampler, "sampler"),
];

/// The word that ends a kernel's declaration. The default, [`Groups::Given`], has none.
const GROUPS: [(Groups, &str); 2] =
    [(Groups::Any, "any_groups"), (Groups::OneSuffices, "one_suffices")];

/// The letters of a swizzle.
const COMPONENTS: &str = "xyzw";

impl Op {
    /// The name in the text form.
    pub fn name(self) -> &'static str {
        match self {
            Self::Const(_) => "const",
            Self::Param => "param",
            Self::Prim(prim) => prim.name(),
            Self::Precise(_) => "precise",
            Self::Override(_) => "override",
            Self::Print(_) => "print",
            Self::Convert => "convert",
            Self::FromBits => "from_bits",
            Self::Bitcast => "bitcast",
            Self::Uniform => "uniform",
            Self::Construct => "construct",
            Self::Extract(_) => "extract",
            Self::Insert(_) => "insert",
            Self::ExtractAt => "extract_at",
            Self::InsertAt => "insert_at",
            Self::Swizzle(_) => "swizzle",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::Atomic(atomic, _) => atomic.name(),
            Self::Len(_) => "len",
            Self::Image(operation, _) => ImageOp::ALL[operation as usize].1,
            Self::Sample { .. } => "sample",
            Self::Tile(operation) => crate::TileOp::ALL[operation as usize].1,
            Self::TileAccess(access, _) => crate::TileAccess::ALL[access as usize].1,
            Self::Call { .. } => "call",
            Self::Get(_) => "get",
            Self::Set(_) => "set",
        }
    }
}
