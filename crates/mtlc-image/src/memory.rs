//! The buffer of an image, and its hidden constants.

use std::collections::HashMap;

use mtlc_format::image::{Access, Channel, Order, Parameter, Texels};
use mtlc_spirv::{
    constants::PushConstants,
    program::{Kind, Numeric, Program, statement},
};
use rspirv::{
    dr::Operand,
    spirv::{Capability, Decoration, Op, StorageClass, Word},
};

use crate::{
    code::{Code, EITHER, WORDS},
    texels,
};

/// A texel is moved whole and alone, as one of these. Its number is the logarithm of its size.
const VIEWS: [(u32, Numeric); 5] = [
    (4, WORDS),
    (3, WORDS.with_lanes(2)),
    (2, Numeric::U32),
    (1, Numeric::U32.with_width(16)),
    (0, Numeric::U32.with_width(8)),
];

/// One image of a kernel.
pub struct Image {
    pub parameter: Parameter,
    /// What each of its variables is decorated with: its set and binding, and maybe more.
    pub decorations: Vec<(Decoration, Option<u32>)>,
    pub constants: PushConstants,
    /// The first of those that is its own.
    pub first_constant: u32,
    /// The variable for each type that it is accessed as.
    pub views: Vec<(Numeric, Word)>,
    pub is_written: bool,
}

/// What the hidden constants say, as values of one function.
pub struct Shape {
    pub size: [Word; 3],
    /// In texels, for the second and the third coordinate.
    pitches: [Word; 2],
    pub format: Word,
}

impl Shape {
    /// The place of a texel in the buffer.
    pub fn index(&self, code: &mut Code, coordinates: &[Word]) -> Word {
        coordinates[1..].iter().zip(self.pitches).fold(coordinates[0], |sum, (&step, pitch)| {
            let term = code.apply(Op::IMul, step, pitch);
            code.apply(Op::IAdd, sum, term)
        })
    }

    pub fn contains(&self, code: &mut Code, coordinates: &[Word]) -> Word {
        coordinates.iter().zip(self.size).fold(code.truth(true), |all, (&coordinate, size)| {
            let is_inside = code.compare(Op::ULessThan, coordinate, size);
            code.apply(Op::LogicalAnd, all, is_inside)
        })
    }

    /// The logarithm of a texel's bytes, from two tables with two bits for each entry.
    fn size_of_texel(&self, code: &mut Code) -> Word {
        // A packed texel counts as four channels of a byte.
        let of_channel =
            Channel::ALL.map(|it| if it.is_packed() { 1 } else { it.element().size() });
        let of_order = Order::ALL.map(|order| order.stored().len().next_power_of_two());
        let [channel, order] = [(0, &of_channel[..]), (4, &of_order[..])].map(|(shift, sizes)| {
            let table = code.number(sizes.iter().rfold(0, |table, size| table << 2 | size.ilog2()));
            let entry = code.field(self.format, shift, 15);
            let shift = code.apply_number(Op::ShiftLeftLogical, entry, 1);
            let shifted = code.apply(Op::ShiftRightLogical, table, shift);
            code.field(shifted, 0, 3)
        });
        code.apply(Op::IAdd, channel, order)
    }
}

impl Image {
    pub fn shape(&self, code: &mut Code) -> Shape {
        let dimensions = self.parameter.dimensions;
        let [sides, pitch_and_format, depth, slice_pitch] =
            [0, 1, 2, 3].map(|word| match word < dimensions.words() {
                true => self.constants.load(&mut code.body, self.first_constant + word),
                false => code.number(1),
            });
        let [width, height] = match dimensions.coordinates() {
            1 => [sides, code.number(1)],
            _ => {
                [code.field(sides, 0, 0xffff), code.apply_number(Op::ShiftRightLogical, sides, 16)]
            }
        };
        let row_pitch = code.apply_number(Op::ShiftRightLogical, pitch_and_format, 8);
        let format = match self.parameter.format {
            Some(format) => code.number(format.code()),
            None => code.field(pitch_and_format, 0, 0xff),
        };
        Shape { size: [width, height, depth], pitches: [row_pitch, slice_pitch], format }
    }

