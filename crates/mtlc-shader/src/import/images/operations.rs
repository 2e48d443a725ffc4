//! SPIR-V's instructions on images, in the terms of the lowering. Each image has one level.

use std::collections::HashMap;

use mtlc_format::image::{SamplerParameter, Texels};
use mtlc_image::{Lowering, Sample};
use mtlc_spirv::{
    Error,
    program::{Kind, Numeric, copy_as, id, ids, is_atomic},
    rewriter::Rewriter,
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{ImageOperands, Op, Word},
};

use super::declarations::Handle;

const FLOAT: Numeric = Numeric { kind: Kind::Float, width: 32, lanes: 1 };

pub(super) struct Operations<'a> {
    pub(super) lowering: Lowering,
    handles: &'a HashMap<Word, Handle>,
    samplers: &'a [SamplerParameter],
    /// For each pointer to a texel, its image and its coordinates.
    pointers: HashMap<Word, (usize, Vec<Word>)>,
}

/// The optional operands that matter to an image of one level.
#[derive(Default)]
struct Extras {
    level: Option<Word>,
    offset: Option<Word>,
    /// An array with an offset for each texel of a gather.
    offsets: Option<Word>,
}

impl<'a> Operations<'a> {
    pub(super) fn new(
        lowering: Lowering,
        handles: &'a HashMap<Word, Handle>,
        samplers: &'a [SamplerParameter],
    ) -> Self {
        Self { lowering, handles, samplers, pointers: HashMap::new() }
    }

    /// Keeps `instruction`, unless it is about an image.
    pub(super) fn replace(
        &mut self,
        body: &mut Rewriter,
        instruction: Instruction,
    ) -> Result<(), Error> {
        let first = ids(&instruction).next().unwrap_or_default();
        let value = if let Some(&Handle { image: Some(image), sampler }) = self.handles.get(&first)
        {
            self.operate(body, &instruction, image, sampler)?
        } else if let Some((image, at)) =
            self.pointers.get(&first).filter(|_| is_atomic(&instruction))
        {
            let ty = body.program.pointee(first).and_then(|ty| body.program.numeric(ty));
            Some(self.lowering.atomic(body, *image, (&instruction, ty.unwrap_or(Numeric::U32)), at))
        } else if ids(&instruction)
            .any(|it| self.handles.contains_key(&it) || self.pointers.contains_key(&it))
        {
            return Err(refusal(&instruction));
        } else {
            body.keep(instruction);
            return Ok(());
        };
        if let Some((value, ty)) = value.zip(body.result(&instruction)) {
            let value = convert(body, value, ty);
            body.keep(copy_as(&instruction, value));
        }
        Ok(())
    }

    fn operate(
        &mut self,
        body: &mut Rewriter,
        instruction: &Instruction,
        image: usize,
        sampler: Option<usize>,
    ) -> Result<Option<Word>, Error> {
        let parameter = self.lowering.parameter(image);
        let (count, axes) = (parameter.dimensions.coordinates(), parameter.dimensions.axes());
        let (texels, format) = (parameter.texels.unwrap_or(Texels::Float), parameter.format);
        let op = instruction.class.opcode;
        let coordinates = |body: &mut Rewriter, count| scalars(body, id(instruction, 1), count);
        Ok(Some(match (op, sampler) {
            (Op::ImageFetch | Op::ImageRead, _) => {
                let Extras { level, offset, .. } = extras(instruction)?;
                let mut at = coordinates(body, count);
                for (at, offset) in
                    at.iter_mut().zip(offset.map_or(Vec::new(), |it| scalars(body, it, axes)))
                {
                    *at = body.emit(Op::IAdd, Numeric::U32, &[*at, offset]);
                }
                // No texel is inside another level.
                if let Some(level) = level.filter(|&level| body.program.bits(level) != Some(0)) {
                    let [level, zero, outside] =
                        [scalars(body, level, 1)[0], body.number(0), body.number(u32::MAX)];
                    let is_first = body.emit(Op::IEqual, Numeric::BOOL, &[level, zero]);
                    at[0] = body.emit(Op::Select, Numeric::U32, &[is_first, at[0], outside]);
                }
                self.lowering.fetch(body, image, texels, &at)
            }
            (Op::ImageWrite, _) => {
                extras(instruction)?;
                let (at, given) = (coordinates(body, count), id(instruction, 2));
                let missing = 4 - body.type_of(given).lanes as usize;
                let mut parts = vec![body.cast(given, Kind::Unsigned)];
                parts.extend(vec![body.number(0); missing]);
                let texel = match missing {
                    0 => parts[0],
                    _ => body.emit(Op::CompositeConstruct, Numeric::U32.with_lanes(4), &parts),
                };
                self.lowering.write(body, image, (texels, texel), &at);
                return Ok(None);
            }
            (
                Op::ImageSampleExplicitLod | Op::ImageSampleProjExplicitLod | Op::ImageGather,
                Some(it),
            ) => {
                let is_projected = op == Op::ImageSampleProjExplicitLod;
                let mut at = coordinates(body, count + usize::from(is_projected));
                if let Some(divisor) = at.pop_if(|_| is_projected) {
                    at.iter_mut().for_each(|it| *it = body.emit(Op::FDiv, FLOAT, &[*it, divisor]));
                }
                let sampler = match self.samplers[it].fixed {
                    Some(fixed) => body.number(fixed.0),
                    None => self.lowering.sampler(body, it),
                };
                let sample =
                    Sample { texels, sampler, coordinates: &at, offsets: &[], gathered: None };
                self.sample(body, instruction, (image, axes), sample)?
            }
            (Op::ImageQuerySize | Op::ImageQuerySizeLod, _) => {
                match Vec::from_iter((0..count).map(|axis| self.lowering.size(body, image, axis)))[..]
                {
                    [width] => width,
                    ref all => body.emit(
                        Op::CompositeConstruct,
                        Numeric::U32.with_lanes(count as u32),
                        all,
                    ),
                }
            }
            (Op::ImageQueryLevels, _) => body.number(1),
            (Op::ImageTexelPointer, _)
                if format.is_some_and(|it| (it.size(), it.channel.widths()[0]) == (4, 32)) =>
            {
                let at = coordinates(body, count);
                self.pointers.extend(instruction.result_id.map(|pointer| (pointer, (image, at))));
                return Ok(None);
            }
            _ => return Err(refusal(instruction)),
        }))
    }

