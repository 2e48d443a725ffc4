//! The operations on the images of one kernel.

use std::collections::HashSet;

use mtlc_format::image::{Access, Channel, Format, Parameter, Texels, WORD_NAMES};
use mtlc_spirv::{
    constants::PushConstants,
    program::{Numeric, Program, id},
    rewriter::Rewriter,
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, Word},
};

use crate::{
    Rules,
    code::{Code, EITHER, Functions},
    memory::Image,
    sampling::{self, Sample},
    texels,
};

/// An image, and the variable that stands for it so far. That has its set and its binding.
pub struct Declared {
    pub parameter: Parameter,
    pub variable: Word,
}

/// Writes calls in place of operations. An image is named by its place in the list that this began
/// with. Coordinates are scalars with the layer last, integers are unsigned, and a texel is four words.
pub struct Lowering {
    rules: Rules,
    images: Vec<Image>,
    replaced: HashSet<Word>,
    constants: PushConstants,
    functions: Functions,
}

impl Lowering {
    /// Adds constants after the first `constant_count`, which it raises: one for each of `samplers`,
    /// and then those of `images`.
    pub fn new(
        program: &mut Program,
        (images, samplers): (Vec<Declared>, Vec<String>),
        constant_count: &mut u32,
        rules: Rules,
    ) -> Self {
        let (mut names, mut starts) = (samplers, Vec::new());
        for Declared { parameter: Parameter { name, dimensions, .. }, .. } in &images {
            starts.push(names.len() as u32);
            let words = &WORD_NAMES[..dimensions.words() as usize];
            names.extend(words.iter().map(|word| format!("{name}_{word}")));
        }
        let constants = PushConstants::extend(program, *constant_count, &names);
        *constant_count += names.len() as u32;
        let replaced = images.iter().map(|image| image.variable).collect();
        let image = |(Declared { parameter, variable }, first_constant)| {
            use Decoration::{Aliased, Binding, Coherent, DescriptorSet, Volatile};
            let kept = [DescriptorSet, Binding, Coherent, Volatile].into_iter();
            let kept = kept.filter(|&it| program.decoration(variable, it).is_some());
            let mut decorations = Vec::from_iter(kept.map(|it| (it, program.number(variable, it))));
            decorations.extend((parameter.access == Access::ReadWrite).then_some((Aliased, None)));
            let views = Vec::new();
            Image { parameter, decorations, constants, first_constant, views, is_written: false }
        };
        let images = images.into_iter().zip(starts).map(image).collect();
        Self { rules, images, replaced, constants, functions: Functions::default() }
    }

    pub fn parameter(&self, image: usize) -> &Parameter {
        &self.images[image].parameter
    }

    /// The word of one of the samplers that this began with.
    pub fn sampler(&self, body: &mut Rewriter, sampler: usize) -> Word {
        self.constants.load(body, sampler as u32)
    }

    /// Calls the function that `write` makes. Where the image may be written, each line of the source
    /// gets one of its own, so that a race is reported at that line.
    fn call(
        &mut self,
        body: &mut Rewriter,
        (verb, image, variant): (&str, usize, String),
        arguments: &[Word],
        write: impl FnOnce(&mut Code, &mut Image, &[Word]) -> Option<Word>,
    ) -> Word {
        let own = &mut self.images[image];
        let may_race = own.parameter.access != Access::ReadOnly && !arguments.is_empty();
        let line = body.line().filter(|_| may_race).cloned();
        let types = Vec::from_iter(arguments.iter().map(|&it| body.program.type_of(it)));
        let variant =
            format!("{image} {variant} {types:?} {:?}", line.as_ref().map(|it| &it.operands));
        let key = (format!("{verb}_{}", own.parameter.name), variant);
        self.functions.call(body, key, arguments, |code, given| {
            line.into_iter().for_each(|line| code.body.keep(line));
            write(code, own, given)
        })
    }

    /// A read through a sampler.
    pub fn sample(&mut self, body: &mut Rewriter, image: usize, sample: Sample) -> Word {
        let Sample { texels, sampler, coordinates, offsets, gathered } = sample;
        let (known, rules) = (body.program.bits(sampler), self.rules);
        let mut arguments = [coordinates, offsets].concat();
        arguments.extend(known.is_none().then_some(sampler));
        let variant = format!("{texels:?} {known:?} {} {gathered:?}", offsets.len());
        self.call(body, ("sample", image, variant), &arguments, |code, image, given| {
            let (coordinates, rest) = given.split_at(coordinates.len());
            let (offsets, rest) = rest.split_at(offsets.len());
            let sampler = *rest.first().unwrap_or(&sampler);
            let sample = Sample { sampler, coordinates, offsets, ..sample };
            Some(sampling::sample(code, image, sample, rules))
        })
    }

    /// One texel. Outside the image, its stored channels are zero.
    pub fn fetch(
        &mut self,
        body: &mut Rewriter,
        image: usize,
        texels: Texels,
        at: &[Word],
    ) -> Word {
        self.call(body, ("read", image, format!("{texels:?}")), at, |code, image, at| {
            let shape = image.shape(code);
            let place = [shape.index(code, at), shape.contains(code, at)];
            Some(image.read(code, &shape, place, texels))
        })
    }