    /// The channels of the texel at `index`. If it is not inside, those of a texel of zeros.
    pub fn read(
        &mut self,
        code: &mut Code,
        shape: &Shape,
        [index, is_inside]: [Word; 2],
        texels: Texels,
    ) -> Word {
        let raw = code.pick(is_inside, EITHER, |code, is_inside| match is_inside {
            true if self.parameter.format.is_some()
                || self.parameter.access != Access::ReadOnly =>
            {
                self.load(code, shape, index)
            }
            true => {
                let key =
                    (format!("load_{}", self.parameter.name), self.first_constant.to_string());
                code.functions.call(&mut code.body, key, &[index], |code, given| {
                    let shape = self.shape(code);
                    Some(self.load(code, &shape, given[0]))
                })
            }
            false => code.vector(WORDS, [0; 4]),
        });
        texels::decode(code, raw, shape.format, texels)
    }

    fn load(&mut self, code: &mut Code, shape: &Shape, index: Word) -> Word {
        let size = shape.size_of_texel(code);
        code.pick(size, &VIEWS, |code, ty| {
            let pointer = self.pointer(code, ty, index);
            let loaded = code.body.emit(Op::Load, ty, &[pointer]);
            let mut parts = vec![code.number(0); 5 - ty.lanes as usize];
            parts[0] = code.body.resize(loaded, 32, false);
            if ty == WORDS { loaded } else { code.body.emit(Op::CompositeConstruct, WORDS, &parts) }
        })
    }

    pub fn store(&mut self, code: &mut Code, shape: &Shape, index: Word, raw: Word) {
        self.is_written = true;
        let size = shape.size_of_texel(code);
        code.choose(size, &VIEWS, |code, ty| {
            let words = match ty.lanes {
                1 => code.lane(raw, 0),
                lanes => code.shuffle(raw, raw, &Vec::from_iter(0..lanes)),
            };
            let value = code.body.resize(words, ty.width, false);
            let pointer = self.pointer(code, ty, index);
            code.body.keep(statement(Op::Store, [pointer, value].map(Operand::IdRef)));
            None
        });
    }

    pub fn pointer(&mut self, code: &mut Code, ty: Numeric, index: Word) -> Word {
        let program = &mut *code.body.program;
        let variable = self.view(program, &mut code.functions.blocks, ty);
        let element = program.type_id(ty);
        let pointer = program.pointer_type(StorageClass::StorageBuffer, element);
        let member = code.number(0);
        code.body.emit(Op::AccessChain, pointer, &[variable, member, index])
    }

    /// The variable that is the buffer as an array of `ty`. `blocks` has the types of earlier ones.
    pub fn view(
        &mut self,
        program: &mut Program,
        blocks: &mut HashMap<Word, Word>,
        ty: Numeric,
    ) -> Word {
        if let Some(&(_, variable)) = self.views.iter().find(|view| view.0 == ty) {
            return variable;
        }
        let block =
            *blocks.entry(program.type_id(ty)).or_insert_with(|| declare_block(program, ty));
        let variable = program.add_variable(StorageClass::StorageBuffer, block);
        program.set_name(variable, &self.parameter.name);
        program.list_if_needed(variable);
        for &(decoration, number) in &self.decorations {
            program.decorate(variable, decoration, number);
        }
        self.views.push((ty, variable));
        variable
    }
}

fn declare_block(program: &mut Program, ty: Numeric) -> Word {
    match ty.width {
        8 => program.require(Capability::StorageBuffer8BitAccess, Some("SPV_KHR_8bit_storage")),
        16 => program.require(Capability::StorageBuffer16BitAccess, None),
        _ => {}
    }
    let (element, size) = (program.type_id(ty), ty.width / 8 * ty.lanes);
    let array = program.add_global(Op::TypeRuntimeArray, None, vec![Operand::IdRef(element)]);
    program.decorate(array, Decoration::ArrayStride, Some(size));
    let block = program.add_global(Op::TypeStruct, None, vec![Operand::IdRef(array)]);
    program.decorate(block, Decoration::Block, None);
    program.describe_member(block, 0, 0, "texels");
    let kind = if ty.kind == Kind::Unsigned { "Image" } else { "AtomicImage" };
    program.set_name(block, &format!("{kind}{}", 8 * size));
    block
}
