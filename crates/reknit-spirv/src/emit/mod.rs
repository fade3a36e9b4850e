//! Writes a module of the IR as SPIR-V. Each function is structurized on the way.
//!
//! Only what the kernels reach is written, and only the capabilities that it uses are declared.
//! The declarations are built with rspirv.

mod access;
mod arithmetic;
mod bits;
mod carry;
mod code;
mod convert;
mod debug;
mod forms;
mod function;
mod lanes;
mod maths;
mod naga_constants;
mod naga_scopes;
mod overrides;
mod subgroups;
mod types;
mod usage;
mod variables;

use cranelift_entity::SecondaryMap;
use reknit_ir::layout::{Extents, Rules};
use reknit_ir::{Const, Func, Kernel, Module, Type, Var};
use reknit_passes::Workaround;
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

/// Few modules are longer than this, for each value and each block of their IR.
const WORDS_A_VALUE: usize = 5;
const WORDS_A_BLOCK: usize = 24;

/// Gives the words of the module. It fails only where SPIR-V has a limit.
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
    let (usage, functions) = usage::Usage::new(module);
    let mut emitter = Emitter {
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
    };
    let live = functions.iter().map(|&func| &module.functions[func]);
    let values: usize = live.clone().map(|function| function.values.len()).sum();
    let blocks: usize = live.map(|function| function.blocks.len()).sum();
    emitter.stream.words.reserve(WORDS_A_VALUE * values + WORDS_A_BLOCK * blocks);
    emitter.ids.counts.resize(2 * blocks, 0);
    emitter.declarations.words.reserve(4 * module.consts.count());
    emitter.ids.constants.resize(module.consts.count());
    emitter.ids.numbers.reserve(module.consts.count());
    emitter.sources(files);
    emitter.overrides()?;
    for kernel in &module.kernels {
        for &var in kernel.buffers.iter().chain(&kernel.push) {
            emitter.variable(var);
        }
    }
    functions.iter().try_for_each(|&func| emitter.function(func))?;
    match &module.kernels[..] {
        [only] => emitter.entry_point(only, &functions),
        all => {
            for k in all {
                emitter.entry_point(k, &module.call_order([k.function]));
            }
        }
    }
    emitter.finish()
}

struct Emitter<'a> {
    module: &'a Module,
    options: &'a Options,
    usage: usage::Usage,
    /// By [`Rules`].
    extents: [Extents; 2],
    /// All that stands before the declarations.
    head: dr::Module,
    /// Types, constants and global variables. Their ids come from `stream`.
    declarations: Stream,
    stream: Stream,
    capabilities: Vec<Capability>,
    ids: Declared,
    debug: debug::Debug<'a>,
}

/// The ids of what has been declared. In a dense map, 0 stands for none.
#[derive(Default)]
struct Declared {
    plain_types: SecondaryMap<Type, Word>,
    other_types: FxHashMap<(Type, types::Form), Word>,
    pointers: FxHashMap<(StorageClass, Word), Word>,
    function_types: FxHashMap<Vec<Word>, Word>,
    /// By their contents.
    blocks: FxHashMap<Word, Word>,
    constants: SecondaryMap<Const, Word>,
    /// The `u32`s that are small enough to be labels. A large function has many, in no order.
    counts: Vec<Word>,
    /// The others, by type and bits.
    numbers: FxHashMap<(Word, u64), Word>,
    undefined: FxHashMap<Word, Word>,
    nulls: FxHashMap<Word, Word>,
    variables: SecondaryMap<Var, Word>,
    global_count: usize,
    local_count: usize,
    positions: FxHashMap<reknit_ir::prim::Position, Word>,
    functions: SecondaryMap<Func, Word>,
    /// The global variables that each function names, each with whether it is an input.
    globals: SecondaryMap<Func, Vec<(Word, bool)>>,
    glsl: Option<Word>,
    specs: SecondaryMap<reknit_ir::Spec, Word>,
}

fn instruction(op: Op, operands: impl Into<Vec<Operand>>) -> dr::Instruction {
    dr::Instruction::new(op, None, None, operands.into())
}

impl<'a> Emitter<'a> {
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
        let (id, operands) = (self.stream.id(), operands.into());
        self.stream.overflowed |= operands.len() + 3 > MOST_WORDS;
        self.ids.global_count += usize::from(op == Op::Variable);
        dr::Instruction::new(op, ty, Some(id), operands)
            .assemble_into(&mut self.declarations.words);
        id
    }

    /// The start of a name; no tool needs more of it.
    fn debug_name(name: &str) -> Operand {
        Operand::LiteralString(name[..name.floor_char_boundary(1024)].into())
    }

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
        let operands = [
            Some(Operand::IdRef(id)),
            member.map(Operand::LiteralBit32),
            Some(decoration.into()),
            value,
        ];
        self.head
            .annotations
            .push(instruction(op, operands.into_iter().flatten().collect::<Vec<_>>()));
    }

    /// `functions` are those that the kernel reaches.
    fn entry_point(&mut self, kernel: &Kernel, functions: &[Func]) {
        let id = Operand::IdRef(self.ids.functions[kernel.function]);
        // Before SPIR-V 1.4 an entry point lists its inputs alone.
        let lists_all = self.options.target.spirv_version() >= (1, 4);
        let globals = functions.iter().flat_map(|&func| &self.ids.globals[func]);
        let mut globals: Vec<Word> =
            globals.filter(|global| lists_all || global.1).map(|global| global.0).collect();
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

    fn finish(mut self) -> Result<Vec<u32>, Error> {
        let limit = |message: String| Err(Error { span: None, message });
        if self.stream.overflowed {
            return limit(format!(
                "an array value, a constant, a name or a join of branches is too large: an instruction of SPIR-V has at most {MOST_WORDS} words"
            ));
        }
        for (count, most, what) in [
            (self.stream.bound as usize, MOST_IDS as usize, "ids"),
            (self.ids.global_count, 65_535, "global variables"),
            (self.ids.local_count, 524_287, "local variables"),
        ] {
            if count > most {
                return limit(format!(
                    "the program is too large: a module of SPIR-V has at most {most} {what}"
                ));
            }
        }
        let mut header = dr::ModuleHeader::new(self.stream.bound);
        let (major, minor) = self.options.target.spirv_version();
        header.set_version(major, minor);
        // 0 is for tools that Khronos has not registered.
        header.generator = 0;
        self.head.header = Some(header);
        let capabilities = self
            .capabilities
            .iter()
            .map(|&capability| instruction(Op::Capability, [capability.into()]));
        self.head.capabilities = capabilities.collect();
        if self.options.maximal_reconvergence {
            self.head
                .extensions
                .push(instruction(Op::Extension, ["SPV_KHR_maximal_reconvergence".into()]));
        }
        let model = [AddressingModel::Logical.into(), MemoryModel::GLSL450.into()];
        self.head.memory_model = Some(instruction(Op::MemoryModel, model));
        let (head, mut words) = (self.head.assemble(), self.stream.words);
        words.extend_from_slice(&head);
        words.extend_from_slice(&self.declarations.words);
        words.rotate_right(head.len() + self.declarations.words.len());
        Ok(words)
    }
}
