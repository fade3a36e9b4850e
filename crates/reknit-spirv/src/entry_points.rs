//! Reads from any compiler's module what a host must declare in order to make a pipeline of each kernel.

use std::collections::{BTreeSet, HashMap, HashSet};

use rspirv::dr::{self, Instruction, Operand};
use spirv::{BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, Op, StorageClass};

use crate::Error;

/// A compute entry point.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// The size of its workgroup, with the defaults of the specialization constants. An axis that is computed from
    /// those counts as 1.
    pub workgroup: [u32; 3],
    /// The bindings that it uses, in order.
    pub descriptors: Vec<Descriptor>,
}

/// One binding of a descriptor set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct Descriptor {
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    /// It is more than 1 for an array.
    pub count: u32,
}

/// Vulkan's types of descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum DescriptorKind {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
}

impl EntryPoint {
    /// Those of a valid module.
    pub fn all(words: &[u32]) -> Result<Vec<Self>, Error> {
        let module = dr::load_words(words)
            .map_err(|cause| error(format!("the module cannot be read: {cause}")))?;
        let globals = module
            .types_global_values
            .iter()
            .filter_map(|inst| Some((inst.result_id?, inst)))
            .collect();
        let reader = Reader { module: &module, globals };
        let mut found = Vec::new();
        for entry in &module.entry_points {
            let [
                Operand::ExecutionModel(ExecutionModel::GLCompute),
                Operand::IdRef(function),
                Operand::LiteralString(name),
                ..,
            ] = &entry.operands[..]
            else {
                continue;
            };
            let mut descriptors = BTreeSet::new();
            for id in reader.named_by(*function) {
                descriptors.extend(reader.descriptor(id)?);
            }
            found.push(Self {
                name: name.clone(),
                workgroup: reader.workgroup(*function),
                descriptors: descriptors.into_iter().collect(),
            });
        }
        Ok(found)
    }
}

fn error(message: String) -> Error {
    Error { span: None, message }
}

struct Reader<'m> {
    module: &'m dr::Module,
    /// The types, the constants and the global variables.
    globals: HashMap<u32, &'m Instruction>,
}

impl<'m> Reader<'m> {
    /// The ids that a function and its callees name. Two kernels may use one binding in different ways.
    fn named_by(&self, function: u32) -> HashSet<u32> {
        let functions: HashMap<_, _> =
            self.module.functions.iter().filter_map(|each| Some((each.def_id()?, each))).collect();
        let mut named = HashSet::new();
        let mut work = vec![function];
        while let Some(id) = work.pop() {
            if named.insert(id)
                && let Some(function) = functions.get(&id)
            {
                work.extend(
                    function
                        .all_inst_iter()
                        .flat_map(|inst| &inst.operands)
                        .filter_map(Operand::id_ref_any),
                );
            }
        }
        named
    }

    /// The operands of a decoration, if an id has it.
    fn decoration(&self, id: u32, wanted: Decoration) -> Option<&'m [Operand]> {
        let head = [Operand::IdRef(id), Operand::Decoration(wanted)];
        self.module.annotations.iter().find_map(|inst| inst.operands.strip_prefix(&head[..]))
    }

    fn global(&self, operand: &Operand) -> Option<&'m Instruction> {
        self.globals.get(&operand.id_ref_any()?).copied()
    }

    /// The value of a literal, or of the constant that an operand names.
    fn number(&self, operand: &Operand) -> Option<u32> {
        match self
            .global(operand)
            .map_or(operand, |constant| constant.operands.first().unwrap_or(operand))
        {
            &Operand::LiteralBit32(number) => Some(number),
            _ => None,
        }
    }

    fn workgroup(&self, function: u32) -> [u32; 3] {
        // A constant with this decoration counts before the execution mode.
        let built_in =
            [Operand::Decoration(Decoration::BuiltIn), Operand::BuiltIn(BuiltIn::WorkgroupSize)];
        let decorated =
            self.module.annotations.iter().find(|inst| inst.operands.ends_with(&built_in));
        let constant = decorated
            .and_then(|inst| self.global(&inst.operands[0]))
            .map(|constant| &constant.operands[..]);
        let mode = self.module.execution_modes.iter().find_map(|inst| match &inst.operands[..] {
            [
                Operand::IdRef(id),
                Operand::ExecutionMode(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId),
                sizes @ ..,
            ] if *id == function => Some(sizes),
            _ => None,
        });
        let sizes = constant.or(mode).unwrap_or_default();
        [0, 1, 2].map(|axis| sizes.get(axis).and_then(|size| self.number(size)).unwrap_or(1))
    }

    /// The descriptor of an id, if it is a variable with a binding.
    fn descriptor(&self, id: u32) -> Result<Option<Descriptor>, Error> {
        let number = |decoration| self.number(self.decoration(id, decoration)?.first()?);
        let Some(variable) = self.globals.get(&id).filter(|inst| inst.class.opcode == Op::Variable)
        else {
            return Ok(None);
        };
        let (Some(set), Some(binding)) =
            (number(Decoration::DescriptorSet), number(Decoration::Binding))
        else {
            return Ok(None);
        };
        match self.kind_and_count(variable) {
            Some((kind, count)) => Ok(Some(Descriptor { set, binding, kind, count })),
            None => Err(error(format!(
                "reknit cannot declare the descriptor at set {set}, binding {binding}"
            ))),
        }
    }

    fn kind_and_count(&self, variable: &Instruction) -> Option<(DescriptorKind, u32)> {
        let pointer = self.globals.get(&variable.result_type?)?;
        let mut ty = self.global(pointer.operands.get(1)?)?;
        let mut count = 1;
        if let (Op::TypeArray, [element, len]) = (ty.class.opcode, &ty.operands[..]) {
            (ty, count) = (self.global(element)?, self.number(len)?);
        }
        let kind = match (ty.class.opcode, &ty.operands[..]) {
            (Op::TypeSampler, _) => DescriptorKind::Sampler,
            (Op::TypeSampledImage, _) => DescriptorKind::CombinedImageSampler,
            // The sixth operand is 2 for an image that is used without a sampler.
            (
                Op::TypeImage,
                [_, Operand::Dim(dimension), _, _, _, Operand::LiteralBit32(sampled), ..],
            ) => match (dimension, sampled) {
                (Dim::DimBuffer, 2) => DescriptorKind::StorageTexelBuffer,
                (Dim::DimBuffer, _) => DescriptorKind::UniformTexelBuffer,
                (_, 2) => DescriptorKind::StorageImage,
                _ => DescriptorKind::SampledImage,
            },
            (Op::TypeStruct, _) => {
                let is_uniform =
                    pointer.operands[0] == Operand::StorageClass(StorageClass::Uniform);
                // Before SPIR-V 1.3, this decoration was how a storage buffer was told apart.
                let is_old_storage =
                    self.decoration(ty.result_id?, Decoration::BufferBlock).is_some();
                if is_uniform && !is_old_storage {
                    DescriptorKind::UniformBuffer
                } else {
                    DescriptorKind::StorageBuffer
                }
            }
            _ => return None,
        };
        Some((kind, count))
    }
}
