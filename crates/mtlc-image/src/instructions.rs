//! The images of a kernel from mtlc's emitter, which writes their operations as extended instructions.

use std::collections::{HashMap, HashSet};

use mtlc_format::{
    image::{self, INSTRUCTION_SET, Texels},
    manifest::Argument,
    target::MAX_CONSTANTS,
};
use mtlc_interface::Interface;
use mtlc_spirv::{
    Error,
    program::{Kind, Program, copy_as, id, ids, is_chain},
    rewriter::{self, Rewriter},
};
use rspirv::{
    binary::Assemble,
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, StorageClass, Word},
};

use crate::{
    Rules,
    code::WORDS,
    fixed::Fixed,
    lowering::{Declared, Lowering},
    sampling::Sample,
};

/// Lowers the images of the kernel called `name`, and completes its interface.
pub fn lower(
    words: Vec<u32>,
    (name, interface): (&str, &mut Interface),
    fixed: Fixed<'_>,
) -> Result<Vec<u32>, Error> {
    for (index, argument) in interface.arguments.iter_mut().enumerate() {
        match argument {
            Argument::Image(image) => fixed.apply_to_image(name, index, image)?,
            Argument::Sampler(sampler) => fixed.apply_to_sampler(name, index, sampler),
            _ => {}
        }
    }
    let bindings = interface.arguments.iter().filter(|argument| argument.words().is_none());
    let parameters = (0..).zip(bindings).filter_map(|(binding, argument)| match argument {
        Argument::Image(parameter) => Some((binding, parameter.clone())),
        _ => None,
    });
    let parameters = Vec::from_iter(parameters);
    if parameters.is_empty() {
        return Ok(words);
    }
    let mut program = Program::parse_with_lines(&words)?;
    let declare = |(binding, parameter)| {
        let is_it = |&it: &Word| program.number(it, Decoration::Binding) == Some(binding);
        let variable = program.buffers().find(is_it);
        variable.map(|variable| Declared { parameter, variable })
    };
    let images: Option<Vec<_>> = parameters.iter().cloned().map(declare).collect();
    let images = images.ok_or_else(|| Error::Bug("an image has no binding".into()))?;
    let places: HashMap<_, _> = images.iter().map(|it| it.variable).zip(0..).collect();
    let samplers = fixed_samplers(&program, &interface.arguments);
    let count = &mut interface.constant_count;
    let mut lowering = Lowering::new(&mut program, (images, Vec::new()), count, Rules::OpenCl);
    let constants = "32-bit constants, with those of its images";
    Error::check_limit(constants, (*count).into(), MAX_CONSTANTS as u64)?;

    let set = program.import(INSTRUCTION_SET);
    let (mut uses, mut outcome) = (vec![HashSet::new(); places.len()], Ok(()));
    rewriter::replace(&mut program, |body, instruction| {
        if instruction.class.opcode != Op::ExtInst || id(&instruction, 0) != set {
            return body.keep(instruction);
        }
        let found = places.get(&id(&instruction, 2)).and_then(|&image| {
            let texels = replace(&mut lowering, body, (image, &instruction), &samplers)?;
            uses[image].extend(texels);
            Some(())
        });
        if found.is_none() {
            outcome =
                Err(Error::Bug(format!("an image's operation is malformed: {instruction:?}")));
        }
    });
    outcome?;
    program.module.ext_inst_imports.retain(|import| import.result_id != Some(set));

    let finished = parameters.iter().zip(lowering.finish(&mut program));
    for (&(binding, _), (_, is_written)) in finished {
        interface.immutable_bindings[binding as usize] = !is_written;
    }
    let mut uses = uses.into_iter();
    for argument in &mut interface.arguments {
        if let Argument::Image(image) = argument {
            image.texels = uses.next().filter(|it| it.len() == 1).into_iter().flatten().next();
        }
    }
    Ok(program.module.assemble())
}

/// The values that are loads of a sampler which is fixed, each with its bits.
fn fixed_samplers(program: &Program, arguments: &[Argument]) -> HashMap<Word, u32> {
    let (mut by_word, mut word) = (HashMap::new(), 0u64);
    for argument in arguments {
        if let Argument::Sampler(sampler) = argument {
            by_word.extend(sampler.fixed.map(|fixed| (word, fixed.0)));
        }
        word += u64::from(argument.words().unwrap_or(0));
    }
    let mut values = HashMap::new();
    for each in program.code() {
        let is_constant = || program.class_of(id(each, 0)) == Some(StorageClass::PushConstant);
        let bits = match each.class.opcode {
            Op::Load | Op::CopyObject => values.get(&id(each, 0)).copied(),
            _ if is_chain(each) && is_constant() => {
                program.bits(id(each, 1)).and_then(|word| by_word.get(&word).copied())
            }
            _ => None,
        };
        values.extend(each.result_id.zip(bits));
    }
    values
}

/// Gives what the texels are taken for, if they are accessed; and nothing if the operands are wrong.
fn replace(
    lowering: &mut Lowering,
    body: &mut Rewriter,
    (image, instruction): (usize, &Instruction),
    samplers: &HashMap<Word, u32>,
) -> Option<Option<Texels>> {
    use image::Instruction::*;
    let Operand::LiteralExtInstInteger(number) = instruction.operands[1] else { return None };
    let operation = image::Instruction::from_number(number)?;
    let texels = match operation {
        ReadFloat | WriteFloat => Some(Texels::Float),
        ReadSigned | WriteSigned => Some(Texels::Signed),
        ReadUnsigned | WriteUnsigned => Some(Texels::Unsigned),
        Size | ChannelType | ChannelOrder => None,
    };
    let operands = Vec::from_iter(ids(instruction).skip(2));
    let count = lowering.parameter(image).dimensions.coordinates();
    let value = match (operation, &operands[..]) {
        (ReadFloat | ReadSigned | ReadUnsigned, [given, coordinates @ ..])
            if coordinates.len() == count =>
        {
            let sampler = samplers.get(given).map_or(*given, |&bits| body.number(bits));
            let sample =
                Sample { texels: texels?, sampler, coordinates, offsets: &[], gathered: None };
            let texel = lowering.sample(body, image, sample);
            body.cast(texel, body.result(instruction)?.kind)
        }
        (WriteFloat | WriteSigned | WriteUnsigned, all) if all.len() == 4 + count => {
            let lanes = Vec::from_iter(all[..4].iter().map(|&it| body.cast(it, Kind::Unsigned)));
            let texel = body.emit(Op::CompositeConstruct, WORDS, &lanes);
            lowering.write(body, image, (texels?, texel), &all[4..]);
            return Some(texels);
        }
        (Size, &[axis]) => {
            lowering.size(body, image, body.program.bits(axis).filter(|&it| it < 3)? as usize)
        }
        (ChannelType | ChannelOrder, []) => {
            lowering.opencl_format(body, image, operation == ChannelOrder)
        }
        _ => return None,
    };
    body.keep(copy_as(instruction, value));
    Some(texels)
}