    fn sample(
        &mut self,
        body: &mut Rewriter,
        instruction: &Instruction,
        (image, axes): (usize, usize),
        mut sample: Sample,
    ) -> Result<Word, Error> {
        let Extras { offset, offsets, .. } = extras(instruction)?;
        if instruction.class.opcode == Op::ImageGather {
            let channel = body.program.bits(id(instruction, 2)).filter(|&channel| channel < 4);
            let advice = "give it as a constant from 0 to 3";
            let channel =
                channel.ok_or_else(|| Error::unsupported("channel of a gather", advice))?;
            sample.gathered = Some(channel as u32);
        }
        let mut with_offset = |body: &mut Rewriter, offset: Option<Word>| {
            let offsets = &offset.map_or(Vec::new(), |offset| scalars(body, offset, axes));
            self.lowering.sample(body, image, Sample { offsets, ..sample })
        };
        let array =
            offsets.and_then(|it| Some((it, body.program.global(body.program.type_of(it)?)?)));
        let Some((offsets, ty)) = array.map(|(offsets, array)| (offsets, id(array, 0))) else {
            return Ok(with_offset(body, offset));
        };
        // Each is the first texel of a gather of its own, which that gives last.
        let lanes = [0, 1, 2, 3].map(|lane| {
            let offset = body.extract(ty, offsets, lane);
            let gathered = with_offset(body, Some(offset));
            body.extract(Numeric::U32, gathered, 3)
        });
        Ok(body.emit(Op::CompositeConstruct, Numeric::U32.with_lanes(4), &lanes))
    }
}

fn refusal(instruction: &Instruction) -> Error {
    let name = instruction.class.opname;
    let (feature, advice) = match instruction.class.opcode {
        _ if name.contains("Dref") => ("depth comparison", "sample the depth, and compare it"),
        _ if name.contains("Sparse") => {
            ("sparse image", "all texels are in memory; read them plainly")
        }
        _ if name.contains("ImplicitLod") || name == "ImageQueryLod" => {
            ("level of detail from derivatives", "an image has one level; ask for level 0")
        }
        Op::ImageTexelPointer => {
            ("atomic on an image of this format", "declare one channel of 32 bits, such as r32ui")
        }
        _ => {
            return Error::unsupported(
                format!("Op{name} of an image"),
                "it has no translation to MSL",
            );
        }
    };
    Error::unsupported(feature, advice)
}

fn extras(instruction: &Instruction) -> Result<Extras, Error> {
    let mut rest =
        instruction.operands.iter().skip_while(|it| !matches!(it, Operand::ImageOperands(_)));
    let flags = rest.next().map_or(ImageOperands::NONE, Operand::unwrap_image_operands);
    let (mut values, mut extras) = (rest.filter_map(Operand::id_ref_any), Extras::default());
    for flag in (0..32).map(|bit| flags & ImageOperands::from_bits_retain(1 << bit)) {
        match flag {
            ImageOperands::LOD => extras.level = values.next(),
            ImageOperands::GRAD => _ = values.nth(1),
            ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => extras.offset = values.next(),
            ImageOperands::CONST_OFFSETS => extras.offsets = values.next(),
            ImageOperands::NONE
            | ImageOperands::SIGN_EXTEND
            | ImageOperands::ZERO_EXTEND
            | ImageOperands::NONTEMPORAL => {}
            _ => {
                let name = flag.iter_names().next().map_or("?", |(name, _)| name);
                let advice = "an image has one level and one sample, and GLSL's memory model";
                return Err(Error::unsupported(format!("image operand {name}"), advice));
            }
        }
    }
    Ok(extras)
}

/// The first `count` lanes of `value`, each as an `f32` or a `u32`.
fn scalars(body: &mut Rewriter, value: Word, count: usize) -> Vec<Word> {
    let ty = body.type_of(value);
    let scalar = |lane| {
        let value = if ty.lanes == 1 { value } else { body.extract(ty.with_lanes(1), value, lane) };
        match ty.kind {
            Kind::Float if ty.width == 32 => value,
            Kind::Float => body.emit(Op::FConvert, FLOAT, &[value]),
            kind => body.resize(value, 32, kind == Kind::Signed),
        }
    };
    (0..count as u32).map(scalar).collect()
}

/// As many of the words in `value` as `ty` has lanes, as that type.
fn convert(body: &mut Rewriter, mut value: Word, ty: Numeric) -> Word {
    if body.type_of(value).lanes > ty.lanes {
        value = match scalars(body, value, ty.lanes as usize)[..] {
            [only] => only,
            ref all => body.emit(Op::CompositeConstruct, Numeric::U32.with_lanes(ty.lanes), all),
        };
    }
    if ty.width != 32 {
        value = body.resize(value, ty.width, false);
    }
    body.cast(value, ty.kind)
}
