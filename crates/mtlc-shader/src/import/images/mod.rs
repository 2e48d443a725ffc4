//! Hands the images and samplers of a shader to `mtlc-image`, which makes buffers and constants of them.

mod declarations;
mod handles;
mod operations;

use std::collections::{BTreeSet, HashSet};

use mtlc_format::manifest::Argument;
use mtlc_image::{Declared, Fixed, Lowering, Rules};
use mtlc_interface::support;
use mtlc_spirv::{Error, program::Program, rewriter};
use rspirv::{
    dr::Operand,
    spirv::{Capability, MemorySemantics, Op, Word},
};

use self::{declarations::Declarations, operations::Operations};
use super::extract;

/// What has become of the images and samplers that a kernel uses.
#[derive(Default)]
pub(super) struct Images {
    /// In the order of their sets and bindings.
    pub(super) images: Vec<Argument>,
    pub(super) samplers: Vec<Argument>,
    /// The buffers that hold texels. Each index into one is in range.
    pub(super) variables: HashSet<Word>,
}

/// Lowers those of the only entry point, which takes `scalars` and has `constant_count` constants so
/// far. That number rises.
pub(super) fn lower(
    program: &mut Program,
    (scalars, constant_count): (usize, &mut u32),
    fixed: Fixed<'_>,
) -> Result<Images, Error> {
    if program.globals(Op::TypeImage).chain(program.globals(Op::TypeSampler)).next().is_none() {
        return Ok(Images::default());
    }
    let Declarations { mut images, mut samplers, handles } = declarations::find(program)?;
    let buffers = program.buffers().map(|buffer| declarations::place(program, buffer));
    let places: BTreeSet<_> = buffers.chain(images.iter().map(|it| it.parameter.place)).collect();
    let kernel = program.module.entry_points[0].operands[2].unwrap_literal_string();
    for Declared { parameter, .. } in &mut images {
        fixed.apply_to_image(kernel, places.range(..parameter.place).count(), parameter)?;
    }
    for (index, sampler) in (places.len() + scalars..).zip(&mut samplers) {
        fixed.apply_to_sampler(kernel, index, sampler);
    }
    let mut lowered = Images {
        images: images.iter().map(|it| Argument::Image(it.parameter.clone())).collect(),
        samplers: samplers.iter().cloned().map(Argument::Sampler).collect(),
        variables: HashSet::new(),
    };

    // Storage buffers have their class from this version on.
    if let Some(header) = program.module.header.as_mut().filter(|it| it.version() < (1, 3)) {
        header.set_version(1, 3);
    }
    let handles = handles::trace(program, handles)?;
    let names = samplers.iter().map(|sampler| sampler.name.clone()).collect();
    let lowering = Lowering::new(program, (images, names), constant_count, Rules::Vulkan);
    let mut operations = Operations::new(lowering, &handles, &samplers);
    let mut outcome = Ok(());
    rewriter::replace(program, |body, mut instruction| {
        for operand in &mut instruction.operands {
            if let Operand::IdMemorySemantics(semantics) = operand
                && let Some(bits) = body.program.bits(*semantics)
            {
                *semantics = body.number(for_buffers(bits as u32));
            }
        }
        if let Err(error) = operations.replace(body, instruction)
            && outcome.is_ok()
        {
            outcome = Err(error.at(body.line().and_then(|line| body.program.source_line(line))));
        }
    });
    outcome?;
    let finished = operations.lowering.finish(program);
    lowered.variables.extend(finished.into_iter().flat_map(|(variables, _)| variables));
    program.module.capabilities.retain(|it| !is_for_images(it.operands[0].unwrap_capability()));
    extract::keep_entry_point(program, 0);
    support::check(program)?;
    Ok(lowered)
}

/// What orders images must now order buffers.
fn for_buffers(bits: u32) -> u32 {
    let mut semantics = MemorySemantics::from_bits_retain(bits);
    if semantics.contains(MemorySemantics::IMAGE_MEMORY) {
        semantics = (semantics - MemorySemantics::IMAGE_MEMORY) | MemorySemantics::UNIFORM_MEMORY;
    }
    semantics.bits()
}

fn is_for_images(capability: Capability) -> bool {
    let name = format!("{capability:?}");
    name.contains("Image") || name.starts_with("Sampled")
}