    /// Writes one texel, unless it is outside the image.
    pub fn write(
        &mut self,
        body: &mut Rewriter,
        image: usize,
        (texels, texel): (Texels, Word),
        at: &[Word],
    ) {
        let (arguments, rules) = ([&[texel], at].concat(), self.rules);
        self.call(
            body,
            ("write", image, format!("{texels:?}")),
            &arguments,
            |code, image, given| {
                let (shape, at) = (image.shape(code), &given[1..]);
                let is_inside = shape.contains(code, at);
                code.choose(is_inside, EITHER, |code, is_inside| {
                    if is_inside {
                        let raw = texels::encode(code, given[0], shape.format, texels, rules);
                        let index = shape.index(code, at);
                        image.store(code, &shape, index, raw);
                    }
                    None
                })
            },
        );
    }

    /// Runs `atomic` on a texel of type `ty`, whatever its pointer is. Outside the image that does
    /// nothing, and gives zero.
    pub fn atomic(
        &mut self,
        body: &mut Rewriter,
        image: usize,
        (atomic, ty): (&Instruction, Numeric),
        at: &[Word],
    ) -> Word {
        let is_value = |operand: &Operand| matches!(operand, Operand::IdRef(_));
        let (values, order): (Vec<_>, Vec<_>) =
            atomic.operands[1..].iter().cloned().partition(is_value);
        let arguments = at.iter().copied().chain(values.iter().map(Operand::unwrap_id_ref));
        let (arguments, op) = (Vec::from_iter(arguments), atomic.class.opcode);
        let variant = format!("{op:?} {order:?}");
        self.call(body, ("update", image, variant), &arguments, |code, image, given| {
            let (shape, (at, values)) = (image.shape(code), given.split_at(at.len()));
            image.is_written |= op != Op::AtomicLoad;
            let is_inside = shape.contains(code, at);
            code.choose(is_inside, EITHER, |code, is_inside| {
                if !is_inside {
                    return atomic.result_type.map(|_| code.body.program.constant(ty, 0));
                }
                let index = shape.index(code, at);
                let pointer = Operand::IdRef(image.pointer(code, ty, index));
                let operands = [pointer].into_iter().chain(order.iter().cloned());
                let operands = operands.chain(values.iter().copied().map(Operand::IdRef)).collect();
                let result = atomic.result_type.map(|ty| code.body.program.new_id(Some(ty)));
                code.body.keep(Instruction::new(op, atomic.result_type, result, operands));
                result
            })
        })
    }

    /// The number of texels along a coordinate.
    pub fn size(&mut self, body: &mut Rewriter, image: usize, axis: usize) -> Word {
        let verb = ["width_of", "height_of", "depth_of"][axis];
        self.call(body, (verb, image, String::new()), &[], |code, image, _| {
            Some(image.shape(code).size[axis])
        })
    }

    /// OpenCL's number for the order of the channels, or else for their type.
    pub fn opencl_format(&mut self, body: &mut Rewriter, image: usize, wants_order: bool) -> Word {
        let verb = if wants_order { "order_of" } else { "type_of" };
        self.call(body, (verb, image, String::new()), &[], |code, image, _| {
            let format = image.shape(code).format;
            let mut number = code.number(0);
            // The formats of each order or type, and then the two that have an order of their own.
            let (shift, mut seen) = (if wants_order { 4 } else { 0 }, HashSet::new());
            for each in Format::all() {
                let (order, ty) = each.to_opencl();
                let (wanted, field) =
                    (if wants_order { order } else { ty }, each.code() >> shift & 15);
                let (shift, mask) = match seen.insert(field) {
                    true => (shift, 15),
                    false if wants_order && each.channel == Channel::Srgb8 => (0, 0xff),
                    false => continue,
                };
                let own = code.field(format, shift, mask);
                let is_it = code.compare_number(Op::IEqual, own, each.code() >> shift & mask);
                let wanted = code.number(wanted);
                number = code.select(is_it, wanted, number);
            }
            Some(number)
        })
    }

    /// Completes the module. Gives for each image its variables, and whether it is written.
    pub fn finish(mut self, program: &mut Program) -> Vec<(Vec<Word>, bool)> {
        program.module.functions.append(&mut self.functions.written);
        let is_replaced = |id: Word| self.replaced.contains(&id);
        let module = &mut program.module;
        module.types_global_values.retain(|global| !global.result_id.is_some_and(is_replaced));
        module.annotations.retain(|annotation| !is_replaced(id(annotation, 0)));
        module.debug_names.retain(|name| !is_replaced(id(name, 0)));
        module.entry_points[0].operands.retain(|it| !it.id_ref_any().is_some_and(is_replaced));
        program.index_globals();
        let finish = |mut image: Image| {
            if image.views.is_empty() {
                image.view(program, &mut self.functions.blocks, Numeric::U32);
            }
            let variables = Vec::from_iter(image.views.iter().map(|view| view.1));
            for &variable in variables.iter().filter(|_| !image.is_written) {
                program.decorate(variable, Decoration::NonWritable, None);
            }
            (variables, image.is_written)
        };
        self.images.into_iter().map(finish).collect()
    }
}
