//! The functions on images. An image is a pointer to its buffer, and a sampler is a word.

use mtlc_format::image::Instruction;
use mtlc_ir::Result;

use super::{Inliner, Lanes};
use crate::raise::{
    flat::{Action, Id},
    llvm::{Call, Scalar, mangling},
};

/// The sampler of a read that names none: `CLK_FILTER_NEAREST` alone.
const PLAIN_SAMPLER: u64 = 0x10;

/// `CLK_IMAGE_MEM_FENCE`.
const IMAGE_FENCE: u64 = 4;

impl Inliner<'_> {
    /// The result of `call`, if that is about images or samplers.
    pub(super) fn image_function(
        &mut self,
        call: &Call<'_>,
        arguments: &[Lanes],
    ) -> Result<Option<Lanes>> {
        let name = mangling::name(call.callee);
        match (name, arguments) {
            ("__translate_sampler_initializer", [bits]) => return Ok(Some(bits.clone())),
            // A work-item sees its own writes to a buffer without a fence.
            ("atomic_work_item_fence", [flags, _, scope])
                if [flags, scope].map(|it| self.body.bits(it[0]))
                    == [Some(IMAGE_FENCE), Some(0)] =>
            {
                return Ok(Some(Vec::new()));
            }
            _ if !call.callee.contains("ocl_image") => return Ok(None),
            _ => {}
        }
        let found = match arguments {
            [image, rest @ ..] => self.on_image(name, call, image[0], rest),
            [] => None,
        };
        found.map(Some).ok_or_else(|| self.undefined(name))
    }

    fn on_image(
        &mut self,
        name: &str,
        call: &Call<'_>,
        image: Id,
        rest: &[Lanes],
    ) -> Option<Lanes> {
        match (name.strip_prefix("read_image"), name.strip_prefix("write_image"), rest) {
            (Some(suffix), _, [place]) => {
                let sampler = self.word(PLAIN_SAMPLER);
                self.read_texel(suffix, [image, sampler], place)
            }
            (Some(suffix), _, [sampler, place]) if call.callee.contains("ocl_sampler") => {
                self.read_texel(suffix, [image, sampler[0]], place)
            }
            (_, Some(suffix), [place, texel]) => self.write_texel(suffix, image, place, texel),
            (_, _, []) => self.describe_image(name.strip_prefix("get_image_")?, call, image),
            _ => None,
        }
    }

    fn read_texel(&mut self, suffix: &str, source: [Id; 2], place: &[Id]) -> Option<Lanes> {
        let (instruction, ty) = match suffix {
            "f" | "h" => (Instruction::ReadFloat, Scalar::Float),
            "i" => (Instruction::ReadSigned, Scalar::WORD),
            "ui" => (Instruction::ReadUnsigned, Scalar::WORD),
            _ => return None,
        };
        let operands = [&source, coordinates(place)].concat();
        let texel = self.step(Action::Image(instruction), &operands, &[ty; 4]);
        Some(if suffix == "h" { self.each("arith.truncf", &texel, Scalar::Half) } else { texel })
    }

    fn write_texel(
        &mut self,
        suffix: &str,
        image: Id,
        place: &[Id],
        texel: &[Id],
    ) -> Option<Lanes> {
        let (instruction, texel) = match (suffix, texel.len()) {
            ("f", 4) => (Instruction::WriteFloat, texel.to_vec()),
            ("h", 4) => (Instruction::WriteFloat, self.each("arith.extf", texel, Scalar::Float)),
            ("i", 4) => (Instruction::WriteSigned, texel.to_vec()),
            ("ui", 4) => (Instruction::WriteUnsigned, texel.to_vec()),
            _ => return None,
        };
        let operands = [&[image], &texel[..], coordinates(place)].concat();
        Some(self.step(Action::Image(instruction), &operands, &[]))
    }

    fn describe_image(&mut self, what: &str, call: &Call<'_>, image: Id) -> Option<Lanes> {
        let (ty, lanes) = call.result.lanes()?;
        let ask = |this: &mut Self, instruction, operands: &[Id]| {
            let word = this.compute(Action::Image(instruction), operands, Scalar::WORD);
            this.reinterpret(word, ty)
        };
        let axes = match what {
            "channel_data_type" => {
                return Some(vec![ask(self, Instruction::ChannelType, &[image])]);
            }
            "channel_order" => {
                return Some(vec![ask(self, Instruction::ChannelOrder, &[image])]);
            }
            "width" => 0..1,
            "height" => 1..2,
            "array_size" if call.callee.contains("ocl_image1d") => 1..2,
            "depth" | "array_size" => 2..3,
            "dim" => 0..lanes as u64,
            _ => return None,
        };
        let size = |axis| {
            if axis == 3 {
                return self.word(0);
            }
            let axis = self.word(axis);
            ask(self, Instruction::Size, &[image, axis])
        };
        Some(axes.map(size).collect())
    }

    fn each(&mut self, conversion: &'static str, lanes: &[Id], to: Scalar) -> Lanes {
        lanes.iter().map(|&lane| self.compute(Action::Plain(conversion), &[lane], to)).collect()
    }
}

/// Three coordinates come in a vector of four.
fn coordinates(place: &[Id]) -> &[Id] {
    &place[..place.len().min(3)]
}
