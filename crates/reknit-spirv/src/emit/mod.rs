//! Writes a module of the IR as SPIR-V. Each function is structurized on the way.
//!
//! Only what the kernels reach is written, and only the capabilities that it uses are declared.
//! Types, constants and variables are declared when the code first needs them. SPIR-V wants them
//! before all code, so the [`Emitter`] fills three parts side by side and joins them at the end:
//! the head, the declarations and the functions.
//!
//! [`Usage`] looks over the whole module first. [`function`] then writes one function at a time,
//! and [`dispatch`] picks the code for each instruction.

mod access;
mod arithmetic;
mod bits;
mod carry;
mod code;
mod convert;
mod debug;
mod dispatch;
mod forms;
mod function;
mod images;
mod lanes;
mod maths;
mod memory_model;
mod naga_constants;
mod naga_scopes;
mod overrides;
mod products;
mod subgroups;
mod tiles;
mod types;
mod variables;

use cranelift_entity::SecondaryMap;
use reknit_ir::layout::{Extents, Rules};
use reknit_ir::{Const, Func, Kernel, Module, Type, Var};
use reknit_passes::Workaround;
use reknit_passes::analysis::usage::Usage;
use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};
use rustc_hash::FxHashMap;
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op,
    StorageClass, Word,
};

pub use self::debug::SourceFile;
use crate::stream::{MOST_IDS, MOST_WORDS, Stream};
use crate::{Error, Options};

/// The longest string that every consumer takes.
const MOST_BYTES: usize = 0xFFFF;

/// The most global and local variables that every consumer takes.
const MOST_GLOBALS: usize = 65_535;
const MOST_LOCALS: usize = 524_287;

/// The room that is reserved for each value and each block of the IR. Few modules need more.
const WORDS_A_VALUE: usize = 5;
const WORDS_A_BLOCK: usize = 24;

/// Gives the words of a module, whose [narrow types](reknit_passes::narrow) have been lowered. It fails only
/// where SPIR-V has a limit.
pub fn emit(module: &Module, options: &Options) -> Result<Vec<u32>, Error> {
    emit_with_sources(module, options, &[])
}

/// The same, with the source files and their lines for a debugger. If there are any, messages go
/// to debug printf.
pub fn emit_with_sources(
    module: &Module,
    options: &Options,
    files: &[SourceFile],
) -> Result<Vec<u32>, Error> {
    let module = &*crate::drivers::work_around(module, options.workarounds);
    let (usage, functions) = Usage::new(module);
    let mut emitter = Emitter::new(module, options, usage);
    emitter.reserve(&functions);
    emitter.sources(files);
    emitter.overrides()?;
    // A kernel's buffers and push constants are declared even if its code does not use them.
    for kernel in &module.kernels {
        for &var in kernel.buffers.iter().chain(&kernel.push) {
            emitter.variable(var);
        }
    }
    // Callees come first, so each call finds the id of its callee.
    for &func in &functions {
        emitter.function(func)?;
    }
    match &module.kernels[..] {
        [only] => emitter.entry_point(only, &functions),
        kernels => {
            for kernel in kernels {
                emitter.entry_point(kernel, &module.call_order([kernel.function]));
            }
        }
    }
    emitter.finish()
}

/// A module of SPIR-V while it is being written.
struct Emitter<'a> {
    module: &'a Module,
    options: &'a Options,
    usage: Usage,
    /// The offsets and strides of all types, indexed by [`Rules`].
    extents: [Extents; 2],
    /// All that stands before the declarations, such as entry points, names and decorations.
    head: dr::Module,
    /// Types, constants and global variables. Their ids come from `stream`.
    declarations: Stream,
    /// The functions.
    stream: Stream,
    /// The capabilities that are needed so far, each once.
    capabilities: Vec<Capability>,
    ids: Declared,
    debug: debug::DebugInfo<'a>,
}

