//! Declares the types of images, textures and samplers, and writes the operations on them.
//!
//! Their variables hold handles, so each operation first loads one.

use reknit_ir::host::{Dimension, Opaque, TexelFormat};
use reknit_ir::{ImageOp, Inst, Scalar, Type, TypeData, Var};
use reknit_passes::Workaround;
use rspirv::dr::Operand;
use spirv::{Capability, Dim, GlslStd450Op as Glsl, ImageFormat, ImageOperands, Op, Word};

use super::Emitter;
use super::function::FunctionEmitter;

/// The values of the operand `Sampled` of an image type.
const FOR_SAMPLING: u32 = 1;
const FOR_STORAGE: u32 = 2;

fn spirv_format(format: TexelFormat) -> ImageFormat {
    ImageFormat::from_u32(format.row().spirv).expect("the table has SPIR-V's numbers")
}

/// Whether a format is among those that every device has for storage.
fn is_basic(format: ImageFormat) -> bool {
    use ImageFormat::*;
    let floats = [Rgba32f, Rgba16f, R32f, Rgba8, Rgba8Snorm];
    let integers = [Rgba32i, Rgba16i, Rgba8i, R32i, Rgba32ui, Rgba16ui, Rgba8ui, R32ui];
    floats.contains(&format) || integers.contains(&format)
}

impl Emitter<'_> {
    pub(super) fn new_opaque(&mut self, opaque: Opaque) -> Word {
        let Some((dimension, texel)) = opaque.texels() else {
            return self.declare(Op::TypeSampler, None, []);
        };
        let (purpose, format) = match opaque {
            Opaque::Image(_, format) => (FOR_STORAGE, spirv_format(format)),
            _ => (FOR_SAMPLING, ImageFormat::Unknown),
        };
        if format != ImageFormat::Unknown && !is_basic(format) {
            self.require(Capability::StorageImageExtendedFormats);
        }
        let dim = match dimension {
            Dimension::D1 => {
                self.require(if purpose == FOR_STORAGE {
                    Capability::Image1D
                } else {
                    Capability::Sampled1D
                });
                Dim::Dim1D
            }
            Dimension::D3 => Dim::Dim3D,
            Dimension::Cube => Dim::DimCube,
            _ => Dim::Dim2D,
        };
        // naga takes the layer off the coordinates, and panics unless the type of the rest is declared.
        if dimension == Dimension::D2Array && self.has(Workaround::NagaImages) {
            self.ty(Type::of(Scalar::U32, 2));
        }
        let channel = Operand::IdRef(self.ty(texel.component()));
        let (depth, multisampled) = (0u32, 0u32);
        let arrayed = u32::from(dimension == Dimension::D2Array);
        let operands = [
            channel,
            dim.into(),
            depth.into(),
            arrayed.into(),
            multisampled.into(),
            purpose.into(),
            format.into(),
        ];
        self.declare(Op::TypeImage, None, operands)
    }

    /// The type of a texture together with a sampler.
    fn sampled_image_type(&mut self, texture: Word) -> Word {
        if let Some(&id) = self.ids.sampled_images.get(&texture) {
            return id;
        }
        let id = self.declare(Op::TypeSampledImage, None, [Operand::IdRef(texture)]);
        self.ids.sampled_images.insert(texture, id);
        id
    }

    /// Rounds the layer among the coordinates of a sample, as Vulkan would. naga cuts off its fraction.
    fn round_layer(&mut self, at: Word) -> Word {
        let layer = self.raw(Op::CompositeExtract, Type::F32, &[at, 2]);
        let rounded = self.glsl(Glsl::RoundEven, Type::F32, &[layer]);
        // It would also take a negative layer for a large one.
        let zero = self.splat(Type::F32, 0);
        let raised = self.glsl(Glsl::FMax, Type::F32, &[rounded, zero]);
        self.raw(Op::CompositeInsert, Type::of(Scalar::F32, 3), &[raised.id, at, 2]).id
    }

    fn load_handle(&mut self, var: Var) -> Word {
        self.raw(Op::Load, self.module.vars[var].ty, &[self.ids.variables[var]]).id
    }
}

impl FunctionEmitter<'_, '_> {
    /// Writes an operation on an image or a texture, and gives the id of its value, or 0 if it has none.
    pub(super) fn image(&mut self, operation: ImageOp, var: Var, inst: &Inst) -> Word {
        let args = self.args(inst);
        let emitter = &mut *self.emitter;
        let format = match emitter.module.types[emitter.module.vars[var].ty] {
            TypeData::Opaque(Opaque::Image(_, format)) => Some(spirv_format(format)),
            _ => None,
        };
        let handle = emitter.load_handle(var);
        let (op, operands) = match (operation, format) {
            (ImageOp::Size, Some(_)) => (Op::ImageQuerySize, vec![handle]),
            (ImageOp::Size, None) => {
                (Op::ImageQuerySizeLod, vec![handle, emitter.number(Type::U32, 0)])
            }
            (ImageOp::Levels, _) => (Op::ImageQueryLevels, vec![handle]),
            (ImageOp::Load, Some(format)) => {
                if format == ImageFormat::Unknown {
                    emitter.require(Capability::StorageImageReadWithoutFormat);
                }
                (
                    Op::ImageRead,
                    [&[handle, args[0]], &emitter.texel_operands(var, false)[..]].concat(),
                )
            }
            (ImageOp::Load, None) => {
                (Op::ImageFetch, vec![handle, args[0], ImageOperands::LOD.bits(), args[1]])
            }
            (ImageOp::Store, _) => {
                if format == Some(ImageFormat::Unknown) {
                    emitter.require(Capability::StorageImageWriteWithoutFormat);
                }
                let words =
                    [&[handle, args[0], args[1]], &emitter.texel_operands(var, true)[..]].concat();
                emitter.stream.inst(Op::ImageWrite, &words);
                return 0;
            }
        };
        if matches!(operation, ImageOp::Size | ImageOp::Levels) {
            emitter.require(Capability::ImageQuery);
        }
        emitter.raw(op, inst.ty, &operands).id
    }

    pub(super) fn sample(&mut self, texture: Var, sampler: Var, inst: &Inst) -> Word {
        let mut args = self.args(inst);
        let emitter = &mut *self.emitter;
        let ty = &emitter.module.types[emitter.module.vars[texture].ty];
        if matches!(ty, TypeData::Opaque(Opaque::Texture(Dimension::D2Array, _)))
            && emitter.has(Workaround::NagaImages)
        {
            args[0] = emitter.round_layer(args[0]);
        }
        let handles = [texture, sampler].map(|var| emitter.load_handle(var));
        let texture_type = emitter.ty(emitter.module.vars[texture].ty);
        let both_type = emitter.sampled_image_type(texture_type);
        let both = emitter.stream.value(Op::SampledImage, both_type, &handles);
        emitter
            .raw(
                Op::ImageSampleExplicitLod,
                inst.ty,
                &[both, args[0], ImageOperands::LOD.bits(), args[1]],
            )
            .id
    }
}