/// The ids of what has been declared, so that nothing is declared twice. In a dense map, 0 stands
/// for none.
#[derive(Default)]
struct Declared {
    /// Types in the form that values have.
    plain_types: SecondaryMap<Type, Word>,
    /// Arrays and structs in any other form.
    other_types: FxHashMap<(Type, types::Form), Word>,
    /// Pointer types, by their storage class and their pointee.
    pointers: FxHashMap<(StorageClass, Word), Word>,
    /// Function types, by the types of their result and their parameters.
    function_types: FxHashMap<Vec<Word>, Word>,
    /// The `Block` structs that wrap the contents of a buffer, by the type of those.
    blocks: FxHashMap<Word, Word>,
    /// The structs of two members of one type, by that type.
    pairs: FxHashMap<Word, Word>,
    /// The types of a texture with its sampler, by that of the texture.
    sampled_images: FxHashMap<Word, Word>,
    /// The types of tiles.
    tiles: FxHashMap<reknit_ir::Tile, Word>,
    /// The variable in which a tile of each type is indexed.
    tile_variables: FxHashMap<reknit_ir::Tile, Word>,
    /// The constants of the IR.
    constants: SecondaryMap<Const, Word>,
    /// The `u32` constants that are small enough to be values of the structurizer's label, indexed
    /// by value. A large function has many, in no order.
    small_u32s: Vec<Word>,
    /// All other scalars, and the vectors whose components are all the same, by type and bits.
    numbers: FxHashMap<(Word, u64), Word>,
    /// The `OpUndef` of each type.
    undefined: FxHashMap<Word, Word>,
    /// The `OpConstantNull` of each type.
    nulls: FxHashMap<Word, Word>,
    variables: SecondaryMap<Var, Word>,
    /// How many global variables there are, for SPIR-V's limit.
    global_count: usize,
    /// How many variables all the functions have, for SPIR-V's limit.
    local_count: usize,
    /// The variables from which a lane reads its position.
    positions: FxHashMap<reknit_ir::prim::Position, Word>,
    functions: SecondaryMap<Func, Word>,
    /// The global variables that each function names, which its entry points must list.
    globals: SecondaryMap<Func, Vec<GlobalVariable>>,
    /// The import of `GLSL.std.450`.
    glsl: Option<Word>,
    /// The overrides, and the constants that are computed from them.
    specs: SecondaryMap<reknit_ir::Spec, Word>,
}

/// A global variable that a function names.
#[derive(Clone, Copy)]
struct GlobalVariable {
    id: Word,
    /// Whether its storage class is `Input`.
    is_input: bool,
}

/// An instruction for the head that has no result.
fn instruction(op: Op, operands: impl Into<Vec<Operand>>) -> dr::Instruction {
    dr::Instruction::new(op, None, None, operands.into())
}

/// The instruction that imports a set of extended instructions as `id`.
fn import(id: Word, name: &str) -> dr::Instruction {
    dr::Instruction::new(Op::ExtInstImport, None, Some(id), vec![name.into()])
}

impl<'a> Emitter<'a> {
    fn new(module: &'a Module, options: &'a Options, usage: Usage) -> Self {
        Self {
            module,
            options,
            usage,
            extents: [Rules::Std430, Rules::Std140].map(|rules| Extents::new(&module.types, rules)),
            head: dr::Module::new(),
            declarations: Stream::new(0),
            stream: Stream::new(1),
            capabilities: vec![Capability::Shader],
            ids: Declared::default(),
            debug: Default::default(),
        }
    }

    /// Sizes the streams and the tables for these functions, so that they seldom have to grow.
    fn reserve(&mut self, functions: &[Func]) {
        let live = functions.iter().map(|&func| &self.module.functions[func]);
        let values: usize = live.clone().map(|function| function.values.len()).sum();
        let blocks: usize = live.map(|function| function.blocks.len()).sum();
        let constants = self.module.consts.count();
        self.stream.words.reserve(WORDS_A_VALUE * values + WORDS_A_BLOCK * blocks);
        self.ids.small_u32s.resize(2 * blocks, 0);
        self.declarations.words.reserve(4 * constants);
        self.ids.constants.resize(constants);
        self.ids.numbers.reserve(constants);
    }

    /// Whether a workaround is on.
    fn has(&self, workaround: Workaround) -> bool {
        self.options.workarounds.has(workaround)
    }

    /// The kernel whose body a function is.
    fn kernel(&self, func: Func) -> Option<&'a Kernel> {
        self.usage.kernels[func].map(|index| &self.module.kernels[index])
    }

    fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// Declares a type, a constant or a global variable.
    fn declare(&mut self, op: Op, ty: Option<Word>, operands: impl Into<Vec<Operand>>) -> Word {
        let id = self.stream.id();
        let operands = operands.into();
        self.stream.overflowed |= operands.len() + 3 > MOST_WORDS;
        if op == Op::Variable {
            self.ids.global_count += 1;
        }
        dr::Instruction::new(op, ty, Some(id), operands)
            .assemble_into(&mut self.declarations.words);
        id
    }

    /// A name as an operand, cut to 1024 bytes. No tool needs more of it.
    fn debug_name(name: &str) -> Operand {
        Operand::LiteralString(name[..name.floor_char_boundary(1024)].into())
    }

    /// Gives an id a name, for debuggers and for people who read the module.
    fn name(&mut self, id: Word, name: &str) {
        self.head
            .debug_names
            .push(instruction(Op::Name, [Operand::IdRef(id), Self::debug_name(name)]));
    }

    /// Decorates an id, or a member of it.
    fn decorate(
        &mut self,
        id: Word,
        member: Option<u32>,
        decoration: Decoration,
        value: Option<Operand>,
    ) {
        let op = if member.is_some() { Op::MemberDecorate } else { Op::Decorate };
        let mut operands = Vec::with_capacity(4);
        operands.push(Operand::IdRef(id));
        operands.extend(member.map(Operand::LiteralBit32));
        operands.push(decoration.into());
        operands.extend(value);
        self.head.annotations.push(instruction(op, operands));
    }

    /// Writes a kernel's entry point and execution modes. `functions` are those that it reaches.
    fn entry_point(&mut self, kernel: &Kernel, functions: &[Func]) {
        let id = Operand::IdRef(self.ids.functions[kernel.function]);
        // Before SPIR-V 1.4 an entry point lists its inputs alone.
        let lists_all = self.options.target.spirv_version() >= (1, 4);
        let globals = functions.iter().flat_map(|&func| &self.ids.globals[func]);
        let mut globals: Vec<Word> =
            globals.filter(|global| lists_all || global.is_input).map(|global| global.id).collect();
        globals.sort_unstable();
        globals.dedup();
        let name = self.module.name(kernel);
        self.stream.overflowed |=
            name.len() > MOST_BYTES || name.len() / 4 + globals.len() + 4 > MOST_WORDS;
        let operands = [ExecutionModel::GLCompute.into(), id.clone(), name.into()];
        let operands: Vec<_> =
            operands.into_iter().chain(globals.into_iter().map(Operand::IdRef)).collect();
        self.head.entry_points.push(instruction(Op::EntryPoint, operands));
        self.local_size(kernel, &id);
        if self.options.maximal_reconvergence {
            self.head.execution_modes.push(instruction(
                Op::ExecutionMode,
                [id, ExecutionMode::MaximallyReconvergesKHR.into()],
            ));
        }
    }

    /// Fails if the module has passed one of SPIR-V's limits.
    fn check_limits(&self) -> Result<(), Error> {
        let limit = |message: String| Err(Error { span: None, message });
        if self.stream.overflowed {
            return limit(format!(
                "an array value, a constant, a name or a join of branches is too large: an instruction of SPIR-V has at most {MOST_WORDS} words"
            ));
        }
        for (count, most, what) in [
            (self.stream.bound as usize, MOST_IDS as usize, "ids"),
            (self.ids.global_count, MOST_GLOBALS, "global variables"),
            (self.ids.local_count, MOST_LOCALS, "local variables"),
        ] {
            if count > most {
                return limit(format!(
                    "the program is too large: a module of SPIR-V has at most {most} {what}"
                ));
            }
        }
        Ok(())
    }

    /// Completes the head, and joins the three parts of the module.
    fn finish(mut self) -> Result<Vec<u32>, Error> {
        self.check_limits()?;
        let mut header = dr::ModuleHeader::new(self.stream.bound);
        let (major, minor) = self.options.target.spirv_version();
        header.set_version(major, minor);
        // 0 is for tools that Khronos has not registered.
        header.generator = 0;
        self.head.header = Some(header);
        let mut model = MemoryModel::GLSL450;
        if self.has_vulkan_model() {
            model = MemoryModel::Vulkan;
            self.require(Capability::VulkanMemoryModel);
            if (major, minor) < (1, 5) {
                self.head
                    .extensions
                    .push(instruction(Op::Extension, ["SPV_KHR_vulkan_memory_model".into()]));
            }
        }
        if self.capabilities.contains(&Capability::CooperativeMatrixKHR) {
            self.head
                .extensions
                .push(instruction(Op::Extension, ["SPV_KHR_cooperative_matrix".into()]));
        }
        let capabilities = self
            .capabilities
            .iter()
            .map(|&capability| instruction(Op::Capability, [capability.into()]));
        self.head.capabilities = capabilities.collect();
        let byte_storage = [
            Capability::StorageBuffer8BitAccess,
            Capability::UniformAndStorageBuffer8BitAccess,
            Capability::StoragePushConstant8,
        ];
        if (major, minor) < (1, 5)
            && byte_storage.iter().any(|each| self.capabilities.contains(each))
        {
            self.head.extensions.push(instruction(Op::Extension, ["SPV_KHR_8bit_storage".into()]));
        }
        if self.options.maximal_reconvergence {
            self.head
                .extensions
                .push(instruction(Op::Extension, ["SPV_KHR_maximal_reconvergence".into()]));
        }
        let model = [AddressingModel::Logical.into(), model.into()];
        self.head.memory_model = Some(instruction(Op::MemoryModel, model));
        // The functions are by far the largest part, so the others are moved into their buffer.
        let head = self.head.assemble();
        let mut words = self.stream.words;
        words.extend_from_slice(&head);
        words.extend_from_slice(&self.declarations.words);
        words.rotate_right(head.len() + self.declarations.words.len());
        Ok(words)
    }
}
